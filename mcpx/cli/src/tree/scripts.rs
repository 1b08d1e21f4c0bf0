//! The commands that run scripts.

use clap::Args;

#[derive(Args)]
pub(crate) struct Script {
    /// The script's arguments
    pub(crate) args: Vec<String>,
    /// Give the script this variable
    #[arg(long, value_name = "NAME=VALUE")]
    pub(crate) env: Vec<String>,
    /// Call this export of the module
    #[arg(long, value_name = "NAME")]
    pub(crate) export: Option<String>,
    /// Offer only these namespaces
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(crate) ns: Option<Vec<String>>,
    /// Keep the generated files
    #[arg(long)]
    pub(crate) keep: bool,
    /// Run this first, before the globals exist
    #[arg(long, value_name = "SOURCE")]
    pub(crate) before: Vec<String>,
    /// Run this after the script has succeeded
    #[arg(long, value_name = "SOURCE")]
    pub(crate) on_success: Vec<String>,
    /// Run this after the script has thrown
    #[arg(long, value_name = "SOURCE")]
    pub(crate) on_error: Vec<String>,
}
