//! The reference server, `server-everything`, behind the gateway.

use std::path::PathBuf;

use mcpx_harness::{Revision, Value, Via, World, json};

use super::{node, node_path, official};

fn program() -> PathBuf {
    official("server-everything/dist/index.js")
}

/// Starts it on a free loopback port, and gives its config entry.
fn listening(world: &World, transport: &str, path: &str) -> Value {
    let mut server = node(world, &program())
        .args([transport])
        .env("PORT", "0")
        .spawn();
    let line = server.wait_for_stderr("pinned to ");
    json!({"url": format!("http://{}{path}", line.trim_start_matches("pinned to "))})
}

#[track_caller]
fn works(world: &World, entry: Value) {
    world.set("mcpServers.all", entry);
    let sum = world.mcpx(["call", "all.get-sum", "a=2", "b=3"]).stdout();
    assert_eq!(sum.trim(), "The sum of 2 and 3 is 5.");

    for revision in [Revision::Nov2025, Revision::Jul2026] {
        let mut mcp = world.raw_client(Via::Http, revision, json!({"sampling": {}}));
        let tools = mcp.list("tools/list", "tools");
        assert!(
            tools.iter().any(|tool| tool["name"] == "all_echo"),
            "{tools:?}"
        );

        let slow = json!({
            "name": "all_trigger-long-running-operation",
            "arguments": {"duration": 0.02, "steps": 2},
            "_meta": {"progressToken": "p"},
        });
        mcp.request("tools/call", slow).text();
        assert_eq!(mcp.drain("notifications/progress").len(), 2);

        let asking = json!({"name": "all_trigger-sampling-request", "arguments": {"prompt": "?"}});
        let said = json!({"type": "text", "text": "from the model"});
        let answer = json!({"role": "assistant", "content": said, "model": "none"});
        let sampled = mcp.request_answering("tools/call", asking, |_| answer.clone());
        assert!(sampled.text().contains("from the model"), "{sampled:?}");

        let prompt = mcp.request("prompts/get", json!({"name": "all_simple-prompt"}));
        assert_eq!(prompt.result()["messages"][0]["role"], "user");

        let resources = mcp.list("resources/list", "resources");
        let mut uris = resources
            .iter()
            .filter_map(|resource| resource["uri"].as_str());
        let uri = uris.find(|uri| uri.starts_with("mcpx://all/")).unwrap();
        let read = mcp.request("resources/read", json!({"uri": uri}));
        assert_eq!(read.result()["contents"][0]["uri"], uri);
    }
}

#[test]
fn it_works_over_stdio() {
    works(
        &World::new(),
        json!({"command": node_path(), "args": [program(), "stdio"]}),
    );
}

#[test]
fn it_works_over_streamable_http() {
    let world = World::new();
    works(&world, listening(&world, "streamableHttp", "/mcp"));
}

#[test]
fn it_works_over_http_with_sse() {
    let world = World::new();
    works(&world, listening(&world, "sse", "/sse"));
}
