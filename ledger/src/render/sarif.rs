//! The report as SARIF 2.1.0, which code scanning services read.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{conclusion, path_prefix, shown_problems, shown_warnings};
use crate::error::Exit;
use crate::format::Location;
use crate::guard::{Assessment, Problem};

const MOST_RELATED: usize = 5;
const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub(super) fn sarif(assessment: &Assessment<'_>) -> String {
    let prefix = path_prefix(assessment);
    let levels = [
        ("error", shown_problems(assessment)),
        ("warning", shown_warnings(assessment)),
        ("note", assessment.tolerated.iter().collect()),
    ];
    let all = || {
        levels
            .iter()
            .flat_map(|(level, problems)| problems.iter().map(move |it| (*level, *it)))
    };
    let rules = BTreeSet::from_iter(all().map(|(_, problem)| rule(problem)));
    let rules = rules.iter().map(|(id, text)| {
        json!({ "id": id, "shortDescription": { "text": text }, "fullDescription": { "text": text }, "help": { "text": text } })
    });
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": env!("CARGO_PKG_NAME"),
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Vec::from_iter(rules),
            } },
            "invocations": [{
                "executionSuccessful": assessment.exit() <= Exit::GuardFailed,
                "exitCodeDescription": conclusion(assessment),
            }],
            "results": Vec::from_iter(all().map(|(level, problem)| result(level, problem, &prefix))),
        }],
    });
    format!("{log:#}\n")
}

/// An id, and what it means.
fn rule(problem: &Problem) -> (String, String) {
    let (id, text) = match (problem.state, problem.exit) {
        (Some(state), _) => {
            return (
                state.to_string(),
                format!("An entry is {state}, which is below the level"),
            );
        }
        _ if problem.is_of_exemption => ("exemption", "An exemption is wrong, or ends soon"),
        (_, Exit::TestsFailed) => ("failed-test", "A test failed"),
        (_, Exit::Incomplete | Exit::Usage) => ("incomplete", "The evidence is incomplete"),
        _ => ("audit", "A claim, finding or record is wrong"),
    };
    (id.to_owned(), text.to_owned())
}

fn result(level: &str, problem: &Problem, prefix: &str) -> Value {
    // GitHub shows no result that lacks a location.
    let manifest = Location {
        file: "Cargo.toml".into(),
        line: 1,
    };
    let tests = problem
        .details
        .iter()
        .filter_map(|it| Some((it.location.as_ref()?, &it.text)));
    let related = tests.take(MOST_RELATED).enumerate().map(|(id, (at, text))| {
        json!({ "id": id, "physicalLocation": physical(at, prefix), "message": message(text) })
    });
    let advice = problem.advice.as_ref().map(|it| format!(". {it}"));
    let (rule, _) = rule(problem);
    let subject = problem
        .target
        .as_ref()
        .map_or(problem.message.clone(), ToString::to_string);
    json!({
        "ruleId": rule,
        "level": level,
        "message": message(&(problem.message.clone() + &advice.unwrap_or_default())),
        "locations": [{ "physicalLocation": physical(problem.place().unwrap_or(&manifest), prefix) }],
        "relatedLocations": Vec::from_iter(related),
        "partialFingerprints": { "entry/v1": subject },
    })
}

/// In SARIF's plain text `[words](target)` is a link, unless its brackets are escaped.
fn message(text: &str) -> Value {
    let text = match text.contains("](") {
        true => text
            .replace('\\', "\\\\")
            .replace('[', "\\[")
            .replace(']', "\\]"),
        false => text.to_owned(),
    };
    json!({ "text": text })
}

fn physical(at: &Location, prefix: &str) -> Value {
    let uri = utf8_percent_encode(&format!("{prefix}{}", at.file), ESCAPED_IN_PATH).to_string();
    json!({ "artifactLocation": { "uri": uri }, "region": { "startLine": at.line.max(1) } })
}
