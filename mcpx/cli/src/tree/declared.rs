//! The commands for programs and HTTP APIs that are declared as namespaces.

use clap::builder::{PossibleValue, PossibleValuesParser};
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
pub(crate) struct Api {
    #[command(flatten)]
    pub(crate) flags: SpecFlags,
    #[command(subcommand)]
    pub(crate) step: Option<ApiStep>,
}

#[derive(Subcommand)]
pub(crate) enum ApiStep {
    /// List the declared APIs
    List,
    /// List the tools of the APIs
    Tools {
        /// Only this declared API
        name: Option<String>,
    },
    /// Call an operation; with --spec, its name alone will do
    Call(DeclaredCall),
}

const SPEC: &str = "With no config";

#[derive(Args, Default, PartialEq)]
pub(crate) struct SpecFlags {
    /// Use the API of this OpenAPI or Swagger document, in place of the declared ones
    #[arg(long, global = true, value_name = "FILE|URL", help_heading = SPEC)]
    pub(crate) spec: Option<String>,
    /// Where the API is [default: the spec's first server]
    #[arg(long, global = true, value_name = "URL", help_heading = SPEC)]
    pub(crate) base_url: Option<String>,
    /// The HTTP methods whose operations to offer, or * for all [default: get,head,options]
    #[arg(long, global = true, value_name = "A,B", value_delimiter = ',', help_heading = SPEC)]
    #[arg(value_parser = methods(), ignore_case = true)]
    pub(crate) methods: Vec<String>,
    /// Send a header with each request; may be repeated
    #[arg(long, global = true, value_name = "NAME=VALUE", help_heading = SPEC)]
    pub(crate) header: Vec<String>,
    /// A bearer token, OAuth token or API key; '${NAME}' reads it from a variable
    #[arg(long, global = true, conflicts_with_all = ["user", "auth"], help_heading = SPEC)]
    pub(crate) token: Option<String>,
    /// A login for basic authentication
    #[arg(long, global = true, value_name = "NAME:PASSWORD", conflicts_with = "auth", help_heading = SPEC)]
    pub(crate) user: Option<String>,
    /// Any credentials, as the `auth` of a declaration
    #[arg(long, global = true, value_name = "JSON", help_heading = SPEC)]
    pub(crate) auth: Option<String>,
}

/// `*` is only an alias, since a shell would expand it in a list of completions.
fn methods() -> PossibleValuesParser {
    let each = mcpx_config::Api::METHODS.map(PossibleValue::new);
    PossibleValuesParser::new(
        each.into_iter()
            .chain([PossibleValue::new("all").alias("*")]),
    )
}

#[derive(Args)]
pub(crate) struct DeclaredCall {
    /// The namespace and the tool, as one word or two
    #[arg(value_name = "NS.TOOL")]
    pub(crate) tool: String,
    /// One JSON object, - to read one from stdin, or KEY=VALUE pairs typed by the tool's schema
    pub(crate) arguments: Vec<String>,
}
