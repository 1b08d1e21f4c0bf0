//! Judges a run of the conformance suite by the checks that it wrote, not by its exit code.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use mcpx_harness::Value;

use super::in_repository;

/// What is wrong, by scenario. A scenario with nothing wrong has passed.
pub(super) type Verdicts = BTreeMap<String, Vec<String>>;

/// What is wrong in one scenario, whose results are in a directory named for it and the time.
pub(super) fn faults(results: &Path, scenario: &str) -> Vec<String> {
    let (group, scenario) = scenario.rsplit_once('/').unwrap_or(("", scenario));
    let directories = fs::read_dir(results.join(group))
        .into_iter()
        .flatten()
        .flatten();
    let checks = directories
        .filter(|directory| is_named_for(&directory.file_name().to_string_lossy(), scenario))
        .filter_map(|directory| fs::read(directory.path().join("checks.json")).ok())
        .flat_map(|file| serde_json::from_slice::<Vec<Value>>(&file).expect("a list of checks"));
    faults_in(&checks.collect::<Vec<_>>())
}

fn is_named_for(directory: &str, scenario: &str) -> bool {
    let time = directory.strip_prefix(scenario);
    time.is_some_and(|time| time.len() == "-2026-01-01T00-00-00-000Z".len())
}

fn faults_in(checks: &[Value]) -> Vec<String> {
    let mut faults: Vec<_> = checks
        .iter()
        .filter(|check| check["status"] == "FAILURE" || check["status"] == "WARNING")
        .map(|check| {
            format!(
                "{} {}: {:.600}",
                check["status"],
                check["id"],
                check["errorMessage"].to_string()
            )
        })
        .collect();
    if !checks.iter().any(|check| check["status"] == "SUCCESS") {
        faults.push("no check succeeded".to_owned());
    }
    faults
}

/// Requires the scenarios that fail to be exactly those that `expected-failures.json` names.
#[track_caller]
pub(super) fn assert_as_expected(run: &str, verdicts: &Verdicts) {
    let file = fs::read(in_repository("tests/e2e/full/expected-failures.json")).unwrap();
    let mut causes: BTreeMap<String, BTreeMap<String, String>> =
        serde_json::from_slice(&file).unwrap();
    let surprises = surprises(verdicts, &causes.remove(run).unwrap_or_default());
    let passed = verdicts.values().filter(|faults| faults.is_empty()).count();
    println!("{run}: {passed} of {} scenarios pass", verdicts.len());
    assert!(surprises.is_empty(), "{run}:\n{}", surprises.join("\n"));
}

fn surprises(verdicts: &Verdicts, causes: &BTreeMap<String, String>) -> Vec<String> {
    let unexpected = verdicts
        .iter()
        .filter(|(scenario, _)| causes.get(*scenario).is_none_or(String::is_empty))
        .flat_map(|(scenario, faults)| {
            faults
                .iter()
                .map(move |fault| format!("{scenario}: {fault}"))
        });
    let stale = causes
        .keys()
        .filter(|scenario| verdicts.get(*scenario).is_none_or(Vec::is_empty))
        .map(|scenario| format!("{scenario} does not fail: remove it from expected-failures.json"));
    unexpected.chain(stale).collect()
}

#[test]
fn a_scenario_passes_only_with_a_success_and_no_failure_or_warning() {
    let passes = |statuses: &[&str]| {
        let checks = statuses
            .iter()
            .map(|status| mcpx_harness::json!({"status": status}));
        faults_in(&checks.collect::<Vec<_>>()).is_empty()
    };
    assert!(passes(&["INFO", "SUCCESS", "SKIPPED"]));
    for statuses in [
        &[][..],
        &["SKIPPED"],
        &["SUCCESS", "FAILURE"],
        &["SUCCESS", "WARNING"],
    ] {
        assert!(!passes(statuses), "{statuses:?}");
    }
}

#[test]
fn an_expected_failure_that_passes_is_a_surprise() {
    let causes = BTreeMap::from([("a".to_owned(), "a cause".to_owned())]);
    let with = |faults: &[String]| Verdicts::from([("a".to_owned(), faults.to_vec())]);
    assert_eq!(surprises(&with(&["a fault".to_owned()]), &causes), [""; 0]);
    assert_eq!(surprises(&with(&[]), &causes).len(), 1);
    assert_eq!(
        surprises(&with(&["a fault".to_owned()]), &BTreeMap::new()).len(),
        1
    );
}
