//! The commands for programs and HTTP APIs that are declared as namespaces.

use clap::{Args, Subcommand};

#[derive(Subcommand)]
pub(crate) enum Adapter {
    /// List the adapters
    List,
    /// Check each declaration and look for its program, and fail if any is at fault
    Check {
        /// Only this adapter
        name: Option<String>,
    },
    /// List the tools of the adapters
    Tools {
        /// Only this adapter
        name: Option<String>,
    },
    /// Run a tool of an adapter
    Call(DeclaredCall),
}

#[derive(Args)]
pub(crate) struct DeclaredCall {
    /// The namespace and the tool, as one word or two
    #[arg(value_name = "NS.TOOL")]
    pub(crate) tool: String,
    /// One JSON object, - to read one from stdin, or KEY=VALUE pairs typed by the tool's schema
    pub(crate) arguments: Vec<String>,
}
