//! The route that CI takes: archive, shards, merge, check.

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
