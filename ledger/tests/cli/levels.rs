//! The state `weak` in each report, and the levels that pass or refuse it.

use predicates::prelude::*;
use predicates::str::contains;
use serde_json::json;

use crate::support::Project;

/// A workspace with `whole.jsonl`, in which the flag is weak by a refusal.
fn with_weak_flag() -> Project {
    let samples = Project::with_samples();
    let project = Project::fixture("healthy");
    for file in ["old.jsonl", "whole.jsonl"] {
        project.write(file, samples.read("whole.jsonl"));
    }
    let proof = r#"--shout","by":"healthy::e2e shouts","outcome":"noticed""#;
    project.edit("whole.jsonl", proof, &format!(r#"{proof},"why":"refusal""#));
    project
}

#[test]
fn weak_passes_the_level_proven_and_is_counted_apart() {
    let project = with_weak_flag();
    project
        .run("check whole.jsonl")
        .success()
        .stdout(contains("elsewhere  weak  total"))
        .stdout(contains(
            "weak      flag:greet --shout: a test notices it only in a command",
        ));
    project
        .run("sql \"SELECT id, why FROM entries WHERE state = 'weak'\" whole.jsonl")
        .stdout("id\twhy\nflag:greet --shout\trefusal\n");
    project
        .run("diff old.jsonl whole.jsonl")
        .stdout("lost    flag:greet --shout (proven -> weak)\n");
}

#[test]
fn the_level_strong_refuses_it_with_advice() {
    let project = with_weak_flag();
    project.run("check old.jsonl --level strong").success();
    project
        .run("check whole.jsonl --level strong")
        .code(1)
        .stdout(contains("error: flag:greet --shout is weak").and(contains("under `refusing`")));
}

#[test]
fn the_key_level_is_for_all_kinds_or_for_each_and_the_flag_overrides_it() {
    for (level, code) in [
        ("'strong'", 1),
        ("{ flag = 'strong' }", 1),
        ("{ default = 'strong', promise = 'proven' }", 1),
        ("{ cli = 'strong' }", 0),
        ("{ default = 'strong', flag = 'proven' }", 0),
    ] {
        let project = with_weak_flag();
        project.configure(&format!("level = {level}"));
        project.run("check whole.jsonl").code(code);
        project.run("check whole.jsonl --level proven").success();
    }
}

#[test]
fn a_kind_at_the_level_reached_is_not_hollowed() {
    let project = Project::fixture("healthy");
    project.configure("level = { default = 'strong', flag = 'reached' }");
    let run = project.run("run").success();
    run.stdout(contains("passes at level strong (flag: reached)."));
    let report = project.check("");
    report.assert("flag:greet --shout", "reached", "not yet hollowed");
    report.assert("cli:sum", "proven", "");
    assert_eq!(report.0["levels"], json!({ "flag": "reached" }));
}

#[test]
fn an_exemption_covers_a_weak_entry_and_an_unstable_one_is_never_needless() {
    let project = with_weak_flag();
    let exemption = "[[exempt]]\nentry = 'flag:greet --shout'\nreason = 'r'\n";
    project.write("ledger-exemptions.toml", exemption);
    project.run("check whole.jsonl --level strong").success();
    let needless = project.run("check old.jsonl").code(1);
    needless.stdout(contains("is no longer needed"));

    project.write(
        "ledger-exemptions.toml",
        exemption.to_owned() + "unstable = true",
    );
    let reports = ["old.jsonl", "whole.jsonl"].map(|file| project.stdout(&format!("check {file}")));
    assert_eq!(reports[0], reports[1]);
    assert!(reports[0].contains("exempt    flag:greet --shout") && reports[0].contains("passes"));
}

#[test]
fn a_claim_that_rests_on_an_entry_that_most_tests_reach_is_weak() {
    let project = with_weak_flag();
    let evidence =
        |test: &str| format!(r#"{{"test":"healthy::e2e {test}","kind":"cli","name":"greet"}}"#);
    let more = ["greets", "sums_in_both_places", "a_long_sum_is_refused"].map(evidence);
    // The tests of another package do not thin it out.
    let others =
        (0..9).map(|n| format!(r#"{{"test":"other::e2e t{n}","kind":"cli","name":"sum"}}"#));
    let more = Vec::from_iter(more.into_iter().chain(others));
    project.edit("old.jsonl", &evidence("greets"), &more.join("\n"));
    let report = project.check("old.jsonl");
    report.assert("promise:greet.names", "weak", "most tests reach");
    assert_eq!(report.entry("promise:greet.names")["why"], "broad");
    report.assert("cli:greet", "proven", "");
    report.assert("requirement:sum.adds", "claimed", "");
}
