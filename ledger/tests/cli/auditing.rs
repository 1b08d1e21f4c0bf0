//! Claims and findings.

use assert_cmd::assert::Assert;
use predicates::str::contains;

use crate::support::Project;

const RUN: &str = "run --level reached";

fn run_with(variable: &str, value: &str) -> Assert {
    let project = Project::fixture("healthy").with_env(variable, value);
    let extra = "\n[[promise]]\nid = 'other'\ntext = 't'\ntouches = ['cli:greet']\n";
    project.write("sentences.toml", project.read("sentences.toml") + extra);
    project.run(RUN)
}

#[test]
fn a_claim_for_an_unlisted_sentence_fails_the_guard() {
    let run = run_with("FIXTURE_CLAIM_LOOP", "promise:typo");
    run.code(1).stdout(contains(
        "promise:typo is claimed, and is not in the registry",
    ));
}

#[test]
fn one_call_site_claims_one_id() {
    run_with("FIXTURE_CLAIM_LOOP", "promise:other promise:other").success();
    let run = run_with("FIXTURE_CLAIM_LOOP", "promise:other requirement:sum.adds");
    run.code(1)
        .stdout(contains("too many claims at the call site tests/e2e.rs:"));
}

#[test]
fn one_test_claims_one_promise() {
    let run = run_with("FIXTURE_SECOND_CLAIM", "promise:other");
    run.code(1).stdout(contains(
        "too many claims in healthy::e2e greets, which may make 1",
    ));
}

#[test]
fn one_test_claims_five_requirements() {
    let project = Project::with_samples();
    for count in 1..=6 {
        let lines = format!(
            "{{\"record\":\"entry\",\"id\":\"requirement:{count}\",\"sentence\":{{\"text\":\"t\",\"touches\":[\"cli:greet\"]}}}}\n\
             {{\"record\":\"claim\",\"entry\":\"requirement:{count}\",\"site\":\"{count}\",\"by\":\"healthy::e2e shouts\"}}\n\
             {{\"record\":\"end\""
        );
        project.edit("whole.jsonl", "{\"record\":\"end\"", &lines);
        project
            .run("check whole.jsonl --level reached")
            .code(i32::from(count > 5));
    }
}

#[test]
fn a_sentence_must_touch_declared_entries() {
    let project = Project::fixture("healthy");
    project.edit(
        "sentences.toml",
        "\"cli:greet\"",
        "\"cli:greet\", \"cli:gone\"",
    );
    project.run(RUN).code(1).stdout(contains(
        "touches cli:gone, which the subject does not declare",
    ));
    project.edit("sentences.toml", "sum.streams", "sum.adds");
    project.run(RUN).code(2).stderr(contains(
        "sentences.toml:15: requirement:sum.adds is listed twice",
    ));
}

#[test]
fn a_sentence_must_say_something() {
    let project = Project::fixture("healthy");
    let text = "A greeting holds the name that was given.";
    project.edit("sentences.toml", text, " ");
    project.run(RUN).code(2).stderr(contains(
        "sentences.toml:4: promise:greet.names has no text",
    ));
}

#[test]
fn a_finding_gives_its_entry_that_state_and_its_gap_test_gives_no_credit() {
    let project = Project::fixture("healthy");
    project.write(
        "findings.toml",
        project.read("findings.toml") + "entry = 'cli:greet'\n",
    );
    project
        .run(RUN)
        .success()
        .stdout(contains("finding   cli:greet: A name keeps the spaces"));
    assert!(
        !project.check("").entry("cli:greet")["tests"]
            .to_string()
            .contains("trims")
    );
}

#[test]
fn a_gap_test_that_starts_to_hold_fails_the_run() {
    let run = Project::fixture("healthy")
        .with_env("FIXTURE_GAP_CLOSED", "1")
        .run(RUN);
    run.code(4)
        .stdout(contains("remove the finding greet.trims"));
}

#[test]
fn a_gap_test_whose_set_up_fails_fails_the_run() {
    Project::fixture("healthy")
        .with_env("FIXTURE_GAP_SET_UP_FAILS", "1")
        .run(RUN)
        .code(4);
}

#[test]
fn a_finding_and_a_gap_test_each_need_the_other() {
    let project = Project::fixture("healthy");
    project.edit("findings.toml", "greet.trims", "greet.other");
    project
        .run(RUN)
        .code(1)
        .stdout(contains("finding:greet.other has no gap test"))
        .stdout(contains(
            "finding:greet.trims has a gap test, and is not in the findings file",
        ));
}

#[test]
fn a_mistyped_profile_cannot_put_a_row_out_of_reach() {
    let project = Project::fixture("healthy");
    project.write(
        "findings.toml",
        project.read("findings.toml") + "profile = 'ful'\n",
    );
    project
        .run(RUN)
        .code(2)
        .stderr(contains("no profile `ful`"));
}

#[test]
fn the_config_keys_findings_sentences_and_kinds_decide_each_row_of_the_file() {
    let project = Project::fixture("healthy");
    let finding =
        |state: &str| format!("[[finding]]\nid = '{state}'\nstate = '{state}'\nsummary = 's'\n");
    let keys = "area = 'a'\nprofile = 'full'\n";
    let about = "entry = 'op:POST /sum'\nfacet = 'local'\n";
    let findings = ["absent", "minimal", "partial"].map(finding).concat();
    project.write("findings.toml", findings + keys + about);
    let promise =
        "[[promise]]\nid = 'p'\ntext = 't'\ntouches = ['cli:sum']\nfacets = ['f']\nlink = 'l'\n";
    let requirement = "[[requirement]]\nid = 'r'\ntext = 't'\ninapplicable = 'i'";
    project.write("sentences.toml", [promise, keys, requirement].concat());
    project
        .run("run --level reached --partition hash:1/1 -E none() -o l.jsonl")
        .success();
    let ledger = project.read("l.jsonl");
    assert!(!ledger.contains("env:GREETING"));
    for part in [
        r#""id":"absent","state":"absent""#,
        r#""id":"minimal","state":"minimal""#,
        r#""state":"partial","summary":"s","area":"a","profile":"full","about":{"entry":"op:POST /sum","facet":"local"}"#,
        r#""id":"promise:p","facets":["f"],"profile":"full","area":"a""#,
        r#""touches":["cli:sum"],"link":"l""#,
        r#""inapplicable":"i""#,
    ] {
        assert!(ledger.contains(part), "{part} is not in {ledger}");
    }
}
