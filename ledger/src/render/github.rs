//! Annotations for GitHub Actions: one workflow command a line.

use std::cmp::Reverse;

use super::escape::{github_data, github_property, terminal};
use super::{conclusion, path_prefix, shown_problems, shown_warnings};
use crate::git::files_of_last_commit;
use crate::guard::{Assessment, Problem};

/// GitHub shows this many annotations of each level for a step, and drops the rest in silence.
const MOST_ANNOTATIONS: usize = 10;
const MOST_DETAILS: usize = 3;

pub(super) fn github(assessment: &Assessment<'_>) -> String {
    let prefix = path_prefix(assessment);
    let changed = assessment
        .standard
        .checkout
        .root()
        .map(files_of_last_commit)
        .unwrap_or_default();
    // Only a few fit, so those that a reviewer will see in the diff come first.
    let mut problems = shown_problems(assessment);
    problems.sort_by_key(|it| {
        Reverse((
            it.exit,
            it.place().is_some_and(|at| changed.contains(&at.file)),
        ))
    });
    let mut out = annotations("error", &problems, &prefix);
    out += &annotations("warning", &shown_warnings(assessment), &prefix);
    if !assessment.notes.is_empty() {
        out += &format!("::notice::{}\n", github_data(&assessment.notes.join("\n")));
    }
    out + &conclusion(assessment) + "\n"
}

/// Where they do not all fit, the last one counts the rest, which go to the log.
fn annotations(level: &str, problems: &[&Problem], prefix: &str) -> String {
    let fits = problems.len() <= MOST_ANNOTATIONS;
    let (shown, rest) = problems.split_at(if fits {
        problems.len()
    } else {
        MOST_ANNOTATIONS - 1
    });
    let mut out: String = shown
        .iter()
        .map(|it| annotation(level, it, prefix))
        .collect();
    if !rest.is_empty() {
        let count = rest.len();
        out += &format!(
            "::{level} title=coverage ledger::{count} more are in the log of this step.\n"
        );
    }
    for problem in rest {
        let place = problem
            .location
            .as_ref()
            .map(|at| format!("{prefix}{at}: "));
        // The runner also takes its older commands from the middle of a line.
        let line = terminal(&(place.unwrap_or_default() + &problem.message)).replace("##[", "## [");
        out += &format!("{level}: {line}\n");
    }
    out
}

fn annotation(level: &str, problem: &Problem, prefix: &str) -> String {
    let title = problem.target.as_ref().map(ToString::to_string);
    let title = github_property(title.as_deref().unwrap_or("coverage ledger"));
    let place = problem.place().map(|at| {
        let file = github_property(&format!("{prefix}{}", at.file));
        format!("file={file},line={},", at.line)
    });
    let details = problem.details.iter().take(MOST_DETAILS).map(|it| &it.text);
    let lines = [&problem.message]
        .into_iter()
        .chain(details)
        .chain(&problem.advice);
    let message = github_data(&Vec::from_iter(lines.map(String::as_str)).join("\n"));
    format!(
        "::{level} {}title={title}::{message}\n",
        place.unwrap_or_default()
    )
}
