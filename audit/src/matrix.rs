//! The requirement matrix: each requirement against the facets that it binds.
//!
//! A facet such as `server/2025-06-18` is a role, which has rows, and a revision, which has a column.

use std::collections::{BTreeMap, BTreeSet};

use coverage_ledger::format::kind_of;
use coverage_ledger::guard::{Assessment, Entry, Part, State};
use coverage_ledger::render::escape::{markdown, markdown_code};

/// `None` if there are no requirements.
pub fn page(assessment: &Assessment<'_>) -> Option<String> {
    let is_requirement = |entry: &&Entry<'_>| kind_of(entry.id) == "requirement";
    let all = Vec::from_iter(assessment.entries.iter().filter(is_requirement));
    let mut by_area: BTreeMap<&str, Vec<&Entry<'_>>> = BTreeMap::new();
    for entry in &all {
        by_area.entry(&entry.area).or_default().push(entry);
    }
    let count = |state: State| cells(&all).filter(|part| part.state == state).count();
    let mut out = format!(
        "# Requirement matrix\n\n{} applicable cells are claimed by a test. Of the rest, {} are weak, {} relayed, {} \
         opt-in and {} findings.\n{} more do not apply. A cell is one of the {} requirements, in one role and one \
         revision.\n\n{}",
        share(cells(&all)),
        count(State::Weak),
        count(State::Relayed),
        count(State::OptIn),
        count(State::Finding),
        count(State::Inapplicable),
        all.len(),
        summary(&all),
    );
    for (area, entries) in &by_area {
        out += &format!("\n## {}\n\n{}", markdown(area), details(entries));
    }
    (!all.is_empty()).then_some(out)
}

fn cells<'a>(entries: &[&'a Entry<'a>]) -> impl Iterator<Item = &'a Part<'a>> {
    entries.iter().flat_map(|entry| &entry.parts)
}

/// The role and the revision.
fn place<'a>(part: &'a Part<'_>) -> (&'a str, &'a str) {
    let facet = part.target.facet.as_deref().unwrap_or("State");
    facet.split_once('/').unwrap_or(("any", facet))
}

fn axes<'a>(entries: &[&'a Entry<'a>]) -> (BTreeSet<&'a str>, BTreeSet<&'a str>) {
    cells(entries).map(place).collect()
}

fn share<'a>(cells: impl Iterator<Item = &'a Part<'a>>) -> String {
    let applicable = Vec::from_iter(cells.filter(|part| part.state != State::Inapplicable));
    let claimed = applicable.iter().filter(|it| it.state == State::Claimed);
    format!("{} of {}", claimed.count(), applicable.len())
}

fn summary(entries: &[&Entry<'_>]) -> String {
    let (roles, revisions) = axes(entries);
    let mut out = heading(&["Claimed as"], &revisions);
    for role in roles {
        let shares = revisions
            .iter()
            .map(|revision| share(cells(entries).filter(|part| place(part) == (role, revision))));
        out += &line([markdown(role)].into_iter().chain(shares));
    }
    out
}

fn details(entries: &[&Entry<'_>]) -> String {
    let (_, revisions) = axes(entries);
    let mut out = heading(&["Requirement", "Role", "Sentence"], &revisions);
    for entry in entries {
        for role in axes(&[entry]).0 {
            let states = revisions.iter().map(|revision| {
                let part = entry.parts.iter().find(|it| place(it) == (role, revision));
                part.map(|part| part.state.to_string()).unwrap_or_default()
            });
            let about = [markdown_code(entry.id), markdown(role), sentence(entry)];
            out += &line(about.into_iter().chain(states));
        }
    }
    out
}

fn heading(titles: &[&str], revisions: &BTreeSet<&str>) -> String {
    let rule = "---|".repeat(titles.len() + revisions.len());
    let titles = titles.iter().chain(revisions).map(|title| markdown(title));
    format!("{}|{rule}\n", line(titles))
}

fn line(cells: impl Iterator<Item = String>) -> String {
    format!("| {} |\n", Vec::from_iter(cells).join(" | "))
}

fn sentence(entry: &Entry<'_>) -> String {
    let Some(sentence) = &entry.declared.sentence else {
        return String::new();
    };
    let mut cell = markdown(&sentence.text);
    if let Some(reason) = &sentence.inapplicable {
        cell += &format!(" *Does not apply:* {}", markdown(reason));
    }
    if let Some(link) = &sentence.link {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || ":/.#-_?=%".contains(c);
        cell += &if link.starts_with("https://") && link.chars().all(is_plain) {
            format!(" [Source]({link})")
        } else {
            format!(" Source: {}", markdown(link))
        };
    }
    cell
}
