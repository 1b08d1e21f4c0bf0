//! The commands that list and edit servers.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::Place;

#[derive(Subcommand)]
pub(crate) enum Servers {
    /// List the configured servers, and start none
    List,
    /// Add a server to a config file
    Add(NewServer),
    /// Add the servers of a Claude, Cursor, VS Code, opencode or Codex file
    Import(Import),
    /// Remove a server from the nearest config file that has it
    Remove {
        /// Its name in the config file
        name: String,
    },
}

#[derive(Args)]
pub(crate) struct NewServer {
    /// Its name, from which its namespace follows
    pub(crate) name: String,
    /// Give the server a variable; may be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    pub(crate) env: Vec<String>,
    /// Reach the server over HTTP, in place of running a command
    #[arg(long, conflicts_with_all = ["command", "env"])]
    pub(crate) url: Option<String>,
    /// Send a header with each request to the URL; may be repeated
    #[arg(long, value_name = "NAME=VALUE", conflicts_with = "command")]
    pub(crate) header: Vec<String>,
    /// The file to write to [default: the nearest of mcpx's own, else .mcpx.json]
    #[arg(long, value_name = "PLACE")]
    pub(crate) persist: Option<Place>,
    /// The program and its arguments
    #[arg(last = true)]
    pub(crate) command: Vec<String>,
}

#[derive(Args)]
pub(crate) struct Import {
    /// The other program's file, which is only read
    pub(crate) file: PathBuf,
    /// Replace a different server of the same name
    #[arg(long)]
    pub(crate) force: bool,
    /// The file to write to [default: the nearest of mcpx's own, else .mcpx.json]
    #[arg(long, value_name = "PLACE")]
    pub(crate) persist: Option<Place>,
}
