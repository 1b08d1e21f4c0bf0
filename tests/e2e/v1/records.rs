//! The log, the history of tools, and artifacts.

use mcpx_harness::{Fake, World, json};

use crate::column;

#[test]
fn each_part_of_a_record_decides_which_query_finds_it() {
    let world = World::new();
    let http = world.http();
    for record in [
        json!({"name": "plain"}),
        json!({"name": "script", "kind": "exec"}),
        json!({"name": "hosted", "server": "host"}),
        json!({"name": "mine", "session": "s"}),
        json!({"name": "failed", "ok": false}),
        json!({"name": "explained", "message": "no ink"}),
        json!({"name": "turn", "trace": "t"}),
        json!({"name": "step", "parent": "t", "durationMs": 12.5}),
    ] {
        http.post("/v1/log", record).ok();
    }
    for (query, names) in [
        ("kind=exec", json!(["script"])),
        ("tool=plain", json!(["plain"])),
        ("server=host", json!(["hosted"])),
        ("session=s", json!(["mine"])),
        ("failed=true", json!(["failed", "explained"])),
        ("text=ink", json!(["explained"])),
        ("chain=t", json!(["turn", "step"])),
    ] {
        let log = http.get(&format!("/v1/log?{query}")).ok();
        assert_eq!(column(&log["records"], "name"), names, "{query}");
    }
    assert_eq!(http.get("/v1/stats").ok()["totals"]["totalMs"], 12.5);
}

#[test]
fn top_keeps_the_first_rows_of_the_figures() {
    let world = World::new();
    let http = world.http();
    for name in ["rare", "usual", "usual"] {
        http.post("/v1/log", json!({"name": name})).ok();
    }
    let stats = http.get("/v1/stats?top=1").ok();
    assert_eq!(column(&stats["rows"], "name"), json!(["usual"]));
}

#[test]
fn history_keeps_to_a_server_a_tool_or_the_latest() {
    let fake = Fake::tools(["a", "b"]);
    let world = World::with_servers([("one", fake.clone()), ("two", fake)]);
    let changed = |query: &str, key| {
        let history = world.http().get(&format!("/v1/catalog/history?{query}"));
        column(&history.ok()["changes"], key)
    };
    assert_eq!(changed("server=two", "server"), json!(["two", "two"]));
    assert_eq!(changed("tool=a", "tool"), json!(["a", "a"]));
    assert_eq!(changed("limit=1", "tool"), json!(["b"]));
}

#[test]
fn an_artifact_is_served_as_its_text_or_bytes_under_its_type() {
    let world = World::new();
    let http = world.http();
    for artifact in [
        json!({"name": "a.txt", "text": "a,b", "mimeType": "text/csv"}),
        json!({"name": "b.txt", "base64": "aGk="}),
    ] {
        http.post("/v1/artifacts", artifact).ok();
    }
    let table = http.get("/v1/artifacts/a.txt");
    assert_eq!(table.header("content-type"), Some("text/csv"));
    assert_eq!(table.text(), "a,b");
    assert_eq!(http.get("/v1/artifacts/b.txt").text(), "hi");
}
