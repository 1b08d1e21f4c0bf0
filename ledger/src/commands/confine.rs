//! `confine`: runs a command as a replay would, to see what a test does or lacks there.

use std::ffi::OsString;
use std::{env, io};

use coverage_ledger_probe::identity::Identity;

use crate::confine::{Ending, Sandbox};
use crate::error::{AtPath, Error, Exit, Result};
use crate::policy::Workspace;
use crate::process;
use crate::suite::mark_hollow_run;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The program and its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    argv: Vec<OsString>,
}

pub(super) fn confine(args: &Args) -> Result<Exit> {
    process::catch_interrupts();
    let workspace = Workspace::require()?;
    let mut variables = Vec::from_iter(env::vars_os());
    // The command that `explain` prints has nextest start a hollow run through this one.
    if let Ok(run_id) = env::var("NEXTEST_RUN_ID")
        && env::var_os("COVERAGE_LEDGER_HOLLOW").is_some()
    {
        mark_hollow_run(&workspace, &run_id)?;
        let name = &workspace.subject()?.name;
        if let Some(path) = env::var_os(format!("CARGO_BIN_EXE_{name}")) {
            let fingerprint = Identity::of(path.as_ref()).at(&path)?.fingerprint;
            let subject = format!("{fingerprint} {name}");
            variables.push(("COVERAGE_LEDGER_SUBJECT".into(), subject.into()));
        }
    }
    let sandbox = Sandbox::choose(&workspace, false)?;
    let variables = variables.iter().map(|(name, value)| (&**name, &**value));
    let mut run = sandbox.supervise(args.argv.iter().map(|it| &**it), variables, None)?;
    let pass_on = |mut output| io::copy(&mut output, &mut io::stderr());
    let (status, _) = process::run_tied(&mut run.command, pass_on)?;
    match Ending::of_supervisor(status) {
        Ending::Passed => Ok(Exit::Pass),
        Ending::Failed => Ok(Exit::TestsFailed),
        ending => Err(match ending.describe() {
            Some(cause) => Error::Build(format!("the command was ended: {cause}")),
            None => Error::Usage("the command did not start".into()),
        }),
    }
}
