//! The report for a job summary or a pull request.

use super::escape::{markdown as text, markdown_code as code};
use super::{Totals, conclusion, shown_problems};
use crate::guard::{Assessment, State};

pub(super) fn markdown(assessment: &Assessment<'_>) -> String {
    let mut out = format!(
        "## Coverage ledger\n\n**{}**\n\n",
        text(&conclusion(assessment))
    );
    for note in &assessment.notes {
        out += &format!("{}\n\n", text(note));
    }
    for warning in &assessment.warnings {
        out += &format!("Warning: {}.\n\n", text(&warning.message));
    }
    out += &Totals::of(assessment).markdown();

    let mut problems = shown_problems(assessment);
    problems.sort_by_key(|problem| &problem.area);
    if !problems.is_empty() {
        out += "\n### Problems\n\n| Feature | Problem | What to do |\n|---|---|---|\n";
    }
    for problem in problems {
        let [area, advice] =
            [&problem.area, &problem.advice].map(|cell| text(cell.as_deref().unwrap_or_default()));
        let location = problem
            .location
            .as_ref()
            .filter(|_| problem.state.is_some());
        let location = location.map(|it| format!(" ({})", code(&it.to_string())));
        let (message, location) = (text(&problem.message), location.unwrap_or_default());
        out += &format!("| {area} | {message}{location} | {advice} |\n");
    }

    let parts = assessment.parts();
    let mut listed = parts
        .filter(|part| matches!(part.state, State::Exempt | State::Finding))
        .peekable();
    if listed.peek().is_some() {
        out += "\n### Exemptions and findings\n\n| Entry | State | Reason |\n|---|---|---|\n";
    }
    for part in listed {
        let (entry, reason) = (code(&part.target.to_string()), text(&part.explanation()));
        out += &format!("| {entry} | {} | {reason} |\n", part.state);
    }
    out
}
