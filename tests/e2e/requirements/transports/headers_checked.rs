//! How the gateway holds a 2026-07-28 request's headers against its body.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;

use mcpx_harness::{DEADLINE, Fake, Response, Revision, Value, World, claim, json};

use super::{mark, request, tool_with};
use crate::client::passing_through;

const VERSION: (&str, &str) = ("MCP-Protocol-Version", "2026-07-28");
const METHOD: (&str, &str) = ("Mcp-Method", "tools/call");
const NAME: (&str, &str) = ("Mcp-Name", "go");

fn marking() -> World {
    let properties = json!({"text": mark("string", "Text"), "count": mark("integer", "Count")});
    passing_through(Fake::new().with(tool_with("go", properties)))
}

fn body(arguments: Value) -> Value {
    request(
        Revision::Jul2026,
        "tools/call",
        json!({"name": "go", "arguments": arguments}),
    )
}

fn call(world: &World, headers: &[(&str, &str)], arguments: Value) -> Response {
    let http = (headers.iter()).fold(world.http(), |http, (name, value)| http.header(name, value));
    http.post("/mcp", body(arguments))
}

fn call_with_text(world: &World, header: &str, text: Value) -> Response {
    let headers = [VERSION, METHOD, NAME, ("Mcp-Param-Text", header)];
    call(world, &headers, json!({"text": text}))
}

#[track_caller]
fn assert_served(response: Response) {
    assert_eq!(response.ok()["result"]["content"][0]["text"], "go");
}

#[track_caller]
fn assert_mismatch(response: Response) {
    let answer = response.assert_status(400).json();
    assert_eq!([&answer["id"], &answer["error"]["code"]], [1, -32020]);
}

#[test]
fn the_standard_headers_must_be_there_and_true() {
    let world = marking();
    let call = |headers: &[(&str, &str)]| call(&world, headers, json!({}));
    assert_served(call(&[VERSION, METHOD, NAME]));

    claim("requirement:server.headers.version-matches-body");
    assert_mismatch(call(&[(VERSION.0, "2025-11-25"), METHOD, NAME]));
    assert_mismatch(call(&[
        (VERSION.0, "=?base64?MjAyNi0wNy0yOA==?="),
        METHOD,
        NAME,
    ]));

    claim("requirement:server.headers.standard-required");
    for partial in [[METHOD, NAME], [VERSION, NAME], [VERSION, METHOD]] {
        assert_mismatch(call(&partial));
    }
    claim("requirement:server.headers.standard-match-body");
    for method in ["tools/list", "TOOLS/CALL", "=?base64?dG9vbHMvY2FsbA==?="] {
        assert_mismatch(call(&[VERSION, (METHOD.0, method), NAME]));
    }
    claim("requirement:server.headers.mismatch-error");
    let streaming = ("Accept", "text/event-stream");
    assert_mismatch(call(&[VERSION, METHOD, (NAME.0, "Go"), streaming]));
    assert_eq!(world.fake().received("tools/call").len(), 1);
}

#[test]
fn a_marked_argument_needs_its_true_header() {
    let world = marking();
    let standard = [VERSION, METHOD, NAME];

    claim("requirement:server.headers.params-not-expected");
    assert_served(call(&world, &standard, json!({"text": null})));

    claim("requirement:server.headers.params-required");
    assert_mismatch(call(&world, &standard, json!({"text": "a"})));

    claim("requirement:server.headers.params-match-body");
    assert_served(call_with_text(&world, "a", json!("a")));
    assert_mismatch(call_with_text(&world, "A", json!("a")));
    assert_mismatch(call_with_text(&world, "a", json!(null)));

    claim("requirement:server.headers.invalid-characters");
    assert_mismatch(call_with_text(&world, "é", json!("é")));
}

#[test]
fn a_large_marked_integer_is_compared_digit_for_digit() {
    let world = marking();
    let count = |header| {
        let headers = [VERSION, METHOD, NAME, ("Mcp-Param-Count", header)];
        call(
            &world,
            &headers,
            json!({"count": 9_007_199_254_740_993_u64}),
        )
    };
    assert_served(count("9007199254740993"));
    assert_mismatch(count("9007199254740992"));
}

#[test]
fn base64_is_unwrapped_only_between_its_own_markers() {
    let world = marking();

    claim("requirement:server.headers.base64-decoded");
    assert_served(call(
        &world,
        &[VERSION, METHOD, (NAME.0, "=?base64?Z28=?=")],
        json!({}),
    ));
    let wrapped = "=?base64?w6k=?=";
    assert_served(call_with_text(&world, wrapped, json!("é")));
    assert_mismatch(call_with_text(&world, wrapped, json!(wrapped)));

    claim("requirement:server.headers.markers-lower-case");
    let capitals = "=?BASE64?w6k=?=";
    assert_served(call_with_text(&world, capitals, json!(capitals)));
    assert_mismatch(call_with_text(&world, capitals, json!("é")));
}

#[test]
fn the_name_of_a_request_header_may_be_in_capitals() {
    let world = marking();
    let body = body(json!({"text": "a"})).to_string();
    let length = format!("Content-Length: {}", body.len());
    // The harness's own client writes every name in lower case.
    let head = [
        "POST /mcp HTTP/1.1",
        "Host: localhost",
        "Connection: close",
        "Content-Type: application/json",
        &length,
        "MCP-PROTOCOL-VERSION: 2026-07-28",
        "mCP-mETHOD: tools/call",
        "MCP-name: go",
        "MCP-PARAM-tEXT: a",
    ];
    let mut socket = UnixStream::connect(world.start_daemon()).unwrap();
    socket.set_read_timeout(Some(DEADLINE)).unwrap();
    write!(socket, "{}\r\n\r\n{body}", head.join("\r\n")).unwrap();

    claim("requirement:server.headers.names-any-case");
    let response = io::read_to_string(socket).unwrap();
    assert!(response.contains(r#""text":"go""#), "{response}");
}
