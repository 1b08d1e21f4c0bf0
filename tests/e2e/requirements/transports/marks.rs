//! The `x-mcp-header` marks in the tools that the gateway lists.

use mcpx_harness::{Fake, Revision, Value, Via, json};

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
