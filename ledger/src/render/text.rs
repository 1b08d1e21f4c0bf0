//! The report for a terminal.

use super::escape::terminal;
use super::{Totals, conclusion, diagnostics, is_filtered, shown_problems, shown_warnings};
use crate::guard::{Assessment, Part, State};

/// Of each state that passes and is listed.
const MOST_LISTED: usize = 10;
const LISTED: [State; 5] = [
    State::Exempt,
    State::Finding,
    State::OptIn,
    State::Relayed,
    State::Weak,
];
const FILTERED: &str = "A test that did not run may notice what these did not.\n";

pub(super) fn text(assessment: &Assessment<'_>) -> String {
    let (warnings, problems) = (shown_warnings(assessment), shown_problems(assessment));
    let is_doubtful = is_filtered(assessment) && warnings.len() > assessment.warnings.len();
    let notes = assessment.notes.iter().map(|note| terminal(note) + "\n");
    let sections = [
        LISTED.map(|state| listed(assessment, state)).concat(),
        diagnostics(warnings, problems, &assessment.standard.checkout),
        Totals::of(assessment).text(),
        notes
            .chain(is_doubtful.then(|| FILTERED.to_owned()))
            .collect(),
        conclusion(assessment),
    ];
    let sections = sections.iter().filter(|section| !section.is_empty());
    Vec::from_iter(sections.map(|section| section.trim_end())).join("\n\n") + "\n"
}

fn listed(assessment: &Assessment<'_>, state: State) -> String {
    let is_whole = !is_filtered(assessment);
    let is_listed = |part: &&Part<'_>| {
        let is_relevant = is_whole || !part.support.tests.is_empty();
        part.state == state && assessment.standard.passes(part) && is_relevant
    };
    let parts = Vec::from_iter(assessment.parts().filter(is_listed));
    let mut lines = states(parts.iter().copied().take(MOST_LISTED));
    if parts.len() > MOST_LISTED {
        let (more, command) = (parts.len() - MOST_LISTED, &assessment.standard.command);
        lines += &format!("{state:9} {more} more, which `{command} report` lists\n");
    }
    lines
}

/// A line for each target.
pub fn states<'a>(parts: impl IntoIterator<Item = &'a Part<'a>>) -> String {
    let line = |part: &Part<'_>| {
        let why = match part.support.proof().filter(|_| part.excuse.is_none()) {
            Some(proof) => format!("{} ({})", part.reason, proof.test),
            None => part.explanation(),
        };
        terminal(&format!("{:9} {}: {why}", part.state, part.target)) + "\n"
    };
    parts.into_iter().map(line).collect()
}
