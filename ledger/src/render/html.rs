//! One self-contained page. The template escapes every value.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use minijinja::{Environment, context};
use serde::Serialize;

use super::{Point, Replayed, Totals, conclusion, explain, shown_problems, shown_warnings, trend};
use crate::error::Exit;
use crate::format::{Failure, kind_of};
use crate::guard::{Assessment, Entry, Part, State, Trial};

#[derive(Serialize)]
struct EntryView<'a> {
    /// The entry's position, which serves as its anchor.
    index: usize,
    id: &'a str,
    kind: &'a str,
    state: State,
    strength: Option<String>,
    description: Option<&'a str>,
    location: Option<String>,
    parts: Vec<PartView<'a>>,
}

#[derive(Serialize)]
struct PartView<'a> {
    facet: Option<&'a str>,
    state: State,
    reason: String,
    noticed_by: Option<&'a str>,
    /// `strong`, or why the proof is weak.
    strength: Option<String>,
    failure: Option<&'a Failure>,
    tests: Vec<String>,
    replay: Option<String>,
}

/// The entries of one kind that have facets, against those facets.
#[derive(Serialize)]
struct Grid<'a> {
    kind: &'a str,
    facets: BTreeSet<&'a str>,
    states: BTreeSet<State>,
    rows: Vec<(usize, &'a str, Vec<Option<State>>)>,
}

pub fn html(assessment: &Assessment<'_>, history: Vec<Point>, cargo_flags: &[String]) -> String {
    let profile = assessment
        .ledger
        .map_or("default", |ledger| &ledger.profile);
    let program = &assessment.standard.command;
    let replayed = Replayed {
        profile,
        program,
        cargo_flags,
    };
    let mut areas: BTreeMap<&str, Vec<EntryView<'_>>> = BTreeMap::new();
    for (index, entry) in assessment.entries.iter().enumerate() {
        areas
            .entry(&entry.area)
            .or_default()
            .push(view(index, entry, replayed));
    }
    let entries = || assessment.entries.iter();
    let mut problems = [shown_problems(assessment), shown_warnings(assessment)].concat();
    problems.sort_by_key(|it| (Reverse(it.exit), &it.advice));
    let problems = problems.iter().map(|it| {
        (
            &it.message,
            it.location.as_ref().map(ToString::to_string),
            &it.advice,
        )
    });
    let values = context! {
        passes => assessment.exit() == Exit::Pass,
        conclusion => conclusion(assessment),
        notes => serialized(&assessment.notes),
        project => assessment.ledger.and_then(|ledger| ledger.project.clone()),
        series => serialized(&trend::series(history, Point::of(assessment))),
        profile => profile,
        revision => assessment.ledger.and_then(|ledger| ledger.revision.clone()),
        confinement => serialized(&assessment.ledger.and_then(|ledger| ledger.confinement)),
        totals => serialized(&Totals::of(assessment).0),
        problems => serialized(&Vec::from_iter(problems)),
        kinds => serialized(&BTreeSet::from_iter(entries().map(|entry| kind_of(entry.id)))),
        states => serialized(&BTreeSet::from_iter(entries().map(Entry::state))),
        grids => serialized(&grids(assessment)),
        areas => serialized(&Vec::from_iter(areas)),
    };
    let page = concat!(
        include_str!("page/head.html"),
        "<style>{% raw %}",
        include_str!("page/style.css"),
        "{% endraw %}</style>",
        include_str!("page/body.html"),
        "<script>{% raw %}",
        include_str!("page/filter.js"),
        "{% endraw %}</script>\n</body>\n</html>\n",
    );
    // The name's ending turns on HTML escaping.
    let rendered = Environment::new().render_named_str("report.html", page, values);
    rendered.expect("the built-in template is valid")
}

fn serialized(value: &impl Serialize) -> minijinja::Value {
    minijinja::Value::from(minijinja::value::Serde(value))
}

fn view<'a>(index: usize, entry: &'a Entry<'_>, replayed: Replayed<'_>) -> EntryView<'a> {
    let parts = entry.parts.iter().map(|part| PartView {
        facet: part.target.facet.as_deref(),
        state: part.state,
        reason: part.explanation(),
        noticed_by: part.support.proof().map(|trial| trial.test),
        strength: strength(part),
        failure: explain::most_telling(part).and_then(Trial::failure),
        tests: explain::tests(part),
        replay: explain::replay(part, replayed),
    });
    EntryView {
        index,
        id: entry.id,
        kind: kind_of(entry.id),
        state: entry.state(),
        strength: strength(entry.worst()),
        description: entry.declared.description(),
        location: entry.declared.location.as_ref().map(ToString::to_string),
        parts: parts.collect(),
    }
}

fn strength(part: &Part<'_>) -> Option<String> {
    let weakness = part.support.proof()?.weakness();
    Some(weakness.map_or("strong".to_owned(), |why| format!("weak: {why}")))
}

fn grids<'a>(assessment: &'a Assessment<'_>) -> Vec<Grid<'a>> {
    let mut by_kind: BTreeMap<&str, Vec<(usize, &Entry<'_>)>> = BTreeMap::new();
    for (index, entry) in assessment.entries.iter().enumerate() {
        if !entry.declared.facets.is_empty() {
            by_kind
                .entry(kind_of(entry.id))
                .or_default()
                .push((index, entry));
        }
    }
    let grid = |(kind, entries): (&'a str, Vec<(usize, &'a Entry<'_>)>)| {
        let facets = entries.iter().flat_map(|(_, entry)| &entry.declared.facets);
        let facets: BTreeSet<&str> = facets.map(String::as_str).collect();
        let rows = entries.iter().map(|(index, entry)| {
            let state_of = |facet: &&str| {
                let mut parts = entry.parts.iter();
                let part = parts.find(|part| part.target.facet.as_deref() == Some(facet));
                part.map(|part| part.state)
            };
            (*index, entry.id, facets.iter().map(state_of).collect())
        });
        let parts = entries.iter().flat_map(|(_, entry)| &entry.parts);
        Grid {
            kind,
            rows: rows.collect(),
            states: parts.map(|part| part.state).collect(),
            facets,
        }
    };
    by_kind.into_iter().map(grid).collect()
}
