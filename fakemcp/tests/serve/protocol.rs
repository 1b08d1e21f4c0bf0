//! A well-behaved server, with no steps that interfere.

use fakemcp::script::Script;
use serde_json::json;

use crate::client::{Client, tool};

fn demo() -> Client {
    let mut client = Client::start(Script::demo());
    client.initialize("2025-11-25");
    client
}

fn three_tools(repeat_cursor: bool) -> Client {
    let tools = ["a", "b", "c"].map(|name| json!({"listing": {"name": name}}));
    Client::new(json!({"tools": tools, "pageSize": 2, "repeatCursor": repeat_cursor}))
}

#[test]
fn the_handshake_settles_on_the_clients_revision_or_else_the_servers_newest() {
    for (newest, wanted, agreed) in [
        ("2025-11-25", "2025-11-25", "2025-11-25"),
        ("2025-11-25", "2024-11-05", "2024-11-05"),
        ("2025-11-25", "1999-01-01", "2025-11-25"),
        ("2025-03-26", "2025-06-18", "2025-03-26"),
    ] {
        let mut client = Client::before_handshake(json!({"revision": newest}));
        assert_eq!(client.initialize(wanted)["protocolVersion"], agreed);
    }
}

#[test]
fn methods_need_the_handshake_and_a_declared_capability() {
    let mut client = Client::before_handshake(tool("[]"));
    assert_eq!(client.request("ping", "{}")["result"], json!({}));
    assert_eq!(client.request("tools/list", "{}")["error"]["code"], -32600);
    assert_eq!(client.request("initialize", "{}")["error"]["code"], -32602);
    assert_eq!(
        client.initialize("2025-11-25")["capabilities"],
        json!({"logging": {}, "tools": {"listChanged": true}})
    );
    assert_eq!(
        client.request("prompts/list", "{}")["error"]["code"],
        -32601
    );
    assert_eq!(client.request("no/such", "{}")["error"]["code"], -32601);
}

#[test]
fn a_bad_line_gets_an_error_and_the_server_carries_on() {
    let mut client = demo();
    for (line, code) in [
        ("{not json", -32700),
        (r#"{"id":1,"method":"ping"}"#, -32600),
        (r#"{"jsonrpc":"1.0","id":1,"method":"ping"}"#, -32600),
    ] {
        client.send(line);
        assert_eq!(client.next()["error"]["code"], code, "{line}");
    }
    assert_eq!(client.request("ping", "{}")["result"], json!({}));
}

#[test]
fn the_demo_tools_compute_their_answers() {
    let mut client = demo();
    let said = client.call("echo", json!({"message": "hi {message}"}));
    assert_eq!(said["content"][0]["text"], "hi {message}");
    for (a, sum) in [(json!(2), json!(5)), (json!(0.5), json!(3.5))] {
        assert_eq!(
            client.call("add", json!({"a": a, "b": 3}))["structuredContent"]["sum"],
            sum
        );
    }
    assert_eq!(
        client.call("add", json!({"a": "2", "b": 3}))["isError"],
        true
    );
    assert_eq!(client.call("add", json!({"a": 2}))["isError"], true);
    assert_eq!(
        client.request("tools/call", json!({"name": "nope"}))["error"]["code"],
        -32602
    );
}

#[test]
fn an_old_client_gets_no_structured_content() {
    let mut client = Client::start(Script::demo());
    client.initialize("2025-03-26");
    assert_eq!(
        client.call("add", json!({"a": 1, "b": 1})),
        json!({"content": [{"type": "text", "text": r#"{"sum":2}"#}]})
    );
}

#[test]
fn a_prompt_is_filled_and_its_arguments_complete() {
    let mut client = demo();
    let got = client.request(
        "prompts/get",
        json!({"name": "greet", "arguments": {"name": "Bo"}}),
    );
    assert_eq!(
        got["result"]["messages"][0]["content"]["text"],
        "Write a short, friendly greeting for Bo."
    );
    assert_eq!(
        client.request("prompts/get", json!({"name": "greet"}))["error"]["code"],
        -32602
    );
    let params = json!({
        "ref": {"type": "ref/prompt", "name": "greet"},
        "argument": {"name": "name", "value": "A"},
    });
    assert_eq!(
        client.request("completion/complete", params)["result"]["completion"],
        json!({"values": ["Ada", "Alan"], "total": 2, "hasMore": false})
    );
}

#[test]
fn resources_are_read_by_uri_or_through_a_template() {
    let mut client = Client::new(json!({
        "resources": [{"listing": {"uri": "n://a", "mimeType": "text/x"}, "steps": [{"text": "A"}]}],
        "templates": [{"listing": {"uriTemplate": "n://{x}/{y}.md"}, "steps": [{"text": "{y} {x}"}]}],
    }));
    let mut read = |uri| client.request("resources/read", json!({"uri": uri}));
    assert_eq!(
        read("n://a")["result"]["contents"],
        json!([{"uri": "n://a", "mimeType": "text/x", "text": "A"}])
    );
    assert_eq!(
        read("n://é/v1.2.md")["result"]["contents"][0]["text"],
        "v1.2 é"
    );
    assert_eq!(read("n://b")["error"]["code"], -32002);
}

#[test]
fn lists_come_in_pages() {
    let mut client = three_tools(false);
    let first = client.request("tools/list", "{}")["result"].take();
    assert_eq!(first["tools"], json!([{"name": "a"}, {"name": "b"}]));
    let last = client.request("tools/list", json!({"cursor": first["nextCursor"]}));
    assert_eq!(last["result"], json!({"tools": [{"name": "c"}]}));
    assert_eq!(
        client.request("tools/list", json!({"cursor": "?"}))["error"]["code"],
        -32602
    );
}

#[test]
fn the_last_page_can_repeat_its_cursor() {
    let mut client = three_tools(true);
    let cursor = client.request("tools/list", "{}")["result"]["nextCursor"].take();
    let last = client.request("tools/list", json!({"cursor": cursor}));
    assert_eq!(
        last["result"],
        json!({"tools": [{"name": "c"}], "nextCursor": cursor})
    );
}
