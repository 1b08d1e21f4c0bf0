//! What commands tell a person, beside their results.

use mcpx_harness::{Fake, Step, Value, World, contains, json, raw};

use crate::command_line::snapshots::assert_snapshot;

#[test]
fn a_command_line_that_is_refused_gives_a_json_error_too() {
    let world = World::new();
    let refused = world.mcpx(["call", "--json"]).assert().code(2);
    let body: Value = serde_json::from_slice(&refused.get_output().stdout).unwrap();
    let cause = "the following required arguments were not provided: <NS.TOOL>";
    assert_eq!(body, json!({ "error": cause }));

    let servers_own = world.mcpx(["servers", "add", "--nope", "--", "x", "--json"]);
    servers_own.assert().code(2).stdout("");
}

#[test]
fn a_resource_that_call_leaves_out_is_named() {
    let result = json!({"content": [
        {"type": "resource_link", "uri": "notes://linked", "name": "linked"},
        {"type": "resource", "resource": {"uri": "notes://held", "text": "x"}},
    ]});
    let world = World::with_server(Fake::tool("a", [Step::Result(raw(result))]));
    (world.mcpx(["call", "fake.a"]).assert().success())
        .stderr(contains("notes://linked"))
        .stderr(contains("notes://held"));
}

#[test]
fn a_typed_client_names_the_servers_that_it_lacks() {
    let world = World::with_server(Fake::tools(["works"]));
    world.set("mcpServers.broken.command", "no-such");
    (world.mcpx(["types", "--client"]).assert().success())
        .stdout(contains("works"))
        .stderr(contains("server `broken` did not start"));
}

#[test]
fn status_gives_a_shared_idle_process_one_line_and_a_sessions_its_own() {
    let fake = Fake::tools(["a"]);
    let world = World::with_servers([("own", fake.clone()), ("shared", fake)]);
    world.set("mcpServers.own.mcpx.scope", "session");
    for tool in ["own.a", "shared.a"] {
        world.mcpx(["call", tool, "--session", "ada"]).stdout();
    }
    assert_snapshot(&world, "status", &["status", "stop", "status"]);
}
