use mcpx_harness::{Fake, Item, Value, World, claim, contains, json, wait_until};

use super::{database, json_of};
use crate::column;

fn with_schema(schema: &str) -> Item {
    Item::tool("find").listing(format!(r#"{{"name": "find", "inputSchema": {schema}}}"#))
}

/// Each change as `CHANGE SERVER.TOOL`.
#[track_caller]
fn changes(world: &World, command: &str) -> Vec<String> {
    let line =
        |it: &Value| format!("{} {}.{}", it["change"], it["server"], it["tool"]).replace('"', "");
    let changes = json_of(world, command);
    changes.as_array().unwrap().iter().map(line).collect()
}

fn upgrade(world: &World, fake: Fake) {
    world.install("fake", fake);
    world.mcpx(["restart", "fake"]).stdout();
    world.mcpx(["refresh", "fake"]).stdout();
}

#[test]
fn history_has_what_was_added_changed_and_removed() {
    let before = r#"{"type": "object", "properties": {"q": {"type": "string", "default": null}}}"#;
    let after = r#"{"type": "object", "properties": {"q": {"type": "number"}, "n": {}}}"#;
    let world = World::with_server(Fake::tools(["old"]).with(with_schema(before)));
    world.mcpx(["ls"]).stdout();
    upgrade(&world, Fake::new().with(with_schema(after)));

    assert_eq!(
        changes(&world, "history"),
        [
            "added fake.find",
            "added fake.old",
            "changed fake.find",
            "removed fake.old"
        ]
    );
    assert_eq!(
        json_of(&world, "history fake.find")[1]["differences"],
        json!([
            {"path": "inputSchema.properties.q.type", "before": "string", "after": "number"},
            {"path": "inputSchema.properties.q.default", "before": null},
            {"path": "inputSchema.properties.n", "after": {}},
        ])
    );
    (world.mcpx(["history", "fake.find"]).assert())
        .stdout(contains(r#"q.type: "string" -> "number""#));
    world
        .mcpx(["history", "absent"])
        .assert()
        .code(1)
        .stderr(contains("unknown server"));
}

#[test]
fn the_same_schema_in_another_order_or_from_another_daemon_run_is_no_change() {
    let world =
        World::with_server(Fake::new().with(with_schema(r#"{"type": "object", "title": "t"}"#)));
    world.mcpx(["ls"]).stdout();
    world.mcpx(["stop"]).stdout();
    upgrade(
        &world,
        Fake::new().with(with_schema(r#"{"title":"t","type":"object"}"#)),
    );
    assert_eq!(changes(&world, "history"), ["added fake.find"]);
}

#[test]
fn since_leaves_out_older_changes() {
    let world = World::with_server(Fake::tools(["a"]));
    assert_eq!(changes(&world, "history --since 1h"), ["added fake.a"]);
    assert_eq!(changes(&world, "history --since 2999-01-01"), [""; 0]);
}

#[test]
fn a_server_is_recorded_as_soon_as_it_is_added_or_reloaded() {
    let world = World::with_server(Fake::tools(["idle"]));
    let http = world.http();
    http.get("/v1/log").ok();
    // The file is read, since to ask for the history would itself list the servers.
    let until_recorded = |tool: &str| {
        wait_until("the tool to be recorded", || {
            let store = database(&world);
            let mut select = store
                .prepare("SELECT 1 FROM tool_history WHERE tool = ?")
                .unwrap();
            select.exists([tool]).unwrap()
        });
    };

    claim("promise:history.every-change");
    let mut entry = world.install("new", Fake::tools(["first"]));
    entry["mcpx"] = json!({"default": false});
    world.set("mcpServers.new", entry);
    http.get("/v1/status").ok();
    until_recorded("first");
    world.install("new", Fake::tools(["second"]));
    world.set("mcpServers.new.env.VERSION", "2");
    http.get("/v1/status").ok();
    until_recorded("second");

    assert_eq!(world.fake().pids(), [0; 0]);
    let history = http.get("/v1/catalog/history?server=new").ok();
    assert_eq!(
        column(&history["changes"], "tool"),
        json!(["first", "second", "first"])
    );
}

#[test]
fn a_secret_that_a_description_quotes_is_not_kept() {
    let described = |text: &str| Fake::new().with(Item::tool("a").field("description", text));
    let world = World::with_server(described("uses s3cret-key"));
    world.set("mcpServers.fake.env.KEY", "s3cret-key");
    world.mcpx(["ls"]).stdout();
    upgrade(&world, described("plain"));
    let changed = &json_of(&world, "history")[1];
    assert_eq!(changed["differences"][0]["before"], "uses ${KEY}");
}

#[test]
fn tools_that_are_listed_from_the_cache_are_in_the_history_too() {
    let world = World::with_server(Fake::tools(["a"]));
    world.mcpx(["ls"]).stdout();
    world.mcpx(["stop"]).stdout();
    wait_until("the daemon to end", || world.processes().is_empty());
    std::fs::remove_file(world.state_dir().join("mcpx.db")).unwrap();
    assert_eq!(changes(&world, "history"), ["added fake.a"]);
}

#[test]
fn an_alias_has_its_targets_history_without_what_it_filters_out() {
    let world = World::with_server(Fake::tools(["get", "put"]));
    world.set(
        "mcpServers.view",
        json!({"aliasOf": "fake", "mcpx": {"tools": ["g*"]}}),
    );
    assert_eq!(changes(&world, "history view"), ["added view.get"]);
    world.set("mcpServers.fake.mcpx.excludeTools", json!(["get"]));
    assert_eq!(changes(&world, "history"), ["added fake.put"]);
}

#[test]
fn only_the_last_fifty_changes_of_a_tool_are_kept() {
    let world = World::with_server(Fake::tools(["other"]).with(with_schema("{}")));
    json_of(&world, "history");
    let repeat = "INSERT INTO tool_history (time_ms, daemon, server, tool, new_definition)
        WITH RECURSIVE times(n) AS (SELECT 1 UNION SELECT n + 1 FROM times WHERE n < 60)
        SELECT time_ms, daemon, server, tool, new_definition FROM tool_history, times
        WHERE tool = 'find'";
    database(&world).execute(repeat, []).unwrap();
    upgrade(
        &world,
        Fake::tools(["other"]).with(with_schema(r#"{"title": "t"}"#)),
    );

    let kept = changes(&world, "history fake.find --limit 99");
    assert_eq!((kept.len(), &*kept[49]), (50, "changed fake.find"));
    assert_eq!(changes(&world, "history fake.other"), ["added fake.other"]);
}

#[test]
fn the_limit_counts_only_the_changes_that_are_shown() {
    let world = World::with_server(Fake::tools(["a", "b", "c"]));
    world.set("mcpServers.fake.mcpx.excludeTools", json!(["c"]));
    assert_eq!(changes(&world, "history --limit 1"), ["added fake.b"]);
}

#[test]
fn a_tool_that_is_long_gone_is_forgotten_though_the_log_is_young() {
    let world = World::with_server(Fake::tools(["gone", "kept"]));
    world.mcpx(["ls"]).stdout();
    upgrade(&world, Fake::tools(["kept"]));
    assert_eq!(changes(&world, "history").len(), 3);
    let older = "UPDATE tool_history SET time_ms = 1";
    database(&world).execute(older, []).unwrap();
    json_of(&world, "log");
    assert_eq!(changes(&world, "history"), ["added fake.kept"]);
}
