//! `--baseline`, and the reports that CI reads.

use predicates::prelude::*;
use predicates::str::contains;
use serde_json::{Value, json};

use crate::support::Project;

/// `dead.jsonl` has an unnoticed flag, and `grown.jsonl` has `count` unreached entries besides.
fn with_gaps(count: usize) -> Project {
    let project = Project::with_samples();
    project.write_with_dead_flag("dead.jsonl");
    project.write_with_dead_flag("grown.jsonl");
    let entry = |n| json!({ "record": "entry", "id": format!("cli:new{n:02}"), "location": { "file": "src/a b.rs", "line": n + 1 } });
    project.add_records("grown.jsonl", (0..count).map(entry));
    project
}

#[test]
fn check_baseline_passes_an_old_gap() {
    let project = with_gaps(0);
    project.run("check dead.jsonl").code(1);
    let check = project
        .run("check dead.jsonl --baseline dead.jsonl")
        .success();
    check.stdout(contains(
        "Gaps that the baseline has too, and that do not fail the guard: 1.",
    ));
    project
        .run("check whole.jsonl --baseline dead.jsonl")
        .success();
}

#[test]
fn a_baseline_fails_what_is_new_or_lost() {
    let project = with_gaps(1);
    let new = project
        .run("check grown.jsonl --baseline dead.jsonl")
        .code(1);
    new.stdout(
        contains("cli:new00 is unreached: never touched; it is new").and(contains("--shout").not()),
    );
    let lost = project
        .run("check dead.jsonl --baseline whole.jsonl")
        .code(1);
    lost.stdout(contains("; it was proven"))
        .stdout(contains("healthy::e2e shouts noticed it in the baseline"));

    project.write("unreached.jsonl", project.read("dead.jsonl"));
    project.edit(
        "unreached.jsonl",
        r#""kind":"flag","name":"greet --shout""#,
        r#""kind":"cli","name":"greet""#,
    );
    project
        .run("check unreached.jsonl --baseline dead.jsonl")
        .code(1);
}

#[test]
fn a_baseline_hides_no_failed_test_and_no_missing_shard_and_must_be_whole() {
    let project = with_gaps(0);
    project.run("check 1.jsonl --baseline dead.jsonl").code(3);
    let partial = project.run("check dead.jsonl --baseline 1.jsonl").code(3);
    partial.stderr(contains(
        "the baseline is incomplete: shard hash:2/3 is missing",
    ));
    project.edit(
        "dead.jsonl",
        r#"needs_nothing","verdict":"passed"#,
        r#"needs_nothing","verdict":"failed"#,
    );
    project
        .run("check dead.jsonl --baseline dead.jsonl")
        .code(4);
}

#[test]
fn run_baseline_passes_an_old_gap() {
    let project = Project::fixture("healthy");
    project.write(
        "sentences.toml",
        project.read("sentences.toml") + "[[promise]]\nid = 'p'\ntext = 't'\n",
    );
    project.run("run --level reached -o old.jsonl").code(1);
    project
        .run("run --level reached --baseline old.jsonl")
        .success();
}

#[test]
fn check_format_sarif_has_a_result_with_a_place_for_each_gap() {
    let project = with_gaps(1);
    let results = |arguments: &str, code: i32| {
        let check = project
            .run(&format!("check grown.jsonl --format sarif {arguments}"))
            .code(code);
        let log: Value = serde_json::from_slice(&check.get_output().stdout).unwrap();
        assert_eq!(log["version"], "2.1.0");
        assert_eq!(
            log["runs"][0]["tool"]["driver"]["rules"][1]["id"],
            "unreached"
        );
        log["runs"][0]["results"].clone()
    };
    assert_eq!(results("--baseline grown.jsonl", 0)[0]["level"], "note");
    let first = &results("", 1)[0];
    assert_eq!(
        (&first["ruleId"], &first["level"]),
        (&json!("unreached"), &json!("error"))
    );
    assert_eq!(
        first["locations"][0]["physicalLocation"],
        json!({ "artifactLocation": { "uri": "src/a%20b.rs" }, "region": { "startLine": 1 } })
    );
}

