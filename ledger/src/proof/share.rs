//! Divides the proof of a ledger among shards. Each shard finds the same division by itself.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::plan::{Hints, Job, plan};
use super::search::VISIT_SIZE;
use crate::format::{Ledger, Partition, Target};

/// The targets of one partition.
///
/// Targets that start with the same test stay together, since they share its controls. So do an entry
/// and a claim that hollows it, since one proof serves both.
pub fn share(ledger: &Ledger, partition: &Partition) -> BTreeSet<Target> {
    // Hints differ from machine to machine.
    let jobs = plan(ledger, &|_| true, &Hints::new());
    let claims = jobs
        .iter()
        .filter(|job| job.is_claim())
        .map(|job| job.trials[0]);
    let claimed = BTreeMap::from_iter(claims.map(|trial| (trial.hollowed, trial.test)));
    let mut by_test: BTreeMap<&str, BTreeMap<&Target, Vec<&Job<'_>>>> = BTreeMap::new();
    for job in &jobs {
        let first = job.trials[0];
        let test = claimed.get(&job.target).copied().unwrap_or(first.test);
        let trials = by_test.entry(test).or_default();
        trials.entry(first.hollowed).or_default().push(job);
    }

    let mut visits = Vec::new();
    for (test, trials) in by_test {
        for visit in Vec::from_iter(trials.into_values()).chunks(VISIT_SIZE) {
            let cost = (ledger.results[test].millis + 1).saturating_mul(visit.len() as u64 + 1);
            visits.push((cost, visit.concat()));
        }
    }
    // The longest visit that is left goes to the shard with the least work.
    visits.sort_by_key(|(cost, _)| Reverse(*cost));
    let shards = 1..=partition.total.min(visits.len() as u64);
    let mut loads = BTreeSet::from_iter(shards.map(|index| (0u64, index)));
    let mut share = BTreeSet::new();
    for (cost, jobs) in visits {
        let (load, index) = loads.pop_first().expect("a visit means a shard");
        loads.insert((load.saturating_add(cost), index));
        if index == partition.index {
            share.extend(jobs.iter().map(|job| job.target.clone()));
        }
    }
    share
}
