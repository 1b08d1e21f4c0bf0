//! One thing that keeps the guard from passing.

use super::{Entry, Part, Standard, State, Support, area_of};
use crate::error::Exit;
use crate::format::{Location, Target};

#[derive(Clone, Debug)]
pub struct Problem {
    pub exit: Exit,
    pub message: String,
    pub target: Option<Target>,
    /// Set when the problem is that `target` is below the level.
    pub state: Option<State>,
    pub area: Option<String>,
    pub advice: Option<String>,
    /// The command to run once the advice is taken.
    pub command: Option<String>,
    /// The tests concerned, a line each.
    pub details: Vec<String>,
    /// Where the entry or the exemption is written.
    pub location: Option<Location>,
    /// The entry's help text.
    pub help: Option<String>,
}

impl Problem {
    pub fn new(exit: Exit, message: impl Into<String>) -> Self {
        Self {
            exit,
            message: message.into(),
            target: None,
            state: None,
            area: None,
            advice: None,
            command: None,
            details: Vec::new(),
            location: None,
            help: None,
        }
    }

    pub fn incomplete(message: impl Into<String>) -> Self {
        Self::new(Exit::Incomplete, message)
    }

    /// `fault` completes a sentence that starts with the target.
    pub(super) fn about(target: &Target, fault: &str, advice: &str) -> Self {
        Self {
            target: Some(target.clone()),
            area: Some(area_of(&target.entry)),
            advice: Some(advice.to_owned()),
            ..Self::new(Exit::GuardFailed, format!("{target} {fault}"))
        }
    }

    pub(super) fn with_details<Line: ToString>(
        self,
        lines: impl IntoIterator<Item = Line>,
    ) -> Self {
        let details = lines.into_iter().map(|line| line.to_string()).collect();
        Self { details, ..self }
    }

    pub(super) fn gap(entry: &Entry<'_>, part: &Part<'_>, standard: &Standard) -> Self {
        let fault = format!("is {}: {}", part.state, part.reason);
        let support = &part.support;
        // The most telling first, since a report shows only a few.
        let mut trials = support.trials.clone();
        trials.sort_by_key(|trial| std::cmp::Reverse(trial.rank()));
        let tried = trials.iter().filter_map(|trial| {
            let line = format!("{} ({})", trial.test, trial.describe()?);
            Some(match trial.failure() {
                Some(failure) => format!("{line}: {failure}"),
                None => line,
            })
        });
        let mut details: Vec<String> = tried.collect();
        if details.is_empty() {
            details = named_tests(support).map(str::to_owned).collect();
        }
        details.dedup();
        Self {
            state: Some(part.state),
            location: entry.declared.location.clone(),
            help: entry.declared.help.clone(),
            area: Some(entry.area.clone()),
            command: (!support.is_on_trust && part.state != State::Unreached)
                .then(|| standard.command_for("prove", entry.id)),
            details,
            ..Self::about(&part.target, &fault, part.reason.advice())
        }
    }

    pub(super) fn stray(target: &Target, support: &Support<'_>) -> Self {
        let advice = "Declare it, or correct the name where it is reported.";
        Self::about(target, "is recorded, and is not in the registry", advice)
            .with_details(named_tests(support))
    }
}

fn named_tests<'a>(support: &Support<'a>) -> impl Iterator<Item = &'a str> {
    let missed = support.misses.iter().map(|(test, _)| *test);
    support.tests.iter().copied().chain(missed)
}
