//! The commands that use an MCP registry.

use clap::{Args, Subcommand};

use super::Place;

#[derive(Subcommand)]
pub(crate) enum Registry {
    /// Find servers by name
    Search {
        /// The longest must be in the name, and the others in the name or the description
        words: Vec<String>,
        /// The most servers to show [default: 100]
        #[arg(long, value_name = "N")]
        limit: Option<u32>,
    },
    /// Show how a server can be run, and what it needs
    Show(Published),
    /// Add a server to a config file
    Add(FromRegistry),
}

#[derive(Args)]
pub(crate) struct Published {
    /// Its whole name, as `registry search` shows it
    #[arg(value_name = "NAME[@VERSION]")]
    pub(crate) server: String,
}

#[derive(Args)]
pub(crate) struct FromRegistry {
    #[command(flatten)]
    pub(crate) published: Published,
    /// Its name in the config [default: the end of its name in the registry]
    #[arg(long)]
    pub(crate) name: Option<String>,
    /// How to run it [default: its first usable package, else its URL]
    #[arg(long, value_name = "KIND", value_parser = ["npm", "pypi", "oci", "nuget", "remote"])]
    pub(crate) via: Option<String>,
    /// Replace a different server of the same name
    #[arg(long)]
    pub(crate) force: bool,
    /// The file to write to [default: the nearest of mcpx's own, else .mcpx.json]
    #[arg(long, value_name = "PLACE")]
    pub(crate) persist: Option<Place>,
}
