//! The diagnostic log.

use predicates::prelude::*;
use predicates::str::contains;

use crate::support::Project;

#[test]
fn verbose_names_each_file_that_is_loaded_before_or_after_the_command() {
    let project = Project::with_samples();
    for line in ["-v merge whole.jsonl", "merge whole.jsonl --verbose"] {
        let loaded = contains(r#"loading path="whole.jsonl""#);
        project.run(line).success().stderr(loaded);
    }
    project.run("merge whole.jsonl").success().stderr("");
}

#[test]
fn verbose_shows_the_programs_the_confinement_and_each_replay_but_no_variable() {
    let project = Project::fixture("healthy").with_env("SOME_TOKEN", "kept-quiet");
    let log = contains("found the workspace")
        .and(contains(r#"args=["nextest", "run""#))
        .and(contains("tried a confinement mode="))
        .and(contains("ending=Failed fired=true failed_at=\"tests/"))
        .and(contains("ending=Passed fired=false"))
        .and(contains("kept-quiet").not());
    project.run("-v").success().stderr(log);
}
