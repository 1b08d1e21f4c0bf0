//! The slips of a model that are accepted.

use mcpx_harness::{Fake, Step, Value, World, json};

use super::{assert_says, exec, said};

#[test]
fn a_tool_may_be_named_with_its_namespace() {
    let world = World::with_server(Fake::tools(["work", "a.b", "fake.odd", "odd"]));
    let mut mcp = world.mcp();
    for (arguments, called) in [
        (json!({"tool": "fake.work"}), "work"),
        (json!({"tool": "fake.a.b"}), "a.b"),
        (json!({"namespace": "", "tool": "fake.work"}), "work"),
        (json!({"namespace": "fake.work"}), "work"),
        (json!({"namespace": "fake", "tool": "fake.work"}), "work"),
        (json!({"namespace": "fake", "tool": "fake.odd"}), "fake.odd"),
    ] {
        assert_eq!(mcp.call("mcpx_call", arguments).text(), called);
    }
    assert_says(&mcp.call("mcpx_call", json!({"tool": "work"})), "NS.TOOL");
    let types = said(&mcp.call("mcpx_types", json!({"namespace": "fake.work"})));
    assert!(types.contains("work(") && !types.contains("odd"), "{types}");
}

#[test]
fn arguments_may_be_json_in_a_string() {
    let world = World::with_server(Fake::tool("echo", [Step::Echo]));
    let mut mcp = world.mcp();
    let mut call = |text| mcp.call("mcpx_call", json!({"tool": "fake.echo", "arguments": text}));
    let echoed: Value =
        serde_json::from_str(call("{\n \"n\": 9007199254740993\n}").text()).unwrap();
    assert_eq!(echoed, json!({"n": 9007199254740993_u64}));
    assert_says(&call("{n: 1}"), "must be a JSON object");
}

#[test]
fn a_script_may_be_fenced() {
    let world = World::with_server(Fake::tools(["work"]));
    let fenced = "```typescript\nawait tools.fake.work()\n```\n";
    assert_eq!(exec(&mut world.mcp(), fenced).text(), "work");
    assert_eq!(world.mcpx(["exec", fenced]).stdout(), "work\n");
    let diagnosis = world.mcpx(["diagnose", fenced, "--json"]).json();
    assert_eq!(diagnosis["calls"], json!(["fake.work"]));
}
