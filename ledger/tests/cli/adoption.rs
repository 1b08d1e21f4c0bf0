//! A clap program that calls the probe's parse functions, and guards only commands and flags.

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
    for (line, level) in [("ls", "level: 1"), ("-q ls", "level: 0")] {
        let project = Project::fixture("adopter").with_env("FIXTURE_LINE", line);
        let replay = project.run("replay flag:--level 'adopter::e2e shows_a_line'");
        replay.success().stdout(contains(level));
    }
}

#[test]
fn init_takes_in_the_other_kinds() {
    let project = Project::fixture("adopter");
    project.edit("Cargo.toml", "kinds =", "# kinds =");
    project.run("init").success();
    let report = project.check("");
    report.assert("env:LEVEL", "proven", "");
    report.assert("value:remote add --kind=git", "proven", "");
    report.assert("value:remote add --kind=http", "exempt", "never touched");
    report.assert("arg:list <path>", "exempt", "passes with it switched off");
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

#[test]
fn only_the_ledgers_build_holds_a_switch() {
    let project = Project::editable("switchless");
    project.run("list").success();
    project
        .cargo("build --features coverage-ledger-probe/always")
        .success();
    let holds_switch = |directory: &str| {
        let binary = fs::read(fixture_target_dir().join(directory).join("switchless")).unwrap();
        String::from_utf8_lossy(&binary).contains("COVERAGE_LEDGER_")
    };
    assert!(holds_switch("ledger-build/debug") && !holds_switch("debug"));
}

#[test]
fn the_exemptions_of_init_end_on_different_days_and_none_within_90() {
    let project = Project::fixture("healthy");
    let promises = (0..3).map(|n| format!("[[promise]]\nid = '{n}'\ntext = 't'\n"));
    project.write(
        "sentences.toml",
        project.read("sentences.toml") + &String::from_iter(promises),
    );
    project.run("init --level reached").success();
    let exemptions: toml::Table = project.read("ledger-exemptions.toml").parse().unwrap();
    let days = exemptions["exempt"].as_array().unwrap().iter().map(|row| {
        let adopted = row["reason"]
            .as_str()
            .unwrap()
            .split([' ', ':'])
            .find_map(|it| it.parse::<jiff::civil::Date>().ok());
        let until: jiff::civil::Date = row["until"].as_str().unwrap().parse().unwrap();
        (until - adopted.unwrap()).get_days()
    });
    assert_eq!(Vec::from_iter(days), [90, 135, 180]);
}

#[test]
fn a_declared_entry_with_no_help_takes_the_doc_comment_above_it() {
    let project = Project::editable("commented");
    let rule = "            Declaration::new(\"rule\"";
    project.edit(
        "src/main.rs",
        rule,
        &format!("/// No long\n/// sums.\n{rule}"),
    );
    let list = project.stdout("list");
    assert!(
        list.lines()
            .any(|it| it.starts_with("rule:") && it.ends_with("  No long sums.")),
        "{list}"
    );
}
