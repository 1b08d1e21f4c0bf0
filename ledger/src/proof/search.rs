//! Looks for each target's best proof, in waves of visits to tests.
//!
//! Between two waves it knows all that was found, and chooses what each target needs next.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::plan::Job;
use super::progress::Progress;
use super::protocol::{Candidate, Findings, Standing, Visit};
use super::run::Replay;
use crate::error::Result;
use crate::format::{Ledger, Notice, Outcome, Proof, Target};
use crate::guard::{Rank, Trial};

/// The hollow runs that must fail for a proof.
const NEEDED: usize = 3;
/// A test that passes with this many targets hollowed had as many chances to fail by luck, so its
/// proofs need one run more.
const MANY_PASSES: usize = 4;
/// The same, for a test whose hollow runs have ever disagreed.
const NEEDED_AFTER_DISAGREEMENT: usize = 6;
/// The most trials in one visit. A test with more is visited by several workers, and each has
/// controls of its own, so that those run under the same load as the hollow runs.
pub(super) const VISIT_SIZE: usize = 8;
/// The most tests that a target tries in one wave.
const WIDEST_WAVE: usize = 32;

/// All that was found of one test.
#[derive(Default)]
struct Test<'a> {
    /// The sentences that it claims when it passes.
    claims: BTreeSet<&'a str>,
    standings: BTreeMap<&'a Target, Standing>,
    has_passed: bool,
    passes: usize,
    has_disagreed: bool,
    is_examined: bool,
    /// The outcome of each trial that did not pass, once a control has failed.
    failed_control: Option<Proof>,
}

impl Test<'_> {
    fn needed(&self) -> usize {
        match self.has_disagreed {
            true => NEEDED_AFTER_DISAGREEMENT,
            false => NEEDED + usize::from(self.passes >= MANY_PASSES),
        }
    }

    /// `None` for a trial that is untried, or not yet confirmed.
    fn proof(&self, target: &Target) -> Option<Proof> {
        match (self.standings.get(target), &self.failed_control) {
            (Some(Standing::Closed(proof)), _) if proof.outcome == Outcome::Passed => {
                Some(proof.clone())
            }
            (_, Some(proof)) | (Some(Standing::Closed(proof)), None) => Some(proof.clone()),
            (Some(Standing::Failing(candidate)), None)
                if candidate.failed_runs >= self.needed() =>
            {
                let claims = self.claims.iter().map(|id| (*id).to_owned());
                Some(Proof {
                    before: claims
                        .filter(|id| !candidate.claimed.contains(id))
                        .collect(),
                    outcome: Outcome::Noticed(candidate.notice),
                    failure: Some(candidate.failure.clone()),
                })
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Screen,
    Confirm,
    Examine,
}

/// One visit to be made.
struct Task<'a> {
    test: &'a str,
    step: Step,
    targets: Vec<&'a Target>,
}

pub(super) struct Search<'a> {
    ledger: &'a Ledger,
    replay: &'a dyn Replay,
    workers: usize,
    tests: BTreeMap<&'a str, Test<'a>>,
}

impl<'a> Search<'a> {
    pub(super) fn new(ledger: &'a Ledger, replay: &'a dyn Replay, workers: usize) -> Self {
        let tests = ledger.results.iter().map(|(name, result)| {
            // A test that an earlier search found flaky gets no second chance with these binaries.
            let mut proofs = result.proofs.values();
            let test = Test {
                claims: result.claims.iter().map(|claim| &*claim.entry).collect(),
                failed_control: proofs.find(|it| it.outcome == Outcome::Flaky).cloned(),
                ..Test::default()
            };
            (name.as_str(), test)
        });
        Self {
            ledger,
            replay,
            workers,
            tests: tests.collect(),
        }
    }