#[test]
fn check_format_junit_has_a_case_for_each_entry_and_facet() {
    let project = with_gaps(1);
    project.edit("grown.jsonl", "new00", r"<&\u0000>");
    let report = |file: &str, code: i32| {
        let check = project
            .run(&format!("check {file} --format junit"))
            .code(code);
        quick_junit::Report::deserialize_from_str(
            str::from_utf8(&check.get_output().stdout).unwrap(),
        )
        .unwrap()
    };
    let whole = report("whole.jsonl", 0);
    assert_eq!((whole.tests, whole.failures), (12, 0));
    let grown = report("grown.jsonl", 1);
    assert_eq!((grown.tests, grown.failures), (13, 2));
    assert_eq!(&*grown.test_suites[0].test_cases[0].name, r"cli:<&\u{0}>");
}

#[test]
fn annotations_keep_within_the_limit_and_the_rest_go_to_the_log() {
    for (count, is_cut) in [(9, false), (10, true), (40, true)] {
        let output = with_gaps(count).stdout("check grown.jsonl --format github");
        assert_eq!(output.matches("::error ").count(), 10);
        assert_eq!(output.matches(" is un").count(), count + 1);
        assert_eq!(output.contains("more are in the log"), is_cut);
    }
}

#[test]
fn an_annotation_is_named_from_the_repository_and_lands_on_the_test_that_was_edited() {
    let project = Project::with_samples();
    std::fs::create_dir(project.path("inner")).unwrap();
    project.write("inner/Cargo.toml", "[workspace]");
    project.commit("inner");
    project.write_with_dead_flag("dead.jsonl");
    for (file, digest) in [("whole.jsonl", "1"), ("dead.jsonl", "2")] {
        let location = json!({ "file": "tests/e2e.rs", "line": 33 });
        project.add_records(file, [json!({ "record": "test", "id": "healthy::e2e shouts", "location": location, "digest": digest })]);
    }
    let check = project.run(
        "check dead.jsonl --baseline whole.jsonl --format github --manifest-path inner/Cargo.toml",
    );
    check
        .code(1)
        .stdout(contains("::error file=inner/tests/e2e.rs,line=33,"));
}

#[test]
fn an_exemption_gets_a_warning_in_its_last_two_weeks() {
    let project = with_gaps(0);
    for (days, warns) in [(1, true), (13, true), (16, false)] {
        let until = jiff::ZonedDateTime::now().date() + jiff::Span::new().days(days);
        project.write(
            "ex.toml",
            format!("[[exempt]]\nentry = 'flag:*'\nreason = 'r'\nuntil = '{until}'"),
        );
        for format in ["text", "json", "github", "markdown", "sarif"] {
            let check = project
                .run(&format!(
                    "check dead.jsonl --exemptions ex.toml --format {format}"
                ))
                .success();
            let output = String::from_utf8_lossy(&check.get_output().stdout);
            assert_eq!(
                output.contains(&format!("expires on {until}")),
                warns,
                "{output}"
            );
        }
    }
}

#[test]
fn a_baseline_excuses_only_what_it_measured() {
    let proof = r#"{"record":"proof","entry":"flag:greet --shout","by":"healthy::e2e shouts""#;
    let verdict = r#"shouts","verdict":"passed"#;
    for (from, to, cause) in [
        (
            proof,
            proof.replace("e2e shouts", "e2e greets"),
            "the baseline did not hollow it",
        ),
        (
            verdict,
            verdict.replace("passed", "failed"),
            "a test of it failed in the baseline",
        ),
    ] {
        let project = with_gaps(0);
        project.edit("whole.jsonl", from, &to);
        project
            .run("check dead.jsonl --baseline whole.jsonl")
            .code(1)
            .stdout(contains(cause));
    }
}

#[test]
fn a_proof_that_became_weak_is_a_warning_where_the_level_allows_it() {
    let project = with_gaps(0);
    project.edit(
        "dead.jsonl",
        r#"shouts","outcome":"passed""#,
        r#"shouts","outcome":"noticed","how":"timeout""#,
    );
    let check = project
        .run("check dead.jsonl --baseline whole.jsonl")
        .success();
    check.stdout(contains("warning: flag:greet --shout is weak").and(contains("it was proven")));
    project
        .run("check dead.jsonl --baseline whole.jsonl --level strong")
        .code(1);
}

#[test]
fn annotations_in_the_files_of_the_last_commit_come_first() {
    let project = with_gaps(20);
    for file in ["Cargo.toml", "new.rs"] {
        project.write(file, "[workspace]");
        project.commit(file);
    }
    let location = json!({ "file": "new.rs", "line": 1 });
    project.add_records(
        "grown.jsonl",
        [json!({ "record": "entry", "id": "cli:zz", "location": location })],
    );
    assert!(
        project
            .stdout("check grown.jsonl --format github")
            .starts_with("::error file=new.rs,")
    );
}
