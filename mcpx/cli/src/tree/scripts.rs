//! The flags of the commands that run scripts.

use std::env;

use clap::{Args, ValueEnum};

// Those that a recipe or a draft takes too.
#[derive(Args, Default)]
pub(crate) struct Surroundings {
    /// Have the daemon run it, in place of this command
    #[arg(long)]
    pub(crate) remote: bool,
    /// Give the script this variable; with no value, this command's own
    #[arg(long, value_name = "NAME[=VALUE]", value_parser = variable)]
    pub(crate) env: Vec<(String, String)>,
    /// Offer only these namespaces
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(crate) ns: Option<Vec<String>>,
    /// At a question with no terminal, wait for `mcpx elicit answer`, in place of exiting 75
    #[arg(long)]
    pub(crate) wait: bool,
}

#[derive(Args, Default)]
pub(crate) struct Script {
    #[command(flatten)]
    pub(crate) around: Surroundings,
    /// Call this export of the module
    #[arg(long, value_name = "NAME")]
    pub(crate) export: Option<String>,
    /// Keep the generated files
    #[arg(long)]
    pub(crate) keep: bool,
    /// How the script's logs print
    #[arg(long, value_enum, default_value_t)]
    pub(crate) format: LogFormat,
    /// Check the script's types first, with tsc or deno
    #[arg(long)]
    pub(crate) typecheck: bool,
    /// Run this first, before the globals exist
    #[arg(long, value_name = "CODE")]
    pub(crate) before: Vec<String>,
    /// Run this after the script has succeeded
    #[arg(long, value_name = "CODE")]
    pub(crate) on_success: Vec<String>,
    /// Run this after the script has thrown
    #[arg(long, value_name = "CODE")]
    pub(crate) on_error: Vec<String>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum LogFormat {
    #[default]
    Text,
    Json,
    Bare,
}

fn variable(word: &str) -> Result<(String, String), String> {
    match word.split_once('=') {
        Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
        None => (env::var(word).map(|value| (word.to_owned(), value)))
            .map_err(|cause| format!("{cause}; give NAME=VALUE")),
    }
}
