//! The runs of one test that turn a failure into a proof.
//!
//! A trial is first *screened*, by one hollow run and, if that fails, a control. It is *confirmed*
//! by more hollow runs that fail at the same place, with a passing control between each two. The
//! trials of one visit share their controls.

use std::collections::BTreeSet;

use super::run::{Replay, Request, Run};
use crate::confine::Ending;
use crate::error::Result;
use crate::format::{Failure, Notice, Outcome, Proof, Target};

/// The controls that a test must pass after a disagreement.
const EXAMINING_CONTROLS: usize = 20;
/// A test that fails this many controls and passes none is not flaky: it fails anyway.
const FAILING_CONTROLS: usize = 4;
/// Keeps the list within the size of an environment variable.
const MOST_SPARED: usize = 4096;

/// What is known of one trial.
#[derive(Clone)]
pub(super) enum Standing {
    /// It proves nothing.
    Closed(Proof),
    Failing(Candidate),
}

/// A trial whose hollow runs have all failed so far.
#[derive(Clone)]
pub(super) struct Candidate {
    pub(super) notice: Notice,
    pub(super) failure: Failure,
    pub(super) failed_runs: usize,
    /// The sentences that the test claimed before it failed, in each of those runs.
    pub(super) claimed: BTreeSet<String>,
    spared: Vec<usize>,
    /// How many of the subject's processes crash in a control.
    usual_crashes: usize,
    /// Whether a control has passed since its last hollow run.
    has_control: bool,
}

/// What a visit to one test found.
#[derive(Default)]
pub(super) struct Findings<'a> {
    pub(super) standings: Vec<(&'a Target, Standing)>,
    /// Set if a control failed, which voids every failure of this test.
    pub(super) failed_control: Option<Proof>,
}

/// A worker's turn with one test.
pub(super) struct Visit<'a> {
    pub(super) replay: &'a dyn Replay,
    pub(super) test: &'a str,
    pub(super) slot: usize,
    /// Whether any replay of the test has passed.
    pub(super) has_passed: bool,
    pub(super) findings: Findings<'a>,
}