    pub(super) fn work_through(&mut self, jobs: &[Job<'a>], progress: &Progress) -> Result<()> {
        for wave in 1.. {
            let next = Vec::from_iter(jobs.iter().map(|job| (job, self.next_steps(job))));
            // A claim needs one particular test, whose proof then serves the entry too.
            let claims = next.iter().filter(|(job, _)| job.is_claim());
            let claimed = claims
                .flat_map(|(_, steps)| steps)
                .map(|(_, trial)| trial.hollowed);
            let claimed: BTreeSet<&Target> = claimed.collect();
            let ready = next
                .iter()
                .filter(|(job, _)| !claimed.contains(&job.target));
            let tasks = self.tasks(ready.flat_map(|(_, steps)| steps));
            if tasks.is_empty() {
                break;
            }
            let settled = next.iter().filter(|(_, steps)| steps.is_empty());
            progress.start_wave(wave, tasks.len(), settled.count());
            let visits = in_parallel(self.workers, &tasks, |task, slot| {
                let visit = self.visit(task, slot)?;
                progress.note_visit(task.test);
                Ok((task.test, task.step, visit.has_passed, visit.findings))
            })?;
            for (test, step, has_passed, findings) in visits {
                self.take_in(test, step, has_passed, findings);
            }
        }
        Ok(())
    }

    /// What `test` did with `target` hollowed, if that is settled.
    pub(super) fn proof(&self, test: &str, target: &Target) -> Option<Proof> {
        self.tests[test].proof(target)
    }

    /// The outcome that voids the test's earlier proofs, if a control of it failed.
    pub(super) fn failed_control(&self, test: &str) -> Option<&Proof> {
        self.tests[test].failed_control.as_ref()
    }

    /// The job's best trial that has failed so far, with its rank and whether it is confirmed.
    pub(super) fn best(&self, job: &Job<'a>) -> Option<(Rank, bool, Trial<'a>)> {
        let failing = job.trials.iter().rev().filter_map(|trial| {
            let candidate = self.candidate(trial.test, trial.hollowed)?;
            let is_confirmed = candidate.failed_runs >= self.tests[trial.test].needed();
            let is_early = trial
                .claim
                .is_some_and(|id| !candidate.claimed.contains(id));
            let rank = trial.rank_of(Outcome::Noticed(candidate.notice), is_early);
            Some((rank, is_confirmed, *trial))
        });
        failing.max_by_key(|(rank, is_confirmed, _)| (*rank, *is_confirmed))
    }

    fn candidate(&self, test: &str, target: &Target) -> Option<&Candidate> {
        let test = &self.tests[test];
        match (test.standings.get(target)?, &test.failed_control) {
            (Standing::Failing(candidate), None) => Some(candidate),
            _ => None,
        }
    }

    /// Screens the trials that could beat the best so far, and only then confirms the best.
    fn next_steps(&self, job: &Job<'a>) -> Vec<(Step, Trial<'a>)> {
        let best = self.best(job);
        let is_untried = |trial: &&Trial<'a>| {
            let test = &self.tests[trial.test];
            test.failed_control.is_none() && !test.standings.contains_key(trial.hollowed)
        };
        let could_be_better = |trial: &&Trial<'a>| {
            let at_best = trial.rank_of(Outcome::Noticed(Notice::Failure), false);
            best.is_none_or(|(rank, ..)| at_best > rank)
        };
        // Each wave tries as many as all before it, so that a dead entry needs few waves.
        let tried = job
            .trials
            .iter()
            .take_while(|trial| !is_untried(trial))
            .count();
        let untried = job.trials.iter().filter(could_be_better).filter(is_untried);
        let wave = untried.take(tried.clamp(1, WIDEST_WAVE));
        let steps = Vec::from_iter(wave.map(|trial| (Step::Screen, *trial)));
        match best {
            Some((_, false, trial)) if steps.is_empty() => vec![(Step::Confirm, trial)],
            _ => steps,
        }
    }

    /// Groups steps into visits, the longest first, so that no core idles at the end.
    fn tasks<'s>(&self, steps: impl Iterator<Item = &'s (Step, Trial<'a>)>) -> Vec<Task<'a>>
    where
        'a: 's,
    {
        let mut groups: BTreeMap<(&str, Step), BTreeSet<&Target>> = BTreeMap::new();
        for (step, trial) in steps {
            let targets = groups.entry((trial.test, *step)).or_default();
            targets.insert(trial.hollowed);
        }
        // A suite with few tests still gives each worker a visit.
        let count: usize = groups.values().map(BTreeSet::len).sum();
        let size = count.div_ceil(self.workers).clamp(1, VISIT_SIZE);
        let mut tasks = Vec::new();
        for ((test, step), targets) in groups {
            tasks.extend(Vec::from_iter(targets).chunks(size).map(|chunk| Task {
                test,
                step,
                targets: chunk.to_vec(),
            }));
        }
        let doubtful = self.tests.iter().filter(|(_, test)| {
            test.has_disagreed && !test.is_examined && test.failed_control.is_none()
        });
        tasks.extend(doubtful.map(|(test, _)| Task {
            test,
            step: Step::Examine,
            targets: Vec::new(),
        }));
        tasks.sort_by_key(|task| {
            let millis = self.ledger.results[task.test].millis;
            Reverse((
                task.step == Step::Examine,
                millis * (task.targets.len() as u64 + 1),
            ))
        });
        tasks
    }

    fn visit(&self, task: &Task<'a>, slot: usize) -> Result<Visit<'a>> {
        let test = &self.tests[task.test];
        let mut visit = Visit {
            replay: self.replay,
            test: task.test,
            slot,
            has_passed: test.has_passed,
            findings: Findings::default(),
        };
        let targets = task.targets.iter().copied();
        match task.step {
            Step::Screen => {
                let is_refusing = |target: &Target| self.ledger.registry.is_refusing(&target.entry);
                visit.screen(&Vec::from_iter(targets.map(|it| (it, is_refusing(it)))))
            }
            Step::Confirm => {
                let candidate = |it| Some((it, self.candidate(task.test, it)?.clone()));
                visit.confirm(targets.filter_map(candidate).collect(), test.needed())
            }
            Step::Examine => visit.examine(),
        }?;
        Ok(visit)
    }

    fn take_in(&mut self, test: &'a str, step: Step, has_passed: bool, findings: Findings<'a>) {
        let test = self.tests.entry(test).or_default();
        test.has_passed |= has_passed;
        test.is_examined |= step == Step::Examine;
        for (target, standing) in findings.standings {
            if let Standing::Closed(proof) = &standing {
                test.passes += usize::from(proof.outcome == Outcome::Passed);
                test.has_disagreed |= proof.outcome == Outcome::Unstable;
            }
            test.standings.insert(target, standing);
        }
        test.failed_control = test.failed_control.take().or(findings.failed_control);
        if let Some(proof) = test.failed_control.as_mut().filter(|_| test.has_passed) {
            proof.outcome = Outcome::Flaky;
        }
    }
}

/// `work` is also given its worker's number. The results come in no order.
fn in_parallel<Item: Sync, Output: Send>(
    workers: usize,
    items: &[Item],
    work: impl Fn(&Item, usize) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    let next = AtomicUsize::new(0);
    let worker = |slot: usize| {
        let queue = std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed)));
        let outputs: Result<Vec<Output>> = queue.map(|item| work(item, slot)).collect();
        // After an error, the other workers take nothing more.
        next.fetch_max(items.len(), Ordering::Relaxed);
        outputs
    };
    thread::scope(|scope| {
        let workers = (0..workers.min(items.len())).map(|slot| scope.spawn(move || worker(slot)));
        let mut all = Vec::new();
        for worker in Vec::from_iter(workers) {
            all.extend(worker.join().expect("a worker does not panic")?);
        }
        Ok(all)
    })
}
