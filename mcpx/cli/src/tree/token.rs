//! `mcpx auth token`.

use clap::Subcommand;
use mcpx_config::Limit;
use mcpx_daemon::tokens::Level;

#[derive(Subcommand)]
pub(crate) enum TokenCommand {
    /// Make a token, and print it this once
    Create {
        /// What to call it in lists and in the log
        name: String,
        /// What it may do: read, call, exec or admin, each with all before it
        #[arg(long, default_value = "call", value_parser = level)]
        level: Level,
        /// Only the tools that match these globs, such as 'notes.*,*.get_*'
        #[arg(long, value_name = "NS.TOOL,...", value_delimiter = ',')]
        tools: Option<Vec<String>>,
        /// How long it holds, such as 12h or 30d; without it, until it is revoked
        #[arg(long, value_name = "DURATION")]
        expires: Option<Limit>,
    },
    /// List the tokens, without their secrets
    List,
    /// End a token, and all that it has running
    Revoke {
        /// Its name, or the token itself
        name: String,
    },
}

fn level(text: &str) -> Result<Level, &'static str> {
    let named = Level::ALL.into_iter().find(|level| level.name() == text);
    named.ok_or("it is not read, call, exec or admin")
}
