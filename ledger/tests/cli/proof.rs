//! Failures that prove nothing, and failures that prove little.

use predicates::prelude::*;
use predicates::str::contains;
use serde_json::json;

use crate::support::{Project, Report};

fn traps() -> Project {
    Project::fixture("traps")
}

#[track_caller]
fn assert_weak(report: &Report, id: &str, why: &str) {
    report.assert(id, "weak", why);
    assert_eq!(report.entry(id)["why"], why);
}

#[test]
fn a_test_that_fails_at_random_is_found_and_proves_none_of_40_dead_flags() {
    let project = traps();
    let report = project.run_only("test(=fails_at_random)");
    let mut states = report.states().into_iter();
    assert!(states.all(|(_, state)| state != "proven" && state != "weak"));
    let note = report.0["notes"][0].as_str().unwrap();
    assert!(note.contains("fails_at_random is flaky: a control failed at tests/e2e.rs:"));
    let again = project.run("prove 'flag:dead *'").code(1);
    again.stderr(contains("with 0 test runs"));
}

#[test]
fn replays_do_not_meet_on_a_file() {
    let project = traps();
    let report = project.run_only("test(=claims_a_shared_file)");
    for n in 0..4 {
        report.assert(&format!("flag:dead --d{n}"), "unnoticed", "");
    }
    report.assert("flag:say --twice", "proven", "");
    assert!(!project.path("shared.txt").exists());
}

#[test]
fn a_value_parser_that_reads_stdin_runs_once() {
    let report = traps().run_only("test(=counts_stdin)");
    report.assert("flag:count --dead", "unnoticed", "");
    report.assert("flag:count --needy", "unnoticed", "");
}

#[test]
fn a_crash_proves_nothing_whatever_the_subject_does_about_it() {
    for how in ["hook", "thread", "taken", "exit", "abort", "overflow"] {
        let project = traps().with_env("FIXTURE_CRASH", how);
        let report = project.run_only("test(=crashes)");
        report.assert("flag:crash --token", "reached", "panic or crash");
    }
}

#[test]
fn a_stack_overflow_ends_in_a_replay_as_it_does_outside() {
    let project = traps().with_env("FIXTURE_CRASH", "overflow");
    let replay = project.run("replay 'flag:crash --token' 'traps::e2e crashes'");
    replay.code(4).stderr(contains("has overflowed its stack"));
}

#[test]
fn an_entry_that_is_noticed_only_in_a_refusal_is_weak() {
    let report = traps().run_only("test(refusal)");
    assert_weak(&report, "flag:check --jobs", "refusal");
    assert_weak(&report, "flag:check --strict", "refusal");
    assert_weak(&report, "op:GET /", "refusal");
    assert_weak(&report, "setting:size", "refusal");
    report.assert("flag:check --width", "proven", "");
    report.assert("cli:check", "proven", "");
}

#[test]
fn an_entry_that_exists_to_refuse_is_proven_by_a_refusal() {
    let project = traps();
    project.configure("refusing = ['flag:* --strict', 'setting:size']");
    let report = project.run_only("test(refusal)");
    report.assert("flag:check --strict", "proven", "");
    report.assert("setting:size", "proven", "");
    assert_weak(&report, "flag:check --jobs", "refusal");
}

#[test]
fn an_entry_that_is_noticed_only_by_its_stand_in_is_weak() {
    assert_weak(
        &traps().run_only("test(=logs_in)"),
        "flag:login --token",
        "stand-in",
    );
}

#[test]
fn the_ledger_keeps_where_the_test_failed() {
    let project = traps();
    let report = project.run_only("test(=twin_is_beside_it)");
    let source = project.read("tests/e2e.rs");
    let before = source.split("fn twin_is_beside_it").next().unwrap();
    let line = before.lines().count() + 3;
    let message = "assertion `left == right` failed\n  left: \"hi\"\n right: \"hihi\"";
    let source = r#"assert_eq!(stdout("say --twice"), "hihi");"#;
    assert_eq!(
        report.entry("flag:say --twice")["failure"],
        json!({ "file": "tests/e2e.rs", "line": line, "message": message, "source": source })
    );
    project
        .run("explain 'flag:say --twice'")
        .stdout(contains(format!(
            "It failed at tests/e2e.rs:{line}:\n    {source}\n    assertion"
        )));
    project.run("report --html page.html").success();
    let page = project.read("page.html");
    assert!(
        page.contains(&format!("e2e.rs:{line}</code>")) && page.contains("left: &quot;hi&quot;")
    );
    project
        .run("sql \"SELECT file, line FROM proofs WHERE entry LIKE '%twice'\"")
        .stdout(format!("file\tline\ntests/e2e.rs\t{line}\n"));
}

#[test]
fn a_snapshot_tool_cannot_update_in_a_replay() {
    let project = traps()
        .with_env("INSTA_UPDATE", "always")
        .with_env("TRYCMD", "overwrite");
    let project = project
        .with_env("SNAPSHOTS", "overwrite")
        .with_env("UPDATE_EXPECT", "1");
    let report = project.run_only("test(=updates_its_snapshot)");
    report.assert("flag:say --twice", "proven", "");
}

#[test]
fn the_subject_is_known_under_another_name() {
    for how in ["symlink", "link", "copy"] {
        let project = traps().with_env("FIXTURE_COPY", how);
        let report = project.run_only("test(=runs_a_copy)");
        report.assert("flag:say --twice", "proven", "");
    }
}

#[test]
fn a_second_binary_with_the_same_flags_is_left_alone() {
    let project = traps();
    for (test, state) in [
        ("twin_is_checked", "unnoticed"),
        ("twin_is_beside_it", "proven"),
    ] {
        let report = project.run_only(&format!("test(={test})"));
        report.assert("flag:say --twice", state, "");
    }
}

#[test]
fn flags_are_hollowed_however_the_tree_was_put_together() {
    for project in [traps(), traps().with_env("FIXTURE_BUILT", "1")] {
        let report = project.run_only("test(tree_)");
        for id in ["flag:--loud", "flag:again --loud", "flag:late --live"] {
            report.assert(id, "proven", "");
        }
        report.assert("flag:dead --d0", "unnoticed", "");
        report.assert("flag:dead --d1", "unnoticed", "");
    }
}

#[test]
fn a_probe_that_cannot_report_weakness_is_named() {
    const OLD_HEADER: &str = r#"
        #[test]
        fn old_probe() {
            let run = format!("/run-{}", env::var("NEXTEST_RUN_ID").unwrap());
            let directory = env::var("COVERAGE_LEDGER_DIR").unwrap() + &run;
            let header = format!(
                "{{\"probe\":1,\"test\":\"released::e2e old_probe\",\"attempt\":1,\"pid\":1,\"exe\":{:?}}}",
                subject(&[]).get_program()
            );
            let event = "{\"event\":\"exercised\",\"kind\":\"cli\",\"name\":\"greet\"}";
            std::fs::create_dir_all(&directory).unwrap();
            std::fs::write(directory + "/1.jsonl", format!("{header}\n{event}\n")).unwrap();
        }"#;
    let project = Project::editable("released");
    project.write("tests/e2e.rs", project.read("tests/e2e.rs") + OLD_HEADER);
    let warning = || contains("has none of the ledger's hooks");
    let run = |test: &str| project.run(&format!("run --level reached -E test(={test})"));
    run("greets").stderr(warning().not());
    run("old_probe").stderr(warning());
    project.check("").assert("cli:greet", "reached", "");
}
