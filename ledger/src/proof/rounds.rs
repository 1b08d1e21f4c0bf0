//! Settles some targets with as few tests as it can, guided by an earlier ledger.

use std::collections::BTreeSet;

use super::prove;
use crate::confine::Sandbox;
use crate::error::Result;
use crate::format::{Ledger, Shard, Target, TestResult};
use crate::guard::{Assessment, Part, Standard, assess, broad_entries};
use crate::policy::Level;
use crate::suite::Recorder;

/// How many of a target's tests run before all of them do. Hundreds may reach a command.
const FEW: usize = 8;

/// A ledger of the present build, which gains tests and proofs as they are needed.
pub struct Rounds<'a> {
    pub recorder: Recorder<'a>,
    pub ledger: Ledger,
    pub standard: &'a Standard,
    /// `None` if nothing is to be hollowed.
    pub sandbox: Option<&'a Sandbox>,
}

impl Rounds<'_> {
    /// A few tests cannot show which entries most tests reach, so a whole run says it for them.
    pub fn inherit_broad_entries(&mut self, earlier: &Ledger) {
        if earlier.is_whole() {
            self.ledger.broad = Some(
                broad_entries(earlier)
                    .into_iter()
                    .map(str::to_owned)
                    .collect(),
            );
        }
    }

    /// Says whether any of them had yet to run.
    pub fn run(&mut self, tests: &BTreeSet<&str>) -> Result<bool> {
        self.recorder.add(&mut self.ledger, tests)
    }

    /// Makes the ledger that of a whole run.
    pub fn run_rest(&mut self) -> Result<bool> {
        let all = self.ledger.tests.clone();
        let has_run = self.run(&all.iter().map(String::as_str).collect())?;
        self.ledger.is_of_changes = false;
        self.ledger.shards = [(Shard::default(), all)].into();
        Ok(has_run)
    }

    /// Runs the tests that `earlier` lacks or failed, and those whose files have changed since.
    pub fn run_changed(&mut self, earlier: &Ledger) -> Result<bool> {
        let is_same = |test: &&String| {
            let digests =
                [earlier, &self.ledger].map(|it| it.sources.get(*test).map(|it| &it.digest));
            let passed = earlier.results.get(*test).is_none_or(TestResult::passed);
            passed && digests[0].is_some() && digests[0] == digests[1]
        };
        let changed = Vec::from_iter(self.ledger.tests.iter().filter(|it| !is_same(it)).cloned());
        self.run(&changed.iter().map(String::as_str).collect())
    }

    /// Proves the targets with the tests that have run.
    pub fn prove(&mut self, targets: &BTreeSet<Target>) -> Result<()> {
        let levels = &self.standard.levels;
        let is_selected =
            |it: &Target| targets.contains(it) && levels.of(&it.entry) > Level::Reached;
        match self.sandbox {
            Some(sandbox) => prove(self.recorder.build, sandbox, &mut self.ledger, &is_selected),
            None => Ok(()),
        }
    }

    /// For each target that is still open, runs more of the tests that reached it in `earlier`: the
    /// one that proved it, then the quickest few, then all.
    pub fn widen(&mut self, targets: &BTreeSet<Target>, earlier: &Assessment<'_>) -> Result<()> {
        for most in [1, FEW, usize::MAX] {
            let open = self.open(targets);
            // A new target may be an old one under another name.
            let has_new = open.iter().any(|it| !earlier.registry.knows(it));
            let is_gone = |part: &Part<'_>| {
                let is_discovered = earlier.registry.entries[&part.target.entry].discovered;
                !is_discovered
                    && !self
                        .ledger
                        .registry
                        .entries
                        .contains_key(&part.target.entry)
            };
            let parts = earlier
                .parts()
                .filter(|part| open.contains(&part.target) || (has_new && is_gone(part)));
            let tests =
                parts.flat_map(|part| likeliest_tests(part, earlier).into_iter().take(most));
            if self.run(&tests.collect())? {
                self.prove(&open)?;
            }
        }
        Ok(())
    }

    /// Those of `targets` for which another test could give a better state.
    pub fn open(&self, targets: &BTreeSet<Target>) -> BTreeSet<Target> {
        let assessment = assess(&self.ledger, &[], self.standard);
        let settled = assessment.parts().filter(|part| {
            part.state
                .passes(match self.standard.levels.of(&part.target.entry) {
                    Level::Reached => Level::Reached,
                    _ => Level::Strong,
                })
        });
        let settled = BTreeSet::from_iter(settled.map(|part| &part.target));
        targets
            .iter()
            .filter(|it| !settled.contains(it))
            .cloned()
            .collect()
    }
}

/// The tests that touched or claimed the target: the one that proved it, and then by their time.
fn likeliest_tests<'a>(part: &Part<'_>, earlier: &Assessment<'a>) -> Vec<&'a str> {
    let (target, prover) = (&part.target, part.support.proof().map(|trial| trial.test));
    let results = earlier.ledger.iter().flat_map(|ledger| &ledger.results);
    let mut tests = Vec::from_iter(results.filter(|(_, result)| {
        result.evidence.contains(target)
            || result
                .claims
                .iter()
                .any(|claim| claim.entry == target.entry)
            || result
                .misses
                .iter()
                .any(|(missed, _)| missed.covers(target))
    }));
    tests.sort_by_key(|(test, result)| {
        (
            Some(test.as_str()) != prover,
            !result.evidence.contains(target),
            result.millis,
        )
    });
    tests.into_iter().map(|(test, _)| test.as_str()).collect()
}
