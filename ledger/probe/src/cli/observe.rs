//! Parses a command line while declaring, recording and hollowing its entries.

use std::ffi::OsString;
use std::process;
use std::sync::{Mutex, PoisonError};

use clap::{ArgMatches, Error};

use super::Cli;
use super::decoy::{Hollowed, Hollowing, untyped};
use super::tree::{Invocation, Lineage};
use crate::{backend, entry};

/// The command whose credit waits for its outcome.
static PENDING: Mutex<Option<String>> = Mutex::new(None);

pub(super) fn parse(cli: Cli, args: &[OsString]) -> Result<ArgMatches, Error> {
    backend::start();
    // Parsing builds a tree in place, which would fix whether it ignores errors.
    let mut tree = cli.command.clone();
    if backend::registry_wanted() {
        tree.build();
        backend::write_registry(Lineage::root(&tree).declarations(cli.is_excepted));
        process::exit(0);
    }

    let parsed = parse_with_hollow_flag(&cli, args).unwrap_or_else(|| {
        let matches = tree.try_get_matches_from_mut(args)?;
        let invocation = Lineage::root(&tree).invocation(&matches, cli.is_excepted);
        report(&invocation, cli.reports_outcome);
        Ok(matches)
    });
    if parsed.as_ref().is_err_and(Error::use_stderr) {
        record_usage_error(cli, args);
    }
    parsed
}

/// `None` unless the switch names a flag of this command line, and it can be ignored.
fn parse_with_hollow_flag(cli: &Cli, args: &[OsString]) -> Option<Result<ArgMatches, Error>> {
    if !backend::selects_kind("flag") {
        return None;
    }
    let mut tree = cli.command.clone();
    tree.build();
    let given = untyped(tree.clone()).try_get_matches_from(args).ok()?;
    let invocation = Lineage::root(&tree).invocation(&given, cli.is_excepted);
    let mut flags = invocation.flags.iter();
    let flag = flags.find(|flag| backend::note_process_use(entry("flag", &flag.name)))?;
    let hollowing = Hollowing {
        tree: &tree,
        args,
        given: &given,
        flag,
    };
    let entry = entry("flag", &flag.name);
    let matches = match hollowing.parse(cli.is_usable) {
        Hollowed::Absent(matches) => matches,
        Hollowed::StandIn(matches) => {
            backend::record("stand-in", entry);
            matches
        }
        Hollowed::Refused(error) => return Some(Err(error)),
        Hollowed::Impossible => {
            backend::record("unhollowable", entry);
            return None;
        }
    };
    backend::fire(entry);
    report(&invocation, cli.reports_outcome);
    Some(Ok(matches))
}

/// Records the entries of a command line that parsed. Exits if its command is hollowed.
fn report(invocation: &Invocation<'_>, reports_outcome: bool) {
    for flag in &invocation.flags {
        let entry = entry("flag", &flag.name);
        if !backend::note_process_use(entry) {
            entry.exercised();
        }
    }
    if let Some(command) = &invocation.command {
        let entry = entry("cli", command);
        if backend::note_process_use(entry) && backend::fire(entry) {
            process::exit(0);
        }
        // Refused until it says otherwise, since a failing command may never return here.
        entry.outcome(!reports_outcome);
        *PENDING.lock().unwrap_or_else(PoisonError::into_inner) = Some(command.clone());
    }
}

pub(super) fn command_succeeded() {
    if let Some(command) = &*PENDING.lock().unwrap_or_else(PoisonError::into_inner) {
        entry("cli", command).exercised();
    }
}

fn record_usage_error(cli: Cli, args: &[OsString]) {
    let mut lenient = untyped(cli.command).ignore_errors(true);
    let Ok(matches) = lenient.try_get_matches_from_mut(args) else {
        return;
    };
    let invocation = Lineage::root(&lenient).invocation(&matches, cli.is_excepted);
    for flag in &invocation.flags {
        let entry = entry("flag", &flag.name);
        // A hollow run counts this use before it meets a bad value, so its control must count it too.
        backend::note_process_use(entry);
        entry.refused();
    }
    if let Some(command) = &invocation.command {
        entry("cli", command).refused();
    }
}
