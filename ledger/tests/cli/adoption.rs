//! A clap program that changed one line and no test.

use std::fs;

use predicates::str::contains;

use crate::support::{Project, fixture_target_dir};

const ENTRIES: [&str; 28] = [
    "cli:list",
    "cli:remote add",
    "cli:remote remove",
    "cli:serve",
    "flag:--level",
    "flag:--token",
    "flag:--verbose",
    "flag:-q",
    "flag:list --all",
    "flag:list --color",
    "flag:list --json",
    "flag:list --no-cache",
    "flag:list --no-color",
    "flag:list --pretty",
    "flag:list --sort",
    "flag:list --tags",
    "flag:list --width",
    "flag:remote --offline",
    "flag:remote add --kind",
    "flag:remote add --password",
    "flag:remote add --path",
    "flag:remote add --user",
    "flag:remote remove --every",
    "flag:remote remove --id",
    "flag:serve --address",
    "flag:serve --left",
    "flag:serve --ratio",
    "flag:serve --right",
];

/// The program cannot do without these, so each gets a stand-in.
const REQUIRED: [&str; 8] = [
    "flag:remote add --kind",
    "flag:remote add --password",
    "flag:remote add --path",
    "flag:remote remove --id",
    "flag:serve --address",
    "flag:serve --left",
    "flag:serve --ratio",
    "flag:serve --right",
];

#[test]
fn strong_tests_prove_every_kind_of_flag() {
    let project = Project::fixture("adopter");
    project.run("run").success();
    let state = |id| {
        if REQUIRED.contains(&id) {
            "weak"
        } else {
            "proven"
        }
    };
    assert_eq!(
        project.check("").states(),
        ENTRIES.map(|id| (id, state(id)))
    );
}

/// One of the tests expects usage errors, so this also shows that a hollow flag is still validated.
#[test]
fn every_kind_of_hollow_flag_looks_like_success() {
    let project = Project::fixture("adopter").with_env("FIXTURE_WEAK", "1");
    project.run("run").code(1);
    assert_eq!(
        project.check("").states(),
        ENTRIES.map(|id| (id, "unnoticed"))
    );
}

#[test]
fn a_hollow_flag_from_the_environment_gives_its_conditional_default() {
    let project = Project::fixture("adopter")
        .with_env("LEVEL", "7")
        .with_env("COVERAGE_LEDGER_HOLLOW", "flag:--level");
    for (args, level) in [("ls", "level: 1"), ("-q ls", "level: 0")] {
        let run = project.cargo(&format!("run --bin derived -- {args}"));
        run.success().stdout(contains(level));
    }
}

#[test]
fn init_baselines_the_gaps_of_a_builder_style_program() {
    let project = Project::fixture("adopter");
    project.edit("Cargo.toml", "derived", "built");
    project.write("ledger-exemptions.toml", "# Ours.\n");
    project
        .run("init --until 2999-01-01")
        .success()
        .stdout(contains("Wrote 1 exemptions"));
    let exemptions = project.read("ledger-exemptions.toml");
    assert!(exemptions.starts_with("# Ours.\n\n[[exempt]]\nentry = \"flag:--unread\"\nreason = "));
    assert!(exemptions.ends_with("until = \"2999-01-01\"\n"));
    assert_eq!(
        project.check("").states(),
        [
            ("cli:wave", "proven"),
            ("flag:--name", "proven"),
            ("flag:--unread", "exempt"),
            ("flag:wave --twice", "proven"),
        ]
    );
    project.run("init").success();
    assert_eq!(project.read("ledger-exemptions.toml"), exemptions);
}

#[test]
fn init_writes_nothing_while_a_test_fails() {
    let project = Project::fixture("verdicts").with_env("FIXTURE_FAIL", "1");
    project.run("init --level reached").code(4);
    assert!(!project.path("ledger-exemptions.toml").exists());
}

/// Unoptimised, so that nothing rests on the optimiser.
#[test]
fn a_release_build_holds_no_probe_unless_it_asks_for_one() {
    let project = Project::fixture("healthy").with_env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0");
    let holds_probe = |features: &str| {
        project
            .cargo(&format!("build --release {features}"))
            .success();
        let binary = fs::read(fixture_target_dir().join("release/healthy")).unwrap();
        String::from_utf8_lossy(&binary).contains("COVERAGE_LEDGER_")
    };
    assert!(!holds_probe(""));
    assert!(holds_probe("--features coverage-ledger-probe/always"));
}
