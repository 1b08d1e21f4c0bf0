//! Which hollow runs earn a claim, and how an auditor looks into them.

use predicates::prelude::*;
use predicates::str::contains;
use serde_json::json;

use crate::support::Project;

#[test]
fn a_facet_is_earned_only_by_hollowing_that_facet() {
    let project = Project::with_samples();
    let proof = r#""facet":"remote","by":"healthy::e2e sums_in_both_places","outcome":"#;
    project.edit(
        "whole.jsonl",
        &format!(r#"{proof}"noticed","how":"failure""#),
        &format!(r#"{proof}"passed""#),
    );
    let report = project.check("whole.jsonl");
    let facets = &report.entry("requirement:sum.adds")["facets"];
    assert_eq!(
        [&facets[0]["state"], &facets[1]["state"]],
        ["claimed", "unnoticed"]
    );
}

#[test]
fn a_failure_before_the_claim_does_not_earn_it() {
    let project = Project::editable("early");
    let check = "    assert_eq!(stdout(&mut subject(&[\"greet\", \"x\"])), \"hello x\\n\");\n";
    project.edit(
        "tests/e2e.rs",
        "fn greets() {\n",
        &format!("fn greets() {{\n{check}"),
    );
    project
        .run("prove greet.names")
        .code(1)
        .stdout(contains("greets (failed before its claim)"));
    project
        .check("")
        .assert("promise:greet.names", "reached", "fails before the claim");
}

#[test]
fn holds_relayed_and_opt_in_are_read_from_the_sentences() {
    let project = Project::fixture("healthy");
    let row = |holds: &str| format!("[[promise]]\nid = '{holds}'\ntext = 't'\nholds = '{holds}'\n");
    project.write("sentences.toml", row("relayed") + &row("opt-in"));
    project
        .run("run --level reached --partition hash:1/1 -E none() -o l.jsonl")
        .success();
    let report = project.check("l.jsonl");
    for holds in ["relayed", "opt-in"] {
        assert_eq!(report.entry(&format!("promise:{holds}"))["holds"], holds);
        report.assert(
            &format!("promise:{holds}"),
            "unreached",
            "no test claims it",
        );
    }
}

#[test]
fn a_duty_that_holds_in_part_is_counted_apart_and_still_needs_its_claim() {
    for holds in ["relayed", "opt-in"] {
        let project = Project::with_samples();
        project.edit(
            "whole.jsonl",
            r#""touches":["cli:greet"]"#,
            &format!(r#""touches":["cli:greet"],"holds":"{holds}""#),
        );
        project
            .check("whole.jsonl")
            .assert("promise:greet.names", holds, "kept");
        project.run("check whole.jsonl --level strong").success();
        project.edit(
            "whole.jsonl",
            r#"greets","outcome":"noticed","how":"failure""#,
            r#"greets","outcome":"noticed","how":"timeout""#,
        );
        project
            .run("check whole.jsonl --level strong")
            .code(1)
            .stdout(contains("promise:greet.names is weak"));
    }
}

#[test]
fn a_sample_has_the_sentence_its_link_the_tests_source_and_the_failure() {
    let project = Project::fixture("healthy");
    project.edit(
        "sentences.toml",
        "touches = [\"cli:greet\"]",
        "touches = [\"cli:greet\"]\nlink = 'https://spec.example/a'",
    );
    project.run("run").success();
    project
        .run("sample 5")
        .success()
        .stdout(contains("  Sentence: A greeting holds the name that was given.\n  Link: https://spec.example/a\n"))
        .stdout(contains("  Test: healthy::e2e greets, at tests/e2e.rs:24\n    fn greets() {\n        claim("))
        .stdout(contains("With cli:greet switched off, it failed at tests/e2e.rs:29:\n    assert_eq!(stdout("))
        .stdout(contains("2 of 2 earned claims"));
}

#[test]
fn sample_seed_fixes_the_choice_from_a_ledger() {
    let project = Project::with_samples();
    project.add_records("whole.jsonl", (0..200).flat_map(|n| {
        let id = format!("requirement:{n}");
        [
            json!({ "record": "entry", "id": id, "sentence": { "text": "t", "touches": ["cli:greet"] } }),
            json!({ "record": "claim", "entry": id, "site": id, "by": "healthy::e2e greets" }),
        ]
    }));
    let claims = |seed: u32| {
        let sample = project
            .run(&format!("sample 4 --seed {seed} --ledger whole.jsonl"))
            .success();
        let text = String::from_utf8_lossy(&sample.get_output().stdout).into_owned();
        assert_eq!(text.matches("Sentence: ").count(), 4);
        text.split("4 of 202").next().unwrap().to_owned()
    };
    assert_eq!(claims(1), claims(1));
    assert_ne!(claims(1), claims(2));
}

#[test]
fn sql_has_sentences_touches_and_the_proofs_that_earn_them() {
    let query = "SELECT s.text, t.entry, p.facet, p.entry_facet FROM sentences s JOIN touches t ON t.sentence = s.id \
                 JOIN claim_proofs p ON p.sentence = s.id WHERE p.facet = 'remote'";
    let rows = Project::with_samples()
        .run(&format!("sql \"{query}\" whole.jsonl"))
        .success();
    rows.stdout(predicate::str::ends_with(
        "\nA sum is the same here and there.\top:POST /sum\tremote\tremote\n",
    ));
}

fn with_edited_sentences() -> Project {
    let project = Project::with_samples();
    project.write("new.jsonl", project.read("whole.jsonl"));
    project.edit(
        "new.jsonl",
        r#"was given.","touches":["cli:greet"]"#,
        r#"was *kept*.","touches":["cli:greet","cli:sum"],"holds":"opt-in""#,
    );
    project.edit(
        "new.jsonl",
        r#"["op:POST /sum"]"#,
        r#"["op:POST /sum"],"inapplicable":"Too hard.""#,
    );
    project
}

#[test]
fn diff_names_each_sentence_that_was_reworded_widened_or_waived() {
    with_edited_sentences().run("diff whole.jsonl new.jsonl").success().stdout(
        "lost    promise:greet.names (claimed -> opt-in)\n\
         reworded promise:greet.names (\"A greeting holds the name that was given.\" -> \"A greeting holds the name that was *kept*.\")\n\
         widened promise:greet.names (now touches cli:sum)\n\
         inapplicable requirement:sum.adds (Too hard.)\n\
         holds   promise:greet.names (in full -> opt-in)\n",
    );
}

#[test]
fn diff_format_markdown_suits_a_pull_request() {
    let project = with_edited_sentences();
    project
        .run("diff whole.jsonl new.jsonl --format markdown")
        .success()
        .stdout(contains(
            "**6 of 7 entries are proven (85%)**, against 8 of 8 (100%) before.",
        ))
        .stdout(contains("| reworded | `promise:greet.names` | ").and(contains(r"was \*kept\*.")));

    project.add_records(
        "new.jsonl",
        (0..3000).map(|n| json!({ "record": "entry", "id": format!("cli:{n}") })),
    );
    let long = project.stdout("diff whole.jsonl new.jsonl --format markdown");
    assert!(long.len() < 65_536 && long.ends_with("more changes are left out.\n"));
}
