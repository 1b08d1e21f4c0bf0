//! Runs one test again, hollowed or not, and says what happened.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError, RwLock};
use std::time::Duration;

use tempfile::TempDir;

use super::launch::{Launch, nextest_for};
use crate::error::{AtPath, Result};
use crate::format::{Ledger, Notice, Outcome, Target, TestId};
use crate::process;
use crate::suite::{Build, Event, matching_tests, read_records};

/// A hollow run may take this many times the test's normal time, plus `hollow-timeout`.
const TIME_FACTOR: u32 = 5;
const DEFAULT_HOLLOW_TIMEOUT: f64 = 5.0;

pub(super) struct Replayer<'a> {
    build: &'a Build<'a>,
    /// Each test's time limit, and a lock: two copies of a test could collide on its files.
    tests: BTreeMap<&'a str, (Duration, Mutex<()>)>,
    /// By binary id. `None` where nextest must run the test.
    launches: BTreeMap<&'a str, OnceLock<Option<Launch>>>,
    listed: &'a BTreeSet<TestId>,
    solitary: BTreeSet<TestId>,
    /// Held for writing by a solitary test.
    machine: RwLock<()>,
    pub(super) runs: AtomicUsize,
}

impl<'a> Replayer<'a> {
    pub(super) fn new(build: &'a Build<'a>, ledger: &'a Ledger) -> Result<Self> {
        let slack = build.workspace.config.hollow_timeout;
        let slack = Duration::from_secs_f64(slack.unwrap_or(DEFAULT_HOLLOW_TIMEOUT));
        let tests = ledger.results.iter().map(|(test, result)| {
            let limit = slack + Duration::from_millis(result.millis) * TIME_FACTOR;
            (&**test, (limit, Mutex::new(())))
        });
        let binaries = ledger.results.keys().map(|test| binary_of(test));
        let filter = build.nextest_config.solitary_tests(&build.profile);
        Ok(Self {
            build,
            tests: tests.collect(),
            launches: binaries.map(|binary| (binary, OnceLock::new())).collect(),
            listed: &ledger.tests,
            solitary: matching_tests(build, "nextest's override", filter.as_deref())?,
            machine: RwLock::new(()),
            runs: AtomicUsize::new(0),
        })
    }

    /// What one run shows. A `Noticed` here is still to be confirmed.
    pub(super) fn hollowed(&self, test: &str, target: &Target, slot: usize) -> Result<Outcome> {
        let run = self.run(test, Some(target), 1, slot)?;
        Ok(match run.failure {
            _ if run.is_unhollowable => Outcome::Unhollowable,
            _ if !run.fired => Outcome::NeverFired,
            None => Outcome::Passed,
            Some(_) if run.ended_in_setup => Outcome::FailedInSetUp,
            Some(_) if run.panicked => Outcome::Crashed,
            Some(how) => Outcome::Noticed(how),
        })
    }

    /// A proof by timeout needs the same limit here. Any other should survive a busy machine.
    pub(super) fn passes_unhollowed(
        &self,
        test: &str,
        timed_out: bool,
        slot: usize,
    ) -> Result<bool> {
        let patience = if timed_out { 1 } else { TIME_FACTOR };
        Ok(self.run(test, None, patience, slot)?.failure.is_none())
    }

    fn run(&self, test: &str, hollow: Option<&Target>, patience: u32, slot: usize) -> Result<Run> {
        let (limit, lock) = &self.tests[test];
        let _one_copy = lock.lock().unwrap_or_else(PoisonError::into_inner);
        // Without a launch, nextest runs the test, and gives every such run the same slot.
        let direct = self
            .launch(test)
            .and_then(|launch| launch.command(test, slot));
        let _alone = direct.is_none().then(|| self.machine.write());
        let _shared = direct.is_some().then(|| self.machine.read());
        let mut command = direct.unwrap_or_else(|| nextest_for(self.build, test));

        let scratch = self.build.scratch();
        let records = TempDir::with_prefix_in("replay-", scratch).at(scratch)?;
        command.env(process::RECORDS_VARIABLE, records.path());
        if let Some(target) = hollow {
            command.env("COVERAGE_LEDGER_HOLLOW", &target.entry);
            command.envs(
                target
                    .facet
                    .iter()
                    .map(|f| ("COVERAGE_LEDGER_HOLLOW_FACET", f)),
            );
        }
        self.runs.fetch_add(1, Ordering::Relaxed);
        // Nobody reads the output, and a backtrace can take longer than the test.
        command.env("RUST_BACKTRACE", "0");
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let failure = match process::run_contained(&mut command, *limit * patience)? {
            Some(status) => (!status.success()).then_some(Notice::Failure),
            None => Some(Notice::Timeout),
        };

        let all = read_records(records.path())?;
        if all
            .iter()
            .filter_map(|r| r.writer.pid)
            .any(process::is_alive)
        {
            process::end_strays(records.path());
        }
        let count = |wanted| {
            all.iter()
                .flat_map(|r| &r.events)
                .filter(|e| **e == wanted)
                .count()
        };
        let mut fired_in = all.iter().filter(|records| records.fired()).peekable();
        Ok(Run {
            failure,
            // Fired inside the test's own process, the switch says nothing about the subject.
            fired: fired_in.peek().is_some() && fired_in.all(|r| r.writer.gives_credit(self.build)),
            ended_in_setup: count(Event::Setup) > count(Event::SetupDone),
            is_unhollowable: count(Event::Unhollowable) > 0,
            panicked: count(Event::Panicked) > 0,
        })
    }

    fn launch(&self, test: &str) -> Option<&Launch> {
        // A test outside the list is an ignored one, which needs other arguments.
        let is_special = self.solitary.contains(test) || !self.listed.contains(test);
        if is_special || self.build.nextest_config.has_scripts() {
            return None;
        }
        let launch = &self.launches[binary_of(test)];
        launch
            .get_or_init(|| Launch::capture(self.build, test))
            .as_ref()
    }
}

impl Drop for Replayer<'_> {
    fn drop(&mut self) {
        process::end_strays(self.build.scratch());
    }
}

struct Run {
    failure: Option<Notice>,
    fired: bool,
    ended_in_setup: bool,
    is_unhollowable: bool,
    panicked: bool,
}

fn binary_of(test: &str) -> &str {
    test.split_once(' ').map_or(test, |(binary, _)| binary)
}
