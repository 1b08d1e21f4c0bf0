//! How much of a schema or a query is looked at.

use mcpx_harness::{Fake, Item, World, json};

use super::{count, nested};
use crate::client::stub::{answer, mcp_stub};

/// Its tool `far.take` gives its arguments back. `fakemcp` cannot hold so deep a schema.
fn with_schema(schema: &str) -> World {
    let tools = format!(r#"{{"tools":[{{"name":"take","inputSchema":{schema}}}]}}"#);
    let server = mcp_stub(move |method, _, request| {
        let echo = json!({"content": [], "structuredContent": request["params"]["arguments"]});
        match method {
            "tools/list" => Some(answer(request, "TOOLS".into()).replace("\"TOOLS\"", &tools)),
            "tools/call" => Some(answer(request, echo)),
            _ => None,
        }
    });
    let world = World::new();
    world.set("mcpServers.far.url", server.url);
    world
}

#[test]
fn types_follow_24_levels() {
    for levels in [24, 25] {
        let around = |inner, _| json!({"type": "object", "properties": {"a": inner}});
        let schema = (0..levels).fold(json!({"const": "innermost"}), around);
        let types = with_schema(&schema.to_string()).mcpx(["types"]).stdout();
        assert_eq!(types.contains("innermost"), levels == 24, "{levels}");
    }
}

#[test]
fn a_schema_of_127_levels_types_arguments_and_a_deeper_one_counts_as_none() {
    for (levels, sent) in [(127, json!("7")), (128, json!(7))] {
        let (properties, deep) = (json!({"zip": {"type": "string"}}), nested(levels - 1));
        let world = with_schema(&format!(
            r#"{{"type":"object","properties":{properties},"default":{deep}}}"#
        ));
        assert_eq!(
            world.mcpx(["call", "far.take", "zip=7"]).json()["zip"],
            sent
        );
    }
}

#[test]
fn a_search_has_32_words() {
    let world = World::with_server(Fake::tools(["needle"]));
    for (before, found) in [(31, 1), (32, 0)] {
        let words = "hay ".repeat(before) + "needle";
        assert_eq!(
            count(&world.mcpx(["search", &words, "--json"]).json()),
            found
        );
    }
}

#[test]
fn a_word_of_64_bytes_matches_its_other_forms_and_a_longer_one_only_itself() {
    let stem = |bytes| "ab".repeat(40)[..bytes].to_owned() + "walk";
    let description = format!("{} {} {}", stem(57), stem(58), "ay".repeat(100_000));
    let tool = Item::tool("t").field("description", description);
    let world = World::with_server(Fake::new().with(tool));
    let found = |word: String| count(&world.mcpx(["search", &word, "--json"]).json());
    assert_eq!(found(stem(57) + "ing"), 1);
    assert_eq!(found(stem(58) + "ing"), 0);
    assert_eq!(found(stem(58)), 1);
}

#[test]
fn a_raw_name_of_53_characters_is_kept() {
    let [at, past] = [48, 49].map(|length| "x".repeat(length));
    let world = World::with_server(Fake::tools([&*at, &*past]));
    let tools = world.serve_with(["--raw"]).list("tools/list", "tools");
    assert_eq!(tools[0]["name"], format!("fake_{at}"));
    let cut = tools[1]["name"].as_str().unwrap();
    assert_eq!((cut.len(), cut.find('-')), (53, Some(44)));
}
