//! The script of the GitHub action.

use std::env;

use assert_cmd::assert::OutputAssertExt;
use predicates::str::contains;

use crate::support::{Project, binary};

#[test]
fn the_action_passes_old_gaps_saves_a_baseline_and_then_fails_on_a_new_one() {
    let directory = binary().with_file_name("");
    let path = format!("{}:{}", directory.display(), env::var("PATH").unwrap());
    let project = Project::fixture("healthy")
        .with_env("PATH", &path)
        .with_env("ARGS", "--level reached")
        .with_env("BASELINE", "baseline.jsonl")
        .with_env("GITHUB_STEP_SUMMARY", "summary.md");
    let script = env::var("CARGO_MANIFEST_DIR").unwrap() + "/action/guard";
    let guard_with_promise = |id: &str| {
        let row = format!("[[promise]]\nid = '{id}'\ntext = 't'\n");
        project.write("sentences.toml", project.read("sentences.toml") + &row);
        project.program(&script, "reports").assert()
    };
    guard_with_promise("old")
        .success()
        .stdout(contains("::warning::There is no baseline yet"));
    let saved = project.read("baseline.jsonl");

    guard_with_promise("new").code(1).stdout(contains(
        "::error file=sentences.toml,line=22,title=promise%3Anew::",
    ));
    assert_eq!(project.read("baseline.jsonl"), saved);
    assert!(
        project
            .read("summary.md")
            .contains("| added | `promise:new` |")
    );
    for (file, text) in [
        ("ledger.sarif", "promise:new"),
        ("report.html", "Trend"),
        ("badge.svg", "% proven"),
    ] {
        assert!(project.read(&format!("reports/{file}")).contains(text));
    }
}
