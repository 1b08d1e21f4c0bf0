//! `diagnose` and `POST /v1/diagnose`.

use mcpx_harness::{Fake, Item, Value, World, claim, contains, json};

use crate::column;

pub(crate) fn notes() -> Fake {
    let filter = json!({"type": "object", "properties": {"tag": {"type": "string"}}, "additionalProperties": false});
    let properties = json!({"query": {"type": "string"}, "limit": {"type": "integer"}, "order": {"enum": ["newest", "oldest"]}, "filter": filter});
    let input = json!({"type": "object", "properties": properties, "required": ["query"]});
    let find = Item::tool("find-notes").field("description", "Finds notes");
    Fake::new().with(find.field("inputSchema", input))
}

fn world() -> World {
    World::with_servers([("notes", notes())])
}

pub fn diagnostics(world: &World, source: &str) -> Value {
    let request = json!({ "source": source });
    world.http().post("/v1/diagnose", request).ok()["diagnostics"].take()
}

#[test]
fn a_fault_comes_with_its_line_its_cause_and_a_corrected_call() {
    let script = "const q = 'a';\nawait tools.notes.find_notes({ qeury: q, limit: '5' });";
    world().mcpx(["diagnose", script]).assert().code(1).stdout(
        "script:2:7: error: notes.find_notes: the required argument `query` is missing
script:2:7: warning: notes.find_notes: unknown argument `qeury`; did you mean `query`?
script:2:7: error: notes.find_notes: `limit` must be an integer, not a string
  try: tools.notes[\"find-notes\"]({ query: q, limit: 5 })
",
    );
}

#[test]
fn only_what_is_certain_to_fail_is_an_error() {
    let script = "const { notes } = tools;
        notes.find_notes({ query: 'a', colour: 1 });
        notes.find_notes({ query: 'a', filter: { tga: 'x' } });
        call('notes.find-notes', { query: 'a', order: 'new' });
        try { await call('notes', 'find_note', { query }) } catch {}
        tools.ntoes.find_notes({ query });
        (tools => tools.other.thing())(notes);
        return await notes.find_notes({ ...rest });";
    let found = diagnostics(&world(), script);
    assert_eq!(column(&found, "line"), json!([2, 3, 4, 5, 6]));
    assert_eq!(
        column(&found, "severity"),
        json!(["warning", "error", "error", "warning", "error"])
    );
    assert_eq!(
        column(&found, "kind"),
        json!([
            "unknownArgument",
            "unknownArgument",
            "wrongValue",
            "unknownTool",
            "unknownNamespace"
        ])
    );
    assert_eq!(
        found[3]["fix"],
        r#"tools.notes["find-notes"]({ query: query })"#
    );
    assert_eq!(found[4]["fix"], "tools.notes.find_notes({ query: query })");
}

#[test]
fn a_script_is_given_as_code_a_file_a_name_or_on_stdin() {
    let world = world();
    let recipe = "\u{feff}// @param q:string\r\n\r\n// An old line end\rtools.notes.find_notes({ query: @q })\r\n";
    world.write("a file.ts", recipe);
    world.write(".mcpx/scripts/named.ts", recipe);
    for word in [recipe, "a file.ts", "named", "-"] {
        let diagnosis = world
            .mcpx(["diagnose", word, "--json"])
            .stdin(recipe)
            .json();
        assert_eq!(
            diagnosis,
            json!({"ok": true, "diagnostics": [], "calls": ["notes.find_notes"]})
        );
    }
    (world
        .mcpx(["diagnose"])
        .stdin("let a;\nlet b = ;")
        .assert()
        .code(1))
    .stdout(contains("stdin:2:9: error: syntax: "));
    assert!(world.upstream("notes").received("tools/call").is_empty());
}

#[test]
fn a_script_that_does_not_exist_is_an_error() {
    let world = World::new();

    claim("promise:diagnose.missing-script");
    for (word, cause) in [
        ("nightly", "no script named `nightly`"),
        ("./a.ts", "./a.ts"),
    ] {
        (world.mcpx(["diagnose", word]).assert().code(1)).stderr(contains(cause));
    }
    world.write(".mcpx/scripts/nightly.ts", "emit(1)");
    assert!(
        world
            .mcpx(["diagnose", "nightly"])
            .stdout()
            .contains("no problems")
    );
}

#[test]
fn only_the_servers_that_a_script_names_are_started_and_one_that_is_down_is_a_warning() {
    let world = World::with_servers([("notes", notes()), ("idle", notes())]);
    world.set("mcpServers.down.command", "/no/such/program");
    let found = diagnostics(&world, "tools.notes.find_notes(); tools.down.x()");
    assert_eq!(
        column(&found, "kind"),
        json!(["missingArgument", "unchecked"])
    );
    assert_eq!(found[1]["severity"], "warning");
    assert!(world.upstream("idle").pids().is_empty());
}

#[test]
fn source_that_overflows_the_parser_harms_nothing() {
    let world = world();
    let found = diagnostics(&world, &"[(".repeat(500_000));
    assert!(
        found[0]["message"].to_string().contains("nests too deeply"),
        "{found}"
    );
    let long = "f();\n".repeat(1000) + "tools.notes.find_notes()";
    assert_eq!(column(&diagnostics(&world, &long), "line"), json!([1001]));
}

#[test]
fn source_past_the_limit_is_refused() {
    let request = json!({ "source": " ".repeat((1 << 20) + 1) });
    World::new()
        .http()
        .post("/v1/diagnose", request)
        .assert_status(413);
}

#[test]
fn each_kind_of_fault_and_a_schema_that_changed_are_reported() {
    let world = World::with_servers([("notes", notes().with(Item::tool("old")))]);
    let finds = |source: &str, cause: &str| {
        let run = world.mcpx(["diagnose", source]).assert();
        run.code(1).stdout(contains(cause))
    };

    claim("promise:diagnose.finds-it");
    finds("call('notes.find-notes', { query: 1 })", "must be a string");
    finds("tools.other.find()", "unknown namespace `other`");
    finds("tools.notes.drop()", "unknown tool `drop`");
    finds(
        "call('notes.find-notes', { query, x })",
        "unknown argument `x`",
    );

    let input = json!({"type": "object", "properties": {"query": {"type": "array"}}, "required": ["query"]});
    let find = Item::tool("find-notes").field("inputSchema", input);
    world.install("notes", Fake::new().with(find));
    world.mcpx(["restart"]).stdout();
    finds(
        "call('notes.find-notes', { query: 'a' })",
        "schema changed at 2",
    )
    .stdout(contains(r#"properties.query.type was "string""#));
    finds("tools.notes.old()", "the tool was removed at 2");
    let always_wrong = diagnostics(&world, "call('notes.find-notes')");
    assert_eq!(column(&always_wrong, "changed"), json!([null]));
}

#[test]
fn no_script_is_refused_by_a_schema_that_its_server_has_outgrown() {
    let world = world();
    world.mcpx(["ls"]).stdout();
    let input = json!({"type": "object", "properties": {"query": {"type": "number"}}});
    let find = Item::tool("find-notes").field("inputSchema", input);
    world.install("notes", Fake::new().with(find));
    world.mcpx(["stop"]).assert().success();
    let script = "await tools.notes.find_notes({ query: 1 }); 'ran'";
    assert_eq!(world.mcpx(["exec", script]).stdout(), "ran\n");
}

#[test]
fn a_call_that_a_constant_switches_off_refuses_no_script() {
    let world = world();
    let script = "const LIVE = false;
        if (LIVE) tools.notes.a();
        if (!LIVE) {} else tools.notes.b();
        LIVE && tools.notes.c();
        !LIVE || tools.notes.d();
        LIVE ? tools.notes.e() : 'ran'";
    (world.mcpx(["exec", script]).assert().success())
        .stdout("ran\n")
        .stderr(contains("warning: notes.a: unknown tool"));
    let live = diagnostics(&world, &script.replace("false", "true"));
    assert_eq!(column(&live, "severity"), json!(vec!["error"; 5]));
}

#[test]
fn the_preflight_keeps_to_the_namespaces_on_offer_and_names_a_slip_among_them() {
    let world = World::with_servers([("notes", notes()), ("other", notes())]);
    for side in [&[][..], &["--remote"]] {
        let run = |ns, source| world.mcpx(["exec", "--ns", ns, source]).args(side).assert();
        let script = "await tools.other.find_notes({ query: 'a' })";
        (run("notes", script).code(1)).stderr(contains(
            "warning: other.find_notes: this run has no namespace `other`",
        ));
        (run("ntoes", "1").success().stdout("1\n"))
            .stderr(contains("warning: the offered `ntoes` is no namespace"));
        run("notes", "1").success().stderr("");
    }
    assert!(world.upstream("other").pids().is_empty());
}
