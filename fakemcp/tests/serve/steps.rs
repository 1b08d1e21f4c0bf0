//! Steps that reply, notify and wait.

use std::{env, fs, process};

use fakemcp::script::filler;
use serde_json::json;

use crate::client::{Client, tool};

const EXACT: &str = r#"{"z":9007199254740993, "a":1.10,"b":123456789012345678901234567890}"#;

#[test]
fn echo_gives_back_the_exact_bytes() {
    let mut client = Client::new(tool(r#"["echo"]"#));
    client.begin(
        1,
        "tools/call",
        format!(r#"{{"name":"t","arguments":{EXACT}}}"#),
    );
    let line = client.line();
    assert!(
        line.contains(&format!(r#""structuredContent":{EXACT}"#)),
        "{line}"
    );
    assert!(
        line.contains(&format!(r#""text":{}"#, json!(EXACT))),
        "{line}"
    );
}

#[test]
fn a_scripted_result_is_sent_as_written_on_one_line() {
    let mut client = Client::new(tool(format!("[{{\"result\": {{\r\n  \"x\":{EXACT}\n}}}}]")));
    client.begin(1, "tools/call", r#"{"name":"t"}"#);
    let expected = format!("{{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{{\"x\":{EXACT}}}}}\n");
    assert_eq!(client.line(), expected);
}

#[test]
fn a_tool_can_fail_in_its_result_or_in_the_protocol() {
    let result = Client::new(tool(r#"[{"toolError": "no {n}"}]"#)).call("t", json!({"n": 7}));
    assert_eq!(
        result,
        json!({"content": [{"type": "text", "text": "no 7"}], "isError": true})
    );
    let error = json!({"code": -1, "message": "no", "data": [1]});
    let mut client = Client::new(tool(json!([{"error": error}])));
    assert_eq!(
        client.request("tools/call", json!({"name": "t"}))["error"],
        error
    );
}

#[test]
fn a_big_result_has_the_stated_size() {
    let result = Client::new(tool(r#"[{"big": 100001}]"#)).call("t", json!({}));
    assert_eq!(
        result["content"][0]["text"].as_str().unwrap().len(),
        100_001
    );
    assert_eq!(result["content"][0]["text"], filler(100_001));
}

#[test]
fn a_tool_can_describe_its_process() {
    let result = Client::new(tool(r#"["process"]"#)).call("t", json!({}));
    let report = &result["structuredContent"];
    assert_eq!(report["pid"], process::id());
    assert_eq!(report["cwd"], json!(env::current_dir().unwrap()));
    assert_eq!(report["env"]["PATH"], env::var("PATH").unwrap());
}

#[test]
fn progress_goes_only_to_a_request_with_a_token() {
    let mut client = Client::new(tool(r#"[{"progress": {"progress": 1, "total": 2}}]"#));
    assert_eq!(client.call("t", json!({}))["content"][0]["text"], "t");
    let first = client.request(
        "tools/call",
        json!({"name": "t", "_meta": {"progressToken": "p"}}),
    );
    assert_eq!(
        first["params"],
        json!({"progressToken": "p", "progress": 1, "total": 2})
    );
}

#[test]
fn log_messages_follow_the_clients_level() {
    let mut client = Client::new(tool(
        r#"[{"log": {"level": "debug", "data": "fine print"}}]"#,
    ));
    assert_eq!(client.call("t", json!({}))["content"][0]["text"], "t");
    client.request("logging/setLevel", json!({"level": "debug"}));
    let first = client.request("tools/call", json!({"name": "t"}));
    assert_eq!(
        first["params"],
        json!({"level": "debug", "data": "fine print"})
    );
}

#[test]
fn a_list_change_is_announced_and_takes_effect() {
    let mut client = Client::new(json!({"tools": [
        {"listing": {"name": "old"}, "steps": [{"show": "new"}, {"hide": "old"}]},
        {"listing": {"name": "new"}, "hidden": true},
    ]}));
    assert_eq!(
        client.request("tools/list", "{}")["result"]["tools"],
        json!([{"name": "old"}])
    );
    client.begin(1, "tools/call", json!({"name": "old"}));
    for _ in 0..2 {
        assert_eq!(client.next()["method"], "notifications/tools/list_changed");
    }
    assert_eq!(client.next()["id"], 1);
    assert_eq!(
        client.request("tools/list", "{}")["result"]["tools"],
        json!([{"name": "new"}])
    );
}

#[test]
fn a_call_waits_for_the_client_to_answer_its_request() {
    let mut client = Client::new(tool(r#"[{"request": {"method": "ping"}}, {"delayMs": 1}]"#));
    client.begin(7, "tools/call", json!({"name": "t"}));
    let ping = client.next();
    assert_eq!(ping["method"], "ping");
    assert_eq!(client.request("ping", "{}")["id"], 0);
    client.send(json!({"jsonrpc": "2.0", "id": ping["id"], "result": {}}));
    assert_eq!(client.next()["id"], 7);
}

#[test]
fn held_calls_overlap_and_end_in_the_order_of_their_release() {
    let gates = tempfile::tempdir().unwrap();
    let mut client = Client::new(json!({
        "gates": gates.path(),
        "tools": [{"listing": {"name": "t"}, "steps": [{"hold": "{gate}"}]}],
    }));
    for id in [1, 2] {
        client.begin(
            id,
            "tools/call",
            json!({"name": "t", "arguments": {"gate": id}}),
        );
    }
    for id in [2, 1] {
        fs::write(gates.path().join(id.to_string()), "").unwrap();
        assert_eq!(client.next()["id"], id);
    }
}

#[test]
fn a_cancelled_call_gets_no_reply() {
    let mut client = Client::new(tool(r#"[{"request": {"method": "ping"}}]"#));
    client.begin(7, "tools/call", json!({"name": "t"}));
    let ping = client.next();
    let params = json!({"requestId": 7});
    client.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}));
    client.send(json!({"jsonrpc": "2.0", "id": ping["id"], "result": {}}));
    assert_eq!(client.finish(), "");
}
