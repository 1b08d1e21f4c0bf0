//! What ordinary projects do with Cargo and nextest.

use assert_cmd::assert::OutputAssertExt;
use predicates::str::contains;

use crate::support::Project;

/// Each test has a package name of its own, since `cargo run` replaces the subject's binary.
fn ordinary(name: &str) -> Project {
    let project = Project::fixture("ordinary");
    project.edit("cli/Cargo.toml", "ordinary", name);
    project.edit("cli/tests/e2e.rs", "EXE_ordinary", &format!("EXE_{name}"));
    project
}

/// The fixture's subject is outside the default members, needs a feature, and needs `[env]`. Its
/// tests have odd names, setup scripts, a wrapper and extra arguments, and one uses `cargo run`.
#[test]
fn each_test_is_replayed_as_nextest_starts_it() {
    let project = ordinary("all_tests");
    project.configure("cargo-args = ['--run-ignored', 'all']");
    project.run("run --level strong").success();
    let report = project.check("");
    assert_eq!(report.states().len(), 10);
    assert_eq!(report.0["ok"], true);
    // Once for the recorded run, and once for all the replays.
    assert_eq!(project.read("setups"), ".\n.\n");

    // The command that replays a hollow run builds the subject, and hollows no setup script.
    let spy = "echo $COVERAGE_LEDGER_HOLLOW > setups";
    project.edit(".config/nextest.toml", "echo . >> setups", spy);
    let explanation = project.stdout("explain flag:--f0");
    let mut shell = project.program("sh", "-c");
    let replay = shell.arg(explanation.lines().last().unwrap()).assert();
    replay.code(4);
    assert_eq!(project.read("setups"), "\n");
}

#[test]
fn ignored_tests_run_only_when_they_are_asked_for() {
    let project = ordinary("ignored_tests");
    let report = project.run_only("test(=ignored) | test(=plain)");
    report.assert("flag:--f2", "unreached", "never touched");
    project.run("run --run-ignored only").code(1);
    let report = project.check("");
    report.assert("flag:--f2", "proven", "");
    report.assert("flag:--f3", "unreached", "never touched");
}

#[test]
fn a_plain_run_in_which_cargo_run_replaced_the_subject_can_be_proven() {
    let project = ordinary("plain_run");
    let packages = "-p base -p plain_run --features plain_run/cli";
    project
        .cargo(&format!("nextest run {packages} by_cargo_run"))
        .success();
    project.run("prove flag:--f1").success();
}

#[test]
fn a_subject_that_cannot_start_is_reported_in_its_own_words() {
    let project = ordinary("unstartable");
    project.write(".cargo/config.toml", "");
    let run = project.run("run").code(2);
    run.stderr(contains("Cargo's [env] sets ORDINARY_HOME"));
}

#[test]
fn a_subject_that_needs_a_setup_script_to_start_gets_it() {
    let project = ordinary("scripted");
    project.write(".cargo/config.toml", "");
    let script =
        "scripts.setup.home.command = ['sh', '-c', 'echo ORDINARY_HOME=1 >> $NEXTEST_ENV']";
    let rule = "profile.default.scripts = [{ filter = 'all()', setup = 'home' }]";
    let config = format!("experimental = ['setup-scripts']\n{script}\n{rule}");
    project.write(".config/nextest.toml", config);
    project
        .run_only("test(=plain)")
        .assert("flag:--f3", "proven", "");
}

#[test]
fn a_misspelt_table_is_refused() {
    let project = Project::fixture("healthy");
    project.edit("Cargo.toml", "metadata.ledger", "metadata.coverage-ledger");
    let run = project.run("run").code(2);
    run.stderr(contains(
        "does not read [workspace.metadata.coverage-ledger]",
    ));
}

#[test]
fn a_ledger_of_another_revision_is_refused_unless_a_flag_allows_it() {
    let project = Project::fixture("healthy");
    project.write("ledger-exemptions.toml", "");
    project.write("features.md", "");
    project.commit("src ledger-exemptions.toml features.md");
    project.run("run --level reached -o l.jsonl").success();
    let check = |flag: &str| project.run(&format!("check l.jsonl --level reached {flag}"));
    project.write("ledger-exemptions.toml", "# Written after the run.");
    project.write("features.md", "Written after the run.");
    check("").success();

    project.edit("src/main.rs", "hello", "howdy");
    check("").code(3).stdout(contains("is of revision"));
    project.commit("src");
    check("").code(3).stdout(contains("--allow-other-revision"));
    check("--allow-other-revision").success();
}
