//! The `x-mcp-header` marks in the tools that the gateway lists.

use mcpx_harness::{Fake, Revision, Value, Via, claim, json};

use super::{mark, offering, tool_with};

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

/// Lists them from a server on stdio, where nothing else would check the marks. Gives a function
/// that requires some to be there, with their parameter and with no mark.
fn relayed() -> impl Fn(&[&str]) {
    let world = offering(marking_badly());
    let tools = world
        .client(Via::Http, Revision::Jul2026)
        .list("tools/list", "tools");
    let properties = move |name: &str| {
        let tool = tools.iter().find(|tool| tool["name"] == name);
        tool.unwrap_or_else(|| panic!("{name} is not listed"))["inputSchema"]["properties"].clone()
    };
    assert_eq!(properties("valid"), valid());
    move |names: &[&str]| {
        for listed in names.iter().map(|name| properties(name)) {
            assert!(listed["a"].is_object(), "{listed}");
            assert!(!listed.to_string().contains("x-mcp-header"), "{listed}");
        }
    }
}

#[test]
fn a_mark_that_is_no_header_name_is_dropped() {
    let assert_unmarked = relayed();
    claim("requirement:server.headers.mark-not-empty");
    assert_unmarked(&["empty"]);
    claim("requirement:server.headers.mark-is-token");
    assert_unmarked(&["spaced", "colon", "accented"]);
    claim("requirement:server.headers.mark-no-controls");
    assert_unmarked(&["line_break", "control"]);
}

#[test]
fn a_mark_in_the_wrong_place_is_dropped() {
    let assert_unmarked = relayed();
    claim("requirement:server.headers.mark-unique");
    assert_unmarked(&["twice"]);
    claim("requirement:server.headers.mark-on-primitive");
    assert_unmarked(&["number", "object", "array"]);
    claim("requirement:server.headers.mark-reachable");
    assert_unmarked(&["items", "one_of", "not", "then", "reference"]);
}
