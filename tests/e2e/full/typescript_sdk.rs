//! The official TypeScript SDK as the gateway's client: v1 with a handshake, v2 at 2026-07-28.

use mcpx_harness::{Fake, World, json, mcpx_path};

use super::{node, open_endpoint, script};

#[track_caller]
fn lists_and_calls(generation: &str, transport: &str) {
    let world = World::with_server(Fake::demo());
    let client = node(&world, &script("sdk-client.js")).args([generation, transport]);
    let report = match transport {
        "stdio" => client.args([mcpx_path(), "serve".into()]).json(),
        _ => client.args([open_endpoint(&world)]).json(),
    };
    assert!(
        report["tools"]
            .as_array()
            .unwrap()
            .contains(&json!("mcpx_call")),
        "{report}"
    );
    assert_eq!(report["called"]["structuredContent"], json!({"sum": 5}));
    assert_eq!(report["prompts"], json!(["fake_greet"]));
    let greeting = &report["prompt"]["messages"][0]["content"]["text"];
    assert_eq!(greeting, "Write a short, friendly greeting for Ada.");
    assert_eq!(
        report["resource"]["contents"][0]["text"],
        "This text came from fakemcp."
    );
}

#[test]
fn v1_lists_and_calls_over_streamable_http() {
    lists_and_calls("v1", "http");
}

#[test]
fn v1_lists_and_calls_over_http_with_sse() {
    lists_and_calls("v1", "sse");
}

#[test]
fn v1_lists_and_calls_through_serve() {
    lists_and_calls("v1", "stdio");
}

#[test]
fn v2_lists_and_calls_over_streamable_http() {
    lists_and_calls("v2", "http");
}

#[test]
fn v2_lists_and_calls_through_serve() {
    lists_and_calls("v2", "stdio");
}
