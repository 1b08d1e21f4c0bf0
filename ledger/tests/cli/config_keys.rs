//! Each key of the configuration, in a test that is quick to replay.

use predicates::prelude::*;
use predicates::str::contains;

use crate::support::Project;

/// The ledger of a shard of these tests, which passes whatever the guard would say.
fn ledger_of(project: &Project, filter: &str) -> String {
    let line = format!("run --level reached --partition hash:1/1 -E '{filter}' -o l.jsonl");
    project.run(&line).success();
    project.read("l.jsonl")
}

#[test]
fn sweeps_never_hollow_refusing_and_cargo_args_are_in_the_ledger() {
    let project = Project::fixture("healthy");
    project.configure("sweeps = 'test(=later)'\nrefusing = ['cli:sum']");
    project.configure("never-hollow = [{ entry = 'cli:gr*', reason = 'It mails.' }]");
    project.configure("cargo-args = ['--run-ignored', 'all']");
    let ledger = ledger_of(&project, "test(=later)");
    for part in [
        r#""why":"swept""#,
        r#""never-hollow":"It mails.""#,
        r#""refusing":true"#,
    ] {
        assert!(ledger.contains(part), "{part} is not in {ledger}");
    }
}

#[test]
fn reporters_give_credit() {
    let ledger = ledger_of(
        &Project::fixture("verdicts"),
        "test(=outside_programs_report)",
    );
    assert!(ledger.contains(r#""kind":"hook","name":"trusted""#));
}

#[test]
fn subject_inputs_and_per_command_decide_the_list() {
    let project = Project::fixture("planted");
    project.configure("subject = 'planted'");
    let entries = contains("field:Config.level").and(contains("admin").not());
    let list = project.run("list --format json").success();
    list.stdout(entries.and(contains("\"facets\"")));
}

#[test]
fn level_command_and_exemptions_shape_a_check() {
    let (project, samples) = (Project::fixture("healthy"), Project::with_samples());
    project.configure("level = 'reached'\ncommand = 'just ledger'\nexemptions = 'ours.toml'");
    project.write(
        "ours.toml",
        "[[exempt]]\nentry = 'cli:greet'\nreason = 'Ours.'\nunstable = true",
    );
    project.write("whole.jsonl", samples.read("whole.jsonl"));
    let said = contains("passes at level reached").and(contains("Ours."));
    project.run("check whole.jsonl").success().stdout(said);
    project.run("report whole.jsonl --html page.html").success();
    assert!(project.read("page.html").contains("just ledger replay"));
}

#[test]
fn check_gives_each_format_and_level_strong_of_a_guard_that_passes() {
    let project = Project::with_samples();
    let check = |options: &str| {
        project
            .run(&format!("check whole.jsonl {options}"))
            .success()
    };
    check("--format github").stdout("The guard passes at level proven.\n");
    check("--format markdown").stdout(contains("## Coverage ledger"));
    check("--format json").stdout(contains("\"ok\": true"));
    check("--level strong").stdout(contains("passes at level strong"));
}

#[test]
fn cargo_target_dir_tells_the_wrapper_which_build_is_its_own() {
    let project = Project::editable("own_build");
    project.edit("Cargo.toml", "\"setting\"", "\"setting\", \"env\"");
    project
        .run("list")
        .success()
        .stdout(contains("env:GREETING"));
}

/// Each command ends by itself, and is small enough for a replay of this test.
#[test]
fn confine_memory_and_processes_cap_a_command() {
    for (key, value, script) in [
        (
            "memory",
            "'16 MiB'",
            "x=$(yes | head -c 40000000); sleep 2; echo ${#x}",
        ),
        (
            "processes",
            "8",
            "for i in $(seq 12); do sleep 2 & done; wait",
        ),
    ] {
        let project = Project::fixture("healthy");
        project.configure(&format!("confine.{key} = {value}"));
        let run = project.run(&format!("confine -- sh -c '{script}'")).code(4);
        run.stderr(contains(format!("the cap `confine.{key}`")));
    }
}
