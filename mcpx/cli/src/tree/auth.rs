//! `mcpx auth`.

use clap::Subcommand;

use super::TokenCommand;

#[derive(Subcommand)]
pub(crate) enum Auth {
    /// Log in to a server that uses OAuth, or get more scope from it
    Login {
        /// Its name or namespace
        server: String,
        /// Open no browser: print the address, and read the one that it leads to from stdin
        #[arg(long)]
        no_browser: bool,
        /// Ask for this scope too; may be repeated
        #[arg(long)]
        scope: Vec<String>,
    },
    /// Revoke and delete a server's tokens
    Logout {
        /// Its name or namespace
        server: String,
    },
    /// Show which servers are logged in to, asking none of them
    Status {
        /// Only this server
        server: Option<String>,
    },
    /// Make, list and revoke the tokens of callers on TCP
    #[command(subcommand)]
    Token(TokenCommand),
}
