//! Parses a command line while declaring, recording and hollowing its entries.

use std::ffi::OsString;
use std::process;
use std::sync::{Mutex, PoisonError};

use clap::{Arg, ArgMatches, Command, Error};

use super::tree::Lineage;
use super::{Cli, decoy};
use crate::{backend, entry};

/// The command whose credit waits for its outcome.
static PENDING: Mutex<Option<String>> = Mutex::new(None);

pub(super) fn parse(cli: Cli, args: &[OsString]) -> Result<ArgMatches, Error> {
    // Parsing builds a tree in place, and a decoy can only be added to one that is not built.
    let mut built = cli.command.clone();
    if backend::registry_wanted() {
        built.build();
        backend::write_registry(Lineage::root(&built).declarations(cli.is_excepted));
        process::exit(0);
    }

    // The real tree always parses first, so a hollow flag is still validated.
    let mut matches = match built.try_get_matches_from_mut(args) {
        Ok(matches) => matches,
        Err(error) => {
            if error.use_stderr() {
                record_usage_error(cli.command, args, cli.is_excepted);
            }
            return Err(error);
        }
    };

    let invocation = Lineage::root(&built).invocation(&matches, cli.is_excepted);
    for flag in &invocation.flags {
        let entry = entry("flag", &flag.name);
        if !backend::is_selected(entry) {
            entry.exercised();
        } else if let Some(hollow) = decoy::parse_without(flag, &cli, args, &matches) {
            backend::fire(entry);
            matches = hollow;
        } else {
            backend::record("unhollowable", entry);
        }
    }
    if let Some(command) = invocation.command {
        let entry = entry("cli", &command);
        if entry.is_hollow() {
            process::exit(0);
        }
        // Refused until it says otherwise, since a failing command may never return here.
        entry.outcome(!cli.reports_outcome);
        *PENDING.lock().unwrap_or_else(PoisonError::into_inner) = Some(command);
    }
    Ok(matches)
}

pub(super) fn command_succeeded() {
    if let Some(command) = &*PENDING.lock().unwrap_or_else(PoisonError::into_inner) {
        entry("cli", command).exercised();
    }
}

fn record_usage_error(command: Command, args: &[OsString], is_excepted: fn(&Arg) -> bool) {
    let mut lenient = command.ignore_errors(true);
    let Ok(matches) = lenient.try_get_matches_from_mut(args) else {
        return;
    };
    let invocation = Lineage::root(&lenient).invocation(&matches, is_excepted);
    for flag in &invocation.flags {
        entry("flag", &flag.name).refused();
    }
    if let Some(command) = &invocation.command {
        entry("cli", command).refused();
    }
}
