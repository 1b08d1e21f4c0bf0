//! `run` from end to end, and what stops it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use predicates::prelude::*;
use predicates::str::contains;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Project, is_locked, wait_until};

#[test]
fn a_well_tested_subject_passes() {
    let project = Project::fixture("healthy");
    project
        .run("run")
        .success()
        .stdout(contains("passes at level proven"));
    assert_eq!(
        project.check("target/ledger/ledger.jsonl").states(),
        [
            ("cli:bonus", "elsewhere"),
            ("cli:greet", "proven"),
            ("cli:sum", "proven"),
            ("flag:greet --shout", "proven"),
            ("op:POST /sum", "proven"),
            ("promise:greet.names", "claimed"),
            ("requirement:sum.adds", "claimed"),
            ("requirement:sum.streams", "inapplicable"),
            ("rule:sum.at-most-three", "proven"),
            ("setting:greeting", "proven"),
        ]
    );
    let evidence = r#"{"test":"healthy::e2e greets","kind":"cli","name":"greet"}"#;
    assert!(
        project
            .read("target/ledger/ledger.jsonl")
            .lines()
            .any(|line| line == evidence)
    );
}

#[test]
fn the_full_profile_holds_its_own_entries_to_the_level() {
    let project = Project::fixture("healthy");
    project.run("run --profile full").success();
    project.check("").assert("cli:bonus", "proven", "");
    project
        .run("run --profile nonsense")
        .code(2)
        .stderr(contains("no profile `nonsense`"));
}

#[test]
fn a_flag_that_nothing_reads_fails_the_guard_with_advice() {
    let project = Project::fixture("adopter");
    project.edit("Cargo.toml", "derived", "built");
    project
        .run("run")
        .code(1)
        .stdout(contains("flag:--unread is unnoticed"))
        .stdout(contains("adopter::e2e named (still passed)"))
        .stdout(contains("Make a test assert what it changes"))
        .stdout(contains("cargo ledger prove flag:--unread"));
    project.run("check --level reached").success();
}

#[test]
fn at_level_reached_nothing_is_hollowed() {
    let project = Project::fixture("healthy");
    project
        .run("run --level reached")
        .success()
        .stderr(contains("Proving").not());
    project
        .run("check")
        .code(1)
        .stdout(contains("not yet hollowed"));
    project.run("prove").success();
    project.run("check").success();
}

#[test]
fn a_failed_test_fails_the_run_though_every_entry_is_covered() {
    let project = Project::fixture("healthy").with_env("FIXTURE_FAIL", "1");
    project
        .run("run")
        .code(4)
        .stdout(contains("healthy::e2e needs_nothing failed"));
    project.run("check").code(4);
    project.check("").assert("cli:greet", "proven", "");
}

#[test]
fn a_subject_that_changes_in_mid_run_exits_3_unless_a_test_failed() {
    const TOUCHES_THE_SUBJECT: &str = r#"
        #[test]
        fn touches() {
            let subject = std::fs::File::open(subject(&[]).get_program()).unwrap();
            subject.set_modified(std::time::SystemTime::now()).unwrap();
        }"#;
    let project = Project::editable("touched");
    project.write(
        "tests/e2e.rs",
        project.read("tests/e2e.rs") + TOUCHES_THE_SUBJECT,
    );
    let run = |project: &Project| {
        let run = project.run("run --level reached");
        run.stderr(contains("has changed since its run"))
    };
    run(&project).code(3);
    run(&project.with_env("FIXTURE_FAIL", "1")).code(4);
}

#[test]
fn a_filtered_run_is_incomplete() {
    let project = Project::fixture("healthy");
    let run = project.run("run --level reached -E 'not test(=needs_nothing)'");
    run.code(3)
        .stdout(contains("filtered"))
        .stdout(contains("needs_nothing"));
    project.run("run -E 'test('").code(2);
}

#[test]
fn a_record_for_an_undeclared_name_fails_the_guard() {
    let project = Project::fixture("healthy").with_env("FIXTURE_STRAY", "1");
    let stray = "op:GET /undeclared is recorded, and is not in the registry";
    project
        .run("run --level reached")
        .code(1)
        .stdout(contains(stray));
}

#[test]
fn a_broken_build_exits_4_and_retires_the_run_before_it() {
    let project = Project::editable("unbuildable");
    project.run("run --level reached").success();
    project.edit("src/main.rs", "fn main", "fn main main");
    project
        .run("run")
        .code(4)
        .stderr(contains("the build failed"));
    project
        .run("check --level reached")
        .code(3)
        .stderr(contains("did not finish"));
}

#[test]
fn a_subject_with_no_inputs_has_an_empty_registry() {
    let project = Project::editable("unprobed");
    project.write("src/main.rs", "fn main() {}");
    project
        .run("run")
        .code(2)
        .stderr(contains("the registry is empty"));
}

#[test]
fn a_suite_that_never_runs_the_subject_is_no_evidence() {
    let project = Project::fixture("healthy");
    project.edit(
        ".config/nextest.toml",
        "not test(/^full_/)",
        "test(=needs_nothing)",
    );
    project
        .run("run")
        .code(3)
        .stdout(contains("no evidence at all"));
}

