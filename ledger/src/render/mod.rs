//! An assessment, in each form that people and programs read.

pub mod escape;
mod explain;
mod filterset;
mod github;
mod html;
mod json;
mod list;
mod markdown;
mod text;
mod totals;

use crate::error::Exit;
use crate::guard::{Assessment, Problem};

pub use explain::{Replayed, explain};
pub use filterset::filterset;
pub use html::html;
pub use json::json_for_error;
pub use list::{list_as_json, list_as_text};
pub use text::{problems as text_problems, states as text_states};
pub use totals::Totals;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    /// Annotations for GitHub Actions
    Github,
    Markdown,
}

pub fn render(assessment: &Assessment<'_>, format: Format) -> String {
    match format {
        Format::Text => text::text(assessment),
        Format::Json => json::json(assessment),
        Format::Github => github::github(assessment),
        Format::Markdown => markdown::markdown(assessment),
    }
}

/// With evidence missing, any entry may look untested, so people are shown only what is missing.
fn shown_problems<'a>(assessment: &'a Assessment<'_>) -> Vec<&'a Problem> {
    let problems = assessment.problems.iter();
    let is_incomplete = problems.clone().any(|p| p.exit == Exit::Incomplete);
    problems
        .filter(|problem| !is_incomplete || problem.exit != Exit::GuardFailed)
        .collect()
}

/// The last line of a report.
fn conclusion(assessment: &Assessment<'_>) -> String {
    let level = &assessment.standard.levels;
    let problems = match shown_problems(assessment).len() {
        1 => "1 problem".to_owned(),
        count => format!("{count} problems"),
    };
    match assessment.exit() {
        Exit::Pass => format!("The guard passes at level {level}."),
        Exit::GuardFailed => format!("The guard fails at level {level}: {problems}."),
        Exit::Incomplete => format!("The evidence is incomplete: {problems}."),
        Exit::TestsFailed => format!("The guard fails, since a test failed: {problems}."),
        Exit::Usage => format!("The guard cannot run: {problems}."),
    }
}
