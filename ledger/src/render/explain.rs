//! All that is known of one entry.

use std::collections::HashMap;

use shell_words::join;

use super::escape::terminal;
use crate::guard::{Entry, Part, Reason, Trial};
use crate::policy::Level;

/// What the command that replays a hollow run needs to know.
#[derive(Clone, Copy)]
pub struct Replayed<'a> {
    /// The nextest profile.
    pub profile: &'a str,
    /// The shell words that start this program.
    pub program: &'a str,
    /// Cargo's options in the run.
    pub cargo_flags: &'a [String],
}

pub fn explain(entry: &Entry<'_>, replayed: Replayed<'_>) -> String {
    let mut lines = Vec::new();
    for part in &entry.parts {
        lines.push(format!(
            "{} is {}: {}",
            part.target,
            part.state,
            part.explanation()
        ));
        lines.extend(
            entry
                .declared
                .location
                .iter()
                .map(|it| format!("  Declared at {it}")),
        );
        lines.extend(entry.declared.help.iter().map(|it| format!("  Help: {it}")));
        if let Some(sentence) = &entry.declared.sentence {
            lines.push(format!("  Sentence: {}", sentence.text));
            let touches: Vec<&str> = sentence.touches.iter().map(String::as_str).collect();
            lines.push(format!("  Touches: {}", touches.join(", ")));
        }
        lines.extend(tests(part).iter().map(|test| format!("  - {test}")));
        if let Some(failure) = most_telling(part).and_then(Trial::failure) {
            let place = failure.place().map(|place| format!(" at {place}"));
            lines.push(format!("  It failed{}:", place.unwrap_or_default()));
            let texts = failure.source.iter().chain([&failure.message]);
            lines.extend(
                texts
                    .flat_map(|text| text.lines())
                    .map(|line| format!("    {line}")),
            );
        }
        if !part.state.passes(Level::Strong) {
            lines.push(format!("  {}", part.reason.advice()));
        }
        if let Some(command) = replay(part, replayed) {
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
    trials.sort_by_key(Trial::rank);
    let trials: HashMap<&str, Trial<'_>> = trials.into_iter().map(|t| (t.test, t)).collect();
    let describe = |test: &&str| {
        let tried = trials
            .get(test)
            .and_then(|t| Some((t.describe()?, t.hollowed)));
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

/// The trial that proves the target, or else the one that says most about it.
pub(super) fn most_telling<'a>(part: &'a Part<'a>) -> Option<&'a Trial<'a>> {
    let trials = part.support.trials.iter();
    trials.rev().max_by_key(|trial| trial.rank())
}

/// A shell command that repeats the most telling hollow run, confined as that was.
pub(super) fn replay(part: &Part<'_>, replayed: Replayed<'_>) -> Option<String> {
    let Trial { test, hollowed, .. } = most_telling(part)?;
    let mut words = vec!["replay", &hollowed.entry, test];
    words.extend(hollowed.facet.iter().flat_map(|facet| ["--facet", facet]));
    words.extend(replayed.cargo_flags.iter().map(String::as_str));
    if replayed.profile != "default" {
        words.extend(["--profile", replayed.profile]);
    }
    Some(format!("{} {}", replayed.program, join(words)))
}
