//! The commands that a host's plugin needs.

use clap::{Args, Subcommand};

#[derive(Subcommand)]
pub(crate) enum Plugin {
    /// Put the plugin in opencode's config directory, in place of any earlier version
    Install {
        /// For this directory's project alone, in its .opencode
        #[arg(long)]
        project: bool,
    },
}

#[derive(Args)]
pub(crate) struct Request {
    /// The HTTP method
    #[arg(value_parser = ["GET", "POST", "PUT", "DELETE"], ignore_case = true)]
    pub(crate) method: String,
    /// With its query, such as /v1/search?q=notes
    pub(crate) path: String,
    /// JSON, or - to read it from stdin
    pub(crate) body: Option<String>,
}
