//! Each kind of entry, in a program that has a dead input and a live twin of each.

use predicates::prelude::*;
use predicates::str::contains;
use serde_json::{Value, json};

use crate::support::{Project, Report};

const PROVEN: [&str; 41] = [
    "arg:add <live_note>",
    "cli:add",
    "cli:completion",
    "cli:list",
    "cli:load",
    "env:PLANTED_LIVE",
    "env:PLANTED_LIVE_CONSTANT",
    "env:PLANTED_LIVE_ELSEWHERE",
    "env:PLANTED_LIVE_FLAG",
    "field:Action::Move.live",
    "field:Config.action",
    "field:Config.extras",
    "field:Config.level",
    "field:Config.live-size",
    "field:Config.mode",
    "field:Config.pages",
    "field:Config.strict",
    "field:Filter.live",
    "field:Flat.live",
    "field:NewNote.live",
    "field:Page.live",
    "field:Row.live",
    "field:Strict.live",
    "flag:--hook-live",
    "flag:add --each",
    "flag:add --live",
    "flag:admin --live",
    "flag:list --format",
    "flag:list --with",
    "op:DELETE /v2/notes/{id}",
    "op:GET /inner/ping",
    "op:GET /old",
    "op:GET /v2/notes",
    "op:POST /v2/notes",
    "value:Extra=Live",
    "value:Level=live",
    "value:Mode=Live",
    "value:completion <shell>=bash",
    "value:completion <shell>=fish",
    "value:list --format=live",
    "value:list --with=live",
];

const UNNOTICED: [&str; 24] = [
    "arg:add <dead_note>",
    "cli:dead",
    "env:PLANTED_DEAD",
    "env:PLANTED_DEAD_FLAG",
    "field:Action::Move.dead",
    "field:Config.dead-renamed",
    "field:Filter.dead",
    "field:Flat.dead",
    "field:NewNote.dead",
    "field:Page.dead",
    "field:Row.dead",
    "field:Strict.dead",
    "flag:--hook-dead",
    "flag:add --dead",
    "flag:add --first",
    "flag:admin --dead",
    "op:DELETE /v2/dead/{id}",
    "op:GET /dead",
    "op:GET /dead/redirect",
    "value:Extra=Dead",
    "value:Level=dead",
    "value:Mode=Dead",
    "value:list --format=dead",
    "value:list --with=dead",
];

const UNREACHED: [&str; 4] = [
    "env:PLANTED_UNSET",
    "flag:--dry-run",
    "op:GET /refused",
    "op:GET /untested",
];

/// Every entry of `planted` has its right state, and there is no other entry.
pub fn assert_planted(report: &Report) {
    let mut expected = Vec::from_iter(PROVEN.map(|id| (id, "proven")));
    expected.extend(UNNOTICED.map(|id| (id, "unnoticed")));
    expected.extend(UNREACHED.map(|id| (id, "unreached")));
    expected.sort_unstable();
    // axum 0.7 spells a parameter with a colon.
    let states = report.states().into_iter();
    let states = Vec::from_iter(states.map(|(id, state)| (id.replace(":id", "{id}"), state)));
    assert_eq!(
        Vec::from_iter(states.iter().map(|(id, state)| (&**id, *state))),
        expected
    );

    let facets = |id: &str| {
        let facets = report.entry(id)["facets"].as_array().unwrap().iter();
        Value::from_iter(facets.map(|it| (it["facet"].as_str().unwrap(), it["state"].clone())))
    };
    assert_eq!(facets("flag:add --each"), json!({ "repeated": "proven" }));
    assert_eq!(
        facets("flag:add --first"),
        json!({ "repeated": "unnoticed" })
    );
    assert_eq!(
        facets("flag:--dry-run"),
        json!({ "add": "proven", "completion": "proven", "dead": "unreached", "list": "unnoticed", "load": "proven" })
    );
}

