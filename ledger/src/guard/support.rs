//! Gathers, for each target, what the tests say about it.

use std::collections::{HashMap, HashSet};

use crate::format::{BareLines, Declared, Ledger, Miss, Registry, Sentence, Target, TestResult};

use super::Trial;

/// In a smaller suite, a share of the tests says nothing about an entry.
const FEWEST_TESTS_OF_A_BROAD_ENTRY: usize = 5;

#[derive(Debug, Default)]
pub struct Support<'a> {
    /// The tests that give it credit.
    pub tests: Vec<&'a str>,
    pub misses: Vec<(&'a str, Miss)>,
    /// Each hollow run that could prove it, whether or not it was made.
    pub trials: Vec<Trial<'a>>,
    /// Whether a test claims this sentence, with or without credit.
    pub is_claimed: bool,
    pub has_flaky_test: bool,
    /// Bare lines have no verdicts, so their tests are neither steady nor flaky.
    pub is_on_trust: bool,
}

impl<'a> Support<'a> {
    /// The trial that proves it, the soundest if there are several.
    pub fn proof(&self) -> Option<&Trial<'a>> {
        let best = self.trials.iter().rev().max_by_key(|trial| trial.rank());
        best.filter(|trial| trial.is_proof())
    }

    /// `claim` is the sentence that the test claims, with the entries that are broad.
    fn credit(
        &mut self,
        test: &'a str,
        result: &'a TestResult,
        hollowable: &[&'a Target],
        claim: Option<(&'a str, &HashSet<&str>)>,
    ) {
        self.tests.push(test);
        self.has_flaky_test |= !result.can_prove();
        if result.can_prove() {
            self.trials.extend(hollowable.iter().map(|hollowed| Trial {
                test,
                hollowed,
                claim: claim.map(|(id, _)| id),
                is_broad: claim.is_some_and(|(_, broad)| broad.contains(&*hollowed.entry)),
                proof: result.proof_of(hollowed),
            }));
        }
    }
}

/// The entries that most tests reach, of one package's tests that give any credit. Counted over the
/// workspace, a second program's tests would make a broad entry of the first look specific.
pub fn broad_entries(ledger: &Ledger) -> HashSet<&str> {
    if let Some(broad) = ledger.broad.as_ref().filter(|_| !ledger.is_whole()) {
        return broad.iter().map(String::as_str).collect();
    }
    let mut counts: HashMap<(&str, &str), usize> = HashMap::new();
    let mut totals: HashMap<&str, usize> = HashMap::new();
    for (test, result) in &ledger.results {
        let package = test.split([':', ' ']).next().unwrap_or_default();
        let mut entries = Vec::from_iter(result.evidence.iter().map(|it| &*it.entry));
        entries.dedup();
        *totals.entry(package).or_default() += usize::from(!entries.is_empty());
        for entry in entries {
            *counts.entry((package, entry)).or_default() += 1;
        }
    }
    counts.retain(|(package, _), count| {
        *count * 2 > totals[package] && *count >= FEWEST_TESTS_OF_A_BROAD_ENTRY
    });
    counts.into_keys().map(|(_, entry)| entry).collect()
}

/// For each target of the registry, the hollow runs of which one must be noticed.
pub fn candidates(ledger: &Ledger) -> impl Iterator<Item = (Target, Vec<Trial<'_>>)> {
    let supports = of_ledger(ledger).into_iter();
    supports.map(|(target, support)| (target, support.trials))
}

pub(super) fn of_ledger(ledger: &Ledger) -> HashMap<Target, Support<'_>> {
    let (registry, broad) = (&ledger.registry, broad_entries(ledger));
    let mut supports: HashMap<Target, Support<'_>> = HashMap::new();
    for (test, result) in &ledger.results {
        for target in &result.evidence {
            let support = supports.entry(target.clone()).or_default();
            if !result.passed() {
                support.misses.push((test, Miss::FailingTest));
            } else if sentence_of(registry, &target.entry).is_none() {
                let hollowable = can_hollow(registry, target).then_some(target);
                support.credit(test, result, hollowable.as_slice(), None);
            }
        }
        for (target, why) in &result.misses {
            // A setting is set for all of its facets at once.
            let declared = registry.entries.get(&target.entry);
            let targets =
                match declared.filter(|it| target.facet.is_none() && !it.is_whole(&target.entry)) {
                    Some(declared) => declared.targets(&target.entry).collect(),
                    None => vec![target.clone()],
                };
            for target in targets {
                supports
                    .entry(target)
                    .or_default()
                    .misses
                    .push((test, *why));
            }
        }
        add_claims(test, result, registry, &broad, &mut supports);
    }
    supports
}

fn add_claims<'a>(
    test: &'a str,
    result: &'a TestResult,
    registry: &Registry,
    broad: &HashSet<&str>,
    supports: &mut HashMap<Target, Support<'a>>,
) {
    let mut claimed: Vec<&'a str> = result.claims.iter().map(|c| &*c.entry).collect();
    claimed.dedup();
    for id in claimed {
        let Some((declared, sentence)) = sentence_of(registry, id) else {
            continue;
        };
        let is_touched = |target: &&Target| sentence.touches.contains(&target.entry);
        let touched: Vec<&Target> = result.evidence.iter().filter(is_touched).collect();
        for target in declared.targets(id) {
            // An entry with no facets, such as a rule, serves each facet that the test shows.
            let is_shown = result.evidence.iter().any(|it| it.facet == target.facet);
            let serves = |hollowed: &&Target| match (&target.facet, &hollowed.facet) {
                (None, _) => true,
                (Some(_), None) => is_shown,
                (Some(claimed), Some(hollowed)) => claimed == hollowed,
            };
            let mut serving = Vec::from_iter(touched.iter().copied().filter(serves));
            let support = supports.entry(target).or_default();
            support.is_claimed = true;
            if result.passed() && !serving.is_empty() {
                serving.retain(|target| can_hollow(registry, target));
                support.credit(test, result, &serving, Some((id, broad)));
            } else if !result.passed() {
                support.misses.push((test, Miss::FailingTest));
            }
        }
    }
}

fn sentence_of<'a>(registry: &'a Registry, id: &str) -> Option<(&'a Declared, &'a Sentence)> {
    let declared = registry.entries.get(id)?;
    Some((declared, declared.sentence.as_ref()?))
}

/// With no facet named, the switch would hollow every facet at once.
fn can_hollow(registry: &Registry, target: &Target) -> bool {
    let declared = registry.entries.get(&target.entry);
    registry.knows(target)
        && declared.is_some_and(|declared| {
            declared.never_hollow.is_none()
                && (target.facet.is_some() || declared.is_whole(&target.entry))
        })
}

pub(super) fn of_bare_lines<'a>(
    lines: &'a BareLines,
    registry: &Registry,
) -> HashMap<Target, Support<'a>> {
    let mut supports: HashMap<Target, Support<'a>> = HashMap::new();
    for (target, tests) in lines.reached() {
        // A harness may tell facets apart where the registry does not.
        let declared = registry.entries.get(&target.entry);
        let has_facets = declared.is_some_and(|declared| !declared.facets.is_empty());
        let facet = target.facet.as_deref().filter(|_| has_facets);
        let support = supports
            .entry(Target::new(&target.entry, facet))
            .or_default();
        support.tests.extend(tests);
        support.is_on_trust = true;
    }
    supports
}
