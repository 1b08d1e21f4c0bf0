//! What narrows a list.

use mcpx_harness::{Fake, Item, MockServer, World, json, json_response};

use crate::column;

/// The servers `one` and `two` offer the same things.
fn world() -> World {
    let fake = Fake::tools(["get_a", "get_b"])
        .with(Item::prompt("greet"))
        .with(Item::resource("demo://a"))
        .with(Item::template("demo://{name}"));
    World::with_servers([("one", fake.clone()), ("two", fake)])
}

#[test]
fn each_op_that_takes_a_server_keeps_to_it() {
    let world = world();
    let http = world.http();
    for (path, key, expected) in [
        ("namespaces", "namespaces", json!(["two"])),
        ("tools", "tools", json!(["two", "two"])),
        ("prompts", "prompts", json!(["two"])),
        ("resources", "resources", json!(["two"])),
        ("resource-templates", "resourceTemplates", json!(["two"])),
    ] {
        let listed = http.get(&format!("/v1/{path}?server=two")).ok();
        assert_eq!(column(&listed[key], "namespace"), expected, "{path}");
    }
    for path in ["types", "client.ts", "globals.d.ts"] {
        let response = http.get(&format!("/v1/{path}?server=two"));
        let text = response.assert_status(200).text();
        assert!(text.contains("get_a"), "{text}");
    }
    http.post("/v1/refresh", json!({"server": "two"})).ok();
    assert_eq!(world.upstream("two").received("tools/list").len(), 2);
    assert_eq!(world.upstream("one").pids(), [0; 0]);
}

#[test]
fn a_tool_a_limit_or_a_budget_leaves_other_tools_out() {
    let world = world();
    let get = |path: &str| world.http().get(path).ok();
    let names = |path| column(&get(path)["tools"], "name");
    assert_eq!(names("/v1/tools?server=one&tool=get_b"), json!(["get_b"]));
    assert_eq!(names("/v1/search?q=get&limit=1"), json!(["get_a"]));
    let types = get("/v1/types?server=one&tool=get_b").to_string();
    assert!(types.contains("get_b") && !types.contains("get_a"));
    assert_eq!(get("/v1/catalog?budget=10")["shown"], 0);
}

#[test]
fn a_failed_look_up_for_a_call_is_logged_as_that_call() {
    let world = World::with_server(Fake::tools(["a"]));
    let http = world.http();
    for query in ["tool=browsed", "tool=called&forCall=true"] {
        let response = http.get(&format!("/v1/tools?server=fake&{query}"));
        response.assert_status(404);
    }
    let log = http.get("/v1/log?kind=call").ok();
    assert_eq!(column(&log["records"], "name"), json!(["called"]));
}

#[test]
fn a_cursor_leads_to_the_oldest_tasks() {
    let world = World::with_server(Fake::tools(["a"]));
    let http = world.http().kept_alive();
    for _ in 0..101 {
        let call = json!({"server": "fake", "tool": "a"});
        http.post("/v1/tasks", call).ok();
    }
    let first = http.get("/v1/tasks").ok();
    let cursor = first["nextCursor"].as_str().unwrap();
    let second = http.get(&format!("/v1/tasks?cursor={cursor}")).ok();
    let [first, second] = [&first, &second].map(|page| page["tasks"].as_array().unwrap());
    assert_eq!(first.len() + second.len(), 101);
    assert!(first.iter().all(|task| task["id"] != second[0]["id"]));
}

#[test]
fn the_registry_is_asked_for_the_words_or_the_version() {
    let registry = MockServer::start(|_| {
        let server = json!({"name": "io.x/notes", "version": "1.0.0"});
        let body = json!({"server": server, "servers": [{"server": server}]});
        json_response(body)
    });
    let world = World::new();
    let http = world.set("registry.url", &*registry.url).http();
    http.get("/v1/registry/search?q=notes").ok();
    http.get("/v1/registry/server?name=notes&version=1.0.0")
        .ok();
    let heads = registry.heads();
    assert!(heads[0].contains("&search=notes "), "{heads:?}");
    assert!(heads[1].contains("/notes/versions/1.0.0 "), "{heads:?}");
}
