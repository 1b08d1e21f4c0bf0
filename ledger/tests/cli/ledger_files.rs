//! `check` and `merge` on the files of format version 1, whole and damaged.

use predicates::str::contains;

use crate::support::Project;

const SHOUTS: &str = r#"{"test":"healthy::e2e shouts","kind":"flag","name":"greet --shout"}"#;
const PASSED: &str = r#"needs_nothing","verdict":"passed""#;
const FAILED: &str = r#"needs_nothing","verdict":"failed""#;

fn with_copy(from: &str, to: &str) -> Project {
    let project = Project::with_samples();
    project.write("copy.jsonl", project.read("whole.jsonl"));
    project.edit("copy.jsonl", from, to);
    project
}

#[test]
fn shards_pass_together_merged_or_not_and_in_any_order() {
    let project = Project::with_samples();
    project.run("check whole.jsonl").success();
    project
        .run("check 2.jsonl 3.jsonl 1.jsonl 2.jsonl")
        .success();
    project.run("merge 3.jsonl 2.jsonl -o part.jsonl").success();
    project
        .run("merge part.jsonl 1.jsonl part.jsonl -o again.jsonl")
        .success();
    let whole = project.read("whole.jsonl");
    assert_eq!(project.read("again.jsonl"), whole);
    let lines: Vec<&str> = whole.lines().collect();
    assert!(lines[0].starts_with("{\"ledger\":1,") && lines[1..lines.len() - 1].is_sorted());
}

#[test]
fn a_missing_shard_is_named() {
    let check = Project::with_samples().run("check 1.jsonl 3.jsonl");
    check.code(3).stdout(contains("shard hash:2/3 is missing"));
}

#[test]
fn a_file_that_lost_lines_is_truncated() {
    let project = with_copy(SHOUTS, "");
    project
        .run("check copy.jsonl")
        .code(3)
        .stdout(contains("copy.jsonl is truncated"));
    let whole = project.read("whole.jsonl");
    for kept in [1, 20, whole.lines().count() - 1] {
        project.write(
            "cut.jsonl",
            whole.split_inclusive('\n').take(kept).collect::<String>(),
        );
        project
            .run("check cut.jsonl")
            .code(3)
            .stdout(contains("cut.jsonl is truncated"));
    }
    project
        .run("merge cut.jsonl -o out.jsonl")
        .code(3)
        .stderr(contains("truncated"));
    assert!(!project.path("out.jsonl").exists());
}

#[test]
fn an_empty_file_is_no_evidence() {
    let project = Project::with_samples();
    project.write("empty.jsonl", "");
    project
        .run("check empty.jsonl")
        .code(3)
        .stderr(contains("no evidence at all"));
    project
        .run("check whole.jsonl empty.jsonl")
        .code(3)
        .stdout(contains("empty.jsonl is empty"));
}

#[test]
fn a_torn_or_malformed_line_is_named_by_file_and_line() {
    for damage in [
        &SHOUTS[..30],
        "[1,2,3]",
        r#"{"test":"t","kind":"flag"}"#,
        r#"{"record":"x"}"#,
    ] {
        let project = with_copy(SHOUTS, damage);
        let line = 1 + project
            .read("whole.jsonl")
            .lines()
            .position(|l| l == SHOUTS)
            .unwrap();
        project
            .run("check copy.jsonl")
            .code(2)
            .stderr(contains(format!("copy.jsonl:{line}: ")));
    }
}

#[test]
fn a_line_may_be_1_mib_without_its_line_break() {
    let line = |bytes: usize| SHOUTS.to_owned() + &" ".repeat(bytes - SHOUTS.len());
    for at_limit in [line(1 << 20), line(1 << 20) + "\r"] {
        with_copy(SHOUTS, &at_limit)
            .run("check copy.jsonl")
            .success();
    }
    with_copy(SHOUTS, &line((1 << 20) + 1))
        .run("check copy.jsonl")
        .code(2)
        .stderr(contains("over 1 MiB"));
}

#[test]
fn a_missing_file_is_named() {
    Project::empty()
        .run("check gone.jsonl")
        .code(2)
        .stderr(contains("gone.jsonl: No such file"));
}

#[test]
fn a_newer_version_is_refused_by_name() {
    let project = with_copy("\"ledger\":1", "\"ledger\":2");
    project
        .run("check copy.jsonl")
        .code(2)
        .stderr(contains("format version 2"));
}

#[test]
fn unknown_fields_are_ignored() {
    with_copy("}\n", ",\"later\":{\"a\":[1]}}\n")
        .run("check copy.jsonl")
        .success();
}

#[test]
fn a_ledger_saved_on_windows_reads_like_a_clean_one() {
    let project = with_copy("\n", "\r\n\r\n");
    project.write(
        "copy.jsonl",
        format!("\u{feff}{}", project.read("copy.jsonl")),
    );
    project.run("merge copy.jsonl -o clean.jsonl").success();
    assert_eq!(project.read("clean.jsonl"), project.read("whole.jsonl"));
}

#[test]
fn ledgers_joined_with_cat_are_refused() {
    let project = Project::with_samples();
    project.write(
        "cat.jsonl",
        project.read("1.jsonl") + &project.read("2.jsonl"),
    );
    project
        .run("check cat.jsonl")
        .code(2)
        .stderr(contains("join ledgers with `merge`"));
}

#[test]
fn ledgers_that_are_not_of_one_run_do_not_merge() {
    for (from, to, cause) in [
        ("cli:bonus", "cli:other", "registries differ, at cli:bonus"),
        ("needs_nothing", "needs_little", "test lists differ"),
        (
            "\"ledger\":1",
            "\"ledger\":1,\"revision\":\"abc\"",
            "revisions differ",
        ),
        (
            "\"profile\":\"default\"",
            "\"profile\":\"ci\"",
            "profiles differ",
        ),
        (
            SHOUTS,
            &SHOUTS.replace("--shout", "--x"),
            "disagree about healthy::e2e shouts",
        ),
        (
            "\"noticed\",\"how\":\"failure\"",
            "\"passed\"",
            "two copies of shard hash:",
        ),
    ] {
        let project = with_copy(from, to);
        project
            .run("check whole.jsonl copy.jsonl")
            .code(3)
            .stdout(contains(cause));
        project
            .run("merge whole.jsonl copy.jsonl -o out.jsonl")
            .code(3)
            .stderr(contains(cause));
    }
}

#[test]
fn evidence_from_a_test_with_no_passing_verdict_gives_no_credit() {
    let project = with_copy(SHOUTS, &SHOUTS.replace("shouts", "invented"));
    project
        .run("check copy.jsonl")
        .code(1)
        .stdout(contains("--shout is unreached"));
}

#[test]
fn exit_codes_rank_2_4_3_1() {
    let project = with_copy(PASSED, FAILED);
    project.write(
        "stale.toml",
        "[[exempt]]\nentry = 'cli:greet'\nreason = 'r'",
    );
    project.write("cut.jsonl", project.read("1.jsonl").lines().next().unwrap());
    project.write("torn.jsonl", "{");
    for (files, code) in [
        ("whole.jsonl", 1),
        ("whole.jsonl cut.jsonl", 3),
        ("whole.jsonl cut.jsonl copy.jsonl", 4),
        ("whole.jsonl cut.jsonl copy.jsonl torn.jsonl", 2),
    ] {
        project
            .run(&format!("check --exemptions stale.toml {files}"))
            .code(code);
        assert_eq!(
            project.check(&format!("--exemptions stale.toml {files}")).0["ok"],
            false
        );
    }
}
