//! The `in-name-only` command, on a small ledger with one row of each kind.

use std::process::Command;
use std::{env, fs};

use assert_cmd::assert::{Assert, OutputAssertExt};
use predicates::str::contains;
use tempfile::TempDir;

const BODY: &str = r#"{"record":"entry","id":"cli:get"}
{"record":"entry","id":"cli:put","help":"Puts *it*","location":{"file":"src/a.rs","line":7}}
{"record":"entry","id":"flag:get --<b>|x"}
{"record":"entry","id":"op:GET /v1/get"}
{"record":"entry","id":"setting:get.dead"}
{"record":"entry","id":"setting:get.half","facets":["local","remote"]}
{"record":"entry","id":"requirement:get.answers","facets":["new","old"],"sentence":{"text":"It answers.","touches":["cli:get"],"link":"https://spec.example/#a"}}
{"record":"finding","id":"put.one","state":"minimal","summary":"It takes one item.","about":{"entry":"cli:put"}}
{"record":"test","id":"p::t gets"}
{"record":"test","id":"p::t puts_many"}
{"record":"shard"}
{"record":"verdict","of":"p::t gets","verdict":"passed","ms":1}
{"record":"verdict","of":"p::t puts_many","verdict":"passed","ms":1}
{"record":"gap","finding":"put.one","by":"p::t puts_many"}
{"record":"claim","entry":"requirement:get.answers","site":"t.rs:1:1","by":"p::t gets"}
{"record":"miss","entry":"setting:get.dead","by":"p::t gets","why":"set"}
{"record":"miss","entry":"setting:get.half","by":"p::t gets","why":"set"}
{"record":"proof","entry":"cli:get","by":"p::t gets","outcome":"noticed","how":"failure"}
{"record":"proof","entry":"flag:get --<b>|x","by":"p::t gets","outcome":"passed"}
{"record":"proof","entry":"setting:get.half","facet":"local","by":"p::t gets","outcome":"noticed","how":"failure"}
{"test":"p::t gets","kind":"cli","name":"get"}
{"test":"p::t gets","kind":"flag","name":"get --<b>|x"}
{"test":"p::t gets","kind":"setting","name":"get.half","facet":"local"}"#;

struct Audit(TempDir);

impl Audit {
    fn of(body: &str) -> Self {
        let audit = Self(TempDir::new().unwrap());
        audit.record(body);
        audit.write(
            "ex.toml",
            "[[exempt]]\nentry = 'op:GET /v1/get'\nreason = 'No *printer*.'",
        );
        audit
    }

    fn record(&self, body: &str) {
        let trailer = format!(r#"{{"record":"end","lines":{}}}"#, body.lines().count());
        self.write(
            "l.jsonl",
            &format!("{{\"ledger\":1,\"profile\":\"ci\"}}\n{body}\n{trailer}\n"),
        );
    }

    fn run(&self, args: &[&str]) -> Assert {
        let mut command = Command::new(env::var("CARGO_BIN_EXE_in-name-only").unwrap());
        command
            .current_dir(self.0.path())
            .args(["l.jsonl", "--exemptions", "ex.toml"]);
        command.args(args).assert()
    }

    fn write(&self, file: &str, text: &str) {
        fs::write(self.0.path().join(file), text).unwrap();
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.0.path().join(file)).unwrap()
    }
}

#[test]
fn the_list_has_each_gap_with_its_evidence_and_a_command() {
    let audit = Audit::of(BODY);
    audit.run(&[]).success();
    let list = audit.read("docs/in-name-only.md");
    let is_content = |line: &&str| line.starts_with("##") || line.contains(':');
    let content: Vec<&str> = list.lines().filter(is_content).skip(1).collect();
    assert_eq!(
        content,
        [
            "## Absent",
            "### get",
            "| `setting:get.dead` |  |  | unreached: set and never read | `cargo ledger explain setting:get.dead` |",
            "## Minimal",
            "### put",
            r"| `cli:put` | Puts \*it\* | `src/a.rs:7` | finding: It takes one item. | `cargo nextest run --no-capture -E '(binary_id(=p::t) & test(=puts_many))'` |",
            "## Partial",
            "### get",
            "| `setting:get.half [remote]` |  |  | unreached: set and never read | `cargo ledger explain setting:get.half` |",
            "## Untested",
            "### get",
            r"| flag:get --&lt;b&gt;\|x |  |  | unnoticed: every test that reaches it passes with it switched off | cargo ledger explain 'flag:get --&lt;b&gt;\|x' |",
            r"| `op:GET /v1/get` |  |  | unreached: never touched; exempt: No \*printer\*. | `cargo ledger explain 'op:GET /v1/get'` |",
            "| `requirement:get.answers` | It answers. |  | unreached: no test that claims it reaches what it touches, in that facet | `cargo ledger explain requirement:get.answers` |",
        ]
    );
}

