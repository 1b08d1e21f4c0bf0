//! Joins ledgers. Among ledgers that agree, this is commutative, associative and idempotent.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::{Declared, Ledger, Registry, TestResult};

impl Ledger {
    /// Why `other` is not part of the same run, if it is not.
    pub fn conflict_with(&self, other: &Self) -> Option<String> {
        if self.is_of_changes || other.is_of_changes {
            return Some("`run --changed` wrote one of them, so it is no shard".into());
        }
        if self.revision != other.revision {
            let [ours, theirs] = [self, other].map(|l| l.revision.as_deref().unwrap_or("none"));
            return Some(format!("the source revisions differ ({ours} and {theirs})"));
        }
        if self.profile != other.profile {
            let (ours, theirs) = (&self.profile, &other.profile);
            return Some(format!("the profiles differ ({ours} and {theirs})"));
        }
        let (ours, theirs) = (&self.registry, &other.registry);
        let (our_entries, their_entries) = (settled(ours), settled(theirs));
        let odd_entry = first_difference(&our_entries, &their_entries);
        if let Some(id) = odd_entry.or_else(|| first_difference(&ours.findings, &theirs.findings)) {
            return Some(format!("the registries differ, at {id}"));
        }
        if let Some(test) = self.tests.symmetric_difference(&other.tests).next() {
            return Some(format!("the test lists differ, at {test}"));
        }
        self.disagreement_with(other)
    }

    fn disagreement_with(&self, other: &Self) -> Option<String> {
        for (shard, share) in &other.shards {
            if self.shards.get(shard).is_some_and(|ours| ours != share) {
                return Some(format!("two copies of shard {shard} hold different tests"));
            }
        }
        // Two claims may share a hollow run, which their proof shards each make.
        let compares_proofs = self.proof_shards.is_empty() || other.proof_shards.is_empty();
        let (test, _) = other.results.iter().find(|(test, theirs)| {
            let ours = self.results.get(*test);
            ours.is_some_and(|ours| !ours.agrees_with(theirs, compares_proofs))
        })?;
        let shards = other
            .shards
            .iter()
            .filter(|(_, share)| share.contains(test));
        let names: BTreeSet<String> = shards.map(|(shard, _)| shard.to_string()).collect();
        let names = Vec::from_iter(names).join(", ");
        Some(format!("two copies of shard {names} disagree about {test}"))
    }

    /// Takes in `other`. Where they conflict a failure wins, so that no merge can hide one.
    pub fn absorb(&mut self, other: Self) {
        self.confinement = self.confinement.max(other.confinement);
        self.project = self.project.take().max(other.project);
        self.date = self.date.take().max(other.date);
        self.cargo_flags = std::mem::take(&mut self.cargo_flags).max(other.cargo_flags);
        self.is_of_changes |= other.is_of_changes;
        self.broad = self.broad.take().max(other.broad);
        self.proof_shards.extend(other.proof_shards);
        for (test, theirs) in other.sources {
            if self.sources.get(&test).is_none_or(|ours| theirs < *ours) {
                self.sources.insert(test, theirs);
            }
        }
        for (id, declared) in other.registry.entries {
            self.registry.add(id, declared);
        }
        self.shards.extend(other.shards);
        for (test, theirs) in other.results {
            match self.results.entry(test) {
                Entry::Vacant(slot) => _ = slot.insert(theirs),
                Entry::Occupied(mut slot) => {
                    let ours = slot.get_mut();
                    ours.verdict = ours.verdict.max(theirs.verdict);
                    ours.millis = ours.millis.min(theirs.millis);
                    ours.misses.extend(theirs.misses);
                    for (target, proof) in theirs.proofs {
                        if ours.proofs.get(&target).is_none_or(|kept| proof < *kept) {
                            ours.proofs.insert(target, proof);
                        }
                    }
                }
            }
        }
    }
}

impl TestResult {
    /// Two honest runs may differ in their times, their misses, the proofs that they needed and the
    /// words of a failure.
    fn agrees_with(&self, other: &Self, compares_proofs: bool) -> bool {
        let proofs_agree = other.proofs.iter().all(|(target, theirs)| {
            self.proofs
                .get(target)
                .is_none_or(|ours| ours.outcome == theirs.outcome)
        });
        (proofs_agree || !compares_proofs)
            && (self.verdict, &self.evidence) == (other.verdict, &other.evidence)
            && (&self.claims, &self.gaps) == (&other.claims, &other.gaps)
    }
}

fn settled(registry: &Registry) -> BTreeMap<String, Declared> {
    let entries = registry.entries.iter();
    let settled = entries.filter_map(|(id, it)| Some((id.clone(), it.settled(id)?)));
    settled.collect()
}

fn first_difference<'a, V: PartialEq>(
    ours: &'a BTreeMap<String, V>,
    theirs: &'a BTreeMap<String, V>,
) -> Option<&'a String> {
    let mut keys = ours.keys().chain(theirs.keys());
    keys.find(|key| ours.get(*key) != theirs.get(*key))
}
