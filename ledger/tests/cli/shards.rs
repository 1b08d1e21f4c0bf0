//! The route that CI takes: archive, shards, merge, check.

use assert_cmd::assert::Assert;
use predicates::str::contains;

use crate::support::Project;

fn evidence(ledger: &str) -> Vec<&str> {
    ledger
        .lines()
        .filter(|line| line.starts_with("{\"test\""))
        .collect()
}

#[test]
fn shards_of_an_archive_merge_to_the_states_of_one_run() {
    let builder = Project::fixture("healthy");
    builder.run("run -o one.jsonl").success();
    builder
        .run("archive --archive-file tests.tar.zst")
        .success();

    let merger = Project::empty()
        .with_env("PATH", "")
        .with_env("CARGO", "missing");
    for index in 1..=3 {
        // A shard could not build if it tried.
        let shard = Project::fixture("healthy");
        shard.write("src/main.rs", "not Rust");
        let archive = builder.path("tests.tar.zst");
        let line = format!(
            "run --archive-file {} --partition hash:{index}/3",
            archive.display()
        );
        shard.run(&line).success();
        merger.write(
            &format!("{index}.jsonl"),
            shard.read("target/ledger/ledger.jsonl"),
        );
    }
    merger
        .run("merge 3.jsonl 1.jsonl 2.jsonl -o all.jsonl")
        .success();
    merger.run("check all.jsonl").success();
    assert_eq!(
        merger.check("all.jsonl").states(),
        builder.check("one.jsonl").states()
    );
    assert_eq!(
        evidence(&merger.read("all.jsonl")),
        evidence(&builder.read("one.jsonl"))
    );
}

#[test]
fn an_archive_without_the_hooks_is_refused_with_the_remedy() {
    let project = Project::fixture("healthy");
    project
        .cargo("nextest archive --archive-file plain.tar.zst")
        .success();
    let run = project.run("run --archive-file plain.tar.zst").code(2);
    run.stderr(contains("Make the archive with `cargo ledger archive`"));
}

/// Only some shards start the router, parse the second tree, or repeat a flag.
#[test]
fn what_one_shard_discovers_is_in_the_merge() {
    let project = Project::fixture("planted");
    project.configure("never-hollow = [{ entry = 'op:DELETE *', reason = 'It deletes.' }]");
    let run = |arguments: &str| project.run(&format!("run --level reached {arguments}"));
    run("-o whole.jsonl").code(1);
    run("-E binary(cli) -o 1.jsonl").code(3);
    run("-E 'not binary(cli)' -o 2.jsonl").code(3);
    assert!(!project.read("1.jsonl").contains("op:GET /old"));
    project.run("merge 2.jsonl 1.jsonl -o all.jsonl").success();
    let entries = |file: &str| project.check(file).0["entries"].clone();
    assert_eq!(entries("all.jsonl"), entries("whole.jsonl"));
    project
        .check("all.jsonl")
        .assert("op:DELETE /v2/notes/{id}", "exempt", "It deletes.");
}

#[test]
fn an_empty_shard_is_legal_and_is_missed_like_any_other() {
    let project = Project::fixture("adopter");
    project.edit("Cargo.toml", "derived", "built");
    std::fs::create_dir(project.path(".config")).unwrap();
    project.write(
        ".config/nextest.toml",
        "profile.default.default-filter = 'test(=named)'",
    );
    for index in 1..=2 {
        project
            .run(&format!("run --partition slice:{index}/2 -o {index}.jsonl"))
            .success();
    }
    assert!(evidence(&project.read("2.jsonl")).is_empty());
    project
        .run("check 1.jsonl 2.jsonl")
        .code(1)
        .stdout(contains("cli:wave is unreached"));
    project
        .run("check 1.jsonl")
        .code(3)
        .stdout(contains("shard slice:2/2 is missing"));
}

