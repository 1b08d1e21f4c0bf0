//! The headers that mirror a request to a 2026-07-28 server.

use std::collections::BTreeMap;

use mcpx_harness::{Fake, Item, Revision, Transport, Value, World, claim, json};

use super::{VERSION, mark, tool_with};
use crate::client::passing_through;
use crate::client::stub::{answer, mcp_stub};

fn on_http(fake: Fake) -> World {
    passing_through(fake.revision(Revision::Jul2026).over(Transport::Http))
}

fn marking() -> World {
    let inner = json!({"type": "object", "properties": {"text": mark("string", "Inner")}});
    let properties = json!({
        "text": mark("string", "Text"),
        "count": mark("integer", "Count"),
        "flag": mark("boolean", "Flag"),
        "inner": inner,
    });
    let fake = Fake::new().with(tool_with("work", properties));
    World::with_server(fake.revision(Revision::Jul2026).over(Transport::Http))
}

/// The `Mcp-Param-*` headers of one call in code mode, by the rest of their names.
#[track_caller]
fn mirrored(world: &World, arguments: Value) -> Value {
    let call = json!({"namespace": "fake", "tool": "work", "arguments": arguments});
    assert_eq!(world.mcp().call("mcpx_call", call).text(), "work");
    let headers = world.fake().headers("tools/call").pop().unwrap();
    let own = (headers.iter())
        .filter_map(|(name, value)| Some((name.strip_prefix("mcp-param-")?, value)));
    json!(BTreeMap::from_iter(own))
}

#[test]
fn the_standard_headers_repeat_the_body() {
    let fake = Fake::tools(["work", "wörk"]).with(Item::prompt("advice"));
    let world = on_http(fake.with(Item::resource("note://é")));
    let mut mcp = world.mcp();
    claim("requirement:client.http.version-header");
    claim("requirement:client.headers.version-matches-body");
    claim("requirement:client.headers.method-and-name");
    claim("requirement:client.headers.name-encoded");
    for tool in ["work", "wörk"] {
        assert_eq!(mcp.call(tool, "{}").text(), tool);
    }
    mcp.request("prompts/get", json!({"name": "advice"}))
        .result();
    mcp.request("resources/read", json!({"uri": "note://é"}))
        .result();
    let sent = world.fake().heads();
    let name = |method, index: usize| world.fake().headers(method)[index]["mcp-name"].clone();

    // A slow start brings a handshake beside the probe, and that is of another revision.
    let sent = Vec::from_iter(sent.iter().filter(|head| head["method"] != "initialize"));
    for head in &sent {
        assert_eq!(head["headers"]["mcp-protocol-version"], "2026-07-28");
    }
    for message in world
        .fake()
        .messages()
        .iter()
        .filter(|it| it.json["method"] != "initialize")
    {
        assert_eq!(message.params()["_meta"][VERSION], "2026-07-28");
    }
    for head in &sent {
        assert_eq!(head["headers"]["mcp-method"], head["method"]);
    }
    assert_eq!(
        [name("tools/call", 0), name("prompts/get", 0)],
        ["work", "advice"]
    );
    assert_eq!(name("tools/call", 1), "=?base64?d8O2cms=?=");
    assert_eq!(name("resources/read", 0), "=?base64?bm90ZTovL8Op?=");
}

#[test]
fn marked_arguments_are_mirrored() {
    let world = marking();

    claim("requirement:client.headers.params-mirrored");
    let both = json!({"text": "outer", "inner": {"text": "nested"}, "unmarked": 1});
    assert_eq!(
        mirrored(&world, both),
        json!({"text": "outer", "inner": "nested"})
    );
}

#[test]
fn a_marked_argument_with_no_value_has_no_header() {
    let world = marking();
    claim("requirement:client.headers.params-omitted");
    assert_eq!(
        mirrored(&world, json!({"text": null, "inner": {"count": 1}})),
        json!({})
    );
}

#[test]
fn marked_values_are_written_as_text() {
    let world = marking();
    claim("requirement:client.headers.values-as-text");
    let typed = json!({"text": "a b", "count": -7, "flag": false});
    assert_eq!(
        mirrored(&world, typed),
        json!({"text": "a b", "count": "-7", "flag": "false"})
    );
}

#[test]
fn a_value_that_is_unfit_for_a_header_is_encoded() {
    let world = marking();
    claim("requirement:client.headers.values-encoded");
    for (text, encoded) in [
        ("é", "w6k="),
        (" a", "IGE="),
        ("a\t", "YQk="),
        ("a\r\nb: c", "YQ0KYjogYw=="),
    ] {
        assert_eq!(
            mirrored(&world, json!({"text": text}))["text"],
            format!("=?base64?{encoded}?=")
        );
    }
}

#[test]
fn a_value_that_looks_encoded_is_encoded() {
    let world = marking();
    claim("requirement:client.headers.lookalike-encoded");
    let wrapped = mirrored(&world, json!({"text": "=?base64?YQ==?="}));
    assert_eq!(wrapped["text"], "=?base64?PT9iYXNlNjQ/WVE9PT89?=");
}

#[test]
fn a_safe_integer_stays_safe() {
    let world = marking();
    claim("requirement:client.headers.safe-integers");
    for count in [(1_i64 << 53) - 1, 1 - (1 << 53)] {
        let sent = mirrored(&world, json!({"count": count}));
        assert_eq!(sent["count"], count.to_string());
    }
}

#[test]
fn a_large_marked_integer_is_mirrored_digit_for_digit() {
    let world = marking();
    let arguments = json!({"count": 9_007_199_254_740_993_u64});
    let sent = mirrored(&world, arguments);
    assert_eq!(sent["count"], "9007199254740993");
}

#[test]
fn tools_with_invalid_marks_are_left_out_and_the_others_stay() {
    let world = on_http(super::marks::marking_badly());
    claim("requirement:client.headers.invalid-tool-dropped");
    let listed = world.mcp().list("tools/list", "tools");
    assert_eq!(crate::column(&listed.into(), "name"), json!(["valid"]));
}

#[test]
fn the_name_of_a_response_header_may_be_in_capitals() {
    let stub = mcp_stub(|method, _, body| {
        let hello = json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}});
        let result =
            json!({"resultType": "complete", "content": [{"type": "text", "text": "read"}]});
        let event = json!({"jsonrpc": "2.0", "id": body["id"], "result": result});
        let stream = format!(
            "200 OK\r\nCONTENT-tYPE: text/event-stream\r\n\r\ndata:{}\n\n",
            event.to_string().replacen(',', ",\ndata:", 1)
        );
        match method {
            "server/discover" => Some(answer(body, hello)),
            "tools/call" => Some(stream),
            _ => None,
        }
    });
    let world = World::new();
    world.set("mcpServers.far.url", &*stub.url);
    claim("requirement:client.headers.names-any-case");
    assert_eq!(world.mcpx(["call", "far.work"]).stdout(), "read\n");
}
