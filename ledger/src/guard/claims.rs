//! Limits that keep claims honest: no tool can tell that an assertion matches a sentence.

use std::collections::{BTreeMap, BTreeSet};

use super::Problem;
use crate::format::{Ledger, Target, kind_of};

const MOST_IN_ONE_TEST: [(&str, usize); 2] = [("promise", 1), ("requirement", 5)];

pub(super) fn problems(ledger: &Ledger) -> Vec<Problem> {
    let about =
        |id: &str, fault: &str, advice| Problem::about(&Target::new(id, None), fault, advice);
    let entries = &ledger.registry.entries;
    let mut problems = Vec::new();
    let mut by_site: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();

    for (test, result) in &ledger.results {
        for claim in &result.claims {
            by_site.entry(&claim.site).or_default().insert(&claim.entry);
            if entries
                .get(&claim.entry)
                .is_none_or(|e| e.sentence.is_none())
            {
                let fault = "is claimed, and is not in the registry as a promise or requirement";
                let problem = about(&claim.entry, fault, "List it, or correct the claim.");
                problems.push(problem.with_details([format!("{test} ({})", claim.site)]));
            }
        }
        for (kind, most) in MOST_IN_ONE_TEST {
            let ids = result.claims.iter().map(|claim| &*claim.entry);
            let ids: BTreeSet<&str> = ids.filter(|id| kind_of(id) == kind).collect();
            if let Some(extra) = ids.iter().nth(most) {
                let fault = format!("is one of too many claims in {test}, which may make {most}");
                problems.push(about(extra, &fault, "Split the test.").with_details(&ids));
            }
        }
    }
    for (site, ids) in by_site {
        if let Some(extra) = ids.iter().nth(1) {
            let fault = format!("is one of too many claims at the call site {site}");
            let advice = "Claim each id where its own assertion is.";
            problems.push(about(extra, &fault, advice).with_details(&ids));
        }
    }
    for (id, declared) in entries {
        for touched in declared.sentence.iter().flat_map(|s| &s.touches) {
            if entries.get(touched).is_none_or(|e| e.sentence.is_some()) {
                let fault = format!("touches {touched}, which the subject does not declare");
                problems.push(about(id, &fault, "Correct its `touches`."));
            }
        }
    }
    problems
}
