//! Works through the plan on every core, and writes the outcomes into the ledger.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use super::plan::{Hints, Job, plan};
use super::progress::Progress;
use super::replay::Replayer;
use crate::error::Result;
use crate::files;
use crate::format::{Ledger, Notice, Outcome, Target};
use crate::guard::Trial;
use crate::suite::Build;

/// Proves the entries whose id `is_selected`. Outcomes that the ledger holds are never reused.
pub fn prove(
    build: &Build<'_>,
    ledger: &mut Ledger,
    is_selected: &dyn Fn(&str) -> bool,
) -> Result<()> {
    let hints_path = build.workspace.ledger_dir().join("hints.json");
    let mut hints: Hints = files::read_json(&hints_path).unwrap_or_default();
    let recorded = ledger.clone();
    let batches = plan(&recorded, is_selected, &hints);
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let threads = build.nextest_config.test_threads(&build.profile);
    let prover = Prover {
        replayer: Replayer::new(build, &recorded)?,
        workers: threads.unwrap_or(cores).max(1),
        outcomes: Mutex::default(),
    };
    prover.work_through(&batches)?;

    for job in batches.iter().flatten() {
        if let Some(proof) = prover.proof_of(job) {
            hints.insert(job.target.to_string(), proof.test.to_owned());
        }
    }
    for ((test, target), outcome) in prover.outcomes().iter() {
        let result = ledger.results.entry((*test).to_owned()).or_default();
        result.proofs.insert((*target).clone(), *outcome);
    }
    files::write_json(&hints_path, &hints)
}

type Outcomes<'a> = BTreeMap<(&'a str, &'a Target), Outcome>;

struct Prover<'a> {
    replayer: Replayer<'a>,
    workers: usize,
    outcomes: Mutex<Outcomes<'a>>,
}

impl<'a> Prover<'a> {
    fn work_through(&self, batches: &[Vec<Job<'a>>]) -> Result<()> {
        let progress = Progress::start(batches.iter().map(Vec::len).sum());
        // A claim needs one particular test, whose proof then serves the entry too.
        for for_claims in [true, false] {
            self.in_parallel(batches, |batch, slot| {
                let is_claim = |job: &&Job<'a>| *job.trials[0].hollowed != job.target;
                for job in batch.iter().filter(|job| is_claim(job) == for_claims) {
                    self.work_on(job, slot)?;
                    progress.advance(&job.target);
                }
                Ok(())
            })?;
        }
        while !self.confirm_unhollowed()? {
            self.in_parallel(batches, |batch, slot| {
                batch.iter().try_for_each(|job| self.work_on(job, slot))
            })?;
        }
        progress.finish(self.replayer.runs.load(Ordering::Relaxed));
        Ok(())
    }

    fn work_on(&self, job: &Job<'a>, slot: usize) -> Result<()> {
        if self.proof_of(job).is_some() {
            return Ok(());
        }
        for trial in &job.trials {
            let key = (trial.test, trial.hollowed);
            let known = self.outcomes().get(&key).copied();
            let outcome = known.map_or_else(|| self.try_twice(trial, slot), Ok)?;
            self.outcomes().insert(key, outcome);
            if outcome.is_noticed() {
                break;
            }
        }
        Ok(())
    }

    fn try_twice(&self, trial: &Trial<'a>, slot: usize) -> Result<Outcome> {
        let run = || self.replayer.hollowed(trial.test, trial.hollowed, slot);
        let first = run()?;
        if !first.is_noticed() {
            return Ok(first);
        }
        let second = run()?;
        Ok(if second.is_noticed() {
            first.min(second)
        } else {
            Outcome::Unstable
        })
    }

    /// Runs each test that noticed something, unhollowed, and withdraws the proofs of those that fail.
    ///
    /// This comes last, so that it also catches a test that an earlier hollow run left broken.
    fn confirm_unhollowed(&self) -> Result<bool> {
        let mut tests: BTreeMap<&str, bool> = BTreeMap::new();
        for ((test, _), outcome) in self.outcomes().iter() {
            if let Outcome::Noticed(how) = outcome {
                *tests.entry(test).or_default() |= *how == Notice::Timeout;
            }
        }
        let failures = AtomicUsize::new(0);
        self.in_parallel(&Vec::from_iter(tests), |(test, timed_out), slot| {
            if !self.replayer.passes_unhollowed(test, *timed_out, slot)? {
                failures.fetch_add(1, Ordering::Relaxed);
                for ((by, _), outcome) in self.outcomes().iter_mut() {
                    if by == test && outcome.is_noticed() {
                        *outcome = Outcome::FailsAnyway;
                    }
                }
            }
            Ok(())
        })?;
        Ok(failures.into_inner() == 0)
    }

    fn proof_of<'job>(&self, job: &'job Job<'a>) -> Option<&'job Trial<'a>> {
        let outcomes = self.outcomes();
        job.trials.iter().find(|trial| {
            let outcome = outcomes.get(&(trial.test, trial.hollowed));
            outcome.is_some_and(|outcome| outcome.is_noticed())
        })
    }

    fn outcomes(&self) -> MutexGuard<'_, Outcomes<'a>> {
        self.outcomes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `work` is also given its worker's slot number.
    fn in_parallel<T: Sync>(
        &self,
        items: &[T],
        work: impl Fn(&T, usize) -> Result<()> + Sync,
    ) -> Result<()> {
        let next = AtomicUsize::new(0);
        let worker = |slot| {
            let mut queue = std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed)));
            let result = queue.try_for_each(|item| work(item, slot));
            // After an error, the other workers take nothing more.
            next.fetch_max(items.len(), Ordering::Relaxed);
            result
        };
        thread::scope(|scope| {
            let workers = (0..self.workers).map(|slot| scope.spawn(move || worker(slot)));
            let mut workers = Vec::from_iter(workers).into_iter();
            workers.try_for_each(|worker| worker.join().expect("a worker does not panic"))
        })
    }
}
