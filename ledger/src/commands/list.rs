//! `list`: the entries, with nothing hollowed.

use clap::ValueEnum;

use super::options::BuildArgs;
use crate::error::{Exit, Result};
use crate::format::Shard;
use crate::suite::{Build, Lock, Selection, record};
use crate::{files, process, render};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    build: BuildArgs,
    /// The form of the list
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

pub(super) fn list(args: &Args) -> Result<Exit> {
    process::catch_interrupts();
    let workspace = args.build.workspace()?;
    let _lock = Lock::take(&workspace)?;
    let build = Build::new(&workspace, Selection::of(&args.build.profile, None))?;
    let own = build.own_entries()?;
    // A router exists only once a test has started its server.
    let registry = match build.guards_routes(&own) {
        true => record(&build, &Shard::default())?.registry,
        false => build.completed(own, false)?,
    };
    files::print(&match args.format {
        Format::Text => render::list_as_text(&registry),
        Format::Json => render::list_as_json(&registry),
    })?;
    Ok(Exit::Pass)
}
