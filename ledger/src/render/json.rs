//! The report for programs.

use std::collections::BTreeMap;

use serde::Serialize;

use super::conclusion;
use crate::error::{Error, Exit};
use crate::format::{Confinement, Failure, Holds, Location, kind_of};
use crate::guard::{Assessment, Entry, Part, Problem, State, Trial, Weakness};
use crate::policy::Level;

#[derive(Serialize)]
struct Report<'a> {
    ok: bool,
    level: Level,
    /// The kinds that have a level of their own.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    levels: BTreeMap<String, Level>,
    #[serde(skip_serializing_if = "Option::is_none")]
    confinement: Option<Confinement>,
    summary: String,
    notes: &'a [String],
    entries: Vec<EntryView<'a>>,
    problems: Vec<ProblemView<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<ProblemView<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tolerated: Vec<ProblemView<'a>>,
}

#[derive(Serialize)]
struct EntryView<'a> {
    id: &'a str,
    kind: &'a str,
    area: &'a str,
    help: Option<&'a str>,
    location: Option<&'a Location>,
    #[serde(skip_serializing_if = "Option::is_none")]
    holds: Option<Holds>,
    #[serde(flatten)]
    judgement: Judgement<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    facets: Vec<FacetView<'a>>,
}

#[derive(Serialize)]
struct FacetView<'a> {
    facet: &'a str,
    #[serde(flatten)]
    judgement: Judgement<'a>,
}

#[derive(Serialize)]
struct Judgement<'a> {
    state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<Weakness>,
    reason: String,
    tests: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    noticed_by: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<&'a Failure>,
}

#[derive(Serialize)]
struct ProblemView<'a> {
    entry: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    facet: Option<&'a str>,
    message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    advice: Option<&'a str>,
    details: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    location: Option<&'a Location>,
}

pub(super) fn json(assessment: &Assessment<'_>) -> String {
    print(&Report {
        ok: assessment.exit() == Exit::Pass,
        level: assessment.standard.levels.default,
        levels: assessment.standard.levels.by_kind.clone(),
        confinement: assessment.ledger.and_then(|ledger| ledger.confinement),
        summary: conclusion(assessment),
        notes: &assessment.notes,
        entries: assessment.entries.iter().map(entry).collect(),
        problems: assessment.problems.iter().map(problem).collect(),
        warnings: assessment.warnings.iter().map(problem).collect(),
        tolerated: assessment.tolerated.iter().map(problem).collect(),
    })
}

/// The same shape, for a check that could not start.
pub fn json_for_error(error: &Error, level: Level) -> String {
    print(&Report {
        ok: false,
        level,
        levels: BTreeMap::new(),
        confinement: None,
        summary: error.to_string(),
        notes: &[],
        entries: Vec::new(),
        problems: vec![problem(&Problem::new(error.exit(), error.to_string()))],
        warnings: Vec::new(),
        tolerated: Vec::new(),
    })
}

fn print(report: &Report<'_>) -> String {
    serde_json::to_string_pretty(report).expect("a report has only string keys") + "\n"
}

fn entry<'a>(entry: &'a Entry<'_>) -> EntryView<'a> {
    let facets = entry.parts.iter().filter_map(|part| {
        let facet = part.target.facet.as_deref()?;
        let mut tests = part.support.tests.clone();
        tests.sort_unstable();
        let judgement = judgement(part, tests);
        Some(FacetView { facet, judgement })
    });
    EntryView {
        id: entry.id,
        kind: kind_of(entry.id),
        area: &entry.area,
        help: entry.declared.description(),
        location: entry.declared.location.as_ref(),
        holds: entry.declared.sentence.as_ref().and_then(|it| it.holds),
        judgement: judgement(entry.worst(), entry.tests()),
        facets: facets.collect(),
    }
}

fn judgement<'a>(part: &Part<'a>, tests: Vec<&'a str>) -> Judgement<'a> {
    Judgement {
        state: part.state,
        why: part.weakness(),
        reason: part.explanation(),
        tests,
        noticed_by: part.support.proof().map(|trial| trial.test),
        failure: part.support.proof().and_then(Trial::failure),
    }
}

fn problem(problem: &Problem) -> ProblemView<'_> {
    let target = problem.target.as_ref();
    ProblemView {
        entry: target.map(|target| &*target.entry),
        facet: target.and_then(|target| target.facet.as_deref()),
        message: &problem.message,
        advice: problem.advice.as_deref(),
        details: problem.details.iter().map(|it| &*it.text).collect(),
        location: problem.location.as_ref(),
    }
}
