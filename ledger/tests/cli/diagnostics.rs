//! How problems look in a terminal.

use predicates::prelude::*;
use predicates::str::contains;
use serde_json::json;

use crate::support::Project;

/// A workspace whose ledger has an unnoticed flag and two unreached commands.
fn project() -> Project {
    let project = Project::with_samples();
    project.write("Cargo.toml", "[workspace]");
    project.write("main.rs", "\n\tshout: bool,\r\nfn shouts() {\u{1b}\n");
    project.write_with_dead_flag("dead.jsonl");
    let at = |line: u32| json!({ "file": "main.rs", "line": line });
    project.add_records(
        "dead.jsonl",
        [
            json!({ "record": "entry", "id": "flag:greet --shout", "help": "Be loud", "location": at(2) }),
            json!({ "record": "entry", "id": "cli:a", "location": at(99) }),
            json!({ "record": "entry", "id": "cli:b" }),
            json!({ "record": "test", "id": "healthy::e2e shouts", "location": at(3), "digest": "" }),
        ],
    );
    project
}

#[test]
fn a_problem_quotes_the_declaration_and_the_test_and_advice_is_given_once() {
    let output = project().stdout("check dead.jsonl");
    let expected = r"error: flag:greet --shout is unnoticed: every test that reaches it passes with it switched off
 --> main.rs:2:5
  |
2 |     shout: bool,
  |     ^^^^^^^^^^^^ Be loud
  |
 ::: main.rs:3:1
  |
3 | fn shouts() {\u{1b}
  | ------------------- healthy::e2e shouts (still passed)

help: Make a test assert what it changes or, if it changes nothing, remove it.
      Then: cargo ledger prove 'flag:greet --shout'

error: cli:a is unreached: never touched
 --> main.rs:99

error: cli:b is unreached: never touched

help: For each of the 2 above: Write an end-to-end test that uses it, or remove it.
      Then, for example: cargo ledger prove cli:a
";
    assert!(output.starts_with(expected), "{output}");
}

#[test]
fn cargo_term_color_turns_colour_on_and_a_pipe_has_none() {
    let project = project();
    project.write(
        "ex.toml",
        format!(
            "[[exempt]]\nentry = '*'\nreason = 'r'\nuntil = '{}'",
            jiff::ZonedDateTime::now().date().tomorrow().unwrap()
        ),
    );
    for (choice, has_colour) in [("always", true), ("auto", false), ("never", false)] {
        let mut check = project.command("check dead.jsonl --exemptions ex.toml");
        let output = check
            .env("CARGO_TERM_COLOR", choice)
            .env_remove("CLICOLOR_FORCE")
            .output()
            .unwrap();
        assert!(output.status.success());
        assert_eq!(output.stdout.contains(&0x1b), has_colour);
    }
}

#[test]
fn a_filtered_run_names_what_its_tests_reach_and_do_not_notice() {
    let run = Project::fixture("healthy")
        .run("run -E 'test(a_long_sum)'")
        .code(3);
    run.stdout(contains("warning: cli:sum is unnoticed"))
        .stdout(contains("| fn a_long_sum_is_refused() {"))
        .stdout(contains("is unreached").not());
}
