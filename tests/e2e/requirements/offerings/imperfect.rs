//! How content is written is its author's affair: what is imperfect passes unchanged.

use mcpx_harness::{Fake, Item, Revision, Step, Value, json, raw};

use super::{between, giving};
use crate::column;

#[track_caller]
fn assert_passes(fake: Fake, method: &str, params: Value, result: &Value) {
    let (_world, mut mcp) = between(Revision::Nov2025, fake);
    assert_eq!(mcp.request(method, params).result(), result);
}

#[test]
fn a_result_that_breaks_its_output_schema_passes() {
    let schema = json!({"type": "object", "required": ["n"]});
    let result = json!({"content": [], "structuredContent": {"m": 7}});
    let tool = Item::tool("count").field("outputSchema", schema);
    let fake = Fake::new().with(giving(tool, result.clone()));
    assert_passes(fake, "tools/call", json!({"name": "fake_count"}), &result);
}

#[test]
fn a_prompt_with_ill_formed_blocks_passes() {
    let blocks = [
        json!({"type": "image", "data": "not Base64!"}),
        json!({"type": "resource", "resource": {"uri": "no where"}}),
    ];
    let result = json!({"messages": blocks.map(|it| json!({"role": "user", "content": it}))});
    let fake = Fake::new().with(giving(Item::prompt("show"), result.clone()));
    assert_passes(fake, "prompts/get", json!({"name": "fake_show"}), &result);
}

#[test]
fn more_than_a_hundred_suggestions_pass() {
    let result = json!({"completion": {"values": vec!["Oslo"; 101]}});
    let fake = (Fake::new().with(Item::prompt("trip").completes("city", ["Oslo"])))
        .on("completion/complete", [Step::Result(raw(&result))]);
    let reference = json!({"type": "ref/prompt", "name": "fake_trip"});
    let params = json!({"ref": reference, "argument": {"name": "city"}});
    assert_passes(fake, "completion/complete", params, &result);
}

#[test]
fn an_odd_uri_is_listed_and_read_as_it_is_spelt() {
    let fake = Fake::new()
        .with(Item::resource("note://é 100%"))
        .with(Item::template("file:///docs/{path}"))
        .with(giving(
            Item::template("dir-{name}"),
            json!({"contents": []}),
        ));
    let (_world, mut mcp) = between(Revision::Jul2026, fake);
    let listed = "mcpx://fake/note://é 100%";
    let resources = mcp.list("resources/list", "resources");
    assert_eq!(column(&resources.into(), "uri"), json!([listed]));

    let mut read = |uri| mcp.request("resources/read", json!({"uri": uri}));
    for uri in [listed, "file:///docs/.."] {
        assert_eq!(read(uri).result()["contents"][0]["uri"], uri);
    }
    assert_eq!(read("dir-empty").result()["contents"], json!([]));
}
