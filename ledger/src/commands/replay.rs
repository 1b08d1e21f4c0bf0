//! `replay`: one hollow run, with its output shown.

use super::confine::exit_of;
use super::options::{BuildArgs, ConfineArgs};
use crate::confine::Sandbox;
use crate::error::{Exit, Result};
use crate::format::Target;
use crate::suite::{Build, Lock, Selection};
use crate::{process, proof};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The id of the entry to hollow
    entry: String,
    /// The test: its binary's id, a space, and its name
    test: String,
    /// Hollow only this facet
    #[arg(long)]
    facet: Option<String>,
    #[command(flatten)]
    build: BuildArgs,
    #[command(flatten)]
    confine: ConfineArgs,
}

pub(super) fn replay(args: &Args) -> Result<Exit> {
    process::catch_interrupts();
    let workspace = args.build.workspace()?;
    let _lock = Lock::take(&workspace)?;
    let sandbox = Sandbox::choose(&workspace, args.confine.unconfined)?;
    let build = Build::new(&workspace, Selection::of(&args.build.profile, None))?;
    let target = Target::new(&args.entry, args.facet.as_deref());
    exit_of(proof::replay(&build, &sandbox, &args.test, &target)?)
}
