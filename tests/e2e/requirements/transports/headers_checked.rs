//! How the gateway holds a 2026-07-28 request's headers against its body.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;

use mcpx_harness::{DEADLINE, Fake, Http, Response, Revision, Value, World, claim, json};

use super::{mark, request, tool_with};
use crate::client::passing_through;

const VERSION: (&str, &str) = ("MCP-Protocol-Version", "2026-07-28");
const METHOD: (&str, &str) = ("Mcp-Method", "tools/call");
const NAME: (&str, &str) = ("Mcp-Name", "go");
const GATEWAY_NAME: (&str, &str) = ("Mcp-Name", "mcpx_call");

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

fn headed(world: &World, headers: &[(&str, &str)]) -> Http {
    (headers.iter()).fold(world.http(), |http, (name, value)| http.header(name, value))
}

fn call(world: &World, headers: &[(&str, &str)], arguments: Value) -> Response {
    headed(world, headers).post("/mcp", body(arguments))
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

/// Makes a call in code mode with each set of headers. Only the sound one reaches the server.
#[track_caller]
fn assert_each_is_refused(faulty: &[&[(&str, &str)]]) {
    let world = World::with_server(Fake::tools(["go"]));
    let params = json!({"name": "mcpx_call", "arguments": {"namespace": "fake", "tool": "go"}});
    let body = request(Revision::Jul2026, "tools/call", params);
    for headers in faulty {
        assert_mismatch(headed(&world, headers).post("/mcp", &body));
    }
    assert_served(headed(&world, &[VERSION, METHOD, GATEWAY_NAME]).post("/mcp", &body));
    assert_eq!(world.fake().received("tools/call").len(), 1);
}

#[test]
fn the_version_header_must_be_that_of_the_body() {
    claim("requirement:server.headers.version-matches-body");
    assert_each_is_refused(&[
        &[(VERSION.0, "2025-11-25"), METHOD, GATEWAY_NAME],
        &[
            (VERSION.0, "=?base64?MjAyNi0wNy0yOA==?="),
            METHOD,
            GATEWAY_NAME,
        ],
    ]);
}

#[test]
fn the_standard_headers_must_be_there() {
    claim("requirement:server.headers.standard-required");
    assert_each_is_refused(&[
        &[METHOD, GATEWAY_NAME],
        &[VERSION, GATEWAY_NAME],
        &[VERSION, METHOD],
    ]);
}

#[test]
fn the_method_and_the_name_must_be_those_of_the_body() {
    let streaming = ("Accept", "text/event-stream");
    claim("requirement:server.headers.standard-match-body");
    claim("requirement:server.headers.mismatch-error");
    assert_each_is_refused(&[
        &[VERSION, (METHOD.0, "tools/list"), GATEWAY_NAME],
        &[VERSION, (METHOD.0, "TOOLS/CALL"), GATEWAY_NAME],
        &[
            VERSION,
            (METHOD.0, "=?base64?dG9vbHMvY2FsbA==?="),
            GATEWAY_NAME,
        ],
        &[VERSION, METHOD, (NAME.0, "Mcpx_call"), streaming],
    ]);
}

#[test]
fn a_marked_argument_needs_a_header_only_if_it_has_a_value() {
    let world = marking();
    let standard = [VERSION, METHOD, NAME];

    claim("requirement:server.headers.params-not-expected");
    assert_served(call(&world, &standard, json!({"text": null})));
    assert_served(call(&world, &standard, json!({})));

    claim("requirement:server.headers.params-required");
    assert_mismatch(call(&world, &standard, json!({"text": "a"})));
}

#[test]
fn the_header_of_a_marked_argument_must_be_true() {
    let world = marking();
    claim("requirement:server.headers.params-match-body");
    assert_served(call_with_text(&world, "a", json!("a")));
    assert_mismatch(call_with_text(&world, "A", json!("a")));
    assert_mismatch(call_with_text(&world, "a", json!(null)));
}

#[test]
fn the_header_of_a_marked_argument_must_be_ascii() {
    let world = marking();
    claim("requirement:server.headers.invalid-characters");
    assert_mismatch(call_with_text(&world, "é", json!("é")));
    assert_served(call_with_text(&world, "e", json!("e")));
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
fn base64_is_unwrapped_before_it_is_compared() {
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
}

#[test]
fn markers_in_capitals_are_plain_text() {
    let world = marking();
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
    claim("requirement:server.headers.names-any-case");
    write!(socket, "{}\r\n\r\n{body}", head.join("\r\n")).unwrap();

    let response = io::read_to_string(socket).unwrap();
    assert!(response.contains(r#""text":"go""#), "{response}");
}
