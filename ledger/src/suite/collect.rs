//! Turns one nextest run's verdicts and records into a ledger.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::process::Command;

use nextest_metadata::NextestExitCode;

use super::junit::{Verdicts, read_verdicts};
use super::records::{Event, Records, read_records};
use super::revision::source_revision;
use super::{Build, PLAN_VARIABLE};
use crate::error::{Error, Result};
use crate::format::{Claim, Ledger, Miss, Registry, Shard, TestId, TestResult, Verdict, kind_of};
use crate::process;
use crate::render::filterset;

/// Keeps each filterset within the size of one argument.
const TESTS_IN_A_FILTERSET: usize = 200;
/// Keeps all of them within the size of a command line. With more tests than this, all are run.
const MOST_NAMED_TESTS: usize = 2000;

/// Runs the tests of `shard` to the end.
pub fn record(build: &Build<'_>, shard: &Shard) -> Result<Ledger> {
    let mut recorder = Recorder::new(build)?;
    let mut ledger = recorder.blank()?;
    ledger.shards = [(shard.clone(), build.tests(shard)?)].into();
    let is_partial = *shard != Shard::default();
    recorder.run(&mut ledger, build.nextest("run", shard), is_partial)?;
    Ok(ledger)
}

/// Adds tests to a ledger. All that can go wrong apart from the tests goes wrong before they run.
pub struct Recorder<'a> {
    pub build: &'a Build<'a>,
    sweeps: BTreeSet<TestId>,
    /// The subjects' entries, with those that tests have discovered so far.
    own: Registry,
}

impl<'a> Recorder<'a> {
    pub fn new(build: &'a Build<'a>) -> Result<Self> {
        let (sweeps, own) = (sweeps(build)?, build.own_entries()?);
        Ok(Self { build, sweeps, own })
    }

    /// A ledger of this build in which no test has run.
    pub fn blank(&self) -> Result<Ledger> {
        let (build, workspace) = (self.build, self.build.workspace);
        let main = build.subjects.iter().find(|it| it.is_main);
        let directory = workspace
            .root
            .file_name()
            .map(|it| it.to_string_lossy().into_owned());
        let tests = build.tests(&Shard::default())?;
        let mut sources = build.test_sources();
        sources.retain(|test, _| tests.contains(test));
        Ok(Ledger {
            project: main.map(|it| it.name.clone()).or(directory),
            date: Some(format!("{:.0}", jiff::Timestamp::now())),
            revision: source_revision(workspace),
            cargo_flags: workspace.cargo_flags.clone(),
            profile: build.profile.clone(),
            registry: build.completed(self.own.clone(), true)?,
            shards: [(Shard::default(), tests.clone())].into(),
            tests,
            sources,
            ..Ledger::default()
        })
    }

    /// Runs those of `tests` that the ledger lists and has no result of. Says whether there were any.
    pub fn add(&mut self, ledger: &mut Ledger, tests: &BTreeSet<&str>) -> Result<bool> {
        let is_wanted =
            |test: &&str| ledger.tests.contains(*test) && !ledger.results.contains_key(*test);
        let wanted = Vec::from_iter(tests.iter().copied().filter(is_wanted));
        if wanted.is_empty() {
            return Ok(false);
        }
        let mut nextest = self.build.nextest("run", &Shard::default());
        let is_partial = wanted.len() < ledger.tests.len();
        if is_partial && wanted.len() <= MOST_NAMED_TESTS {
            let filters = wanted
                .chunks(TESTS_IN_A_FILTERSET)
                .map(|it| filterset(it.iter().copied()));
            nextest.args(filters.map(|filter| format!("--filterset={filter}")));
        }
        self.run(ledger, nextest, is_partial).map(|()| true)
    }

    pub fn add_all(&mut self, ledger: &mut Ledger) -> Result<()> {
        self.run(ledger, self.build.nextest("run", &Shard::default()), false)
    }

    fn run(&mut self, ledger: &mut Ledger, mut nextest: Command, is_partial: bool) -> Result<()> {
        let build = self.build;
        let records = build.scratch().join("records");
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
        build.add_discovered(&directory, &mut self.own)?;
        let registry = build.completed(self.own.clone(), is_partial || !status.success())?;
        for (id, declared) in std::mem::replace(&mut ledger.registry, registry).entries {
            ledger.registry.add(id, declared);
        }
        for (test, mut result) in results(build, ledger, &verdicts, &read_records(&directory)?) {
            settle(&mut result, self.sweeps.contains(&test));
            ledger.results.insert(test, result);
        }
        Ok(())
    }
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
