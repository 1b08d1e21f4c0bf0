//! Orders the hollow runs. The order affects how long proof takes, and never a verdict.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::format::{Ledger, Target};
use crate::guard::{Trial, candidates};

/// By target, the test that proved it last.
pub(super) type Hints = BTreeMap<String, String>;

/// The trials for one target, the likeliest first. The first that is noticed ends the job.
pub(super) struct Job<'a> {
    pub(super) target: Target,
    pub(super) trials: Vec<Trial<'a>>,
}

/// Jobs that start with the same test form a batch, since a test never runs beside itself.
pub(super) fn plan<'a>(
    ledger: &'a Ledger,
    is_selected: &dyn Fn(&str) -> bool,
    hints: &Hints,
) -> Vec<Vec<Job<'a>>> {
    let mut batches: BTreeMap<&str, Vec<Job<'a>>> = BTreeMap::new();
    for (target, mut trials) in candidates(ledger) {
        let declared = ledger.registry.entries.get(&target.entry);
        if !is_selected(&target.entry) || declared.is_none_or(|d| !d.belongs_to(&ledger.profile)) {
            continue;
        }
        let hint = hints.get(&target.to_string());
        trials.sort_by_cached_key(|trial| {
            let is_hinted = hint.is_some_and(|test| test == trial.test);
            (!is_hinted, expected_cost(ledger, trial))
        });
        if let Some(first) = trials.first() {
            batches
                .entry(first.test)
                .or_default()
                .push(Job { target, trials });
        }
    }
    let mut batches: Vec<(&str, Vec<Job<'a>>)> = batches.into_iter().collect();
    // The longest go first, so that no core idles at the end.
    batches.sort_by_key(|(test, jobs)| Reverse(ledger.results[*test].millis * jobs.len() as u64));
    batches.into_iter().map(|(_, jobs)| jobs).collect()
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