fn line_of(project: &Project, file: &str, text: &str) -> usize {
    1 + project
        .read(file)
        .lines()
        .position(|line| line.contains(text))
        .unwrap()
}

#[test]
fn each_dead_input_is_found_and_each_twin_is_proven_with_no_file_changed() {
    let project = Project::fixture("planted");
    // Cargo drops from the copied lock file what the fixture does not use.
    project
        .cargo("metadata --format-version 1 --filter-platform host-tuple")
        .success();
    project.commit(".");
    project.run("").code(1);
    assert_planted(&project.check(""));
    let status = project.program("git", "status --short").output().unwrap();
    assert_eq!(status.stdout, b"?? target/\n");
}

#[test]
fn list_gives_each_entry_its_help_and_its_line() {
    let project = Project::fixture("planted");
    let list = Report(serde_json::from_str(&project.stdout("list --format json")).unwrap());
    for (id, file, text, help) in [
        ("cli:add", "src/main.rs", "    Add {", json!("Add a note")),
        (
            "flag:--dry-run",
            "src/main.rs",
            "dry_run: bool",
            json!("Change nothing"),
        ),
        (
            "flag:admin --live",
            "src/bin/admin.rs",
            "--live",
            Value::Null,
        ),
        (
            "arg:add <live_note>",
            "src/main.rs",
            "live_note:",
            Value::Null,
        ),
        (
            "value:list --format=live",
            "src/main.rs",
            "    Live,",
            json!("One loud line"),
        ),
        (
            "value:list --with=live",
            "src/main.rs",
            "with: Vec",
            Value::Null,
        ),
        (
            "env:PLANTED_DEAD",
            "src/main.rs",
            "(\"PLANTED_DEAD\")",
            Value::Null,
        ),
        (
            "field:Config.live-size",
            "src/config.rs",
            "live_size:",
            json!("Rows on a page."),
        ),
        (
            "value:Level=live",
            "src/config.rs",
            "    Live,",
            Value::Null,
        ),
        (
            "op:DELETE /v2/notes/{id}",
            "src/bin/service.rs",
            "/notes/{id}",
            Value::Null,
        ),
        ("op:GET /old", "src/bin/service.rs", "/old", Value::Null),
    ] {
        let (entry, line) = (list.entry(id), line_of(&project, file, text));
        assert_eq!(
            entry["location"],
            json!({ "file": file, "line": line }),
            "{id}"
        );
        assert_eq!(entry["help"], help, "{id}");
    }
    assert!(!project.path("target/ledger/ledger.jsonl").exists());
}

#[test]
fn an_entry_from_a_table_is_located_where_its_name_is_written() {
    let project = Project::editable("tabled");
    let table = "const RULES: [&str; 2] = [\n\"a.b\",\n\"c.d\",\n];\nfn main() -> ExitCode {\n\
                 probe::declare(|| RULES.map(|it| Declaration::new(\"rule\", it).help(\"Why\")));";
    project.edit("src/main.rs", "fn main() -> ExitCode {", table);
    let row = format!(
        r"rule:c.d +src/main.rs:{} +Why\n",
        line_of(&project, "src/main.rs", "c.d")
    );
    let sentence = r"promise:greet.names +sentences.toml:\d+ +\w";
    let is_listed = |row: &str| predicates::str::is_match(row).unwrap();
    project
        .run("list")
        .success()
        .stdout(is_listed(&row).and(is_listed(sentence)));
}

#[test]
fn each_report_has_the_location() {
    let project = Project::fixture("planted");
    project.run("run --level reached").code(1);
    let line = line_of(&project, "src/main.rs", "dry_run: bool");
    let place = format!("src/main.rs:{line}");
    project.run("report --html page.html").success();
    for output in [
        project.stdout("check --level reached"),
        project.stdout("check --level reached --format markdown"),
        project.stdout("check --level reached --format junit"),
        project.stdout("explain flag:--dry-run"),
        project
            .stdout("sql \"SELECT file || ':' || line FROM entries WHERE id = 'flag:--dry-run'\""),
        project.read("page.html").replace("&#x2f;", "/"),
    ] {
        assert!(output.contains(&place), "{output}");
    }
    let annotation = format!("::error file=src/main.rs,line={line},title=flag");
    project
        .run("check --level reached --format github")
        .stdout(contains(annotation));
    assert_eq!(
        project.check("").entry("flag:--dry-run")["location"]["line"],
        line
    );
}

