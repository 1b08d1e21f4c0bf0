//! `diff`: what changed between two ledgers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::source::warn_of_faulty_run;
use crate::error::{Exit, Result};
use crate::files;
use crate::format::{Target, load};
use crate::guard::{Standard, State, assess};
use crate::render::escape::terminal;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The earlier ledger
    old: PathBuf,
    /// The later ledger
    new: PathBuf,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Added,
    Removed,
    Gained,
    Lost,
}

pub(super) fn diff(args: &Args) -> Result<Exit> {
    let (old, new) = (states(&args.old)?, states(&args.new)?);
    let mut changes = BTreeSet::new();
    for target in old.keys().chain(new.keys()) {
        let (change, detail) = match (old.get(target), new.get(target)) {
            (None, Some(now)) => (Change::Added, now.to_string()),
            (Some(then), None) => (Change::Removed, format!("was {then}")),
            (Some(then), Some(now)) => match direction(*then, *now) {
                Some(change) => (change, format!("{then} -> {now}")),
                None => continue,
            },
            (None, None) => continue,
        };
        changes.insert((change, target, detail));
    }
    let lines = changes.iter().map(|(change, target, detail)| {
        let change = format!("{change:?}").to_lowercase();
        terminal(&format!("{change:8}{target} ({detail})")) + "\n"
    });
    files::print(&lines.collect::<String>())?;
    if changes.is_empty() {
        eprintln!("No entry has changed.");
    }
    Ok(Exit::Pass)
}

/// A run that did not try an entry says nothing about whether it got better or worse.
fn direction(then: State, now: State) -> Option<Change> {
    let rank = |state| match state {
        State::Unreached | State::Finding => Some(0),
        State::Unnoticed | State::Reached | State::Exempt => Some(1),
        State::Weak | State::Relayed | State::OptIn => Some(2),
        State::Claimed | State::Proven => Some(3),
        State::Elsewhere | State::Inapplicable => None,
    };
    let (then, now) = (rank(then)?, rank(now)?);
    (then != now).then_some(if now > then {
        Change::Gained
    } else {
        Change::Lost
    })
}

/// Today's exemptions would hide what an older ledger lacked, so none apply.
fn states(path: &Path) -> Result<BTreeMap<Target, State>> {
    let loaded = load(&[path])?.sound()?;
    let standard = Standard::of(None, None, None)?;
    let assessment = assess(loaded.recorded()?, &[], &standard);
    warn_of_faulty_run(&assessment, &format!("{}: ", path.display()));
    Ok(assessment
        .parts()
        .map(|part| (part.target.clone(), part.state))
        .collect())
}
