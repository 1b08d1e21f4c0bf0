//! `mcpx auth`.

use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Auth {}
