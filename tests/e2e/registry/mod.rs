//! The `registry` commands and routes, against a mock on loopback.

mod add;
mod search;

use mcpx_harness::{MockServer, Value, World, json, json_response};

/// A world whose registry answers each path and query in this way.
fn with_registry(respond: impl Fn(&str) -> String + Send + 'static) -> (World, MockServer) {
    let stub = MockServer::start(move |request| respond(request.target()));
    let world = World::new();
    world.set("registry.url", &*stub.url);
    (world, stub)
}

fn ok(body: &Value) -> String {
    json_response(body)
}

fn row(server: &Value, status: &str) -> Value {
    let official = json!({"status": status, "isLatest": true});
    json!({"server": server, "_meta": {"io.modelcontextprotocol.registry/official": official}})
}