#[test]
fn bad_configuration_is_refused_before_any_test_runs() {
    for (line, cause) in [
        ("sweeps = 'test('", "`sweeps` filter `test(` does not parse"),
        (
            "sweeps = 'group(x)'",
            "`sweeps` filter `group(x)` does not parse",
        ),
        ("sweps = 'all()'", "unknown field `sweps`"),
        ("subject = 'other'", "binaries: healthy"),
        (
            "never-hollow = [{ entry = 'cli:gret', reason = 'r' }]",
            "names cli:gret",
        ),
        (
            "never-hollow = [{ entry = 'cli:greet', reason = ' ' }]",
            "no reason",
        ),
        ("hollow-timeout = -1", "`hollow-timeout` must be"),
        ("refusing = ['cli:gret*']", "`refusing` names cli:gret*"),
        ("per-command = ['flag:*']", "which is no global flag"),
        ("inputs = ['Confg']", "`inputs` names Confg"),
        ("subject = 1", "a binary's name, or a list"),
        ("level = 'strict'", "`level`: unknown variant `strict`"),
        ("level.flags = 'strong'", "`level` names `flags`"),
        ("confine.write = ['gone']", "`confine.write` names gone"),
        ("confine.network = 'all'", "unknown variant `all`"),
        ("confine.processes = 1", "`confine.processes` must be"),
        ("confine.memory = 4096", "`confine.memory` must be"),
        (
            "cargo-args = ['-E', 'all()']",
            "`-E` would not reach the run",
        ),
    ] {
        let project = Project::fixture("healthy");
        project.configure(line);
        project
            .run("run")
            .code(2)
            .stderr(contains(cause).and(contains("PASS").not()));
    }
}

#[test]
fn package_metadata_configures_it_too() {
    let project = Project::fixture("healthy");
    project.edit("Cargo.toml", "workspace.metadata", "package.metadata");
    project.configure("sweeps = 'test(=shouts)'\ncommand = 'cargo guard'");
    project
        .run("check")
        .code(3)
        .stderr(contains("start with `cargo guard run`"));
    project
        .run("run --level reached")
        .code(1)
        .stdout(contains("--shout is unreached: only swept"));
}

#[test]
fn without_a_recent_nextest_it_prints_the_line_that_installs_it() {
    for (answer, cause) in [
        ("exit 1", "is not installed"),
        ("echo cargo-nextest 0.9.129", "needs 0.9.130 or newer"),
    ] {
        let project = Project::fixture("healthy");
        let script = format!("#!/bin/sh\n[ \"$1\" != nextest ] && exec cargo \"$@\"\n{answer}\n");
        project.write("cargo", script);
        let cargo = project.path("cargo");
        fs::set_permissions(&cargo, fs::Permissions::from_mode(0o755)).unwrap();
        let project = project.with_env("CARGO", cargo.to_str().unwrap());
        project
            .run("run")
            .code(2)
            .stderr(contains(cause).and(contains("cargo install cargo-nextest --locked")));
    }
}

#[test]
fn ctrl_c_during_a_proof_leaves_no_process_and_no_file() {
    let project = Project::fixture("verdicts").with_notes();
    project.edit("Cargo.toml", "hollow-timeout = 2", "hollow-timeout = 600");
    let mut run = project.command("run -E test(=waits_for_ever)");
    let run = run.stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| is_locked(&project.path("notes/hung")));

    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    let output = run.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(!is_locked(&project.path("notes/hung")));
    let left = fs::read_dir(project.path("target/ledger")).unwrap();
    let mut left: Vec<_> = left.map(|file| file.unwrap().file_name()).collect();
    left.sort();
    assert_eq!(left, ["last-run.json"]);
    project
        .run("check")
        .code(3)
        .stderr(contains("did not finish"));
}

#[test]
fn two_runs_at_once_do_not_mix_their_evidence() {
    let project = Project::fixture("healthy");
    let start = |test: &str| {
        let mut run = project.command(&format!("run -E test(={test}) -o {test}.jsonl"));
        run.stdout(Stdio::null()).spawn().unwrap()
    };
    for mut run in [start("shouts"), start("sums_in_both_places")] {
        assert_eq!(run.wait().unwrap().code(), Some(3));
    }
    let (shouts, sums) = (
        project.check("shouts.jsonl"),
        project.check("sums_in_both_places.jsonl"),
    );
    shouts.assert("cli:greet", "proven", "");
    shouts.assert("cli:sum", "unreached", "never touched");
    sums.assert("cli:sum", "proven", "");
    sums.assert("cli:greet", "unreached", "never touched");
}

#[test]
fn a_second_run_waits_for_the_first() {
    let project = Project::fixture("healthy");
    project.run("run --level reached").success();
    let first = fs::File::open(project.path("target/ledger")).unwrap();
    first.lock().unwrap();
    let marker = project.read("target/ledger/last-run.json");

    let mut second = project.command("run --level reached");
    let mut second = second.stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(second.stderr.take().unwrap()).lines();
    assert!(
        said.next()
            .unwrap()
            .unwrap()
            .contains("Waiting for another run")
    );
    assert_eq!(project.read("target/ledger/last-run.json"), marker);
    drop(first);
    said.for_each(drop);
    assert!(second.wait().unwrap().success());
}
