//! The `x-mcp-header` marks in the tools that the gateway lists.

use mcpx_harness::{Fake, Revision, Transport, Value, Via, World, claim, json};

use super::{mark, tool_with};
use crate::client::passing_through;

fn valid() -> Value {
    let inner = json!({"type": "object", "properties": {"b": mark("integer", "B")}});
    json!({"a": mark("string", "A-1"), "inner": inner, "c": mark("boolean", "C")})
}

/// The tool `valid`, and one for each way to mark a parameter wrongly.
pub(super) fn marking_badly() -> Fake {
    let holder = json!({"properties": {"b": mark("string", "B")}});
    let faults = [
        ("empty", mark("string", "")),
        ("spaced", mark("string", "A B")),
        ("colon", mark("string", "A:")),
        ("accented", mark("string", "É")),
        ("line_break", mark("string", "A\r\nB")),
        ("control", mark("string", "A\u{1}")),
        (
            "twice",
            json!({"properties": {"b": mark("string", "X"), "c": mark("string", "x")}}),
        ),
        ("number", mark("number", "A")),
        ("object", mark("object", "A")),
        ("array", mark("array", "A")),
        ("items", json!({"type": "array", "items": holder})),
        ("one_of", json!({"oneOf": [holder]})),
        ("not", json!({"not": holder})),
        ("then", json!({"if": {}, "then": holder})),
        (
            "reference",
            json!({"$ref": "#/properties/a/$defs/d", "$defs": {"d": holder}}),
        ),
    ];
    let tools = faults.map(|(name, schema)| tool_with(name, json!({"a": schema})));
    tools
        .into_iter()
        .fold(Fake::new().with(tool_with("valid", valid())), Fake::with)
}

#[test]
fn the_marks_of_a_server_on_stdio_are_listed_as_written() {
    let world = passing_through(marking_badly());
    let mut mcp = world.client(Via::Http, Revision::Jul2026);
    let tools = mcp.list("tools/list", "tools");
    assert_eq!(tools[0]["inputSchema"]["properties"], valid());
    assert_eq!(
        tools[1]["inputSchema"]["properties"]["a"],
        mark("string", "")
    );
}

/// Of these tools of a server on HTTP, a 2026-07-28 caller is offered none.
#[track_caller]
fn assert_left_out(names: &[&str]) {
    let fake = marking_badly().revision(Revision::Jul2026);
    let world = passing_through(fake.over(Transport::Http));
    let mut mcp = world.client(Via::Http, Revision::Jul2026);
    let tools = mcp.list("tools/list", "tools");
    assert_eq!(tools[0]["inputSchema"]["properties"], valid());
    for name in names {
        assert!(tools.iter().all(|it| it["name"] != *name), "{name}");
    }
}

#[test]
fn a_misspelt_mark_of_a_server_on_http_is_not_listed() {
    claim("requirement:server.headers.mark-not-empty");
    claim("requirement:server.headers.mark-is-token");
    claim("requirement:server.headers.mark-no-controls");
    assert_left_out(&[
        "empty",
        "spaced",
        "colon",
        "accented",
        "line_break",
        "control",
    ]);
}

#[test]
fn a_misplaced_mark_of_a_server_on_http_is_not_listed() {
    claim("requirement:server.headers.mark-unique");
    claim("requirement:server.headers.mark-on-primitive");
    claim("requirement:server.headers.mark-reachable");
    assert_left_out(&["twice", "number", "object", "array"]);
    assert_left_out(&["items", "one_of", "not", "then", "reference"]);
}

#[test]
fn the_gateways_own_tools_mark_no_parameter() {
    let world = World::with_server(marking_badly());
    let mut mcp = world.client(Via::Http, Revision::Jul2026);
    claim("requirement:server.headers.safe-integers");
    let listed = json!(mcp.list("tools/list", "tools")).to_string();
    assert!(listed.contains(r#""integer""#), "{listed}");
    assert!(!listed.contains("x-mcp-header"), "{listed}");
}
