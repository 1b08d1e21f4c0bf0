//! An assessment, in each form that people and programs read.

mod badge;
mod claim;
mod diagnostics;
mod diff;
pub mod escape;
mod explain;
mod filterset;
mod github;
mod html;
mod json;
mod junit;
mod list;
mod markdown;
mod sarif;
mod text;
mod totals;
mod trend;

use crate::error::Exit;
use crate::git::repository_prefix;
use crate::guard::{Assessment, Problem, State};

pub use badge::badge;
pub use claim::claim;
pub use diagnostics::diagnostics;
pub use diff::{diff_as_markdown, diff_as_text};
pub use explain::{Replayed, explain};
pub use filterset::filterset;
pub use html::html;
pub use json::json_for_error;
pub use list::{list_as_json, list_as_text};
pub use text::states as text_states;
pub use totals::Totals;
pub use trend::Point;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    /// Annotations for GitHub Actions
    Github,
    Markdown,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// JUnit XML, with a test case for each entry and facet
    Junit,
}

pub fn render(assessment: &Assessment<'_>, format: Format) -> String {
    match format {
        Format::Text => text::text(assessment),
        Format::Json => json::json(assessment),
        Format::Github => github::github(assessment),
        Format::Markdown => markdown::markdown(assessment),
        Format::Sarif => sarif::sarif(assessment),
        Format::Junit => junit::junit(assessment),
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

/// What to look at, though it does not fail the guard. In a filtered run that includes each gap among
/// the entries that were reached, since those are what its author asked about.
fn shown_warnings<'a>(assessment: &'a Assessment<'_>) -> Vec<&'a Problem> {
    let is_reached = |it: &&Problem| it.state.is_some_and(|state| state != State::Unreached);
    let gaps = is_filtered(assessment).then(|| assessment.problems.iter().filter(is_reached));
    gaps.into_iter()
        .flatten()
        .chain(&assessment.warnings)
        .collect()
}

fn is_filtered(assessment: &Assessment<'_>) -> bool {
    let is_incomplete = assessment
        .problems
        .iter()
        .any(|it| it.exit == Exit::Incomplete);
    let mut shards = assessment
        .ledger
        .iter()
        .flat_map(|ledger| ledger.shards.keys());
    is_incomplete && shards.any(|shard| shard.filter.is_some())
}

/// What goes before a location to name it from the repository's root, as a forge expects.
fn path_prefix(assessment: &Assessment<'_>) -> String {
    let root = assessment.standard.checkout.root();
    root.map(repository_prefix).unwrap_or_default()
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
