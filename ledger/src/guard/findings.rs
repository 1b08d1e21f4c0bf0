//! Ties each finding to a gap test, so that the list can neither overstate nor go stale.

use super::Problem;
use crate::format::{Ledger, Target};

pub(super) fn problems(ledger: &Ledger) -> Vec<Problem> {
    let about = |id: &str, fault: &str, advice| {
        Problem::about(&Target::new(format!("finding:{id}"), None), fault, advice)
    };
    let registry = &ledger.registry;
    let mut problems = Vec::new();
    for (id, finding) in &registry.findings {
        if let Some(target) = finding.about.as_ref().filter(|t| !registry.knows(t)) {
            let fault = format!("is about {target}, which is not in the registry");
            problems.push(about(id, &fault, "Correct its `entry`, or leave that out."));
        }
        if finding.belongs_to(&ledger.profile) && ledger.gap_tests(id).next().is_none() {
            let advice = "Write a gap test that states the right behaviour, or remove the finding.";
            problems.push(about(id, "has no gap test", advice));
        }
    }
    for (test, result) in &ledger.results {
        for id in result
            .gaps
            .iter()
            .filter(|id| !registry.findings.contains_key(*id))
        {
            let fault = "has a gap test, and is not in the findings file";
            problems.push(about(id, fault, "List it, or correct the id.").with_details([test]));
        }
    }
    problems
}
