//! `run --changed`: checks what has changed since a whole run, and says what it left out.

use std::collections::BTreeSet;

use super::verdicts::print_verdicts;
use crate::error::{Exit, Result};
use crate::files;
use crate::format::{Ledger, Target};
use crate::guard::{Assessment, Part, Problem, Reason, State, assess};
use crate::policy::Workspace;
use crate::proof::Rounds;
use crate::render::escape::terminal;
use crate::suite::changed_files;

const MOST_FILES_NAMED: usize = 10;

/// Runs the changed tests, and settles the targets that are new or that rested on them. Gives those.
pub(super) fn settle(
    rounds: &mut Rounds<'_>,
    earlier: &Assessment<'_>,
    baseline: &Ledger,
) -> Result<BTreeSet<Target>> {
    rounds.ledger.is_of_changes = true;
    rounds.inherit_broad_entries(baseline);
    rounds.run_changed(baseline)?;
    let (build, ledger) = (rounds.recorder.build, &rounds.ledger);
    // Another profile leaves out tests that are still there.
    let is_elsewhere = |test: &str| {
        baseline.profile != ledger.profile && build.has_test(test) && !build.is_ignored(test)
    };
    let has_changed = |test: &str| {
        ledger.results.contains_key(test) || !(ledger.tests.contains(test) || is_elsewhere(test))
    };
    let rested_on_changes = |part: &Part<'_>| match (part.support.proof(), &part.support.tests) {
        (Some(trial), _) => has_changed(trial.test),
        (None, tests) => {
            part.has_failed_test() || (!tests.is_empty() && tests.iter().all(|it| has_changed(it)))
        }
    };
    let is_same = |part: &&Part<'_>| {
        let [then, now] = [baseline, ledger].map(|it| it.registry.entries.get(&part.target.entry));
        then.map(|it| &it.sentence) == now.map(|it| &it.sentence) && !rested_on_changes(part)
    };
    let same = BTreeSet::from_iter(earlier.parts().filter(is_same).map(|part| &part.target));
    let gaps = earlier
        .parts()
        .filter(|part| !rounds.standard.passes(part) && part.reason != Reason::NotTried);
    let gaps = BTreeSet::from_iter(gaps.map(|part| &part.target));

    let (mut needed, mut checked) = (BTreeSet::new(), BTreeSet::new());
    for part in assess(ledger, &[], rounds.standard).parts() {
        let target = &part.target;
        if !same.contains(target) {
            needed.insert(target.clone());
            checked.insert(target.clone());
        } else if gaps.contains(target) && !part.support.tests.is_empty() {
            // The edit may have been made to close this gap.
            checked.insert(target.clone());
        }
    }
    rounds.prove(&checked)?;
    rounds.widen(&needed, earlier)?;
    Ok(checked)
}

pub(super) fn report(
    workspace: &Workspace,
    mut assessment: Assessment<'_>,
    earlier: &Assessment<'_>,
    checked: &BTreeSet<Target>,
) -> Result<Exit> {
    assessment.compare_with(earlier);
    let exit = print_verdicts(&assessment, checked)?;
    let (Some(ledger), Some(baseline)) = (assessment.ledger, earlier.ledger) else {
        return Ok(exit);
    };
    let (ran, tests) = (ledger.results.len(), ledger.tests.len());
    let mut text = format!(
        "Checked {} entries and facets, with {ran} tests.\nNot checked: the other {} entries and facets, and \
         {} tests. A whole run checks them.\n",
        checked.len(),
        assessment.parts().count().saturating_sub(checked.len()),
        tests.saturating_sub(ran),
    );
    let is_unreached = |it: &Problem| {
        it.state == Some(State::Unreached)
            && it.target.as_ref().is_some_and(|it| checked.contains(it))
    };
    if assessment.problems.iter().any(is_unreached) {
        text += "If an unchanged test reaches a new entry, `prove` finds it.\n";
    }
    let run_files = ledger
        .results
        .keys()
        .filter_map(|test| ledger.location_of(test));
    let run_files = BTreeSet::from_iter(run_files.map(|it| &it.file));
    let mut others = changed_files(workspace, baseline);
    others.retain(|file| !run_files.contains(file));
    if !others.is_empty() {
        text += "These files have changed too, and may have broken any of that:\n";
    }
    for file in others.iter().take(MOST_FILES_NAMED) {
        text += &format!("  {}\n", terminal(file));
    }
    if others.len() > MOST_FILES_NAMED {
        text += &format!("  and {} more\n", others.len() - MOST_FILES_NAMED);
    }
    files::print(&text).map(|()| exit)
}
