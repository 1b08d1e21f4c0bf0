//! Turns one nextest run's verdicts and records into a ledger.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{fs, io};

use nextest_metadata::NextestExitCode;

use super::Build;
use super::junit::{Verdicts, read_verdicts};
use super::records::{Event, Records, read_records};
use super::registry::registry;
use super::revision::source_revision;
use crate::error::{Error, Result};
use crate::format::{Claim, Ledger, Miss, Shard, TestId, TestResult, Verdict};
use crate::policy::Workspace;
use crate::process;

/// Also where the probe writes when nothing tells it otherwise.
pub(super) fn records_dir(workspace: &Workspace) -> PathBuf {
    workspace.ledger_dir().join("records")
}

pub(super) fn records_of_run(workspace: &Workspace, run_id: &str) -> PathBuf {
    records_dir(workspace).join(format!("run-{run_id}"))
}

/// Runs the tests of `shard` to the end.
pub fn record(build: &Build<'_>, shard: &Shard) -> Result<Ledger> {
    let collector = Collector::new(build, shard)?;
    let mut nextest = build.nextest("run", shard);
    nextest.args(["--no-fail-fast", "--no-tests=pass"]);
    nextest.env(process::RECORDS_VARIABLE, records_dir(build.workspace));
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
    let directory = records_of_run(build.workspace, &verdicts.run_id);
    let ledger = collector.collect(&verdicts, &read_records(&directory)?);
    let _ = fs::remove_dir_all(directory);
    Ok(ledger)
}

/// Holds all that can go wrong apart from the tests, so that it goes wrong before they run.
pub(super) struct Collector<'a> {
    build: &'a Build<'a>,
    sweeps: BTreeSet<TestId>,
    ledger: Ledger,
}

impl<'a> Collector<'a> {
    pub(super) fn new(build: &'a Build<'a>, shard: &Shard) -> Result<Self> {
        let filter = build.workspace.config.sweeps.as_deref();
        let sweeps = filter.map(|filter| build.matching_tests("the `sweeps` filter", filter));
        let sweeps = sweeps.transpose()?.unwrap_or_default();
        if filter.is_some() && sweeps.is_empty() {
            eprintln!("warning: the `sweeps` filter matches no test");
        }
        let ledger = Ledger {
            revision: source_revision(build.workspace),
            confinement: None,
            profile: build.profile.clone(),
            registry: registry(build)?,
            tests: build.tests(&Shard::default())?,
            shards: [(shard.clone(), build.tests(shard)?)].into(),
            results: [].into(),
        };
        Ok(Self {
            build,
            sweeps,
            ledger,
        })
    }

    pub(super) fn collect(mut self, verdicts: &Verdicts, records: &[Records]) -> Ledger {
        let results = &mut self.ledger.results;
        let verdicts = verdicts.by_listed_name(&self.ledger.tests);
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
                let gives_credit = writer.gives_credit(self.build);
                events
                    .iter()
                    .for_each(|event| note(result, event, gives_credit));
            }
        }
        let mut own = records
            .iter()
            .filter(|it| it.writer.gives_credit(self.build));
        if own.any(|records| records.writer.is_outdated()) {
            eprintln!(
                "warning: the subject's coverage-ledger-probe is too old to tell a weak proof or a \
                 crash from a proof: run `cargo update coverage-ledger-probe`"
            );
        }
        for (test, result) in results {
            settle(result, self.sweeps.contains(test));
        }
        self.ledger
    }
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
