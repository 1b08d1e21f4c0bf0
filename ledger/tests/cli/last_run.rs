//! Commands that work from the last run, which may be a plain `cargo nextest run`.

use assert_cmd::assert::OutputAssertExt;
use predicates::prelude::*;
use predicates::str::contains;

use crate::support::Project;

#[test]
fn check_and_prove_work_straight_after_plain_nextest() {
    let project = Project::fixture("healthy");
    project.cargo("nextest run").success();
    project
        .run("check")
        .success()
        .stdout(contains("so the level is `reached`"));
    project.run("check --level proven").code(1);

    project
        .run("prove 'flag:*'")
        .success()
        .stdout(contains("proven    flag:greet --shout").and(contains("cli:").not()));
    let report = project.check("");
    assert_eq!(report.0["level"], "reached");
    report.assert("flag:greet --shout", "proven", "");
    report.assert("cli:sum", "reached", "not yet hollowed");
}

#[test]
fn a_filtered_plain_run_cannot_pass_but_can_prove() {
    let project = Project::fixture("healthy");
    project.run("run --level reached").success();
    project.cargo("nextest run shouts").success();
    project
        .run("check")
        .code(3)
        .stdout(contains("filtered or cancelled: 6 of 7"));
    project.run("prove 'flag:greet --shout'").success();
    // The whole run before it says which other tests reach the command.
    project.run("prove cli:sum").success();
    project
        .run("prove cli:gret")
        .code(2)
        .stderr(contains("similar: cli:greet"));
}

#[test]
fn a_failure_in_a_plain_run_exits_4() {
    let project = Project::fixture("healthy").with_env("FIXTURE_FAIL", "1");
    project.cargo("nextest run").failure();
    project.run("check").code(4);
    project.run("prove cli:greet").code(4);
}

#[test]
fn with_no_run_there_is_no_evidence() {
    Project::fixture("healthy")
        .run("check")
        .code(3)
        .stderr(contains("no evidence at all"));
    Project::empty()
        .run("check")
        .code(3)
        .stderr(contains("no evidence at all"));
}

#[test]
fn a_plain_run_with_no_junit_report_says_what_to_configure() {
    let project = Project::fixture("adopter");
    project.cargo("nextest run").success();
    project
        .run("check")
        .code(3)
        .stderr(contains("[profile.default.junit]"));
}

#[test]
fn a_failed_test_outranks_a_subject_that_changed_since_its_run() {
    let project = Project::editable("outranked").with_env("FIXTURE_FAIL", "1");
    project.run("run --level reached").code(4);
    project.edit("src/main.rs", "hello", "howdy");
    project
        .run("check")
        .code(4)
        .stdout(contains("needs_nothing failed").and(contains("has changed since its run")));
}

#[test]
fn the_tests_of_a_plain_run_are_recorded_with_the_source_as_it_is_now() {
    let project = Project::editable("edited");
    project.cargo("nextest run").success();
    project.edit("src/main.rs", "hello", "howdy");
    project
        .run("check")
        .code(4)
        .stdout(contains("greets failed"));
}

#[test]
fn explain_gives_a_command_that_replays_the_hollow_run() {
    let project = Project::fixture("healthy");
    project.run("run").success();
    let explanation = project.stdout("explain 'op:POST /sum'");
    assert!(explanation.contains("op:POST /sum [remote] is proven"));
    assert!(explanation.contains("healthy::e2e sums_in_both_places (noticed)"));

    let mut shell = project.program("sh", "-c");
    let replay = shell.arg(explanation.lines().last().unwrap()).assert();
    replay.code(4).stderr(contains("panicked at tests/e2e.rs"));
    project.run("check").success();
}

#[test]
fn tests_prints_a_filterset_that_nextest_takes() {
    let project = Project::fixture("healthy");
    project.run("run --level reached").success();
    let filter = project.stdout("tests '*--shout' setting:greeting");
    let mut list = project.program("cargo", "nextest list -E");
    let listed = list.arg(filter.trim()).assert().success();
    listed.stdout("healthy::e2e shouts\nhealthy::e2e the_greeting_can_change\n");
}

#[test]
fn check_does_not_pass_on_a_run_from_before_an_edit() {
    let project = Project::editable("outdated");
    project.run("run --level reached").success();
    project.edit("src/main.rs", "hello", "howdy");
    project
        .run("check --level reached")
        .code(3)
        .stdout(contains("has changed since its run"));
    project
        .run("prove --shout")
        .code(4)
        .stdout(contains("shouts failed"));
}

#[test]
fn never_hollow_holds_from_the_moment_that_it_is_written() {
    let project = Project::fixture("healthy");
    project.run("run --level reached").success();
    project.configure("never-hollow = [{ entry = 'cli:greet', reason = 'It sends mail.' }]");
    project
        .run("check")
        .code(3)
        .stdout(contains("have changed since the run"));
    let prove = project.run("prove cli:greet").success();
    prove
        .stdout(contains("exempt: It sends mail."))
        .stderr(contains("Proving").not());
}
