//! Each way of testing a feature, and the state that it earns.

use predicates::str::contains;

use crate::support::{Project, Report, is_locked};

fn after(test: &str) -> Report {
    Project::fixture("verdicts").run_only(&format!("test(={test})"))
}

#[test]
fn a_strong_test_proves_its_command_and_flag() {
    let report = after("strong");
    report.assert("cli:show", "proven", "a test fails");
    report.assert("flag:show --strong", "proven", "a test fails");
    assert_eq!(
        report.entry("cli:show")["noticed_by"],
        "verdicts::e2e strong"
    );
    report.assert("flag:show --untouched", "unreached", "never touched");
}

#[test]
fn a_test_of_the_exit_code_alone_notices_nothing() {
    let report = after("exit_code_only");
    report.assert("cli:show", "unnoticed", "passes with it switched off");
    report.assert(
        "flag:show --exit-code-only",
        "unnoticed",
        "passes with it switched off",
    );
}

#[test]
fn proof_goes_on_past_a_weak_test_to_a_strong_one() {
    let project = Project::fixture("verdicts");
    std::fs::create_dir_all(project.path("target/ledger")).unwrap();
    project.write(
        "target/ledger/hints.json",
        r#"{"cli:show":"verdicts::e2e exit_code_only"}"#,
    );
    project
        .run_only("test(=exit_code_only) | test(=strong)")
        .assert("cli:show", "proven", "");
    project.run("explain cli:show").stdout(contains(
        "strong (noticed)\n  - verdicts::e2e exit_code_only (still passed)",
    ));
}

#[test]
fn a_setting_that_is_only_printed_back_is_unreached() {
    let report = after("settings_are_printed_back");
    report.assert("setting:printed-back", "unreached", "set and never read");
    report.assert(
        "setting:never-changed",
        "unreached",
        "only read at its default",
    );
    let facets = &report.entry("setting:local-only")["facets"];
    assert_eq!(facets[0]["state"], "proven");
    assert_eq!(facets[1]["reason"], "set and never read");
}

#[test]
fn a_usage_error_gives_no_credit() {
    let report = after("usage_error");
    report.assert("flag:show --usage-error", "unreached", "only refused");
    report.assert("cli:show", "unreached", "only refused");
}

#[test]
fn a_command_that_reports_no_success_gets_no_credit() {
    after("a_command_that_fails").assert("cli:broken", "unreached", "only refused");
}

#[test]
fn a_sweep_gives_no_credit() {
    after("sweep_of_flags").assert("flag:show --swept", "unreached", "only swept");
}

#[test]
fn a_unit_test_gives_no_credit() {
    after("a_unit_test_calls_the_op").assert("op:GET /unit", "unreached", "never touched");
}

#[test]
fn a_failure_in_set_up_is_not_noticing() {
    after("uses_a_flag_in_set_up").assert("flag:show --set-up", "reached", "only in set-up");
}

