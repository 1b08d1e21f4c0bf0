//! The raw surface, as the official TypeScript SDK checks it.

use mcpx_harness::{Fake, MockServer, Step, Value, World, json, json_response, mcpx_path};

use super::{node, script};
use crate::apis::with_api;
use crate::server::hosts::odd_server;

#[track_caller]
fn report(world: &World, calls: Value) -> Value {
    let client = node(world, &script("raw-client.js")).args([mcpx_path()]);
    client.args([calls.to_string()]).json()
}

#[test]
fn odd_items_hide_nothing_and_can_be_used() {
    let world = World::with_server(odd_server());
    let report = report(&world, json!([{"name": "fake_odd0"}]));
    let own = world.mcpx(["ls", "fake", "--json"]).json();
    let count = |list: &Value| list.as_array().unwrap().len();
    assert_eq!(
        ["tools", "prompts", "resources"].map(|list| count(&report[list])),
        [count(&own), 1, 1]
    );
    assert!(report["tools"][0]["outputSchema"].is_object(), "{report}");
    assert_eq!(report["results"][0]["content"][0]["text"], "odd0");
}

#[test]
fn a_response_that_breaks_its_spec_arrives() {
    let mock = MockServer::start(|_| json_response(r#"{"n": "many"}"#));
    let schema =
        json!({"type": "object", "required": ["id"], "properties": {"n": {"type": "integer"}}});
    let success = json!({"content": {"application/json": {"schema": schema}}});
    let paths = json!({"/a": {"get": {"operationId": "read", "responses": {"200": success}}}});
    let world = with_api(
        &json!({"openapi": "3.0.3", "paths": paths}),
        json!({"baseUrl": mock.url}),
    );
    let report = report(&world, json!([{"name": "shop_read"}]));
    assert_eq!(
        report["results"][0]["structuredContent"],
        json!({"n": "many"})
    );
}

#[test]
fn a_silent_call_outlasts_the_clients_timeout() {
    let world = World::with_server(Fake::tool(
        "slow",
        [Step::DelayMs(4000), Step::Text("done".into())],
    ));
    world.set("mcp.heartbeat", "100ms");
    let report = report(&world, json!([{"name": "fake_slow"}]));
    assert_eq!(report["results"][0]["content"][0]["text"], "done");
}
