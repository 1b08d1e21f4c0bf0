//! The report of a command that judges only some targets, for which a part of the tests is enough.

use std::collections::BTreeSet;

use crate::error::{Exit, Result};
use crate::files;
use crate::format::{Ledger, Target};
use crate::guard::{Assessment, Problem};
use crate::render::{diagnostics, text_states};

pub(super) fn print_verdicts(
    assessment: &Assessment<'_>,
    targets: &BTreeSet<Target>,
) -> Result<Exit> {
    let is_relevant = |problem: &&Problem| match &problem.target {
        Some(target) if problem.state.is_some() => targets.contains(target),
        Some(target) => {
            targets.iter().any(|it| it.entry == target.entry)
                || assessment
                    .ledger
                    .is_some_and(|it| is_wrongly_named(it, target))
        }
        None => problem.exit == Exit::TestsFailed,
    };
    let problems = Vec::from_iter(assessment.problems.iter().filter(is_relevant));
    let warnings = assessment.warnings.iter().chain(&assessment.tolerated);
    let parts = assessment.parts();
    let passing = parts.filter(|it| targets.contains(&it.target) && assessment.standard.passes(it));
    let checkout = &assessment.standard.checkout;
    files::print(&text_states(passing))?;
    files::print(&diagnostics(
        warnings.filter(is_relevant),
        problems.iter().copied(),
        checkout,
    ))?;
    Ok(problems
        .iter()
        .map(|it| it.exit)
        .max()
        .unwrap_or(Exit::Pass))
}

/// Whether a test that ran records or claims something that is no entry.
fn is_wrongly_named(ledger: &Ledger, target: &Target) -> bool {
    !ledger.registry.knows(target)
        && ledger.results.values().any(|result| {
            result.evidence.contains(target)
                || result.claims.iter().any(|it| it.entry == target.entry)
        })
}
