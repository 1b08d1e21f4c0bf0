//! Runs one test again in a sandbox, hollowed or not, and reads what its processes recorded.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError, RwLock};
use std::time::Duration;

use super::failure::read_failure;
use super::plan::Job;
use super::run::{Replay, Request, Run};
use super::switch::{self, Switch};
use super::uses::uses;
use crate::confine::{Ending, Sandbox};
use crate::error::{Error, Result};
use crate::format::{Failure, Ledger, Target, TestId, kind_of};
use crate::process;
use crate::suite::{Build, Event, Launch, Launches, Records, read_records};

/// A hollow run may take this many times the test's normal time, plus `hollow-timeout`.
const TIME_FACTOR: u32 = 5;
const DEFAULT_HOLLOW_TIMEOUT: f64 = 5.0;
/// The exit status of a Rust program whose main thread panicked.
const PANIC_STATUS: i32 = 101;

pub(super) struct Replayer<'a> {
    build: &'a Build<'a>,
    sandbox: &'a Sandbox,
    workers: usize,
    /// What each time limit has on top of a multiple of the test's time.
    slack: Duration,
    /// Each test's time limit, and a lock for where two copies of it could collide.
    tests: BTreeMap<&'a str, (Duration, Mutex<()>)>,
    launches: Launches<'a>,
    plan: String,
    guards_routes: bool,
    /// The records of one control of each test that has had a route hollowed.
    controls: Mutex<BTreeMap<String, Vec<Records>>>,
    /// The tests that nextest limits by a group or by `threads-required`.
    solitary: BTreeSet<TestId>,
    /// Held for writing by a replay that runs alone.
    machine: RwLock<()>,
    runs: AtomicUsize,
}

impl<'a> Replayer<'a> {
    /// Prepares the tests of `jobs`, which runs their setup scripts.
    pub(super) fn new(
        build: &'a Build<'a>,
        sandbox: &'a Sandbox,
        ledger: &Ledger,
        jobs: &[Job<'a>],
        workers: usize,
    ) -> Result<Self> {
        let slack = build.workspace.config.hollow_timeout;
        let slack = Duration::from_secs_f64(slack.unwrap_or(DEFAULT_HOLLOW_TIMEOUT));
        let trials = jobs.iter().flat_map(|job| &job.trials);
        let names: BTreeSet<&str> = trials.map(|trial| trial.test).collect();
        let tests = names.iter().map(|test| {
            let limit = slack + Duration::from_millis(ledger.results[*test].millis) * TIME_FACTOR;
            (*test, (limit, Mutex::new(())))
        });
        let solitary = build.nextest_config.solitary_tests(&build.profile);
        let solitary = solitary.map(|filter| build.matching_tests("nextest's override", &filter));
        Ok(Self {
            build,
            sandbox,
            workers,
            slack,
            tests: tests.collect(),
            launches: Launches::capture(build, names)?,
            plan: build.plan(&ledger.registry),
            guards_routes: build.guards_routes(&ledger.registry),
            controls: Mutex::default(),
            solitary: solitary.transpose()?.unwrap_or_default(),
            machine: RwLock::new(()),
            runs: AtomicUsize::new(0),
        })
    }

    pub(super) fn runs(&self) -> usize {
        self.runs.load(Ordering::Relaxed)
    }

    fn launch(&self, request: Request<'_>) -> Result<Launch> {
        let mut launch = self.launches.of(request.test);
        launch.set("NEXTEST_TEST_GLOBAL_SLOT", request.slot);
        launch.set("NEXTEST_TEST_THREADS", self.workers);
        let switch = request.hollowed.map(|target| {
            Ok(Switch {
                target,
                spared: request.spared,
                answers: self.answers(request, target)?,
            })
        });
        switch::prepare(&mut launch, &self.plan, switch.transpose()?);
        Ok(launch)
    }

    /// A hollow route answers as the real one did, so a control comes first.
    fn answers(&self, request: Request<'_>, target: &Target) -> Result<String> {
        if !self.guards_routes || kind_of(&target.entry) != "op" {
            return Ok(String::new());
        }
        let controls = || self.controls.lock().unwrap_or_else(PoisonError::into_inner);
        if !controls().contains_key(request.test) {
            let control = Request {
                hollowed: None,
                is_patient: true,
                ..request
            };
            let (.., records) = self.execute(control)?;
            controls().entry(request.test.to_owned()).or_insert(records);
        }
        Ok(switch::answers(&controls()[request.test], target))
    }

    fn execute(&self, request: Request<'_>) -> Result<(Ending, Failure, Vec<Records>)> {
        let launch = self.launch(request)?;
        let (limit, one_copy) = &self.tests[request.test];
        let limit = *limit * if request.is_patient { TIME_FACTOR } else { 1 };
        let is_shared = !self.is_private();
        let is_alone = self.solitary.contains(request.test) || (is_shared && request.is_alone);
        let _one_copy = is_shared.then(|| one_copy.lock());
        let _alone = is_alone.then(|| self.machine.write());
        let _in_company = (!is_alone).then(|| self.machine.read());

        self.runs.fetch_add(1, Ordering::Relaxed);
        let mut replay = launch.supervised(self.sandbox, limit)?;
        let (_, name) = request.test.split_once(' ').unwrap_or_default();
        let name = name.to_owned();
        let command = replay.command.stdout(Stdio::null());
        let (status, failure) = process::run_tied(command, move |it| read_failure(it, &name))?;
        let (ending, mut failure) = (Ending::of_supervisor(status), failure.unwrap_or_default());
        if matches!(ending, Ending::NotStarted | Ending::Abandoned) {
            let test = request.test;
            return Err(Error::Usage(format!("cannot replay {test}: {failure}")));
        }
        if let Some(mut message) = ending.describe().map(str::to_owned) {
            if ending == Ending::TimedOut {
                message += &format!(" {} s", self.slack.as_secs_f64());
            }
            failure = Failure {
                message,
                ..Failure::default()
            };
        }
        Ok((ending, failure, read_records(&replay.records)?))
    }
}

impl Replay for Replayer<'_> {
    fn is_private(&self) -> bool {
        self.sandbox.is_private()
    }

