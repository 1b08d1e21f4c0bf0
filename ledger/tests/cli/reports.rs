//! The other formats, the page, `sql` and `diff`.

use predicates::prelude::*;
use predicates::str::contains;
use serde_json::{Value, json};

use crate::support::Project;

/// As it stands inside a JSON or TOML string.
const HOSTILE: &str = r"<script>x</script>|`[a](b)\n::error::100%,\u001b[2J";

/// The flag is unnoticed and has a hostile name. A rule is exempt for a hostile reason.
fn hostile() -> Project {
    let project = Project::with_samples();
    project.write("old.jsonl", project.read("whole.jsonl"));
    for proof in [
        r#"--shout","by":"healthy::e2e shouts","#,
        r#"a_long_sum_is_refused","#,
    ] {
        let noticed = format!(r#"{proof}"outcome":"noticed","how":"failure""#);
        project.edit(
            "whole.jsonl",
            &noticed,
            &format!(r#"{proof}"outcome":"passed""#),
        );
    }
    project.edit("whole.jsonl", "--shout", HOSTILE);
    let exemption = format!("[[exempt]]\nentry = 'rule:sum.at-most-three'\nreason = \"{HOSTILE}\"");
    project.write("ex.toml", exemption);
    project
}

fn checked(format: &str) -> String {
    hostile().stdout(&format!(
        "check whole.jsonl --exemptions ex.toml --format {format}"
    ))
}

#[test]
fn text_holds_no_control_characters() {
    let text = checked("text");
    assert!(text.contains(r"[a](b)\n::error::100%,\u{1b}[2J is unnoticed"));
    assert!(!text.contains('\u{1b}') && !text.contains("\n::"));
}

#[test]
fn json_names_each_problem_and_its_entry() {
    let report: Value = serde_json::from_str(&checked("json")).unwrap();
    assert_eq!(
        (&report["ok"], &report["level"]),
        (&json!(false), &json!("proven"))
    );
    let problems = report["problems"].as_array().unwrap();
    assert_eq!(problems.len(), 1);
    assert!(
        problems[0]["entry"]
            .as_str()
            .unwrap()
            .starts_with("flag:greet <script>")
    );
    assert!(
        problems[0]["message"]
            .as_str()
            .unwrap()
            .contains("is unnoticed")
    );
}

#[test]
fn a_github_annotation_is_one_line_whatever_it_holds() {
    let annotations = checked("github");
    let commands: Vec<&str> = annotations
        .lines()
        .filter(|line| line.starts_with("::"))
        .collect();
    assert_eq!(commands.len(), 1);
    assert!(commands[0].starts_with("::error title=flag%3Agreet "));
    assert!(commands[0].contains("%0A%3A%3Aerror%3A%3A100%25%2C"));

    let project = Project::with_samples();
    project.write("ex.toml", "\n[[exempt]]\nentry = 'cli:greet'\nreason = 'r'");
    let check = project.run("check whole.jsonl --exemptions ex.toml --format github");
    check
        .code(1)
        .stdout(contains("::error file=ex.toml,line=3,title=cli%3Agreet::"));
}

#[test]
fn markdown_keeps_names_and_reasons_in_their_cells() {
    let markdown = checked("markdown");
    let escaped = r"&lt;script&gt;x&lt;/script&gt;\|\`\[a\](b) ::error::100%";
    assert_eq!(markdown.matches(escaped).count(), 2, "{markdown}");
    assert!(markdown.contains("| flag | 0 | 0 | 0 | 0 | 0 | 1 | 1 |"));
}

#[test]
fn the_page_is_self_contained_and_keeps_names_as_text() {
    let project = hostile();
    project
        .run("report whole.jsonl --exemptions ex.toml --html page.html")
        .success();
    let page = project.read("page.html");
    assert_eq!(page.matches("<script>").count(), 1);
    assert!(page.contains("flag:greet &lt;script&gt;") && page.contains("exempt: &lt;script&gt;"));
    assert!(page.contains("<th><span>local</span></th><th><span>remote</span></th>"));
    assert!(page.contains("Noticed by <code>healthy::e2e the_greeting_can_change</code>"));
    assert!(!page.contains("src=") && !page.contains("http:") && !page.contains("https:"));
}

#[test]
fn sql_answers_questions() {
    let project = Project::with_samples();
    let query = "SELECT e.test, state, count(*) AS n FROM evidence e JOIN entries ON id = entry \
                 WHERE e.kind = 'op' GROUP BY 1";
    let rows = project
        .run(&format!("sql \"{query}\" whole.jsonl"))
        .success();
    rows.stdout("test\tstate\tn\nhealthy::e2e sums_in_both_places\tproven\t2\n");
    let json = project
        .stdout("sql --json \"SELECT how FROM proofs WHERE entry LIKE 'rule:%'\" whole.jsonl");
    assert_eq!(
        serde_json::from_str::<Value>(&json).unwrap(),
        json!([{ "how": "failure" }])
    );
}

#[test]
fn sql_cannot_write() {
    let project = Project::with_samples();
    for query in [
        "DELETE FROM entries RETURNING id",
        "ATTACH 'new.db' AS new",
        "VACUUM INTO 'new.db'",
        "SELECT 1; DROP TABLE entries",
        "SELEC",
    ] {
        project
            .run(&format!("sql \"{query}\" whole.jsonl"))
            .code(2)
            .stdout("");
    }
    assert!(!project.path("new.db").exists());
}

#[test]
fn diff_lists_what_was_added_removed_gained_and_lost() {
    let project = hostile();
    project
        .run("diff old.jsonl whole.jsonl")
        .success()
        .stdout(contains("added   flag:greet <script>"))
        .stdout(contains("removed flag:greet --shout (was proven)"))
        .stdout(contains(
            "lost    rule:sum.at-most-three (proven -> unnoticed)",
        ))
        .stdout(contains("cli:").not());
    project
        .run("diff whole.jsonl old.jsonl")
        .stdout(contains("gained  rule:sum.at-most-three"));
    project.run("diff old.jsonl old.jsonl").success().stdout("");
}

#[test]
fn report_history_gives_the_trend_in_order_of_date() {
    let project = Project::with_samples();
    project.write_with_dead_flag("first.jsonl");
    project.write("second.jsonl", project.read("whole.jsonl"));
    for (file, month) in [("first.jsonl", 1), ("second.jsonl", 2), ("whole.jsonl", 3)] {
        let header = format!(r#""ledger":1,"project":"<app>","date":"2027-0{month}-01T00:00:00Z""#);
        project.edit(file, r#""ledger":1"#, &header);
    }
    project
        .run("report whole.jsonl --html page.html --history second.jsonl whole.jsonl first.jsonl")
        .success();
    let page = project.read("page.html");
    let (header, trend) = page.split_once("<h2>Trend").unwrap();
    assert!(header.contains("<h1>&lt;app&gt; ") && header.contains(">2027-03-01</time>"));
    let trend = trend.split("</ol>").next().unwrap();
    let words = trend
        .split(['<', '>'])
        .filter(|it| it.ends_with('%') || it.starts_with("2027"));
    assert_eq!(
        Vec::from_iter(words),
        [
            "87%",
            "2027-01-01",
            "100%",
            "2027-02-01",
            "100%",
            "2027-03-01"
        ]
    );
}

#[test]
fn the_page_has_the_strength_of_each_proof_and_the_assertion_that_failed() {
    let project = Project::with_samples();
    let proof = r#"--shout","by":"healthy::e2e shouts","outcome":"noticed","how":"failure""#;
    let failure = r#","why":"refusal","failure":{"message":"m","source":"assert!(a < b);"}"#;
    project.edit("whole.jsonl", proof, &format!("{proof}{failure}"));
    project.run("report whole.jsonl").success();
    let page = project.read("target/ledger/report.html");
    for part in [
        "The proof is strong.",
        "The proof is weak: refusal.",
        "assert!(a &lt; b);",
    ] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn report_badge_has_the_share_that_is_proven_rounded_down() {
    let project = Project::with_samples();
    project.write_with_dead_flag("dead.jsonl");
    project.run("report dead.jsonl --badge badge.svg").success();
    assert!(project.read("badge.svg").contains(">87% proven</text>"));
    assert!(!project.path("target").exists());
    project.run("report 1.jsonl --badge badge.svg").success();
    assert!(project.read("badge.svg").contains(">incomplete</text>"));
}
