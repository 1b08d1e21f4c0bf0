//! The options that several commands share, and that the ledger passes on.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use assert_cmd::assert::OutputAssertExt;
use predicates::prelude::*;
use predicates::str::contains;

use crate::support::Project;

const CARGO_FLAGS: &str = "--workspace --package=healthy --package=healthy --features=clap/std \
                           --features=clap/help --all-features --no-default-features";

/// Runs the ledger from elsewhere, with a `cargo` that notes how it was called. Gives those notes.
fn calls_of_cargo(line: &str) -> String {
    let (project, elsewhere) = (Project::fixture("healthy"), Project::empty());
    let (cargo, log) = (elsewhere.path("cargo"), elsewhere.path("log"));
    let note = format!("echo \"threads=$NEXTEST_TEST_THREADS $*\" >> {log:?}");
    elsewhere.write("cargo", format!("#!/bin/sh\n{note}\nexec cargo \"$@\"\n"));
    fs::set_permissions(&cargo, fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = elsewhere.command(&format!("{line} {CARGO_FLAGS} --profile full"));
    command
        .arg("--manifest-path")
        .arg(project.path("Cargo.toml"));
    command.env("CARGO", cargo).assert().success();
    let calls = elsewhere.read("log");
    assert!(
        calls.contains(CARGO_FLAGS) && calls.contains("--profile full"),
        "{calls}"
    );
    calls
}

#[test]
fn run_passes_on_package_workspace_features_profile_manifest_path_and_test_threads() {
    let calls = calls_of_cargo("run --level reached -j 3");
    assert!(calls.contains("threads=3 nextest run"), "{calls}");
}

#[test]
fn init_passes_on_package_workspace_features_profile_manifest_path_and_test_threads() {
    let calls = calls_of_cargo("init --level reached -j 3 --run-ignored all");
    let run = calls
        .lines()
        .find(|it| it.contains("--no-fail-fast"))
        .unwrap();
    assert!(run.starts_with("threads=3") && run.contains("--run-ignored=all"));
    // Proof would ask for one more launch than the registry does.
    assert_eq!(calls.matches("--tracer").count(), 1);
}

#[test]
fn list_passes_on_package_workspace_features_profile_and_manifest_path() {
    assert!(!calls_of_cargo("list").contains("--no-fail-fast"));
}

#[test]
fn archive_passes_on_package_workspace_features_profile_and_manifest_path() {
    assert!(calls_of_cargo("archive -o named.tar.zst").contains("/named.tar.zst"));
}

#[test]
fn replay_passes_on_package_workspace_features_profile_and_manifest_path() {
    calls_of_cargo("replay cli:sum 'healthy::e2e greets'");
}

#[test]
fn a_choice_of_packages_limits_the_subjects_and_holds_for_the_commands_after_it() {
    let project = Project::fixture("ordinary");
    project
        .run("list -p base")
        .code(2)
        .stderr(contains("there is no binary to guard"));
    project
        .run("run -p ordinary --level reached -E test(=plain)")
        .code(3);
    project.run("prove flag:--f3").success();
    project
        .run("explain flag:--f3")
        .stdout(contains("plain' '--package=ordinary'"));
}

/// Each of these commands finds the workspace's ledger or its exemptions only by the manifest.
macro_rules! by_manifest {
    ($($name:ident: $line:literal => $expected:literal;)*) => {$(
        #[test]
        fn $name() {
            let (project, elsewhere) = (Project::fixture("healthy"), Project::with_samples());
            fs::create_dir_all(project.path("target/ledger")).unwrap();
            project.write("target/ledger/ledger.jsonl", elsewhere.read("whole.jsonl"));
            let mut command = elsewhere.command($line);
            command.arg("--manifest-path").arg(project.path("Cargo.toml"));
            command.assert().success().stdout(contains($expected));
        }
    )*};
}

by_manifest! {
    check_takes_a_manifest_path: "check" => "The guard passes";
    explain_takes_a_manifest_path: "explain cli:greet" => "cli:greet is proven";
    tests_takes_a_manifest_path: "tests cli:greet" => "test(=greets)";
    sql_takes_a_manifest_path: "sql 'SELECT id FROM entries'" => "cli:greet";
    sample_takes_a_manifest_path: "sample 2" => "promise:greet.names is claimed";
    report_takes_a_manifest_path: "report --html /dev/stdout" => "cli:greet";
}

#[test]
fn confine_takes_a_manifest_path() {
    let project = Project::fixture("healthy");
    let manifest = project.path("Cargo.toml");
    let line = format!("confine --manifest-path {manifest:?} -- echo inside");
    Project::empty().run(&line).success().stdout("inside\n");
}

#[test]
fn prove_takes_a_manifest_path_and_runs_unconfined() {
    let project = Project::fixture("healthy");
    project.run("run --level reached -E test(=shouts)").code(3);
    let manifest = project.path("Cargo.toml");
    let line = format!("prove *--shout --unconfined --manifest-path {manifest:?}");
    Project::empty()
        .run(&line)
        .success()
        .stderr(contains("(unconfined)"));
}

#[test]
fn replay_takes_a_facet_and_runs_unconfined() {
    let project = Project::fixture("healthy").with_env("FIXTURE_TRACE", "trace");
    let line = "replay 'op:POST /sum' 'healthy::e2e needs_nothing' --facet remote --unconfined";
    project.run(line).success();
    assert_eq!(project.read("trace"), "remote");
}

/// `healthy`, in which only the test of `--shout` runs.
fn with_one_test() -> Project {
    let project = Project::fixture("healthy");
    project.write(
        ".config/nextest.toml",
        "profile.default.default-filter = 'test(=shouts)'\nprofile.full = {}",
    );
    project.edit("Cargo.toml", "findings =", "# findings =");
    project
}

#[test]
fn init_takes_an_archive_file_and_runs_unconfined_at_level_strong() {
    let project = with_one_test();
    project.run("archive").success();
    let init =
        project.run("init --archive-file target/ledger/tests.tar.zst --unconfined --level strong");
    let said = contains("Extracting").and(contains("(unconfined)"));
    init.success()
        .stderr(said)
        .stdout(contains("passes at level strong"));
}

#[test]
fn run_takes_level_strong() {
    let project = with_one_test();
    project.write(
        "ledger-exemptions.toml",
        "[[exempt]]\nentry = '*'\nreason = 'Later.'",
    );
    let run = project.run("run --level strong").success();
    run.stdout(contains("passes at level strong"));
}

#[test]
fn level_proven_replaces_the_configured_level() {
    let project = with_one_test();
    project.configure("level = 'reached'");
    for command in ["init", "run", "check"] {
        let run = project.run(&format!("{command} --level proven"));
        run.success().stdout(contains("passes at level proven"));
    }
}

#[test]
fn run_ignored_default_and_only_replace_what_cargo_args_says() {
    let project = with_one_test();
    project.configure("cargo-args = ['--run-ignored', 'all']\nlevel = 'reached'");
    project.write(
        ".config/nextest.toml",
        "profile.default.default-filter = 'test(/shouts|later/)'\nprofile.full = {}",
    );
    for (which, test) in [("default", "shouts"), ("only", "later")] {
        for command in ["init", "run"] {
            let run = project
                .run(&format!("{command} --run-ignored {which}"))
                .success();
            run.stderr(contains(format!("(1/1) healthy::e2e {test}")));
            fs::remove_file(project.path("target/ledger/ledger.jsonl")).unwrap();
        }
        fs::remove_file(project.path("ledger-exemptions.toml")).unwrap();
    }
}

#[test]
fn run_takes_run_ignored_all_and_several_filtersets() {
    let project = Project::fixture("healthy");
    let line = "run --level reached --partition hash:1/1 --run-ignored all -E test(=later) -E test(=shouts)";
    project.run(line).success().stdout(contains("ran 2 tests"));
}

#[test]
fn nextest_profile_names_the_profile() {
    let project = Project::fixture("healthy").with_env("NEXTEST_PROFILE", "full");
    project
        .run("run --level reached")
        .success()
        .stderr(contains("full_bonus"));
}

#[test]
fn nextest_test_threads_sets_how_many_replays_run_at_once() {
    let project = with_one_test().with_env("NEXTEST_TEST_THREADS", "7");
    project
        .run("run --partition hash:1/1")
        .success()
        .stderr(contains("7 at a time"));
}

#[test]
fn merge_and_report_have_a_place_to_write_by_default() {
    let project = Project::with_samples();
    project
        .run("merge 1.jsonl 2.jsonl 3.jsonl")
        .success()
        .stdout(project.read("whole.jsonl"));
    project.run("report whole.jsonl").success();
    assert!(
        project
            .read("target/ledger/report.html")
            .contains("cli:greet")
    );
}

#[test]
fn explain_and_tests_take_a_ledger() {
    let project = Project::with_samples();
    for (command, expected) in [("explain", "is proven"), ("tests", "test(=greets)")] {
        let run = project.run(&format!("{command} cli:greet --ledger whole.jsonl"));
        run.success().stdout(contains(expected));
    }
}
