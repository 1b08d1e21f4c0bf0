//! Which exemptions hold, and which the guard refuses.

use std::collections::HashMap;

use jiff::ToSpan;
use jiff::civil::Date;

use super::{Entry, Part, Problem, Standard, State};
use crate::error::Exit;
use crate::format::{Registry, Target};
use crate::policy::{Exemption, Level};

const DAYS_OF_WARNING: i64 = 14;

/// An exemption that holds, with what its id or glob names.
pub(super) struct Valid<'a> {
    pub(super) exemption: &'a Exemption,
    pub(super) targets: Vec<Target>,
}

/// The exemptions that hold, and a problem for each other one.
pub(super) fn sort_out<'a>(
    standard: &'a Standard,
    registry: &Registry,
) -> (Vec<Valid<'a>>, Vec<Problem>) {
    let mut earlier: HashMap<&str, Vec<&Exemption>> = HashMap::new();
    let (mut valid, mut problems) = (Vec::new(), Vec::new());
    for exemption in &standard.exemptions {
        let target = &exemption.target;
        let siblings = earlier.entry(&target.entry).or_default();
        let overlaps =
            |other: &&&Exemption| other.target.covers(target) || target.covers(&other.target);
        let named = exemption.targets(registry);
        let targets = Vec::from_iter(named.filter(|it| registry.knows(it)));
        let fault = if targets.is_empty() {
            Some((
                "is unknown: it is not in the registry".into(),
                "Correct or remove it.",
            ))
        } else if let Some(first) = siblings.iter().find(overlaps) {
            Some((
                format!("is repeated from line {}", first.place.line),
                "Remove one.",
            ))
        } else if exemption.reason.is_empty() {
            Some(("has no reason".into(), "Say why no test can notice it."))
        } else {
            let expired = exemption.until.filter(|until| *until < standard.today);
            expired.map(|until| {
                (
                    format!("expired on {until}"),
                    "Write the test, and remove it.",
                )
            })
        };
        siblings.push(exemption);
        match fault {
            Some((fault, advice)) => problems.push(problem(exemption, &fault, advice)),
            None => valid.push(Valid { exemption, targets }),
        }
    }
    (valid, problems)
}

/// With bare lines nothing is ever proven, so there `reached` is enough.
pub(super) fn needless(valid: &[Valid<'_>], entries: &[Entry<'_>], bare: bool) -> Vec<Problem> {
    let level = if bare { Level::Reached } else { Level::Strong };
    let needs_none = |entry: &Entry<'_>, part: &Part<'_>| match part.state {
        State::Elsewhere => false,
        State::Exempt if entry.declared.never_hollow.is_some() => part.measured == State::Reached,
        State::Exempt => part.measured.passes(level),
        _ => true,
    };
    let by_id: HashMap<&str, &Entry<'_>> = entries.iter().map(|entry| (entry.id, entry)).collect();
    let is_needless = |target: &Target| {
        let entry = by_id[&*target.entry];
        let mut covered = entry.parts.iter().filter(|it| target.covers(&it.target));
        covered.all(|part| needs_none(entry, part))
    };
    let stable = valid.iter().filter(|it| !it.exemption.is_unstable);
    stable
        .filter(|it| it.targets.iter().all(is_needless))
        .map(|it| problem(it.exemption, "is no longer needed", "Remove it."))
        .collect()
}

/// A warning for each exemption whose last day is near.
pub(super) fn expiring(valid: &[Valid<'_>], today: Date) -> Vec<Problem> {
    let horizon = today.saturating_add(DAYS_OF_WARNING.days());
    let warnings = valid.iter().filter_map(|it| {
        let until = it.exemption.until.filter(|until| *until <= horizon)?;
        let advice = "Write the test before that day, and remove the exemption.";
        Some(Problem {
            exit: Exit::Pass,
            ..problem(it.exemption, &format!("expires on {until}"), advice)
        })
    });
    warnings.collect()
}

fn problem(exemption: &Exemption, fault: &str, advice: &str) -> Problem {
    let Exemption { target, place, .. } = exemption;
    Problem {
        message: format!("the exemption for {target} ({place}) {fault}"),
        location: Some(place.location()),
        is_of_exemption: true,
        ..Problem::about(target, fault, advice)
    }
}