impl<'a> Visit<'a> {
    /// Each target comes with whether it exists to refuse.
    pub(super) fn screen(&mut self, targets: &[(&'a Target, bool)]) -> Result<()> {
        let mut failed = Vec::new();
        for (target, is_refusing) in targets.iter().copied() {
            let run = self.hollow(target, &[], false)?;
            if run.passed() {
                self.close(
                    target,
                    inconclusive(&run, 0).unwrap_or(Outcome::Passed),
                    None,
                );
            } else {
                failed.push((target, is_refusing, run));
            }
        }
        if failed.is_empty() {
            return Ok(());
        }
        let timed_out = failed
            .iter()
            .any(|(.., run)| run.ending == Ending::TimedOut);
        let Some(control) = self.control(timed_out, false)? else {
            return Ok(());
        };
        for (target, is_refusing, run) in failed {
            if let Some(outcome) = inconclusive(&run, control.crashes) {
                self.close(target, outcome, Some(run.failure));
                continue;
            }
            let refused = if is_refusing {
                &[]
            } else {
                control.uses_of(target)
            };
            let candidate = self.weigh(target, run, refused, control.crashes)?;
            let standing = Standing::Failing(candidate);
            self.findings.standings.push((target, standing));
        }
        Ok(())
    }

    /// Says how a failed run noticed. `refused` tells, for each use in a control, whether it failed.
    fn weigh(
        &mut self,
        target: &'a Target,
        run: Run,
        refused: &[bool],
        usual_crashes: usize,
    ) -> Result<Candidate> {
        let numbers = (1..).zip(refused).filter(|(_, failed)| **failed);
        let spared: Vec<usize> = numbers.map(|(number, _)| number).collect();
        let candidate = |run: Run, spared: &[usize], has_control: bool| Candidate {
            notice: notice(&run),
            failure: run.failure,
            failed_runs: 1,
            claimed: run.claimed,
            spared: spared[..spared.len().min(MOST_SPARED)].to_vec(),
            usual_crashes,
            has_control,
        };
        if spared
            .first()
            .is_none_or(|first| run.uses_of(target).len() < *first)
        {
            // The test failed before it came to any refusal.
            return Ok(candidate(run, &spared, true));
        }
        let mut by_refusal = candidate(run, &[], true);
        by_refusal.notice = by_refusal.notice.min(Notice::Refusal);
        if spared.len() < refused.len() {
            let run = self.hollow(target, &spared[..spared.len().min(MOST_SPARED)], false)?;
            let is_noticed = !run.passed() && inconclusive(&run, usual_crashes).is_none();
            if is_noticed && notice(&run) > by_refusal.notice {
                return Ok(candidate(run, &spared, false));
            }
            by_refusal.has_control = false;
        }
        Ok(by_refusal)
    }

    /// Repeats each candidate's hollow run until `needed` of them have failed, or one disagrees.
    pub(super) fn confirm(
        &mut self,
        mut candidates: Vec<(&'a Target, Candidate)>,
        needed: usize,
    ) -> Result<()> {
        while !candidates.is_empty() {
            if candidates
                .iter()
                .any(|(_, candidate)| !candidate.has_control)
            {
                let timed_out = candidates
                    .iter()
                    .any(|(_, it)| it.notice == Notice::Timeout);
                if self.control(timed_out, false)?.is_none() {
                    return Ok(());
                }
            }
            let mut unfinished = Vec::new();
            for (index, (target, mut candidate)) in candidates.into_iter().enumerate() {
                candidate.failed_runs += 1;
                candidate.has_control = false;
                // Where replays share files or ports, a failure could be the doing of a neighbour,
                // or of the hollow run before.
                let is_last = candidate.failed_runs >= needed;
                let follows_another = is_last && index > 0 && !self.replay.is_private();
                if follows_another && self.control(false, false)?.is_none() {
                    return Ok(());
                }
                let run = self.hollow(target, &candidate.spared, is_last)?;
                candidate.claimed.retain(|id| run.claimed.contains(id));
                if !candidate.agrees_with(&run) {
                    self.close(target, Outcome::Unstable, Some(candidate.failure));
                } else if is_last {
                    let standing = Standing::Failing(candidate);
                    self.findings.standings.push((target, standing));
                } else {
                    unfinished.push((target, candidate));
                }
            }
            candidates = unfinished;
        }
        Ok(())
    }

    /// Looks for a failure of the test's own, after its hollow runs have disagreed.
    pub(super) fn examine(&mut self) -> Result<()> {
        for _ in 0..EXAMINING_CONTROLS {
            if self.control(false, true)?.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// `None` if it failed. A proof by timeout needs the hollow run's own limit here; any other
    /// should survive a busy machine.
    fn control(&mut self, has_same_limit: bool, is_alone: bool) -> Result<Option<Run>> {
        let request = Request {
            test: self.test,
            hollowed: None,
            spared: &[],
            is_alone,
            is_patient: !has_same_limit,
            slot: self.slot,
        };
        let run = self.run(request)?;
        if run.passed() {
            return Ok(Some(run));
        }
        for _ in 1..FAILING_CONTROLS {
            if !self.has_passed && run.ending == Ending::Failed {
                self.run(request)?;
            }
        }
        let outcome = match self.has_passed {
            true => Outcome::Flaky,
            false => Outcome::FailsAnyway,
        };
        self.findings.failed_control = Some(Proof::new(outcome, Some(run.failure)));
        Ok(None)
    }

    fn hollow(&mut self, target: &Target, spared: &[usize], is_alone: bool) -> Result<Run> {
        self.run(Request {
            test: self.test,
            hollowed: Some(target),
            spared,
            is_alone,
            is_patient: false,
            slot: self.slot,
        })
    }

    fn run(&mut self, request: Request<'_>) -> Result<Run> {
        let run = self.replay.run(request)?;
        self.has_passed |= run.passed();
        Ok(run)
    }

    fn close(&mut self, target: &'a Target, outcome: Outcome, failure: Option<Failure>) {
        let standing = Standing::Closed(Proof::new(outcome, failure));
        self.findings.standings.push((target, standing));
    }
}

impl Candidate {
    fn agrees_with(&self, run: &Run) -> bool {
        !run.passed()
            && inconclusive(run, self.usual_crashes).is_none()
            && (run.ending == Ending::TimedOut) == (self.notice == Notice::Timeout)
            && run.failure.place() == self.failure.place()
    }
}

/// Why a hollow run says nothing about the target, if it does not.
fn inconclusive(run: &Run, usual_crashes: usize) -> Option<Outcome> {
    Some(match run.ending {
        Ending::TooManyProcesses | Ending::TooMuchMemory => Outcome::Capped,
        _ if run.is_unhollowable => Outcome::Unhollowable,
        _ if !run.fired => Outcome::NeverFired,
        Ending::Passed => return None,
        _ if run.ended_in_setup => Outcome::FailedInSetUp,
        _ if run.crashes > usual_crashes => Outcome::Crashed,
        _ => return None,
    })
}

fn notice(run: &Run) -> Notice {
    match run.ending {
        Ending::TimedOut => Notice::Timeout,
        _ if run.used_stand_in => Notice::StandIn,
        _ => Notice::Failure,
    }
}
