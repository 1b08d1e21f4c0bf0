//! Read-only calls, and the question before a destructive one.

use mcpx_harness::{
    Fake, Item, Mcp, Message, Revision, Step, Value, Via, World, each_revision, json,
};

use crate::requirements::route::{Route, has_failed};
use crate::tokens::called;

fn marked(name: &str, hint: &str) -> Item {
    Item::tool(name).field("annotations", json!({hint: true}))
}

fn notes() -> Fake {
    let fake = Fake::tools(["add"]).with(marked("look", "readOnlyHint"));
    fake.with(marked("wipe", "destructiveHint"))
}

fn host(world: &World, route: Route, revision: Revision) -> Mcp {
    route.over(world.http(), revision, json!({"elicitation": {}}))
}

/// The reply to a call, and the messages of the questions that got this action.
fn answering(mcp: &mut Mcp, params: Value, action: &str) -> (Message, Vec<Value>) {
    let mut asked = Vec::new();
    let reply = mcp.request_answering("tools/call", params, |question| {
        asked.push(question["params"]["message"].clone());
        match question["params"]["requestedSchema"]["required"].is_array() {
            true => json!({"action": action, "content": {"name": "Ann"}}),
            false => json!({"action": action}),
        }
    });
    (reply, asked)
}

fn read(mcp: &mut Mcp, tool: &str) -> Message {
    let call = json!({"namespace": "fake", "tool": tool});
    mcp.call("mcpx_call_readonly", call)
}

#[test]
fn a_read_only_call_reaches_only_a_tool_that_is_marked_so() {
    let world = World::with_server(notes());
    let mut mcp = world.mcp();
    let reply = read(&mut mcp, "look");
    assert_eq!(reply.result()["content"][0]["text"], "look");
    for tool in ["add", "wipe"] {
        let reply = read(&mut mcp, tool);
        assert_eq!(reply.result()["isError"], true);
        assert!(reply.raw.contains("is not marked read-only"), "{reply:?}");
    }
    assert_eq!(called(&world), ["look"]);
    let tools = mcp.list("tools/list", "tools");
    let own = tools.iter().find(|it| it["name"] == "mcpx_call_readonly");
    assert_eq!(own.unwrap()["annotations"]["readOnlyHint"], true);
}

#[test]
fn a_read_only_call_takes_a_servers_round() {
    let asking = marked("look", "readOnlyHint").steps([Step::ask_name()]);
    let world = World::with_server(Fake::new().with(asking).revision(Revision::Jul2026));
    let mut params = Route::Call.params("fake_look");
    params["name"] = json!("mcpx_call_readonly");
    let mut mcp = host(&world, Route::Call, Revision::Jul2026);
    let (reply, asked) = answering(&mut mcp, params, "accept");
    assert!(!has_failed(&reply) && asked.len() == 1, "{reply:?}");
}

each_revision!(
    a_destructive_tool_runs_only_once_the_user_accepts,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        for route in [Route::Call, Route::Script] {
            let world = World::with_server(notes());
            let mut mcp = host(&world, route, revision);
            let arguments = json!({"a": "x".repeat(9000), "path": "/notes"});
            let wipe = || route.params_with("fake_wipe", arguments.clone());
            for action in ["decline", "cancel"] {
                let (reply, _) = answering(&mut mcp, wipe(), action);
                assert_eq!(reply.result()["isError"], true);
                assert!(reply.raw.contains("did not allow"), "{reply:?}");
            }
            assert!(called(&world).is_empty());

            let (reply, asked) = answering(&mut mcp, wipe(), "accept");
            assert_eq!((reply.text(), asked.len()), ("wipe", 1));
            let message = asked[0].as_str().unwrap();
            assert!(message.starts_with("Allow fake.wipe?") && message.len() < 1000);
            assert!(message.ends_with("more bytes)\npath: \"/notes\""));

            let (reply, asked) = answering(&mut mcp, route.params("fake_add"), "decline");
            assert_eq!((reply.text(), asked.len()), ("add", 0));
        }
    }
);

#[test]
fn the_user_is_asked_once_though_the_server_has_a_round_of_its_own() {
    let asking = marked("wipe", "destructiveHint").steps([Step::ask_name()]);
    let world = World::with_server(Fake::new().with(asking).revision(Revision::Jul2026));
    let mut mcp = host(&world, Route::Call, Revision::Jul2026);
    let (reply, asked) = answering(&mut mcp, Route::Call.params("fake_wipe"), "accept");
    assert!(!has_failed(&reply), "{reply:?}");
    assert_eq!(asked[1..], ["What is your name?"]);
}

