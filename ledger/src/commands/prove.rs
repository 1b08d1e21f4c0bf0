//! `prove`: the inner loop while writing a test.

use super::check::conclude;
use super::selection::select;
use crate::error::{Exit, Result};
use crate::guard::{Level, Problem, Standard, assess, with_failed_test};
use crate::policy::Workspace;
use crate::render::{Format, text_problems, text_states};
use crate::suite::LastRun;
use crate::{files, process, proof};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Ids or globs, such as 'flag:call --raw' or 'op:*' [default: every entry]
    #[arg(value_name = "ENTRY")]
    entries: Vec<String>,
}

pub(super) fn prove(args: &Args) -> Result<Exit> {
    process::catch_interrupts();
    let workspace = Workspace::require()?;
    let standard = Standard::of(Some(&workspace), Level::Proven, None)?;
    let mut last = LastRun::find(&workspace)?;
    let selected = select(&last.ledger.registry, &args.entries)?;
    let is_selected = |id: &str| args.entries.is_empty() || selected.contains(id);

    if !last.flaws.is_empty() {
        return conclude(&assess(&last.ledger, &last.flaws, &standard), Format::Text);
    }
    let proved = last.take_build(&workspace).and_then(|build| {
        proof::prove(&build, &mut last.ledger, &is_selected)?;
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
    files::print(&text_states(
        parts.filter(|part| part.state.passes(Level::Proven)),
    ))?;
    files::print(&text_problems(problems.iter().copied()))?;
    Ok(problems
        .iter()
        .map(|problem| problem.exit)
        .max()
        .unwrap_or(Exit::Pass))
}
