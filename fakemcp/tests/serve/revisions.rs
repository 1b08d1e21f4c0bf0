//! What differs between revisions: the envelope, batches, questions, notices and tasks.

use serde_json::{Value, json};

use crate::client::{Client, tool};

fn server(revision: &str, steps: Value) -> Value {
    let item = json!({"listing": {"name": "t"}, "steps": steps});
    let resource = json!({"listing": {"uri": "n://a"}});
    json!({"revision": revision, "oldest": revision, "tools": [item], "resources": [resource]})
}

fn enveloped(capabilities: &Value, mut params: Value) -> Value {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!("2026-07-28");
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities.clone();
    params
}

fn ask_roots() -> Value {
    json!([{"ask": [{"method": "roots/list"}]}])
}

#[test]
fn each_era_refuses_the_requests_of_the_other() {
    let modern = enveloped(&json!({}), json!({}));
    let mut legacy = Client::new(tool("[]"));
    assert_eq!(
        legacy.request("server/discover", &modern)["error"]["code"],
        -32601
    );
    assert_eq!(
        legacy.request("tools/list", &modern)["error"]["code"],
        -32600
    );

    let mut client = Client::before_handshake(server("2026-07-28", json!([])));
    assert_eq!(client.initialize("2025-11-25"), Value::Null);
    assert_eq!(client.request("tools/list", "{}")["error"]["code"], -32602);
    assert_eq!(client.request("ping", &modern)["error"]["code"], -32601);
    let found = client.request("server/discover", &modern);
    assert_eq!(found["result"]["supportedVersions"], json!(["2026-07-28"]));
}

#[test]
fn only_2025_03_26_takes_a_batch() {
    let batch = json!([1, 2].map(|id| json!({"jsonrpc": "2.0", "id": id, "method": "ping"})));
    let reply = |revision| {
        let mut client = Client::before_handshake(tool("[]"));
        client.initialize(revision);
        client.send(&batch);
        client.next()
    };
    assert_eq!(reply("2025-03-26")[1]["id"], 2);
    assert_eq!(reply("2025-06-18")["error"]["code"], -32600);
}

#[test]
fn a_question_needs_its_capability() {
    let refusal = Client::new(tool(ask_roots())).request("tools/call", json!({"name": "t"}));
    assert_eq!(
        refusal["error"]["data"]["requiredCapabilities"],
        json!({"roots": {}})
    );
}

#[test]
fn an_answer_counts_only_with_the_state_of_its_question() {
    let mut client = Client::before_handshake(server("2026-07-28", ask_roots()));
    let mut params = enveloped(&json!({"roots": {}}), json!({"name": "t"}));
    params["inputResponses"] = json!({"q1": {"roots": []}});
    let mut asked = client.request("tools/call", &params);
    assert_eq!(
        asked["result"]["inputRequests"]["q1"]["method"],
        "roots/list"
    );

    params["requestState"] = json!("other");
    assert_eq!(
        client.request("tools/call", &params)["error"]["code"],
        -32602
    );
    params["requestState"] = asked["result"]["requestState"].take();
    let done = client.request("tools/call", &params);
    assert_eq!(done["result"]["content"][0]["text"], r#"{"roots":[]}"#);
}

#[test]
fn a_listener_gets_only_what_it_asked_for() {
    let steps = json!([{"hide": "t"}, {"updated": "n://b"}, {"updated": "n://a"}]);
    let mut client = Client::before_handshake(server("2026-07-28", steps));
    let filter = json!({"notifications": {"resourceSubscriptions": ["n://a"]}});
    client.begin(7, "subscriptions/listen", enveloped(&json!({}), filter));
    assert_eq!(
        client.next()["method"],
        "notifications/subscriptions/acknowledged"
    );
    let first = client.request("tools/call", enveloped(&json!({}), json!({"name": "t"})));
    assert_eq!(
        first["params"],
        json!({"uri": "n://a", "_meta": {"io.modelcontextprotocol/subscriptionId": 7}})
    );
}

#[test]
fn a_2025_11_25_task_puts_its_question_once_its_result_is_asked_for() {
    let mut script = server("2025-11-25", ask_roots());
    script["tools"][0]["task"] = json!("required");
    let mut client = Client::before_handshake(script);
    let hello =
        json!({"protocolVersion": "2025-11-25", "capabilities": {"roots": {}}, "clientInfo": {}});
    client.request("initialize", hello);
    assert_eq!(
        client.request("tools/call", json!({"name": "t"}))["error"]["code"],
        -32601
    );

    let created = client.request("tools/call", json!({"name": "t", "task": {}}));
    let task = json!({"taskId": created["result"]["task"]["taskId"]});
    assert_eq!(client.next()["params"]["status"], "input_required");
    let question = client.request("tasks/result", &task);
    assert_eq!(
        question["params"]["_meta"]["io.modelcontextprotocol/related-task"],
        task
    );
    client.send(json!({"jsonrpc": "2.0", "id": question["id"], "result": {"roots": []}}));
    assert_eq!(client.next()["params"]["status"], "working");
    assert_eq!(client.next()["params"]["status"], "completed");
    assert_eq!(
        client.next()["result"]["content"][0]["text"],
        r#"{"roots":[]}"#
    );
    assert_eq!(
        client.request("tasks/cancel", &task)["error"]["code"],
        -32602
    );
}