#[test]
fn init_proposes_the_input_types_and_extractors_need_no_mention() {
    let project = Project::fixture("planted");
    project.edit("Cargo.toml", "inputs = [\"Config\"]", "");
    let init = project.run("init --level reached").success();
    init.stdout(contains("inputs = [\"Config\", \"Page\"]"));
    let report = project.check("");
    let fields = report
        .states()
        .into_iter()
        .filter(|it| it.0.starts_with("field:"));
    assert_eq!(
        Vec::from_iter(fields.map(|(id, _)| id)),
        [
            "field:Filter.dead",
            "field:Filter.live",
            "field:NewNote.dead",
            "field:NewNote.live"
        ]
    );
}

#[test]
fn kinds_limits_the_kinds() {
    let project = Project::fixture("planted");
    project.edit(
        "Cargo.toml",
        "per-command",
        "kinds = ['arg']\n# per-command",
    );
    project.run("run --level reached").success();
    let arguments = ["arg:add <dead_note>", "arg:add <live_note>"];
    assert_eq!(
        project.check("").states(),
        arguments.map(|id| (id, "reached"))
    );
    project.edit("Cargo.toml", "['arg']", "['arg', 'args']");
    project
        .run("list")
        .code(2)
        .stderr(contains("`kinds` names `args`"));
}

#[test]
fn the_first_subject_is_the_main_one() {
    let project = Project::fixture("planted");
    project.edit("Cargo.toml", "--dry-run", "planted --dry-run");
    project.configure("subject = ['admin', 'planted']");
    let report = project.run_only("test(=second_binary) | test(=positionals)");
    report.assert("flag:--live", "proven", "");
    report.assert("cli:planted add", "proven", "");
    report.assert("arg:planted add <live_note>", "proven", "");
    report.assert("value:planted list --with=live", "unreached", "");
    assert!(report.states().iter().all(|(id, _)| !id.starts_with("op:")));
}

#[test]
fn a_glob_exempts_what_it_matches_until_none_needs_it() {
    let project = Project::fixture("planted");
    project.run("run -E test(=flattened)").code(3);
    let exempt = |glob: &str| {
        let row = format!("[[exempt]]\nentry = '{glob}'\nreason = 'Later.'");
        project.write("ledger-exemptions.toml", row);
        project.check("")
    };
    let problems = |report: Report| report.0["problems"].to_string();
    let report = exempt("field:Flat.*");
    report.assert("field:Flat.dead", "exempt", "Later.");
    report.assert("field:Flat.live", "proven", "");
    assert!(!problems(report).contains("the exemption for"));
    assert!(problems(exempt("field:Flat.l*")).contains("is no longer needed"));
    assert!(problems(exempt("field:Flot.*")).contains("is unknown"));
}

#[test]
fn a_replayed_route_answers_with_its_own_status() {
    let project = Project::fixture("planted");
    let replay =
        |op: &str, test: &str| project.run(&format!("replay '{op}' 'planted::service {test}'"));
    replay(
        "op:DELETE /v2/dead/{id}",
        "only_the_status_and_the_shape_are_checked",
    )
    .success()
    .stderr(contains("never fired").not());
    replay("op:DELETE /v2/notes/{id}", "notes_come_and_go").code(4);
    replay("op:GET /old", "notes_come_and_go")
        .success()
        .stderr(contains("never fired"));
    replay("op:GET /old", "gone")
        .code(2)
        .stderr(contains("there is no test"));
}
