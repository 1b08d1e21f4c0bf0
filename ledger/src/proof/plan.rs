//! Orders the hollow runs. The order affects how long proof takes, and never a verdict.

use std::collections::BTreeMap;

use crate::format::{Ledger, Target};
use crate::guard::{Trial, candidates};

/// By target, the test that proved it last.
pub(super) type Hints = BTreeMap<String, String>;

/// The trials for one target, the likeliest first. The first strong proof ends the job.
pub(super) struct Job<'a> {
    pub(super) target: Target,
    pub(super) trials: Vec<Trial<'a>>,
}

impl Job<'_> {
    pub(super) fn is_claim(&self) -> bool {
        self.trials.iter().any(|trial| trial.claim.is_some())
    }
}

pub(super) fn plan<'a>(
    ledger: &'a Ledger,
    is_selected: &dyn Fn(&Target) -> bool,
    hints: &Hints,
) -> Vec<Job<'a>> {
    let mut jobs = Vec::new();
    for (target, mut trials) in candidates(ledger) {
        let declared = ledger.registry.entries.get(&target.entry);
        let is_here = declared.is_some_and(|declared| declared.belongs_to(&ledger.profile));
        if !is_here || !is_selected(&target) || trials.is_empty() {
            continue;
        }
        let hint = hints.get(&target.to_string());
        trials.sort_by_cached_key(|trial| {
            let is_hinted = hint.is_some_and(|test| test == trial.test);
            (trial.is_broad, !is_hinted, expected_cost(ledger, trial))
        });
        jobs.push(Job { target, trials });
    }
    jobs.sort_by(|a, b| a.target.cmp(&b.target));
    jobs
}

/// A test's time, raised if it reaches much else, and lowered if its name mentions the target.
fn expected_cost(ledger: &Ledger, trial: &Trial<'_>) -> u64 {
    let result = &ledger.results[trial.test];
    let name = trial.test.to_lowercase().replace('_', "");
    let (_, entry) = trial.hollowed.entry.split_once(':').unwrap_or_default();
    let words = entry.split(|character: char| !character.is_alphanumeric());
    let mentioned = words.filter(|word| word.len() > 2 && name.contains(&word.to_lowercase()));
    let breadth = 4 + result.evidence.len() as u64;
    ((result.millis + 5) * breadth) >> mentioned.take(3).count()
}
