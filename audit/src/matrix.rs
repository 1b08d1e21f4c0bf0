//! The requirement matrix: each requirement against the facets that it binds.

use std::collections::{BTreeMap, BTreeSet};

use coverage_ledger::format::kind_of;
use coverage_ledger::guard::{Assessment, Entry, State};
use coverage_ledger::render::escape::{markdown, markdown_code};

/// `None` if there are no requirements.
pub fn page(assessment: &Assessment<'_>) -> Option<String> {
    let mut by_area: BTreeMap<&str, Vec<&Entry<'_>>> = BTreeMap::new();
    for entry in assessment
        .entries
        .iter()
        .filter(|entry| kind_of(entry.id) == "requirement")
    {
        by_area.entry(&entry.area).or_default().push(entry);
    }
    let cells = by_area.values().flatten().flat_map(|entry| &entry.parts);
    let applicable = cells.filter(|part| part.state != State::Inapplicable);
    let claimed = applicable
        .clone()
        .filter(|part| part.state == State::Claimed)
        .count();
    let mut out = format!(
        "# Requirement matrix\n\n{claimed} of {} applicable cells are claimed by a test.\n",
        applicable.count()
    );
    for (area, entries) in &by_area {
        out += &format!("\n## {}\n\n{}", markdown(area), table(entries));
    }
    (!by_area.is_empty()).then_some(out)
}

fn table(entries: &[&Entry<'_>]) -> String {
    let parts = entries.iter().flat_map(|entry| &entry.parts);
    let facets: BTreeSet<Option<&str>> = parts.map(|part| part.target.facet.as_deref()).collect();
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));

    let mut heading = vec!["Requirement".to_owned(), "Sentence".to_owned()];
    heading.extend(
        facets
            .iter()
            .map(|facet| markdown(facet.unwrap_or("State"))),
    );
    let rule = format!("|{}\n", "---|".repeat(heading.len()));
    let mut out = line(heading) + &rule;
    for entry in entries {
        let mut cells = vec![markdown_code(entry.id), sentence(entry)];
        cells.extend(facets.iter().map(|facet| {
            let part = entry
                .parts
                .iter()
                .find(|part| part.target.facet.as_deref() == *facet);
            part.map(|part| part.state.to_string()).unwrap_or_default()
        }));
        out += &line(cells);
    }
    out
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
