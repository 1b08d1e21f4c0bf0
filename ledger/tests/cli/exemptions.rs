//! The exemptions file.

use assert_cmd::assert::Assert;
use predicates::str::contains;

use crate::bare_lines::{CHECK, half_covered};
use crate::support::Project;

const EXEMPT_B: &str = "[[exempt]]\nentry = \"cli:b\"\nreason = \"Needs a printer.\"\n";

fn check(exemptions: &str) -> Assert {
    let project = half_covered();
    project.write("ex.toml", exemptions);
    project.run(&format!("{CHECK} --exemptions ex.toml"))
}

#[test]
fn an_exempt_entry_passes_and_is_listed() {
    check(EXEMPT_B)
        .success()
        .stdout(contains("cli:b: never touched; exempt: Needs a printer."));
    check(&format!("\u{feff}{}", EXEMPT_B.replace('\n', "\r\n\r\n"))).success();
}

#[test]
fn until_may_be_quoted_or_not_and_holds_through_its_day() {
    let today = jiff::ZonedDateTime::now().date();
    for quote in ["", "\""] {
        check(&format!("{EXEMPT_B}until = {quote}2999-01-01{quote}")).success();
        let expired = check(&format!("{EXEMPT_B}until = {quote}2020-01-01{quote}"));
        expired.code(1).stdout(contains("expired on 2020-01-01"));
    }
    let last_day = check(&format!("{EXEMPT_B}until = {today}"));
    assert!(last_day.get_output().status.success() || jiff::ZonedDateTime::now().date() != today);
    check(&format!("{EXEMPT_B}until = {}", today.yesterday().unwrap())).code(1);
}

#[test]
fn a_wrong_exemption_fails_the_guard() {
    for (extra, fault) in [
        (
            EXEMPT_B.replace("cli:b", "cli:z"),
            "cli:z (ex.toml:5) is unknown",
        ),
        (
            format!("{EXEMPT_B}facet = 'x'"),
            "cli:b [x] (ex.toml:5) is unknown",
        ),
        (
            EXEMPT_B.to_owned(),
            "cli:b (ex.toml:5) is repeated from line 2",
        ),
        (
            EXEMPT_B.replace("cli:b", "cli:a"),
            "cli:a (ex.toml:5) is no longer needed",
        ),
    ] {
        check(&format!("{EXEMPT_B}{extra}"))
            .code(1)
            .stdout(contains(fault));
    }
    for reason in ["", "reason = '  '"] {
        let unexplained = format!("[[exempt]]\nentry = 'cli:b'\n{reason}");
        check(&unexplained)
            .code(1)
            .stdout(contains("has no reason"));
    }
}

#[test]
fn an_unreadable_file_is_named_by_line() {
    for (extra, cause) in [
        ("untill = 2999-01-01", "ex.toml:4: unknown field `untill`"),
        ("until = '01/02/2027'", "ex.toml:4: `until` must be a date"),
        ("until = ", "ex.toml:4: "),
    ] {
        check(&format!("{EXEMPT_B}{extra}"))
            .code(2)
            .stderr(contains(cause));
    }
    check("version = 2")
        .code(2)
        .stderr(contains("format version 2"));
}

#[test]
fn a_facet_is_exempt_alone_until_it_is_proven() {
    let project = Project::with_samples();
    project.write(
        "ex.toml",
        "[[exempt]]\nentry = 'op:POST /sum'\nfacet = 'local'\nreason = 'r'",
    );
    let check = "check whole.jsonl --exemptions ex.toml";
    project
        .run(check)
        .code(1)
        .stdout(contains("no longer needed"));

    let proof =
        |facet| format!("\"facet\":\"{facet}\",\"by\":\"healthy::e2e sums_in_both_places\",");
    let weaken = |facet| {
        let noticed = proof(facet) + "\"outcome\":\"noticed\",\"how\":\"failure\"";
        project.edit(
            "whole.jsonl",
            &noticed,
            &(proof(facet) + "\"outcome\":\"passed\""),
        );
    };
    weaken("local");
    project.run(&format!("{check} --level reached")).success();
    weaken("remote");
    project
        .run(check)
        .code(1)
        .stdout(contains("op:POST /sum [remote] is unnoticed"));
}

#[test]
fn the_workspace_file_applies_only_where_there_is_a_workspace_and_cargo() {
    let project = Project::fixture("healthy");
    project.write("whole.jsonl", Project::with_samples().read("whole.jsonl"));
    project.configure("exemptions = 'ex.toml'");
    project.write("ex.toml", EXEMPT_B);
    project
        .run("check whole.jsonl")
        .code(1)
        .stdout(contains("cli:b (ex.toml:2) is unknown"));
    project
        .with_env("CARGO", "missing")
        .run("check whole.jsonl")
        .success();
}
