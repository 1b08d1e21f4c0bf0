//! The feature inventory: every entry, with its state.

use std::collections::BTreeMap;

use coverage_ledger::format::kind_of;
use coverage_ledger::guard::{Assessment, Entry};
use coverage_ledger::render::Totals;
use coverage_ledger::render::escape::{markdown, markdown_code};

pub fn page(assessment: &Assessment<'_>) -> String {
    let mut out = String::from(
        "# Feature inventory\n\nEvery entry of the registry. `proven`: a test fails with it \
         switched off. `claimed`: a test says that it\nchecks the sentence, and fails with an entry \
         that the sentence is about switched off. `weak`: a test fails, but in a way that\nsays \
         little; the [in-name-only list](in-name-only.md) says how.\n\n",
    );
    out += &Totals::of(assessment).markdown();

    let mut by_kind: BTreeMap<&str, Vec<&Entry<'_>>> = BTreeMap::new();
    for entry in &assessment.entries {
        by_kind.entry(kind_of(entry.id)).or_default().push(entry);
    }
    // These have a page of their own.
    by_kind.remove("requirement");
    for (kind, entries) in by_kind {
        out += &format!(
            "\n## {}\n\n| Entry | State | Notes | Declared in |\n|---|---|---|---|\n",
            markdown(kind)
        );
        for entry in entries {
            let (id, notes) = (markdown_code(entry.id), markdown(&notes(entry)));
            // With the line, nearly every edit would make the page stale.
            let file = entry
                .declared
                .location
                .as_ref()
                .map(|it| markdown_code(&it.file));
            let (state, file) = (entry.state(), file.unwrap_or_default());
            out += &format!("| {id} | {state} | {notes} | {file} |\n");
        }
    }
    out
}

fn notes(entry: &Entry<'_>) -> String {
    let description = entry.declared.description().map(str::to_owned);
    let facets = entry
        .parts
        .iter()
        .filter_map(|part| Some(format!("{}: {}", part.target.facet.as_ref()?, part.state)));
    Vec::from_iter(description.into_iter().chain(facets)).join("; ")
}