#[test]
fn a_flaky_test_is_marked_and_proves_nothing() {
    let project = Project::fixture("verdicts");
    let report = project.run_only("test(=flaky)");
    report.assert("flag:show --flaky", "reached", "are flaky");
    report.assert(
        "flag:show --first-attempt-only",
        "unreached",
        "never touched",
    );
    let ledger = project.read("target/ledger/ledger.jsonl");
    assert!(ledger.contains(r#""name":"show --flaky","flaky":true}"#));
}

#[test]
fn a_test_that_clears_its_environment_still_proves() {
    after("clears_its_environment").assert("flag:show --cleared", "proven", "");
}

#[test]
fn a_test_that_leaves_the_flag_out_in_a_replay_never_fires_the_switch() {
    after("uses_it_only_at_first").assert("flag:show --cleared", "reached", "never fired");
}

#[test]
fn a_hang_is_weak_and_is_ended() {
    let project = Project::fixture("verdicts").with_notes();
    let report = project.run_only("test(=waits_for_ever)");
    report.assert("flag:show --hang", "weak", "(timeout)");
    // Three hollow runs of the flag, and three of its command.
    assert_eq!(project.read("notes/hung").lines().count(), 6);
    assert!(!is_locked(&project.path("notes/hung")));
}

#[test]
fn the_config_key_hollow_timeout_adds_to_the_limit() {
    let project = Project::fixture("verdicts").with_notes();
    project.edit("Cargo.toml", "hollow-timeout = 2", "hollow-timeout = 1");
    project
        .run("run --level reached --partition hash:1/1 -E test(=waits_for_ever)")
        .success();
    project.run("prove *--hang").success();
    project
        .run("explain *--hang")
        .stdout(contains("`hollow-timeout` adds 1 s"));
}

#[test]
fn a_failing_test_gives_no_credit() {
    let project = Project::fixture("verdicts").with_env("FIXTURE_FAIL", "1");
    let report = project.run_only("test(=failing)");
    report.assert("flag:show --failing", "unreached", "only in failing tests");
}

#[test]
fn a_test_must_fail_three_times_out_of_three() {
    let project = Project::fixture("verdicts").with_notes();
    let report = project.run_only("test(=notices_only_twice)");
    report.assert("flag:show --sometimes", "reached", "it is unstable");
}

#[test]
fn a_test_that_fails_unhollowed_too_proves_nothing() {
    after("passes_only_once").assert("flag:show --once-only", "reached", "hollowed or not");
}

#[test]
fn a_panic_of_the_hollowed_subject_proves_nothing() {
    after("crash").assert("flag:show --crash", "reached", "makes the subject panic");
}

#[test]
fn a_test_in_a_group_is_replayed_in_that_group() {
    let report = Project::fixture("verdicts").run_only("test(=grouped) | test(=strong)");
    report.assert("flag:show --grouped", "proven", "a test fails");
}

#[test]
fn a_never_hollow_entry_stops_at_reached_and_counts_as_exempt() {
    let project = Project::fixture("verdicts").with_notes();
    project.run("run --level reached -E test(=dry_run)").code(3);
    project.run("prove '*--dry-run'").success();
    project
        .check("")
        .assert("flag:show --dry-run", "exempt", "it deletes");
    assert!(!project.path("notes/deleted").exists());
    after("strong").assert("flag:show --dry-run", "unreached", "never touched");
}

#[test]
fn each_facet_is_hollowed_alone() {
    let project = Project::fixture("verdicts");
    let report = project.run_only("test(facet)");
    report.assert("op:GET /both", "unnoticed", "");
    let facets = &report.entry("op:GET /both")["facets"];
    assert_eq!(
        [&facets[0]["state"], &facets[1]["state"]],
        ["proven", "unnoticed"]
    );
}

#[test]
fn a_daemon_that_a_hollow_run_leaves_behind_is_ended() {
    for flag in ["", "--unconfined"] {
        let project = Project::fixture("verdicts").with_notes();
        project
            .run(&format!("run {flag} -E test(stops_its_daemon)"))
            .code(3);
        project
            .check("")
            .assert("flag:show --stop-daemon", "proven", "");
        assert!(!is_locked(&project.path("notes/daemons")));
    }
}

#[test]
fn only_a_declared_reporter_gives_credit() {
    let report = after("outside_programs_report");
    report.assert("hook:trusted", "proven", "");
    report.assert("hook:untrusted", "unreached", "never touched");
}

#[test]
fn a_claim_needs_a_test_that_notices_what_it_touches() {
    let filter = "test(=strong) | test(=exit_code_only) | test(facet)";
    let report = Project::fixture("verdicts").run_only(filter);
    report.assert("promise:unclaimed", "unreached", "no test claims it");
    report.assert("promise:beside-the-point", "unreached", "what it touches");
    report.assert("promise:weak", "unnoticed", "");
    let facets = &report.entry("requirement:half-seen")["facets"];
    assert_eq!(
        [&facets[0]["state"], &facets[1]["state"]],
        ["claimed", "unreached"]
    );
}

#[test]
fn a_weak_test_beside_a_flaky_one_does_not_make_an_entry_unnoticed() {
    let filter = "test(=flaky) | test(=exit_code_only)";
    Project::fixture("verdicts")
        .run_only(filter)
        .assert("cli:show", "reached", "are flaky");
}