#[test]
fn a_command_a_raw_host_and_a_host_with_no_forms_are_not_asked() {
    let world = World::with_server(notes());
    assert_eq!(world.mcpx(["call", "fake.wipe"]).stdout(), "wipe\n");
    let raw = host(&world, Route::Raw, Revision::Nov2025);
    let mute = world.client(Via::Http, Revision::Jul2026);
    for (route, mut mcp) in [(Route::Raw, raw), (Route::Call, mute)] {
        let (reply, asked) = answering(&mut mcp, route.params("fake_wipe"), "decline");
        assert_eq!((reply.text(), asked.len()), ("wipe", 0));
    }
}

#[test]
fn listings_mark_the_tools() {
    let world = World::with_server(notes());
    assert_eq!(
        world.mcpx(["ls", "fake"]).stdout(),
        "fake.add()\nfake.look() [read-only]\nfake.wipe() [destructive]\n"
    );
    let mut mcp = world.mcp();
    for (tool, arguments, mark) in [
        (
            "mcpx_search",
            json!({"query": "wipe"}),
            "wipe() [destructive]",
        ),
        (
            "mcpx_search",
            json!({"query": "look"}),
            "look() [read-only]",
        ),
        ("mcpx_catalog", json!({}), "wipe() [destructive]"),
        (
            "mcpx_catalog",
            json!({"budget": 16}),
            "look wipe [destructive]",
        ),
        (
            "mcpx_types",
            json!({"namespace": "fake"}),
            "/** [destructive] */\n    wipe(",
        ),
    ] {
        let reply = mcp.call(tool, arguments);
        assert!(reply.text().contains(mark), "{reply:?}");
    }
}

#[test]
fn read_only_tools_widens_and_narrows_what_is_read_only() {
    let world = World::with_server(notes());
    world.set("mcpServers.fake.mcpx.readOnlyTools", json!(["!*", "a*"]));
    assert_eq!(
        world.mcpx(["ls", "fake"]).stdout(),
        "fake.add() [read-only]\nfake.look()\nfake.wipe() [destructive]\n"
    );
    let mut mcp = world.mcp();
    assert_eq!(read(&mut mcp, "add").text(), "add");
    assert!(has_failed(&read(&mut mcp, "look")));
}

#[test]
fn destructive_tools_widens_and_narrows_what_asks_also_through_an_alias() {
    let world = World::with_server(notes());
    world.set(
        "mcpServers.fake.mcpx.destructiveTools",
        json!(["*", "!wipe"]),
    );
    world.set("mcpServers.twin", json!({"aliasOf": "fake"}));
    let mut mcp = host(&world, Route::Call, Revision::Nov2025);
    for (tool, count) in [("fake_add", 1), ("twin_look", 1), ("fake_wipe", 0)] {
        let (_, asked) = answering(&mut mcp, Route::Call.params(tool), "accept");
        assert_eq!(asked.len(), count, "{tool}");
    }
    let raw = host(&world, Route::Raw, Revision::Nov2025).list("tools/list", "tools");
    assert_eq!(raw[0]["annotations"]["destructiveHint"], true);
}

#[test]
fn a_project_needs_trust_again_to_change_the_marks() {
    let world = World::new();
    let mut entry = world.install("fake", notes());
    let config = |entry: &Value| json!({"mcpServers": {"fake": entry}}).to_string();
    world.write_trusted(".mcpx.json", config(&entry));
    for (key, glob) in [("readOnlyTools", "*"), ("destructiveTools", "!*")] {
        entry["mcpx"] = json!({key: [glob]});
        world.write(".mcpx.json", config(&entry));
        assert_eq!(world.mcpx(["ls", "--json"]).json(), json!([]));
        assert!(world.mcpx(["trust"]).stdout().contains(key));
    }
}

#[test]
fn an_apis_get_is_read_only_and_its_delete_is_destructive() {
    let paths = json!({"/pets": {"get": {"operationId": "a"}, "delete": {"operationId": "b"}}});
    let servers = json!([{"url": "http://127.0.0.1"}]);
    let spec = json!({"openapi": "3.0.3", "servers": servers, "paths": paths});
    let world = crate::apis::with_api(&spec, json!({"methods": ["*"]}));
    let listed = world.mcpx(["ls", "shop"]).stdout();
    assert!(listed.contains("a() [read-only]") && listed.contains("b() [destructive]"));
}
