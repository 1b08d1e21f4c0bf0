//! Turns one nextest run's verdicts and records into a ledger.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use nextest_metadata::NextestExitCode;

use super::junit::{Verdicts, read_verdicts};
use super::records::{Event, Records, read_records};
use super::revision::source_revision;
use super::{Build, PLAN_VARIABLE};
use crate::error::{Error, Result};
use crate::format::{Claim, Ledger, Miss, Registry, Shard, TestId, TestResult, Verdict, kind_of};
use crate::process;

/// Runs the tests of `shard` to the end.
pub fn record(build: &Build<'_>, shard: &Shard) -> Result<Ledger> {
    // All that can go wrong apart from the tests goes wrong before they run.
    let (sweeps, mut own) = (sweeps(build)?, build.own_entries()?);
    let mut ledger = Ledger {
        revision: source_revision(build.workspace),
        confinement: None,
        profile: build.profile.clone(),
        registry: build.completed(own.clone(), true)?,
        tests: build.tests(&Shard::default())?,
        shards: [(shard.clone(), build.tests(shard)?)].into(),
        results: [].into(),
    };
    let records = build.scratch().join("records");
    let mut nextest = build.nextest("run", shard);
    nextest.args(["--no-fail-fast", "--no-tests=pass"]);
    nextest.env(process::RECORDS_VARIABLE, &records);
    nextest.env(PLAN_VARIABLE, build.plan(&ledger.registry));
    let status = process::run(nextest.stdout(io::stderr()))?;
    let failed = || Error::Build(format!("nextest failed ({status})"));
    if !matches!(status.code(), Some(0 | NextestExitCode::TEST_RUN_FAILED)) {
        return Err(failed());
    }

    let verdicts = read_verdicts(&build.junit())?;
    // A profile can fail flaky tests and still report them as passed.
    if !status.success()
        && verdicts
            .tests
            .values()
            .all(|t| t.verdict != Verdict::Failed)
    {
        return Err(failed());
    }
    let directory = records.join(format!("run-{}", verdicts.run_id));
    build.add_discovered(&directory, &mut own)?;
    ledger.registry = build.completed(own, *shard != Shard::default() || !status.success())?;
    ledger.results = results(build, &ledger, &verdicts, &read_records(&directory)?);
    for (test, result) in &mut ledger.results {
        settle(result, sweeps.contains(test));
    }
    Ok(ledger)
}

fn sweeps(build: &Build<'_>) -> Result<BTreeSet<TestId>> {
    let Some(filter) = &build.workspace.config.sweeps else {
        return Ok(BTreeSet::new());
    };
    let sweeps = build.matching_tests("the `sweeps` filter", filter)?;
    if sweeps.is_empty() {
        eprintln!("warning: the `sweeps` filter matches no test");
    }
    Ok(sweeps)
}

fn results(
    build: &Build<'_>,
    ledger: &Ledger,
    verdicts: &Verdicts,
    records: &[Records],
) -> BTreeMap<TestId, TestResult> {
    let mut results: BTreeMap<TestId, TestResult> = BTreeMap::new();
    let verdicts = verdicts.by_listed_name(&ledger.tests);
    for (test, finished) in &verdicts {
        let result = results.entry((*test).to_owned()).or_default();
        result.verdict = Some(finished.verdict);
        result.millis = finished.millis;
    }
    for Records { writer, events } in records {
        let finished = verdicts.get(&*writer.test);
        let counts = |attempt: usize| attempt == writer.attempt;
        if finished.is_some_and(|finished| finished.passing_attempt.is_none_or(counts)) {
            let result = results.entry(writer.test.clone()).or_default();
            let gives_credit = writer.gives_credit(build);
            let guarded = events
                .iter()
                .filter(|it| is_guarded(build, &ledger.registry, it));
            guarded.for_each(|event| note(result, event, gives_credit));
        }
    }
    let mut own = records.iter().filter(|it| it.writer.gives_credit(build));
    if own.any(|records| records.writer.is_outdated()) {
        eprintln!(
            "warning: the archive has none of the ledger's hooks, so entries are missing and a weak \
             proof passes for a strong one: make it with `{} archive`",
            build.workspace.command()
        );
    }
    results
}

/// A hook reports all that it sees. A name that the program reports itself must be in the registry.
fn is_guarded(build: &Build<'_>, registry: &Registry, event: &Event) -> bool {
    let (Event::Exercised(named)
    | Event::Refused(named)
    | Event::Set(named)
    | Event::Default(named)) = event
    else {
        return true;
    };
    let target = named.target();
    build.workspace.guards(kind_of(&target.entry)) && (!named.hooked || registry.knows(&target))
}

fn note(result: &mut TestResult, event: &Event, gives_credit: bool) {
    match event {
        Event::Claim { id, site } => {
            let (entry, site) = (id.clone(), site.clone());
            result.claims.insert(Claim { entry, site });
        }
        Event::Gap { id } => _ = result.gaps.insert(id.clone()),
        _ if !gives_credit => {}
        Event::Exercised(named) => _ = result.evidence.insert(named.target()),
        Event::Refused(named) => _ = result.misses.insert((named.target(), Miss::Refused)),
        Event::Set(named) => _ = result.misses.insert((named.target(), Miss::Set)),
        Event::Default(named) => _ = result.misses.insert((named.target(), Miss::Default)),
        _ => {}
    }
}

/// Takes the credit away from a test that may give none.
fn settle(result: &mut TestResult, is_sweep: bool) {
    result
        .misses
        .retain(|(target, _)| !result.evidence.contains(target));
    let why = match result {
        _ if !result.passed() => Miss::FailingTest,
        _ if !result.gaps.is_empty() => Miss::GapTest,
        _ if is_sweep => Miss::Swept,
        _ => return,
    };
    let evidence = std::mem::take(&mut result.evidence);
    result
        .misses
        .extend(evidence.into_iter().map(|target| (target, why)));
}
