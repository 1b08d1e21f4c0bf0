//! All that is known of one entry.

use std::collections::HashMap;

use shell_words::quote;

use super::escape::terminal;
use super::filterset;
use crate::guard::{Entry, Level, Part, Reason, Trial};

pub fn explain(entry: &Entry<'_>, profile: &str) -> String {
    let mut lines = Vec::new();
    for part in &entry.parts {
        lines.push(format!(
            "{} is {}: {}",
            part.target,
            part.state,
            part.explanation()
        ));
        if let Some(sentence) = &entry.declared.sentence {
            lines.push(format!("  Sentence: {}", sentence.text));
            let touches: Vec<&str> = sentence.touches.iter().map(String::as_str).collect();
            lines.push(format!("  Touches: {}", touches.join(", ")));
        }
        lines.extend(tests(part).iter().map(|test| format!("  - {test}")));
        if !part.state.passes(Level::Proven) {
            lines.push(format!("  {}", part.reason.advice()));
        }
        if let Some(command) = replay(part, profile) {
            lines.push("  Replay the hollow run:".to_owned());
            lines.push(format!("    {command}"));
        }
    }
    lines.iter().map(|line| terminal(line) + "\n").collect()
}

/// Each test that touched the target, with what came of it. The one that noticed is first.
pub(super) fn tests(part: &Part<'_>) -> Vec<String> {
    let support = &part.support;
    let mut credited = support.tests.clone();
    let prover = support.proof().map(|trial| trial.test);
    credited.sort_by_key(|test| (Some(*test) != prover, *test));
    // Sorted, so that each test keeps its most telling trial.
    let mut trials = support.trials.clone();
    trials.sort_by_key(|trial| trial.outcome);
    let trials: HashMap<&str, Trial<'_>> = trials.into_iter().map(|t| (t.test, t)).collect();
    let describe = |test: &&str| {
        let tried = trials
            .get(test)
            .and_then(|t| Some((t.outcome?.describe(), t.hollowed)));
        match tried {
            Some((outcome, hollowed)) if *hollowed == part.target => format!("{test} ({outcome})"),
            Some((outcome, hollowed)) => format!("{test} ({outcome} with {hollowed} hollowed)"),
            None => (*test).to_owned(),
        }
    };
    let misses = support.misses.iter().filter(|_| credited.is_empty());
    let missed = misses.map(|(test, why)| format!("{test} ({})", Reason::Missed(*why)));
    credited.iter().map(describe).chain(missed).collect()
}

/// A shell command that repeats the hollow run that proves the target, or else all that could.
pub(super) fn replay(part: &Part<'_>, profile: &str) -> Option<String> {
    let trials = &part.support.trials;
    let (hollowed, filter) = match part.support.proof() {
        Some(proof) => (proof.hollowed, filterset([proof.test])),
        None => {
            let hollowed = trials.first()?.hollowed;
            let same = trials.iter().filter(|trial| trial.hollowed == hollowed);
            (hollowed, filterset(same.map(|trial| trial.test)))
        }
    };
    let mut command = format!("COVERAGE_LEDGER_HOLLOW={}", quote(&hollowed.entry));
    if let Some(facet) = &hollowed.facet {
        command += &format!(" COVERAGE_LEDGER_HOLLOW_FACET={}", quote(facet));
    }
    command += " cargo nextest run --retries 0";
    if profile != "default" {
        command += &format!(" --profile {}", quote(profile));
    }
    Some(format!("{command} -E {}", quote(&filter)))
}
