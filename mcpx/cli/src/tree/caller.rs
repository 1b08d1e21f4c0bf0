//! The flags that describe the caller, and the commands about its session.

use clap::{Args, Subcommand};

const GLOBAL: &str = "Global options";

#[derive(Args)]
pub(crate) struct CallerFlags {
    /// Name the caller, for scopes and the log; for `log`, show only that session [env: MCPX_SESSION_ID]
    #[arg(long, global = true, value_name = "ID", help_heading = GLOBAL)]
    pub(crate) session: Option<String>,
    /// Add the servers of these profiles
    #[arg(long, global = true, value_name = "A,B", value_delimiter = ',', help_heading = GLOBAL)]
    pub(crate) profile: Vec<String>,
    /// Leave only the servers of the named profiles
    #[arg(long, global = true, help_heading = GLOBAL)]
    pub(crate) skip_default: bool,
    /// Use every server, whatever its profiles
    #[arg(long, global = true, help_heading = GLOBAL)]
    pub(crate) all_profiles: bool,
}

#[derive(Subcommand)]
pub(crate) enum Session {
    /// Stop a session's instances, each once its calls have ended
    Release {
        /// The session, if it is not this command's own
        id: Option<String>,
    },
}