#[test]
fn a_shard_with_a_failed_test_exits_4() {
    let project = Project::fixture("healthy").with_env("FIXTURE_FAIL", "1");
    let run = project.run("run --level reached --partition hash:1/1");
    run.code(4).stdout(contains("needs_nothing failed"));
}

#[test]
fn shards_from_different_states_of_the_source_do_not_merge() {
    let project = Project::fixture("healthy");
    project.commit("findings.toml");
    project
        .run("run --level reached --partition hash:1/2 -o 1.jsonl")
        .success();
    project.write(
        "findings.toml",
        project.read("findings.toml") + "# edited\n",
    );
    project
        .run("run --level reached --partition hash:2/2 -o 2.jsonl")
        .success();
    let merge = project.run("merge 1.jsonl 2.jsonl -o all.jsonl");
    merge.code(3).stderr(contains("source revisions differ"));
}

fn test_runs(assert: &Assert) -> usize {
    let log = String::from_utf8_lossy(&assert.get_output().stderr);
    let (before, _) = log.split_once(" test runs").unwrap();
    before.rsplit(' ').next().unwrap().parse().unwrap()
}

#[test]
fn proof_shards_do_no_work_twice_and_merge_to_the_states_of_one_run() {
    let project = Project::fixture("healthy");
    project
        .run("run --level reached -o recorded.jsonl")
        .success();
    let alone = test_runs(&project.run("prove recorded.jsonl -o one.jsonl").success());
    let shards = (1..=3).map(|index| {
        let line = format!("prove recorded.jsonl --partition hash:{index}/3 -o {index}.jsonl");
        test_runs(&project.run(&line).success())
    });
    let together: usize = shards.sum();
    assert!(together * 10 <= alone * 12, "{together} against {alone}");
    assert_eq!(
        project.check("3.jsonl 1.jsonl 2.jsonl").states(),
        project.check("one.jsonl").states()
    );
    project
        .run("check 1.jsonl 3.jsonl")
        .code(3)
        .stdout(contains("proof shard hash:2/3 is missing"));
}

#[test]
fn prove_partition_takes_an_archive_file_and_writes_its_output() {
    let project = Project::fixture("healthy");
    project
        .run("archive --archive-file tests.tar.zst")
        .success();
    project
        .run("run --archive-file tests.tar.zst --level reached -o recorded.jsonl")
        .success();
    project.write("Cargo.lock", "not a lock file");
    project
        .run(
            "prove recorded.jsonl --archive-file tests.tar.zst --partition hash:99/99 -o out.jsonl",
        )
        .success()
        .stdout(contains("Proof shard hash:99/99 tried 0 entries"));
    assert!(
        project
            .read("out.jsonl")
            .contains(r#""proof-shards":["hash:99/99"]"#)
    );
}

#[test]
fn a_ledger_of_another_build_or_with_a_foreign_option_is_not_proven() {
    let project = Project::fixture("healthy");
    project
        .run("run --level reached -o recorded.jsonl")
        .success();
    project.edit("sentences.toml", "A greeting", "Any greeting");
    project
        .run("prove recorded.jsonl")
        .code(3)
        .stderr(contains("the registries differ, at promise:greet.names"));
    project.edit(
        "recorded.jsonl",
        r#""ledger":1"#,
        r#""ledger":1,"cargo-flags":["--config=a=1"]"#,
    );
    project
        .run("prove recorded.jsonl")
        .code(2)
        .stderr(contains("`--config=a=1`"));
    project
        .run("prove recorded.jsonl --partition hash:4/3")
        .code(2);
}

#[test]
fn a_test_that_one_proof_shard_finds_flaky_loses_its_proofs_in_all() {
    let project = Project::with_samples();
    let flaky = serde_json::json!({
        "record": "proof", "entry": "cli:greet", "by": "healthy::e2e shouts", "outcome": "fails-anyway", "why": "flaky",
    });
    project.add_records("whole.jsonl", [flaky]);
    project
        .check("whole.jsonl")
        .assert("flag:greet --shout", "reached", "flaky");
}
