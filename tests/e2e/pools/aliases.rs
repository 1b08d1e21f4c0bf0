use mcpx_harness::{Fake, Item, Mcp, Step, World, claim, contains, json};

use super::{pooled, witness};
use crate::column;

#[test]
fn twins_have_a_process_each_and_an_alias_has_its_targets() {
    let world = World::new();
    let entry = world.install("fake", witness());
    world
        .set("mcpServers.one", entry.clone())
        .set("mcpServers.two", entry);
    world.set("mcpServers.also.aliasOf", "one");
    world.set("mcpServers.again.aliasOf", "also");
    let pid = |name| world.mcpx(["call", &format!("{name}.who")]).json()["pid"].take();

    claim("promise:pool.twins-stay-apart");
    let [again, also, one, two] = ["again", "also", "one", "two"].map(pid);
    assert_ne!(one, two);
    assert_eq!([&again, &also], [&one; 2]);
    assert_eq!(world.fake().pids().len(), 2);
}

#[test]
fn an_alias_with_a_scope_of_its_own_has_instances_of_its_own() {
    let world = pooled(json!({}));
    world.set(
        "mcpServers.own",
        json!({"aliasOf": "fake", "mcpx": {"scope": "session"}}),
    );
    let pid = |tool| world.mcpx(["call", tool]).json()["pid"].take();
    assert_ne!(pid("own.who"), pid("fake.who"));
}

#[test]
fn a_bad_alias_fails_alone_and_says_why() {
    let world = pooled(json!({}));
    world.set("mcpServers.off", json!({"command": "x", "disabled": true}));
    for (entry, cause) in [
        (json!({"aliasOf": "nobody"}), "no such server"),
        (json!({"aliasOf": "bad"}), "in a circle"),
        (json!({"aliasOf": "off"}), "is disabled"),
        (json!({"aliasOf": "${ABSENT}"}), "`aliasOf`: the variable"),
        (json!({"aliasOf": "fake", "args": ["x"]}), "takes no"),
        (json!({"aliasOf": "fake", "mcpx": {"max": 3}}), "set `max`"),
        (
            json!({"aliasOf": "fake", "protocol": "legacy"}),
            "set `protocol`",
        ),
    ] {
        world.set("mcpServers.bad", entry);
        let refused = world.mcpx(["call", "bad.who"]).assert();
        refused.code(1).stderr(contains(cause));
    }
    super::pid(&world, &[]);
}

#[test]
fn a_caller_of_an_alias_hears_of_its_targets_changes() {
    let fake = Fake::tool("grow", [Step::Show("new".into())]).with(Item::tool("new").hidden());
    let world = World::with_server(fake);
    world.set("mcpServers.view.aliasOf", "fake");
    let mut mcp = world.serve_with(["--passthrough", "view"]);
    mcp.list("tools/list", "tools");
    world.mcpx(["call", "fake.grow"]).stdout();
    mcp.wait_for("notifications/tools/list_changed");
    assert_eq!(mcp.list("tools/list", "tools").len(), 2);
}

#[test]
fn a_filtered_tool_is_neither_listed_nor_callable_on_any_path() {
    let world = World::with_server(Fake::tools(["get_a", "get_key", "put_a"]));
    let block = json!({"tools": ["get_*"], "excludeTools": ["*_k?y"]});
    world.set("mcpServers.view", json!({"aliasOf": "fake", "mcpx": block}));
    world.mcpx(["call", "fake.put_a"]).stdout();

    assert_eq!(world.mcpx(["ls", "view"]).stdout(), "view.get_a()\n");
    let found = world.mcpx(["search", "put", "--json"]).json();
    assert_eq!(column(&found, "namespace"), json!(["fake"]));
    let mut raw = Mcp::over_http(world.http(), "/mcp?codemode=false").ready();
    assert_eq!(raw.list("tools/list", "tools").len(), 4);
    let mut through = world.serve_with(["--passthrough", "view"]);
    assert_eq!(through.list("tools/list", "tools").len(), 1);

    for tool in ["get_key", "put_a"] {
        let call = json!({"server": "view", "tool": tool});
        world
            .mcpx(["call", &format!("view.{tool}")])
            .assert()
            .code(1);
        world.http().post("/v1/call", &call).assert_status(404);
        world.http().post("/v1/tasks", &call).assert_status(404);
        raw.call(&format!("view_{tool}"), "{}").error();
        through.call(tool, "{}").error();
        let coded = world
            .mcp()
            .call("mcpx_call", json!({"namespace": "view", "tool": tool}));
        assert_eq!(coded.result()["isError"], true);
    }
    assert_eq!(world.fake().received("tools/call").len(), 1);
    assert_eq!(through.call("get_a", "{}").text(), "get_a");
}

#[test]
fn to_restart_all_starts_a_server_once_however_many_aliases_it_has() {
    let world = pooled(json!({}));
    world.set("mcpServers.view.aliasOf", "fake");
    let restarted = world.mcpx(["restart", "--json"]).json();
    let pids = world.fake().pids();
    assert_eq!(pids.len(), 1);
    assert_eq!(column(&restarted, "pids"), json!([pids, pids]));
}
