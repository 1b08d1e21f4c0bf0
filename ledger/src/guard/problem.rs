//! One thing that keeps the guard from passing.

use super::{Entry, Part, Standard, State, Support, area_of};
use crate::error::Exit;
use crate::format::{Ledger, Location, Target};

#[derive(Clone, Debug)]
pub struct Problem {
    pub exit: Exit,
    pub message: String,
    pub target: Option<Target>,
    /// Set when the problem is that `target` is below the level.
    pub state: Option<State>,
    /// Whether the fault is in the exemptions file.
    pub is_of_exemption: bool,
    pub area: Option<String>,
    pub advice: Option<String>,
    /// The command to run once the advice is taken.
    pub command: Option<String>,
    /// The tests concerned, a line each.
    pub details: Vec<Detail>,
    /// Where the entry or the exemption is written.
    pub location: Option<Location>,
    /// The entry's help text.
    pub help: Option<String>,
    /// The line that a pull request most likely changed, where that is not `location`.
    pub changed_at: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Detail {
    pub text: String,
    /// Where the test is written.
    pub location: Option<Location>,
}

impl Problem {
    pub fn new(exit: Exit, message: impl Into<String>) -> Self {
        Self {
            exit,
            message: message.into(),
            target: None,
            state: None,
            is_of_exemption: false,
            area: None,
            advice: None,
            command: None,
            details: Vec::new(),
            location: None,
            help: None,
            changed_at: None,
        }
    }

    /// Where a review of the change should show it.
    pub fn place(&self) -> Option<&Location> {
        self.changed_at.as_ref().or(self.location.as_ref())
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
        let details = lines
            .into_iter()
            .map(|line| Detail {
                text: line.to_string(),
                location: None,
            })
            .collect();
        Self { details, ..self }
    }

    pub(super) fn gap(
        entry: &Entry<'_>,
        part: &Part<'_>,
        standard: &Standard,
        ledger: Option<&Ledger>,
    ) -> Self {
        let fault = format!("is {}: {}", part.measured, part.reason);
        let support = &part.support;
        // The most telling first, since a report shows only a few.
        let mut trials = support.trials.clone();
        trials.sort_by_key(|trial| std::cmp::Reverse(trial.rank()));
        let detail = |test: &str, text: String| Detail {
            text,
            location: ledger.and_then(|ledger| ledger.location_of(test)).cloned(),
        };
        let tried = trials.iter().filter_map(|trial| {
            let line = format!("{} ({})", trial.test, trial.describe()?);
            let failure = trial.failure().map(|failure| format!(": {failure}"));
            Some(detail(trial.test, line + &failure.unwrap_or_default()))
        });
        let mut details: Vec<Detail> = tried.collect();
        if details.is_empty() {
            details = named_tests(support)
                .map(|test| detail(test, test.to_owned()))
                .collect();
        }
        details.dedup();
        Self {
            state: Some(part.measured),
            location: entry.declared.location.clone(),
            help: entry.declared.description().map(str::to_owned),
            area: Some(entry.area.clone()),
            command: (!support.is_on_trust).then(|| standard.command_for("prove", entry.id)),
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
