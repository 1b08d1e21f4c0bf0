//! Stdio, HTTP and subscriptions.

mod headers_checked;
mod headers_sent;
mod http_client;
mod http_server;
mod marks;
mod stateless;
mod stdio;
mod streams;
mod subscriptions;

use mcpx_harness::{Http, Item, Response, Revision, Value, json};

const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
const TOOLS_CHANGED: &str = "notifications/tools/list_changed";
const CANCELLED: &str = "notifications/cancelled";

fn mark(kind: &str, header: &str) -> Value {
    json!({"type": kind, "x-mcp-header": header})
}

fn tool_with(name: &str, properties: Value) -> Item {
    Item::tool(name).field(
        "inputSchema",
        json!({"type": "object", "properties": properties}),
    )
}

/// The body of a request with the id 1.
fn request(revision: Revision, method: &str, mut params: Value) -> Value {
    if revision.is_modern() {
        params["_meta"][VERSION] = json!(revision);
        params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
    }
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

/// Posts a request with the headers that mirror it.
#[track_caller]
fn post(http: &Http, revision: Revision, method: &str, params: Value) -> Response {
    let mut http = http.header("Mcp-Method", method);
    if let Some(name) = params["name"].as_str() {
        http = http.header("Mcp-Name", name);
    }
    http.post("/mcp", request(revision, method, params))
}

#[track_caller]
fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| panic!("not JSON: {text}"))
}

fn messages_of(stream: Response) -> impl Iterator<Item = Value> {
    stream.events().map(|event| parse(&event.unwrap()))
}
