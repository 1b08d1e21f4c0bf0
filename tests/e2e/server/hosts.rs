//! What real hosts need: lists that they can load, room in names, and signs of life.

use mcpx_harness::{Fake, Item, Revision, Step, Value, Via, World, json};

use super::{passing_through, tool_names};

/// Schemas of a property that Ajv does not compile.
fn odd_properties() -> Vec<Value> {
    let patterns = [
        "(?P<n>a)",
        r"^[\w-.]+$",
        r"a\_b",
        "(?i)a",
        "(?i:a)",
        r"\p{Alnum}",
        "a{",
    ];
    let references = ["#/$defs/Gone", "other.json", "#anchor", "#/properties/a"];
    let others = [
        json!({"type": "int"}),
        json!({"required": true}),
        json!({"enum": []}),
        json!({"nullable": true}),
        json!({"id": "a"}),
        json!({"minimum": 1, "exclusiveMinimum": true}),
        json!({"patternProperties": {"(": {"type": "string"}}}),
        json!({"anyOf": [{"items": {"maxLength": "3"}}]}),
        json!({"type": "object", "properties": {"b": null}}),
    ];
    let patterns = patterns.map(|pattern| json!({"type": "string", "pattern": pattern}));
    let references = references.map(|reference| json!({"$ref": reference}));
    [&patterns[..], &references, &others].concat()
}

fn giving(property: Value) -> Value {
    json!({"type": "object", "properties": {"a": property}})
}

fn sound_schema() -> Value {
    let mut schema = giving(json!({"$ref": "#/$defs/A%20B"}));
    let name = json!({"type": "string", "pattern": r"^(?!x)\p{L}+$", "nullable": true});
    schema["$defs"] = json!({"A B": {"properties": {"id": name, "next": {"$ref": "#"}}}});
    schema
}

/// A server with the tools `sound` and `mistyped`, one for each odd schema, and other odd items.
pub(crate) fn odd_server() -> Fake {
    let mistyped = json!({
        "name": "mistyped", "title": 1, "description": null, "inputSchema": {"type": "object"},
        "outputSchema": null, "annotations": {"readOnlyHint": "yes", "idempotentHint": true},
        "icons": [{"sizes": "any"}], "execution": null, "_meta": [],
    });
    let prompt =
        json!({"name": "ask", "description": null, "arguments": [{"name": "a", "required": null}]});
    let resource = json!({"uri": "note://a", "size": "1", "annotations": {"priority": 2, "lastModified": "2026-01-02T03:04:05"}});
    let fake = Fake::new()
        .with(Item::tool("sound").field("outputSchema", sound_schema()))
        .with(Item::tool("mistyped").listing(mistyped))
        .with(Item::prompt("ask").listing(prompt))
        .with(Item::resource("note://a").listing(resource));
    let odd = odd_properties().into_iter().enumerate();
    let tool =
        |(at, property)| Item::tool(&format!("odd{at}")).field("outputSchema", giving(property));
    odd.map(tool).fold(fake, Fake::with)
}

#[test]
fn what_a_host_would_refuse_is_taken_out_of_each_list() {
    let world = passing_through(odd_server());
    let mut mcp = world.mcp();
    let tools = mcp.list("tools/list", "tools");
    assert_eq!(tools[0]["outputSchema"], sound_schema());
    assert_eq!(
        tools[1],
        json!({"name": "mistyped", "inputSchema": {"type": "object"}, "annotations": {"idempotentHint": true}})
    );
    for (at, property) in odd_properties().into_iter().enumerate() {
        assert_eq!(tools[2 + at].get("outputSchema"), None, "{property}");
        assert_eq!(
            tools[2 + at]["_meta"]["mcpx/outputSchema"],
            giving(property)
        );
    }
    assert_eq!(
        mcp.list("prompts/list", "prompts"),
        [json!({"name": "ask", "arguments": [{"name": "a"}]})]
    );
    assert_eq!(
        mcp.list("resources/list", "resources"),
        [json!({"uri": "note://a", "name": "note://a", "annotations": {}})]
    );
}

#[test]
fn a_raw_name_leaves_room_for_a_hosts_prefix_and_its_long_form_still_calls() {
    let [fitting, long] = [48, 49].map(|length| "n".repeat(length));
    let world = World::with_server(Fake::tools([&*fitting, &*long]));
    let mut mcp = world.raw_client(Via::Http, Revision::Nov2025, json!({}));
    let names: Vec<String> = serde_json::from_value(tool_names(&mut mcp)).unwrap();
    assert_eq!(names[0], format!("fake_{fitting}"));
    assert_eq!(format!("mcp__mcpx__{}", names[1]).len(), 64);
    for name in [&names[1], &format!("fake_{long}")] {
        assert_eq!(mcp.call(name, "{}").text(), long);
    }
}

/// The progress that comes with a call, whose server is silent before its one report.
fn progress_of(call: Value) -> Vec<Value> {
    let steps = [
        Step::DelayMs(400),
        Step::progress(1),
        Step::Text("done".into()),
    ];
    let world = World::with_server(Fake::tool("slow", steps));
    world.set("mcp.heartbeat", "20ms");
    let mut mcp = world.client(Via::Sse, Revision::Nov2025);
    mcp.request("tools/call", call).text();
    let heard = mcp.drain("notifications/progress");
    heard.iter().map(|report| report.params().clone()).collect()
}

#[test]
fn a_silent_call_gets_rising_progress_that_hides_none_of_its_servers() {
    let arguments = json!({"namespace": "fake", "tool": "slow"});
    let heard = progress_of(
        json!({"name": "mcpx_call", "arguments": arguments, "_meta": {"progressToken": 7}}),
    );
    let amounts: Vec<_> = heard
        .iter()
        .filter_map(|report| report["progress"].as_f64())
        .collect();
    assert!(
        amounts.first() == Some(&0.0) && amounts.contains(&1.0),
        "{heard:?}"
    );
    assert!(
        amounts.is_sorted_by(|earlier, later| earlier < later),
        "{heard:?}"
    );
    assert!(
        heard.iter().all(|report| report["progressToken"] == 7),
        "{heard:?}"
    );
}

#[test]
fn a_silent_script_gets_progress_only_if_its_caller_gave_a_token() {
    let mut call = json!({"name": "mcpx_exec", "arguments": {"source": "await tools.fake.slow()"}});
    assert_eq!(progress_of(call.clone()), [Value::Null; 0]);
    call["_meta"] = json!({"progressToken": "mine"});
    let heard = progress_of(call);
    assert!(heard.len() > 3, "{heard:?}");
}
