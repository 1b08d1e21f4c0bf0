//! `list`: the entries, with nothing hollowed.

use clap::ValueEnum;

use super::options::BuildArgs;
use crate::error::{Exit, Result};
use crate::suite::{Build, Lock, Recorder, Selection};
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
    let mut recorder = Recorder::new(&build)?;
    let mut ledger = recorder.blank()?;
    // A router exists only once a test has started its server.
    if build.guards_routes(&ledger.registry) {
        recorder.add_all(&mut ledger)?;
    }
    let registry = ledger.registry;
    files::print(&match args.format {
        Format::Text => render::list_as_text(&registry),
        Format::Json => render::list_as_json(&registry),
    })?;
    Ok(Exit::Pass)
}
