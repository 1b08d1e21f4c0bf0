//! One hollow run, for a person to watch.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use super::switch::{self, Switch};
use crate::confine::{Ending, Sandbox};
use crate::error::{Error, Result};
use crate::format::{Shard, Target, kind_of};
use crate::process;
use crate::suite::{Build, Launches, read_records};

/// A hollow run may hang, and here nothing says how long the test takes.
const TIME_LIMIT: Duration = Duration::from_secs(600);

/// Runs `test` with `target` hollowed, and passes on what it prints.
pub fn replay(build: &Build<'_>, sandbox: &Sandbox, test: &str, target: &Target) -> Result<Ending> {
    if !build.tests(&Shard::default())?.contains(test) && !build.is_ignored(test) {
        return Err(Error::Usage(format!("there is no test `{test}`")));
    }
    let registry = build.completed(build.own_entries()?, true)?;
    let (plan, launches) = (build.plan(&registry), Launches::capture(build, [test])?);
    let declared = registry.entries.get(&target.entry);
    if let Some(reason) = declared.and_then(|it| it.never_hollow.as_ref()) {
        return Err(Error::Usage(format!(
            "{target} is never hollowed: {reason}"
        )));
    }
    let start = |switch: Option<Switch<'_>>| {
        let mut launch = launches.of(test);
        switch::prepare(&mut launch, &plan, switch);
        launch.supervised(sandbox, TIME_LIMIT)
    };
    let mut answers = String::new();
    if kind_of(&target.entry) == "op" && build.guards_routes(&registry) {
        let mut control = start(None)?;
        let discard = |mut output| io::copy(&mut output, &mut io::sink());
        process::run_tied(control.command.stdout(Stdio::null()), discard)?;
        answers = switch::answers(&read_records(&control.records)?, target);
    }
    let mut run = start(Some(Switch {
        target,
        spared: &[],
        answers,
    }))?;
    let pass_on = |mut output| io::copy(&mut output, &mut io::stderr());
    let (status, _) = process::run_tied(&mut run.command, pass_on)?;
    if !read_records(&run.records)?.iter().any(|it| it.fired()) {
        eprintln!("warning: the switch never fired: this test does not use {target}");
    }
    Ok(Ending::of_supervisor(status))
}
