//! The report as JUnit XML: a suite for each kind, and a test case for each entry and facet.

use std::collections::{BTreeMap, HashMap};

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::escape::terminal;
use super::shown_problems;
use crate::format::{Target, kind_of};
use crate::guard::{Assessment, Part, Problem};

/// The suite of the problems that are no entry's state.
const GUARD: &str = "guard";

pub(super) fn junit(assessment: &Assessment<'_>) -> String {
    let (gaps, others): (Vec<&Problem>, Vec<&Problem>) = shown_problems(assessment)
        .into_iter()
        .partition(|it| it.state.is_some());
    let gaps: HashMap<Option<&Target>, &Problem> = gaps
        .into_iter()
        .map(|it| (it.target.as_ref(), it))
        .collect();
    let mut suites: BTreeMap<&str, Vec<TestCase>> = BTreeMap::new();
    for entry in &assessment.entries {
        for part in &entry.parts {
            let status = match gaps.get(&Some(&part.target)) {
                Some(problem) => failure(problem),
                None => passing(part, assessment),
            };
            let mut case = TestCase::new(terminal(&part.target.to_string()), status);
            case.set_classname(terminal(&entry.area));
            if let Some(at) = &entry.declared.location {
                case.extra.insert("file".into(), terminal(&at.file).into());
                case.extra.insert("line".into(), at.line.to_string().into());
            }
            suites.entry(kind_of(entry.id)).or_default().push(case);
        }
    }
    for problem in others {
        let mut case = TestCase::new(terminal(&problem.message), failure(problem));
        case.set_classname(GUARD);
        suites.entry(GUARD).or_default().push(case);
    }
    let mut report = Report::new("coverage-ledger");
    for (kind, cases) in suites {
        let mut suite = TestSuite::new(terminal(kind));
        suite.add_test_cases(cases);
        report.add_test_suite(suite);
    }
    report.to_string().expect("writing to memory cannot fail")
}

fn failure(problem: &Problem) -> TestCaseStatus {
    let place = problem.location.as_ref().map(ToString::to_string);
    let details = problem.details.iter().map(|it| &it.text);
    let lines = place
        .iter()
        .chain(&problem.help)
        .chain(details)
        .chain(&problem.advice);
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
    status.set_message(terminal(&problem.message));
    status.set_description(Vec::from_iter(lines.map(|it| terminal(it))).join("\n"));
    status
}

/// What passes on an excuse, or on a baseline, is skipped.
fn passing(part: &Part<'_>, assessment: &Assessment<'_>) -> TestCaseStatus {
    if part.state == part.measured && assessment.standard.passes(part) {
        return TestCaseStatus::success();
    }
    let mut status = TestCaseStatus::skipped();
    status.set_message(terminal(&format!("{}: {}", part.state, part.explanation())));
    status
}
