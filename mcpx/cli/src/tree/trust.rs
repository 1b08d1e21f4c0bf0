//! The command that trusts a project's files.

use std::path::PathBuf;

use clap::Args;

#[derive(Args)]
pub(crate) struct Trust {
    /// The project, in place of the current directory; with --revoke, also a file of --list
    #[arg(conflicts_with = "list")]
    pub(crate) path: Option<PathBuf>,
    /// List the files that are trusted, in all projects
    #[arg(long, conflicts_with = "revoke")]
    pub(crate) list: bool,
    /// Take the trust back
    #[arg(long)]
    pub(crate) revoke: bool,
}