#[test]
fn a_weak_entry_is_listed_and_counted_apart() {
    let body = BODY.replace("\"old\"", "\"local\"");
    let audit = Audit::of(&body.replacen("failure", "timeout", 1));
    audit.run(&[]).success();
    let list = audit.read("docs/in-name-only.md");
    let (_, weak) = list.split_once("## Weak").unwrap();
    assert!(weak.contains("| `cli:get` |  |  | weak: a test only runs out of time"));
    assert!(weak.contains("| `requirement:get.answers [local]` | It answers. |  | weak: "));
    let matrix = audit.read("docs/requirements.md");
    assert!(matrix.contains(
        "0 of 2 applicable cells are claimed by a test. Of the rest, 1 are weak, 0 relayed,"
    ));
}

#[test]
fn a_ledger_of_another_revision_writes_no_page_unless_a_flag_allows_it() {
    let audit = Audit::of(BODY);
    let revised = r#""profile":"ci","revision":"0123abc""#;
    let ledger = audit.read("l.jsonl").replace(r#""profile":"ci""#, revised);
    audit.write("l.jsonl", &ledger);
    audit.write("Cargo.toml", "[workspace]");
    let commit = "git init -q && git add Cargo.toml && git -c user.name=t \
                  -c user.email=t@example.com -c commit.gpgsign=false commit -qm t";
    let mut shell = Command::new("sh");
    shell.current_dir(audit.0.path()).args(["-c", commit]);
    shell.assert().success();
    audit.run(&[]).code(3).stderr(contains("0123abc"));
    assert!(!audit.0.path().join("docs").exists());
    audit.run(&["--allow-other-revision"]).success();
}

#[test]
fn the_inventory_and_the_matrix_give_each_facet_its_state() {
    let audit = Audit::of(&BODY.replace("\"old\"", "\"local\""));
    audit.run(&[]).success();
    let inventory = audit.read("docs/features.md");
    assert!(inventory.contains(
        "| `cli:get` | proven |  |  |\n| `cli:put` | finding | Puts \\*it\\* | `src/a.rs` |"
    ));
    assert!(
        inventory.contains("| `setting:get.half` | unreached | local: proven; remote: unreached |")
    );
    let matrix = audit.read("docs/requirements.md");
    assert!(matrix.contains("1 of 2 applicable cells"));
    assert!(
        matrix.contains("It answers. [Source](https://spec.example/#a) | claimed | unreached |")
    );
}

#[test]
fn the_matrix_counts_each_role_and_revision_apart() {
    let facets = r#"["client/1","server/1","server/2"]"#;
    let body = BODY.replace(r#"["new","old"]"#, facets);
    let audit = Audit::of(&body.replace("\"local\"", "\"server/2\""));
    audit.run(&[]).success();
    let matrix = audit.read("docs/requirements.md");
    let summary = "| Claimed as | 1 | 2 |\n|---|---|---|\n\
                   | client | 0 of 1 | 0 of 0 |\n| server | 0 of 1 | 1 of 1 |\n";
    assert!(matrix.contains(summary), "{matrix}");
    let sentence = "It answers. [Source](https://spec.example/#a)";
    assert!(matrix.contains(&format!("| client | {sentence} | unreached |  |")));
    assert!(matrix.contains(&format!("| server | {sentence} | unreached | claimed |")));
}

#[test]
fn check_fails_with_a_diff_only_when_a_state_or_reason_changed() {
    let audit = Audit::of(BODY);
    audit.run(&["--check"]).code(1);
    audit.run(&[]).success();
    let page = audit.read("docs/features.md");
    audit.write("docs/features.md", &page.replace('\n', "\r\n"));

    audit.record(&BODY.replace("p::t gets", "p::t renamed").replace(
        r#""how":"failure""#,
        r#""how":"failure","failure":{"message":"no"}"#,
    ));
    audit.write(
        "l.jsonl",
        &audit.read("l.jsonl").replace("\"line\":7", "\"line\":8"),
    );
    audit.run(&["--check"]).success();

    audit.record(&BODY.replace(
        r#""outcome":"passed""#,
        r#""outcome":"noticed","how":"failure""#,
    ));
    let stale = audit.run(&["--check"]).code(1);
    stale
        .stdout(contains("\n-| flag:get"))
        .stdout(contains("in-name-only.md is stale"));
    assert!(audit.read("docs/in-name-only.md").contains("flag:get"));
}

#[test]
fn a_ledger_that_lacks_a_verdict_writes_no_page() {
    for (from, to, code, cause) in [
        (
            r#"{"record":"shard"}"#,
            r#"{"record":"shard","partition":"hash:1/2"}"#,
            3,
            "hash:2/2",
        ),
        (
            r#""id":"cli:get""#,
            r#""id":"cli:get","profile":"slow""#,
            3,
            "--profile slow",
        ),
        (
            r#"proof","entry":"cli:get"#,
            r#"proof","entry":"cli:put"#,
            3,
            "was not hollowed",
        ),
        (
            r#"many","verdict":"passed"#,
            r#"many","verdict":"failed"#,
            4,
            "puts_many failed",
        ),
    ] {
        let audit = Audit::of(&BODY.replace(from, to));
        audit.run(&[]).code(code).stderr(contains(cause));
        assert!(!audit.0.path().join("docs").exists());
    }
}

#[test]
fn a_truncated_ledger_exits_3_unless_a_test_failed() {
    for (verdict, code, cause) in [("passed", 3, "truncated"), ("failed", 4, "gets failed")] {
        let audit = Audit::of(&BODY.replacen("passed", verdict, 1));
        let whole = audit.read("l.jsonl");
        audit.write("l.jsonl", whole.trim_end().rsplit_once('\n').unwrap().0);
        audit.run(&[]).code(code).stderr(contains(cause));
        assert!(!audit.0.path().join("docs").exists());
    }
}

#[test]
fn a_page_that_a_person_wrote_is_never_overwritten() {
    let audit = Audit::of(BODY);
    audit.write("features.md", "# Ours");
    audit
        .run(&["--docs", "."])
        .code(2)
        .stderr(contains("features.md was not generated"));
    assert_eq!(audit.read("features.md"), "# Ours");
}

#[test]
fn docs_says_where_the_pages_go() {
    let audit = Audit::of(&BODY.replace("\"old\"", "\"local\""));
    audit.run(&["--docs", "elsewhere"]).success();
    assert!(audit.read("elsewhere/features.md").contains("`cli:get`"));
}

#[test]
fn a_duty_that_holds_in_part_is_listed_and_counted_apart() {
    for (holds, title, counts) in [
        ("relayed", "Relayed", "1 relayed, 0 opt-in"),
        ("opt-in", "Opt-in", "0 relayed, 1 opt-in"),
    ] {
        let body = BODY.replace("\"old\"", "\"local\"");
        let audit =
            Audit::of(&body.replace("\"link\"", &format!("\"holds\":\"{holds}\",\"link\"")));
        audit.run(&[]).success();
        let list = audit.read("docs/in-name-only.md");
        let (_, section) = list.split_once(&format!("## {title}")).unwrap();
        assert!(section.contains(&format!(
            "`requirement:get.answers [local]` | It answers. |  | {holds}: kept"
        )));
        let matrix = audit.read("docs/requirements.md");
        assert!(
            matrix.contains("0 of 2 applicable") && matrix.contains(counts),
            "{matrix}"
        );
    }
}
