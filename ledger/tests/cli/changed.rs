//! The contributor's loop: `run --changed`, and a `prove` that runs what it needs.

use predicates::prelude::*;
use predicates::str::contains;
use serde_json::json;

use crate::support::Project;

const FLAG: &str = "        shout: bool,\n";

/// Adds two flags to `greet`, of which only `--wave` does anything, and a test of both in a new file.
fn add_flags(project: &Project, name: &str) {
    let flags =
        "        #[arg(long)]\n        wave: bool,\n        #[arg(long)]\n        dead: bool,\n";
    project.edit("src/main.rs", FLAG, &format!("{FLAG}{flags}"));
    project.edit(
        "src/main.rs",
        "name, shout } => {",
        "name, shout, wave, dead: _ } => {\nif wave { print!(\"o/ \") }",
    );
    let test = format!(
        "#[test]\nfn waves() {{\n    let mut program = std::process::Command::new(std::env::var(\"CARGO_BIN_EXE_{name}\").unwrap());\n    \
         let output = program.args([\"greet\", \"a\", \"--wave\", \"--dead\"]).output().unwrap();\n    \
         assert_eq!(output.stdout, b\"o/ hello a\\n\");\n}}\n"
    );
    project.write("tests/new.rs", test);
}

#[test]
fn only_new_tests_run_and_only_new_entries_are_proven() {
    let project = Project::editable("grown");
    project.commit("src");
    project.run("run").success();
    // A filtered run must not take the place of the whole one.
    project.run("run --level reached -E 'test(shouts)'").code(3);
    add_flags(&project, "grown");
    project
        .run("run --changed")
        .code(1)
        .stderr(contains("1 test run"))
        .stdout(contains("proven    flag:greet --wave"))
        .stdout(contains("error: flag:greet --dead is unnoticed"))
        .stdout(contains("Checked 2 entries and facets, with 1 tests."))
        .stdout(contains(
            "Not checked: the other 12 entries and facets, and 7 tests.",
        ))
        .stdout(contains("\n  src/main.rs\n"));

    for line in [
        "merge target/ledger/ledger.jsonl",
        "merge target/ledger/ledger.jsonl target/ledger/whole.jsonl",
    ] {
        project.run(line).code(3).stderr(contains("--changed"));
    }
    project.run("check").code(3).stdout(contains("--changed"));
}

#[test]
fn a_proof_that_an_edited_test_no_longer_gives_is_sought_in_the_other_tests() {
    let project = Project::editable("weakened");
    add_flags(&project, "weakened");
    project.run("run -o old.jsonl").code(1);
    // As if the new test had proved the command.
    let ledger = project.read("old.jsonl");
    let proof = ledger
        .lines()
        .find(|it| it.contains(r#""proof","entry":"cli:greet""#) && it.contains("noticed"));
    let others = ledger
        .lines()
        .filter(|it| it.contains(r#""proof","entry":"cli:greet""#));
    let moved = r#"{"record":"proof","entry":"cli:greet","by":"weakened::new waves","outcome":"noticed","how":"failure"}"#;
    assert!(proof.is_some());
    others.for_each(|line| {
        project.write("old.jsonl", project.read("old.jsonl").replace(line, moved))
    });

    project.edit(
        "tests/new.rs",
        "assert_eq!(output.stdout, b\"o/ hello a\\n\")",
        "drop(output)",
    );
    project
        .run("run --changed --baseline old.jsonl")
        .code(1)
        .stdout(contains("proven    cli:greet"))
        .stdout(contains("error: flag:greet --wave is unnoticed").and(contains("it was proven")))
        .stdout(contains("warning: flag:greet --dead is unnoticed"));
}

#[test]
fn run_changed_runs_no_test_if_nothing_has_changed() {
    let project = Project::fixture("healthy");
    project.run("run --level reached").success();
    let run = project.run("run --level reached --changed").success();
    run.stdout(contains("with 0 tests"))
        .stderr(contains("Summary").not());
}

#[test]
fn without_a_whole_ledger_nothing_counts_as_unchanged() {
    let run = Project::fixture("healthy").run("run --changed").code(3);
    run.stderr(contains("there is no whole ledger to compare with"));
}

#[test]
fn prove_builds_and_runs_the_tests_that_a_new_flag_needs() {
    let project = Project::editable("proved");
    project.run("run --level reached").success();
    add_flags(&project, "proved");
    let prove = project.run("prove --wave").success();
    prove
        .stderr(contains("1 test run"))
        .stdout(contains("proven    flag:greet --wave"));
    project
        .run("prove greet --shout")
        .success()
        .stdout(contains("proven    flag:greet --shout"));
    project
        .run("prove --dead")
        .code(1)
        .stdout(contains("is unnoticed"));
    project
        .run("prove --wavy")
        .code(2)
        .stderr(contains("similar: flag:greet --wave"));
}

#[test]
fn prove_needs_no_earlier_run() {
    let prove = Project::fixture("healthy").run("prove --shout").success();
    prove.stdout(contains("proven    flag:greet --shout"));
}

#[test]
fn an_entry_may_be_named_without_its_kind() {
    let project = Project::with_samples();
    for (name, id) in [
        ("--shout", "flag:greet --shout"),
        ("'greet --shout'", "flag:greet --shout"),
        ("greeting", "setting:greeting"),
        ("'*at-most*'", "rule:sum.at-most-three"),
    ] {
        let explain = project
            .run(&format!("explain {name} --ledger whole.jsonl"))
            .success();
        explain.stdout(predicate::str::starts_with(format!("{id} is proven")));
    }
}

#[test]
fn a_claim_is_as_weak_among_a_few_tests_as_in_the_whole_run() {
    let project = Project::fixture("healthy");
    project.run("run --level reached -o old.jsonl").success();
    let reaching = (0..9)
        .map(|n| json!({ "test": format!("healthy::e2e t{n}"), "kind": "cli", "name": "greet" }));
    project.add_records("old.jsonl", reaching);
    project.edit("sentences.toml", "A greeting", "Any greeting");
    let run = project.run("run --changed --baseline old.jsonl").success();
    run.stdout(contains("weak      promise:greet.names").and(contains("(broad)")));
}

#[test]
fn a_test_that_no_longer_runs_takes_its_proof_with_it() {
    let project = Project::fixture("healthy");
    project.run("run --level reached").success();
    project.write(
        ".config/nextest.toml",
        "profile.default.default-filter = 'not test(=shouts)'\nprofile.full = {}",
    );
    let run = project.run("run --level reached --changed").code(1);
    run.stdout(contains("error: flag:greet --shout is unreached"));
}

#[test]
fn an_unchanged_test_may_prove_a_new_entry() {
    let project = Project::fixture("healthy");
    project.run("run --level reached -o old.jsonl").success();
    project.edit("old.jsonl", "--shout", "--yell");
    let renamed = project.run("run --changed --baseline old.jsonl").success();
    renamed
        .stdout(contains("proven    flag:greet --shout"))
        .stderr(contains("1 test run"));

    project.edit(
        "old.jsonl",
        r#""kind":"flag","name":"greet --yell""#,
        r#""kind":"cli","name":"greet""#,
    );
    project.write("target/ledger/whole.jsonl", project.read("old.jsonl"));
    project
        .run("run --changed")
        .code(1)
        .stdout(contains("`prove` finds it"));
    project.run("prove --shout").success();
    project
        .run("prove")
        .success()
        .stdout(contains("The guard passes"));
}
