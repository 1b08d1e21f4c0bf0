//! The in-name-only list: what a reader would believe works, and may not.

use coverage_ledger::format::{Finding, FindingState, Miss, kind_of};
use coverage_ledger::guard::{Assessment, Entry, Part, Reason, State, area_of};
use coverage_ledger::policy::Level;
use coverage_ledger::render::escape::{markdown, markdown_code};
use coverage_ledger::render::filterset;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Absent,
    Minimal,
    Partial,
    Untested,
    Weak,
}

const SECTIONS: [(Section, &str, &str); 5] = [
    (Section::Absent, "Absent", "It is named, and does nothing."),
    (
        Section::Minimal,
        "Minimal",
        "It does the least that earns its name.",
    ),
    (
        Section::Partial,
        "Partial",
        "It works in some cases, or on some paths, only.",
    ),
    (
        Section::Untested,
        "Untested",
        "It may work, but no test would notice if it stopped.",
    ),
    (
        Section::Weak,
        "Weak",
        "A test notices it, but only by a refusal, a stand-in, a timeout or a broad entry.",
    ),
];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    section: Section,
    area: String,
    feature: String,
    evidence: String,
    command: String,
}

pub fn page(assessment: &Assessment<'_>) -> String {
    let findings = assessment.registry.findings.iter();
    let mut rows: Vec<Row> = findings
        .map(|(id, finding)| found(id, finding, assessment))
        .collect();
    rows.extend(
        assessment
            .entries
            .iter()
            .flat_map(|entry| computed(entry, assessment)),
    );
    rows.sort();

    let mut out = format!(
        "# In name only\n\nWhat a reader would believe works, and may not, out of the {} entries \
         of the [inventory](features.md).\n\n| State | Meaning | Rows |\n|---|---|--:|\n",
        assessment.entries.len()
    );
    for (section, title, meaning) in SECTIONS {
        let count = rows.iter().filter(|row| row.section == section).count();
        out += &format!("| {} | {meaning} | {count} |\n", title.to_lowercase());
    }
    for rows in rows.chunk_by(|a, b| a.section == b.section) {
        out += &format!("\n## {}\n", SECTIONS[rows[0].section as usize].1);
        for rows in rows.chunk_by(|a, b| a.area == b.area) {
            out += &format!("\n### {}\n\n", markdown(&rows[0].area));
            out += "| Feature | Evidence | Reproduce |\n|---|---|---|\n";
            for row in rows {
                let (feature, command) = (markdown_code(&row.feature), markdown_code(&row.command));
                out += &format!("| {feature} | {} | {command} |\n", markdown(&row.evidence));
            }
        }
    }
    out
}

fn found(id: &str, finding: &Finding, assessment: &Assessment<'_>) -> Row {
    let tests = assessment
        .ledger
        .iter()
        .flat_map(|ledger| ledger.gap_tests(id));
    let filter = filterset(tests.map(String::as_str));
    let mut command = vec!["cargo", "nextest", "run", "--no-capture"];
    command.extend(
        finding
            .profile
            .iter()
            .flat_map(|profile| ["--profile", profile]),
    );
    command.extend(["-E", &filter]);
    let about = finding.about.as_ref();
    let area = || area_of(about.map_or(id, |target| &target.entry));
    Row {
        section: match finding.state {
            FindingState::Absent => Section::Absent,
            FindingState::Minimal => Section::Minimal,
            FindingState::Partial => Section::Partial,
        },
        area: finding.area.clone().unwrap_or_else(area),
        feature: about.map_or(id.to_owned(), ToString::to_string),
        evidence: finding.summary.clone(),
        command: shell_words::join(command),
    }
}

fn computed(entry: &Entry<'_>, assessment: &Assessment<'_>) -> Vec<Row> {
    let is_unread = |part: &Part<'_>| {
        kind_of(entry.id) == "setting" && part.reason == Reason::Missed(Miss::Set)
    };
    let is_gap =
        |part: &&Part<'_>| !part.state.passes(Level::Strong) || part.state == State::Exempt;
    let row = |part: &Part<'_>| Row {
        section: match is_unread(part) {
            true if entry.parts.iter().all(is_unread) => Section::Absent,
            true => Section::Partial,
            false if part.measured == State::Weak => Section::Weak,
            false => Section::Untested,
        },
        area: entry.area.clone(),
        feature: part.target.to_string(),
        evidence: format!("{}: {}", part.measured, part.explanation()),
        command: assessment.standard.command_for("explain", entry.id),
    };
    entry.parts.iter().filter(is_gap).map(row).collect()
}