    fn run(&self, request: Request<'_>) -> Result<Run> {
        let (ending, failure, records) = self.execute(request)?;
        let run = summarise(self.build, ending, failure, &records);
        tracing::debug!(
            test = request.test,
            hollowed = request.hollowed.map(ToString::to_string),
            ?ending,
            fired = run.fired,
            failed_at = run.failure.location().map(|place| place.to_string()),
            "replayed"
        );
        Ok(run)
    }
}

fn summarise(build: &Build<'_>, ending: Ending, failure: Failure, all: &[Records]) -> Run {
    let count = |wanted: Event| {
        let events = all.iter().flat_map(|records| &records.events);
        events.filter(|event| **event == wanted).count()
    };
    let is_crash = |event: &Event| {
        matches!(
            event,
            Event::Panicked
                | Event::Crashed
                | Event::Exit {
                    status: PANIC_STATUS
                }
        )
    };
    let (own, others): (Vec<&Records>, Vec<&Records>) =
        all.iter().partition(|it| it.writer.gives_credit(build));
    Run {
        ending,
        failure,
        // Fired in another program, or in the test's own process, the switch says nothing.
        fired: own.iter().any(|it| it.fired()) && !others.iter().any(|it| it.fired()),
        is_unhollowable: count(Event::Unhollowable) > 0,
        used_stand_in: count(Event::StandIn) > 0,
        ended_in_setup: count(Event::Setup) > count(Event::SetupDone),
        crashes: own
            .iter()
            .filter(|it| it.events.iter().any(is_crash))
            .count(),
        claimed: (all.iter().flat_map(|records| &records.events))
            .filter_map(|event| match event {
                Event::Claim { id, .. } => Some(id.clone()),
                _ => None,
            })
            .collect(),
        uses: uses(own.iter().map(|it| &*it.events)),
    }
}
