//! The search against simulated tests, with seeded chance in place of processes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use proptest::prelude::RngCore;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::plan::{Hints, plan};
use super::progress::Progress;
use super::prover::write_outcomes;
use super::run::{Replay, Request, Run};
use super::search::Search;
use crate::confine::Ending;
use crate::error::Result;
use crate::format::{Confinement, Declared, Failure, Ledger, Target, TestResult, Verdict};
use crate::guard::{Reason, Standard, State, assess};

/// What a simulated test does: pass, or fail at a line. Line 0 is a timeout.
type Behaviour<'a> = dyn FnMut(Request<'_>) -> Option<u32> + Send + 'a;

/// The test `shared` runs where replays can leave things for each other.
struct Simulated<'a>(Mutex<&'a mut Behaviour<'a>>, bool);

impl Replay for Simulated<'_> {
    fn is_private(&self) -> bool {
        self.1
    }

    fn run(&self, request: Request<'_>) -> Result<Run> {
        let line = self.0.lock().unwrap()(request);
        Ok(Run {
            ending: match line {
                None => Ending::Passed,
                Some(0) => Ending::TimedOut,
                Some(_) => Ending::Failed,
            },
            failure: Failure {
                file: Some("test.rs".into()),
                line,
                ..Failure::default()
            },
            fired: true,
            is_unhollowable: false,
            used_stand_in: false,
            ended_in_setup: false,
            crashes: 0,
            claimed: BTreeSet::new(),
            uses: BTreeMap::new(),
        })
    }
}

/// The state and reason of each of `flags` flags, all of which each test reaches.
fn prove<'a>(
    tests: &[&str],
    flags: usize,
    behaviour: &'a mut Behaviour<'a>,
) -> Vec<(State, String)> {
    let mut ledger = Ledger::default();
    let ids = Vec::from_iter((0..flags).map(|n| format!("flag:{n:02}")));
    ledger.registry.entries = ids
        .iter()
        .map(|id| (id.clone(), Declared::default()))
        .collect();
    let result = TestResult {
        verdict: Some(Verdict::Passed),
        evidence: ids.iter().map(|id| Target::new(id, None)).collect(),
        ..TestResult::default()
    };
    ledger.results = tests
        .iter()
        .map(|it| (it.to_string(), result.clone()))
        .collect();

    let recorded = ledger.clone();
    let jobs = plan(&recorded, &|_| true, &Hints::new());
    let simulated = Simulated(Mutex::new(behaviour), tests != ["shared"]);
    let mut search = Search::new(&recorded, &simulated, 1);
    let progress = Progress::start(jobs.len(), 1, Confinement::Unconfined);
    search.work_through(&jobs, &progress).unwrap();
    write_outcomes(&search, &jobs, &mut ledger);

    let standard = Standard::of(None, None, None).unwrap();
    let assessment = assess(&ledger, &[], &standard);
    let parts = assessment.parts();
    assert!(assessment.parts().all(|it| it.reason != Reason::NotTried));
    parts.map(|it| (it.state, it.reason.to_string())).collect()
}

fn is_hollowed(request: Request<'_>, flag: &str) -> bool {
    request.hollowed.is_some_and(|it| it.entry.ends_with(flag))
}

fn chance(seed: u8) -> impl FnMut(u32) -> bool {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    move |percent| random.next_u32() % 100 < percent
}

#[test]
fn a_proof_is_three_hollow_runs_with_a_shared_control_between_each_two() {
    let mut order = String::new();
    let states = prove(&["t"], 2, &mut |request| {
        order.push(
            request
                .hollowed
                .map_or('c', |it| it.entry.chars().last().unwrap()),
        );
        request.hollowed.map(|_| 1)
    });
    assert_eq!(order, "01c01c01");
    assert!(states.iter().all(|(state, _)| *state == State::Proven));
}

#[test]
fn a_test_that_fails_at_random_proves_none_of_40_dead_flags() {
    for percent in [5, 20, 50] {
        for seed in 0..100 {
            let mut happens = chance(seed);
            let states = prove(&["t"], 40, &mut |_| happens(percent).then_some(1));
            assert!(states.iter().all(|(state, _)| *state < State::Weak));
        }
    }
}

#[test]
fn bursts_of_load_prove_none_of_40_dead_flags() {
    for (line, percent_that_end) in [(0, 10), (0, 30), (1, 10), (1, 30), (1, 60)] {
        for seed in 0..100 {
            let (mut happens, mut is_busy) = (chance(seed), false);
            let states = prove(&["t"], 40, &mut |_| {
                is_busy ^= happens(if is_busy { percent_that_end } else { 10 });
                is_busy.then_some(line)
            });
            assert!(states.iter().all(|(state, _)| *state < State::Weak));
        }
    }
}

#[test]
fn a_failed_control_withdraws_every_proof_of_its_test_and_no_other() {
    let (mut hollow_runs, mut controls) = (0, 0);
    let states = prove(&["a", "b"], 3, &mut |request| match request.test {
        "b" => is_hollowed(request, "00").then_some(1),
        _ if is_hollowed(request, "02") => {
            hollow_runs += 1;
            (hollow_runs < 3).then_some(1)
        }
        _ if request.hollowed.is_some() => Some(1),
        _ => {
            controls += 1;
            (controls == 15).then_some(2)
        }
    });
    assert_eq!(states[0].0, State::Proven);
    for (state, reason) in &states[1..] {
        assert!(*state == State::Reached && reason.contains("flaky"));
    }
}

#[test]
fn a_disagreement_with_steady_controls_makes_only_its_own_entry_unstable() {
    for second_run in [None, Some(2)] {
        let mut runs = [Some(1), second_run].into_iter().cycle();
        let states = prove(&["t"], 2, &mut |request| match is_hollowed(request, "01") {
            true => runs.next().flatten(),
            false => request.hollowed.map(|_| 1),
        });
        assert_eq!(states[0].0, State::Proven);
        assert!(states[1].0 == State::Reached && states[1].1.contains("unstable"));
    }
}

#[test]
fn a_timeout_is_confirmed_only_if_no_test_fails_at_once() {
    for (line, state, timeouts) in [(Some(1), State::Proven, 1), (None, State::Weak, 3)] {
        let mut count = 0;
        let states = prove(&["a", "b"], 1, &mut |request| {
            request.hollowed?;
            count += usize::from(request.test == "a");
            if request.test == "a" { Some(0) } else { line }
        });
        assert_eq!((states[0].0, count), (state, timeouts));
    }
}

#[test]
fn what_one_hollow_run_leaves_behind_proves_no_other_entry() {
    let mut is_locked = false;
    let states = prove(&["shared"], 2, &mut |request| {
        let was_locked = std::mem::replace(&mut is_locked, is_hollowed(request, "00"));
        (is_locked || (was_locked && request.hollowed.is_some())).then_some(1)
    });
    assert_eq!([states[0].0, states[1].0], [State::Proven, State::Reached]);
}
