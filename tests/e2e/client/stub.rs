//! Hand-written MCP responses for a `MockServer`, including those that no real server would give.

use std::collections::HashMap;

use mcpx_harness::{MockRequest, MockServer, Value, json};

/// A server with a session and the tool `work`. `special` may respond in its place, given the MCP
/// method or else the HTTP verb, how many of those have come, and the body.
pub fn mcp_stub(
    special: impl Fn(&str, usize, &Value) -> Option<String> + Send + 'static,
) -> MockServer {
    let mut counts = HashMap::new();
    MockServer::start(move |request| {
        let body = request.json();
        let method = method_of(request, &body);
        let count = counts.entry(method.to_owned()).or_default();
        *count += 1;
        special(method, *count, &body).unwrap_or_else(|| usual(method, &body))
    })
}

/// The number of requests so far with this MCP method, or with none and this HTTP verb.
pub fn count_of(server: &MockServer, method: &str) -> usize {
    let matches = |request: &&MockRequest| method_of(request, &request.json()) == method;
    server.requests().iter().filter(matches).count()
}

fn method_of<'a>(request: &'a MockRequest, body: &'a Value) -> &'a str {
    let verb = request.line.split(' ').next();
    body["method"].as_str().or(verb).unwrap()
}

pub fn events(text: &str) -> String {
    format!("200 OK\r\ncontent-type: text/event-stream\r\n\r\n{text}")
}

fn usual(method: &str, body: &Value) -> String {
    let capabilities =
        json!({"tools": {}, "resources": {"subscribe": true}, "tasks": {"cancel": {}}});
    let result = match method {
        "initialize" => json!({"protocolVersion": "2025-11-25", "capabilities": capabilities}),
        "tools/list" => json!({"tools": [{"name": "work"}]}),
        "tools/call" | "tasks/result" => json!({"content": [{"type": "text", "text": "done"}]}),
        "resources/list" => json!({"resources": []}),
        "resources/subscribe" => json!({}),
        _ if method.starts_with("notifications/") => return status(202),
        _ => return status(405),
    };
    answer(body, result)
}

pub fn status(code: u16) -> String {
    format!("{code} So\r\n\r\n")
}

pub fn answer(request: &Value, result: Value) -> String {
    let answer = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
    format!("200 OK\r\nmcp-session-id: s\r\n\r\n{answer}")
}

pub fn refusal(status: u16, request: &Value, error: Value) -> String {
    let refusal = json!({"jsonrpc": "2.0", "id": request["id"], "error": error});
    format!("{status} So\r\n\r\n{refusal}")
}
