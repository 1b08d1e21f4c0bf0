//! Evidence from a harness in another language.

use predicates::str::contains;
use serde_json::json;

use crate::support::Project;

pub const CHECK: &str = "check bare.jsonl --level reached --registry registry.jsonl";
const LINE: &str = "{\"test\":\"t1\",\"kind\":\"cli\",\"name\":\"a\"}\n";

/// `cli:a` is reached, and `cli:b` is not.
pub fn half_covered() -> Project {
    let project = Project::with_samples();
    let registry = "{\"kind\":\"cli\",\"name\":\"a\"}\n{\"kind\":\"cli\",\"name\":\"b\"}\n";
    project.write("registry.jsonl", registry);
    project.write("bare.jsonl", LINE);
    project
}

#[test]
fn they_are_taken_on_trust_at_level_reached() {
    let project = half_covered();
    project
        .run(CHECK)
        .code(1)
        .stdout(contains("cli:b is unreached"));
    project.write(
        "more.jsonl",
        [LINE, &LINE.replace("t1", "t0"), &LINE.replace("\"a", "\"b")].concat(),
    );
    project
        .run(&format!("{CHECK} more.jsonl"))
        .success()
        .stdout(contains("taken on trust"));
    let report = project.check("bare.jsonl more.jsonl --level reached --registry registry.jsonl");
    assert_eq!(report.entry("cli:a")["tests"], json!(["t0", "t1"]));
}

#[test]
fn merge_sorts_them_and_drops_repeats() {
    let project = half_covered();
    let earlier = LINE.replace("t1", "t0");
    project.write("more.jsonl", format!("\u{feff}{LINE}\r\n{earlier}"));
    project.write("empty.jsonl", "");
    project
        .run("merge bare.jsonl more.jsonl empty.jsonl -o out.jsonl")
        .success();
    assert_eq!(project.read("out.jsonl"), earlier + LINE);
}

#[test]
fn they_need_a_registry_and_cannot_be_proven() {
    let project = half_covered();
    for line in [
        "check bare.jsonl --level reached",
        "check bare.jsonl --registry registry.jsonl",
    ] {
        project
            .run(line)
            .code(2)
            .stderr(contains("check --level reached --registry FILE"));
    }
}

#[test]
fn they_do_not_mix_with_recorded_ledgers() {
    let project = half_covered();
    project.write(
        "joined.jsonl",
        LINE.to_owned() + &project.read("whole.jsonl"),
    );
    for files in [
        "bare.jsonl whole.jsonl",
        "whole.jsonl bare.jsonl",
        "joined.jsonl",
    ] {
        project
            .run(&format!("merge {files} -o out.jsonl"))
            .code(2)
            .stderr(contains("do not mix"));
    }
}

#[test]
fn a_name_that_is_not_in_the_registry_fails_the_guard() {
    let project = half_covered();
    project.edit("registry.jsonl", "\"b\"", "\"a\"");
    project.run(CHECK).success();
    project.write("bare.jsonl", LINE.to_owned() + &LINE.replace("\"a", "\"z"));
    project
        .run(CHECK)
        .code(1)
        .stdout(contains("cli:z is recorded, and is not in the registry"));
}

#[test]
fn an_empty_registry_is_refused_and_no_lines_are_no_evidence() {
    let project = half_covered();
    project.write("bare.jsonl", "\n");
    project
        .run(CHECK)
        .code(3)
        .stdout(contains("no evidence at all"));
    project.write("registry.jsonl", "\n");
    project
        .run(CHECK)
        .code(2)
        .stderr(contains("registry.jsonl is empty"));
}

#[test]
fn each_facet_in_the_registry_needs_its_own_line() {
    let project = half_covered();
    project.write(
        "registry.jsonl",
        r#"{"kind":"cli","name":"a","facets":["x","y"]}"#,
    );
    project.write(
        "bare.jsonl",
        LINE.to_owned() + &LINE.replace('}', ",\"facet\":\"x\"}"),
    );
    project
        .run(CHECK)
        .code(1)
        .stdout(contains("cli:a [y] is unreached"))
        .stdout(contains("1 problem"));
}
