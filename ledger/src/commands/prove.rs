//! `prove`: the inner loop while writing a test.

use super::check::conclude;
use super::options::{ConfineArgs, ManifestArgs};
use super::selection::select;
use crate::confine::Sandbox;
use crate::error::{Exit, Result};
use crate::guard::{Problem, Standard, assess, with_failed_test};
use crate::policy::Level;
use crate::render::{Format, text_problems, text_states};
use crate::suite::{LastRun, Lock, Marker};
use crate::{files, process, proof};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Ids or globs, such as 'flag:call --raw' or 'op:*' [default: every entry]
    #[arg(value_name = "ENTRY")]
    entries: Vec<String>,
    #[command(flatten)]
    confine: ConfineArgs,
    #[command(flatten)]
    manifest: ManifestArgs,
}

pub(super) fn prove(args: &Args) -> Result<Exit> {
    process::catch_interrupts();
    let workspace = Marker::restore(args.manifest.require()?)?;
    let mut standard = Standard::of(Some(&workspace), None, None)?;
    standard.levels.raise_to(Level::Proven);
    let lock = Lock::take(&workspace)?;
    let mut last = LastRun::find(&workspace, &lock)?;
    let selected = select(&last.ledger.registry, &args.entries)?;
    let is_selected = |id: &str| args.entries.is_empty() || selected.contains(id);

    if !last.flaws.is_empty() {
        return conclude(&assess(&last.ledger, &last.flaws, &standard), Format::Text);
    }
    let proved = last.take_build(&workspace).and_then(|build| {
        let sandbox = Sandbox::choose(&workspace, args.confine.unconfined)?;
        proof::prove(&build, &sandbox, &mut last.ledger, &is_selected)?;
        build.verify_unchanged()
    });
    proved.map_err(|error| with_failed_test(error, &last.ledger))?;
    if let Some(path) = &last.marker.ledger {
        files::write_with(path, |out| last.ledger.write(out))?;
        last.marker.save(&workspace)?;
    }

    let assessment = assess(&last.ledger, &[], &standard);
    if args.entries.is_empty() {
        return conclude(&assessment, Format::Text);
    }
    // A filtered run is enough to prove what it reaches.
    let concerns_selection = |problem: &&Problem| match &problem.target {
        Some(target) => is_selected(&target.entry),
        None => problem.exit == Exit::TestsFailed,
    };
    let problems: Vec<&Problem> = assessment
        .problems
        .iter()
        .filter(concerns_selection)
        .collect();
    let parts = assessment
        .parts()
        .filter(|part| is_selected(&part.target.entry));
    files::print(&text_states(parts.filter(|part| standard.passes(part))))?;
    files::print(&text_problems(problems.iter().copied()))?;
    Ok(problems
        .iter()
        .map(|problem| problem.exit)
        .max()
        .unwrap_or(Exit::Pass))
}
