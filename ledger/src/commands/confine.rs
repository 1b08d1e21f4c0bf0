//! `confine`: shows what a command does in a replay's view.

use std::ffi::OsString;
use std::{env, io};

use super::options::ManifestArgs;
use crate::confine::{Ending, Sandbox};
use crate::error::{Error, Exit, Result};
use crate::process;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The program and its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    argv: Vec<OsString>,
    #[command(flatten)]
    manifest: ManifestArgs,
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

pub(super) fn exit_of(ending: Ending) -> Result<Exit> {
    match ending {
        Ending::Passed => Ok(Exit::Pass),
        Ending::Failed => Ok(Exit::TestsFailed),
        ending => Err(match ending.describe() {
            Some(cause) => Error::Build(format!("the command was ended: {cause}")),
            None => Error::Usage("the command did not start".into()),
        }),
    }
}
