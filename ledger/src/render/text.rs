//! The report for a terminal.

use super::escape::terminal;
use super::{Totals, conclusion, shown_problems};
use crate::guard::{Assessment, Part, Problem, State};

const MOST_DETAILS: usize = 5;
const MOST_WEAK: usize = 10;

pub(super) fn text(assessment: &Assessment<'_>) -> String {
    let is_listed = |part: &&Part<'_>| matches!(part.state, State::Exempt | State::Finding);
    let is_weak = |part: &&Part<'_>| part.state == State::Weak && assessment.standard.passes(part);
    let weak = Vec::from_iter(assessment.parts().filter(is_weak));
    let mut weak_lines = states(weak.iter().copied().take(MOST_WEAK));
    if weak.len() > MOST_WEAK {
        let (more, command) = (weak.len() - MOST_WEAK, &assessment.standard.command);
        weak_lines += &format!("and {more} more, which `{command} check --level strong` lists\n");
    }
    let sections = [
        Totals::of(assessment).text(),
        states(assessment.parts().filter(is_listed)),
        weak_lines,
        problems(shown_problems(assessment)),
        assessment
            .notes
            .iter()
            .map(|note| terminal(note) + "\n")
            .collect(),
        conclusion(assessment) + "\n",
    ];
    let sections: Vec<String> = sections.into_iter().filter(|s| !s.is_empty()).collect();
    sections.join("\n")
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

/// Each offender, grouped by feature, with what to do about it.
pub fn problems<'a>(problems: impl IntoIterator<Item = &'a Problem>) -> String {
    let mut problems: Vec<&Problem> = problems.into_iter().collect();
    problems.sort_by_key(|problem| &problem.area);
    let mut out = String::new();
    for group in problems.chunk_by(|a, b| a.area == b.area) {
        if !out.is_empty() {
            out.push('\n');
        }
        let mut line = |indent: usize, text: &str| {
            out += &format!("{:indent$}{}\n", "", terminal(text));
        };
        line(
            0,
            &format!("[{}]", group[0].area.as_deref().unwrap_or("the run")),
        );
        for problem in group {
            line(2, &format!("x {}", problem.message));
            if let Some(location) = problem
                .location
                .as_ref()
                .filter(|_| problem.state.is_some())
            {
                let help = problem.help.as_ref().map(|it| format!(": {it}"));
                line(4, &format!("{location}{}", help.unwrap_or_default()));
            }
            for detail in problem.details.iter().take(MOST_DETAILS) {
                line(6, &format!("- {detail}"));
            }
            if problem.details.len() > MOST_DETAILS {
                line(
                    6,
                    &format!("- and {} more", problem.details.len() - MOST_DETAILS),
                );
            }
            if let Some(advice) = &problem.advice {
                line(4, advice);
            }
            if let Some(command) = &problem.command {
                line(4, &format!("Then run its tests, and: {command}"));
            }
        }
    }
    out
}
