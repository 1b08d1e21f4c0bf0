//! A registry, with no verdicts.

use std::collections::BTreeSet;

use serde::Serialize;

use super::escape::terminal;
use crate::format::{Location, Registry, kind_of};

#[derive(Serialize)]
struct List<'a> {
    entries: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    id: &'a str,
    kind: &'a str,
    help: Option<&'a str>,
    location: Option<&'a Location>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    facets: &'a BTreeSet<String>,
}

fn rows(registry: &Registry) -> Vec<Row<'_>> {
    let rows = registry.entries.iter().map(|(id, declared)| Row {
        id,
        kind: kind_of(id),
        help: declared.description(),
        location: declared.location.as_ref(),
        facets: &declared.facets,
    });
    rows.collect()
}

pub fn list_as_json(registry: &Registry) -> String {
    let entries = rows(registry);
    serde_json::to_string_pretty(&List { entries }).expect("a list has only string keys") + "\n"
}

/// Three columns: the id, the location and the help text.
pub fn list_as_text(registry: &Registry) -> String {
    let cells = Vec::from_iter(rows(registry).into_iter().map(|row| {
        let location = row.location.map(ToString::to_string).unwrap_or_default();
        [row.id, &location, row.help.unwrap_or_default()].map(terminal)
    }));
    let width = |column: usize| cells.iter().map(|row| row[column].chars().count()).max();
    let [first, second] = [0, 1].map(|column| width(column).unwrap_or_default());
    let line = |[id, location, help]: &[String; 3]| {
        format!("{id:first$}  {location:second$}  {help}")
            .trim_end()
            .to_owned()
            + "\n"
    };
    cells.iter().map(line).collect()
}
