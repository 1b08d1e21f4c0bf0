//! `confine` and `replay`, which show what a command or a test does in a replay's view.

use std::ffi::OsString;
use std::{env, io};

use super::options::{BuildArgs, ConfineArgs, ManifestArgs};
use crate::confine::{Ending, Sandbox};
use crate::error::{Error, Exit, Result};
use crate::format::Target;
use crate::suite::{Build, Lock, Selection};
use crate::{process, proof};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The program and its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    argv: Vec<OsString>,
    #[command(flatten)]
    manifest: ManifestArgs,
}

#[derive(clap::Args)]
pub(super) struct ReplayArgs {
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

pub(super) fn confine(args: &Args) -> Result<Exit> {
    process::catch_interrupts();
    let sandbox = Sandbox::choose(&args.manifest.require()?, false)?;
    let variables = Vec::from_iter(env::vars_os());
    let variables = variables.iter().map(|(name, value)| (&**name, &**value));
    let mut run = sandbox.supervise(args.argv.iter().map(|it| &**it), variables, None)?;
    let pass_on = |mut output| io::copy(&mut output, &mut io::stderr());
    let (status, _) = process::run_tied(&mut run.command, pass_on)?;
    exit_of(Ending::of_supervisor(status))
}

pub(super) fn replay(args: &ReplayArgs) -> Result<Exit> {
    process::catch_interrupts();
    let workspace = args.build.workspace()?;
    let _lock = Lock::take(&workspace)?;
    let sandbox = Sandbox::choose(&workspace, args.confine.unconfined)?;
    let build = Build::new(&workspace, Selection::of(&args.build.profile, None))?;
    let target = Target::new(&args.entry, args.facet.as_deref());
    exit_of(proof::replay(&build, &sandbox, &args.test, &target)?)
}

fn exit_of(ending: Ending) -> Result<Exit> {
    match ending {
        Ending::Passed => Ok(Exit::Pass),
        Ending::Failed => Ok(Exit::TestsFailed),
        ending => Err(match ending.describe() {
            Some(cause) => Error::Build(format!("the command was ended: {cause}")),
            None => Error::Usage("the command did not start".into()),
        }),
    }
}
