//! The in-name-only list: what a reader would believe works, and may not.

use coverage_ledger::format::{Declared, Finding, FindingState, Miss, kind_of};
use coverage_ledger::guard::{Assessment, Entry, Part, Reason, State, area_of};
use coverage_ledger::policy::Level;
use coverage_ledger::render::escape::{markdown, markdown_code};
use coverage_ledger::render::filterset;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Absent,
    Minimal,
    Partial,
    OptIn,
    Relayed,
    Untested,
    Weak,
}

const SECTIONS: [(Section, &str, &str); 7] = [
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
        Section::OptIn,
        "Opt-in",
        "The duty is kept only once something is turned on.",
    ),
    (
        Section::Relayed,
        "Relayed",
        "The program keeps the duty in what it writes, and passes on what others wrote.",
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
    description: String,
    location: Option<String>,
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
            out += "| Feature | Description | Declared at | State, and why | Reproduce |\n|---|---|---|---|---|\n";
            for row in rows {
                let [feature, command] = [&row.feature, &row.command].map(|it| markdown_code(it));
                let [description, evidence] =
                    [&row.description, &row.evidence].map(|it| markdown(it));
                let location = row
                    .location
                    .as_deref()
                    .map(markdown_code)
                    .unwrap_or_default();
                out += &format!(
                    "| {feature} | {description} | {location} | {evidence} | {command} |\n"
                );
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
    let declared = about.and_then(|target| assessment.registry.entries.get(&target.entry));
    let (description, location) = declared.map(describe).unwrap_or_default();
    Row {
        section: match finding.state {
            FindingState::Absent => Section::Absent,
            FindingState::Minimal => Section::Minimal,
            FindingState::Partial => Section::Partial,
        },
        area: finding.area.clone().unwrap_or_else(area),
        feature: about.map_or(id.to_owned(), ToString::to_string),
        description,
        location,
        evidence: format!("finding: {}", finding.summary),
        command: shell_words::join(command),
    }
}

fn describe(declared: &Declared) -> (String, Option<String>) {
    let location = declared.location.as_ref().map(ToString::to_string);
    (
        declared.description().unwrap_or_default().to_owned(),
        location,
    )
}

fn computed(entry: &Entry<'_>, assessment: &Assessment<'_>) -> Vec<Row> {
    let is_unread = |part: &Part<'_>| {
        kind_of(entry.id) == "setting" && part.reason == Reason::Missed(Miss::Set)
    };
    let is_gap = |part: &&Part<'_>| {
        !part.state.passes(Level::Strong)
            || matches!(part.state, State::Exempt | State::OptIn | State::Relayed)
    };
    let (description, location) = describe(entry.declared);
    let row = |part: &Part<'_>| {
        let (section, state) = match part.state {
            State::OptIn => (Section::OptIn, part.state),
            State::Relayed => (Section::Relayed, part.state),
            _ if entry.parts.iter().all(is_unread) => (Section::Absent, part.measured),
            _ if is_unread(part) => (Section::Partial, part.measured),
            _ if part.measured == State::Weak => (Section::Weak, part.measured),
            _ => (Section::Untested, part.measured),
        };
        Row {
            section,
            area: entry.area.clone(),
            feature: part.target.to_string(),
            description: description.clone(),
            location: location.clone(),
            evidence: format!("{state}: {}", part.explanation()),
            command: assessment.standard.command_for("explain", entry.id),
        }
    };
    let mut rows = Vec::from_iter(entry.parts.iter().filter(is_gap).map(row));
    // One row speaks for an entry whose facets are all alike.
    if rows.len() == entry.parts.len() && rows.iter().all(|it| it.evidence == rows[0].evidence) {
        rows.truncate(1);
        entry.id.clone_into(&mut rows[0].feature);
    }
    rows
}
