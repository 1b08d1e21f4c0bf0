//! Annotations for GitHub Actions: one workflow command a line.

use super::escape::{github_data, github_property};
use super::{conclusion, shown_problems};
use crate::guard::Assessment;

pub(super) fn github(assessment: &Assessment<'_>) -> String {
    let mut out = String::new();
    for problem in shown_problems(assessment) {
        let title = problem.target.as_ref().map(ToString::to_string);
        let title = github_property(title.as_deref().unwrap_or("coverage ledger"));
        let place = problem.location.as_ref().map(|place| {
            let file = github_property(&place.file);
            format!("file={file},line={},", place.line)
        });
        let lines = [Some(&problem.message), problem.advice.as_ref()].into_iter();
        let lines: Vec<&str> = lines.flatten().map(String::as_str).collect();
        let (place, message) = (place.unwrap_or_default(), github_data(&lines.join("\n")));
        out += &format!("::error {place}title={title}::{message}\n");
    }
    for note in &assessment.notes {
        out += &format!("::notice::{}\n", github_data(note));
    }
    out + &conclusion(assessment) + "\n"
}
