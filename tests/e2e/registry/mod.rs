//! The `registry` commands and routes, against a mock on loopback.

mod add;
mod search;

use mcpx_harness::{Value, World, json};

use crate::client::stub::Stub;

/// A world whose registry answers each path and query in this way.
fn with_registry(respond: impl Fn(&str) -> String + Send + 'static) -> (World, Stub) {
    let stub = Stub::new(move |head, _| respond(head.split(' ').nth(1).unwrap()));
    let world = World::new();
    world.set("registry.url", &*stub.url);
    (world, stub)
}

fn ok(body: &Value) -> String {
    format!("200 OK\r\ncontent-type: application/json\r\n\r\n{body}")
}

fn row(server: &Value, status: &str) -> Value {
    let official = json!({"status": status, "isLatest": true});
    json!({"server": server, "_meta": {"io.modelcontextprotocol.registry/official": official}})
}
