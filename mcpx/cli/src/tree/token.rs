//! `mcpx auth token`.

use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use mcpx_api::Level;
use mcpx_config::Timeout;

#[derive(Subcommand)]
pub(crate) enum TokenCommand {
    /// Make a token, and print it this once
    Create {
        /// What to call it in lists and in the log
        name: String,
        /// What it may do; each level allows all that those before it do
        #[arg(long, default_value = "call", value_parser = level())]
        level: Level,
        /// Only the tools that match these globs, such as 'notes.*,*.get_*'
        #[arg(long, value_name = "NS.TOOL,...", value_delimiter = ',')]
        tools: Option<Vec<String>>,
        /// How long it holds, such as 12h or 30d; without it, until it is revoked
        #[arg(long, value_name = "DURATION")]
        expires: Option<Timeout>,
    },
    /// List the tokens, without their secrets
    List,
    /// End a token, and all that it has running
    Revoke {
        /// Its name, or the token itself
        name: String,
    },
}

fn level() -> impl TypedValueParser<Value = Level> {
    PossibleValuesParser::new(Level::ALL.map(Level::name)).map(|name| {
        let named = Level::ALL.into_iter().find(|level| level.name() == name);
        named.expect("clap has checked the name")
    })
}
