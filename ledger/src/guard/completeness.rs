//! Whether a ledger holds a passing verdict for every test.

use std::collections::{BTreeMap, BTreeSet};

use super::Problem;
use crate::error::{Error, Exit};
use crate::format::{Ledger, Partition, Verdict};

/// A hand-edited total must not make us list billions of shards.
const MOST_SHARDS_NAMED: usize = 64;

pub(super) fn problems(ledger: &Ledger) -> Vec<Problem> {
    let mut problems = failed_tests(ledger);
    let missing = missing_shards(ledger.shards.keys().map(|it| it.partition.as_deref()));
    if missing.is_empty() && !ledger.is_of_changes {
        problems.extend(tests_not_run(ledger));
    }
    let is_silent = ledger.results.values().all(|result| {
        result.evidence.is_empty() && result.misses.is_empty() && result.claims.is_empty()
    });
    if is_silent && missing.is_empty() {
        problems.push(Problem::incomplete(
            "no evidence at all: no test ran a binary of the ledger's build",
        ));
    }
    let name = |shard| Problem::incomplete(format!("shard {shard} is missing"));
    problems.extend(missing.iter().map(name));
    let unproved = missing_shards(ledger.proof_shards.iter().map(|it| Some(&**it)));
    problems.extend(
        unproved
            .iter()
            .map(|it| Problem::incomplete(format!("proof shard {it} is missing"))),
    );
    if ledger.is_of_changes {
        problems.push(Problem::incomplete(
            "`run --changed` wrote this ledger, so it holds only what had changed",
        ));
    }
    problems
}

pub fn failed_tests(ledger: &Ledger) -> Vec<Problem> {
    let results = ledger.results.iter();
    let failed = results.filter(|(_, result)| result.verdict == Some(Verdict::Failed));
    let describe = failed.map(|(test, result)| Problem {
        advice: result.gaps.first().map(|finding| {
            format!("It is a gap test: if the gap is closed, remove the finding {finding}.")
        }),
        location: ledger.location_of(test).cloned(),
        ..Problem::new(Exit::TestsFailed, format!("the test {test} failed"))
    });
    describe.collect()
}

/// For a command that `error` stops before the guard: a failed test outranks incomplete evidence.
pub fn with_failed_test(error: Error, ledger: &Ledger) -> Error {
    match (error, failed_tests(ledger).first()) {
        (Error::Incomplete(flaw), Some(failed)) => {
            Error::Build(format!("{}, and {flaw}", failed.message))
        }
        (error, _) => error,
    }
}

/// A shard with no partition had all the work, so none is then missing.
fn missing_shards<'a>(partitions: impl Iterator<Item = Option<&'a str>>) -> Vec<String> {
    let mut present: BTreeMap<(String, u64), BTreeSet<u64>> = BTreeMap::new();
    for partition in partitions {
        let Some(Partition {
            scheme,
            index,
            total,
        }) = partition.and_then(|it| it.parse().ok())
        else {
            return Vec::new();
        };
        present.entry((scheme, total)).or_default().insert(index);
    }
    let mut missing = Vec::new();
    for ((scheme, total), indices) in &present {
        let absent = (1..=*total).filter(|index| !indices.contains(index));
        let names = absent.map(|index| format!("{scheme}:{index}/{total}"));
        let before = missing.len();
        missing.extend(names.take(MOST_SHARDS_NAMED));
        if missing.len() == before {
            return Vec::new();
        }
    }
    missing
}

fn tests_not_run(ledger: &Ledger) -> Option<Problem> {
    let has_verdict = |test: &String| {
        ledger
            .results
            .get(test)
            .is_some_and(|r| r.verdict.is_some())
    };
    let not_run: Vec<&String> = ledger.tests.iter().filter(|t| !has_verdict(t)).collect();
    let cause = match ledger.shards.keys().find_map(|shard| shard.filter.as_ref()) {
        Some(filter) => format!("the run was filtered by `{filter}`"),
        None => "the run was filtered or cancelled".to_owned(),
    };
    let (count, total) = (not_run.len(), ledger.tests.len());
    let problem = Problem::incomplete(format!("{cause}: {count} of {total} tests did not run"));
    (count > 0).then(|| problem.with_details(not_run))
}
