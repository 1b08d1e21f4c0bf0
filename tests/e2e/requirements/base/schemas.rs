//! JSON Schema: its dialects, and its references.

use mcpx_harness::{Fake, Item, Revision, Step, Value, Via, World};
use mcpx_harness::{claim, each_revision, json, wait_until};

use super::CALL;
use crate::client::passing_through;
use crate::client::stub::{Stub, status};

const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";
const UNKNOWN: &str = "https://example.invalid/own-dialect";

fn taking(property: Value) -> Value {
    json!({"type": "object", "properties": {"a": property}})
}

fn in_dialect(dialect: &str, mut schema: Value) -> Value {
    schema["$schema"] = dialect.into();
    schema
}

/// A gateway whose server has a tool for each of these schemas, and then one with a sure fault.
fn offering(revision: Revision, schemas: &[(&str, Value)]) -> World {
    let last = ("last", taking(json!({"type": "int", "required": true})));
    let tools = schemas.iter().chain([&last]).map(|(name, schema)| {
        let tool = Item::tool(name).field("inputSchema", schema.clone());
        tool.field("outputSchema", schema.clone())
    });
    passing_through(tools.fold(Fake::new(), Fake::with).revision(revision))
}

/// The tools that a caller is offered, and the log once all have been checked.
fn checked(world: &World, revision: Revision) -> (Vec<Value>, String) {
    let listed = world
        .client(Via::Http, revision)
        .list("tools/list", "tools");
    assert!(listed.iter().any(|tool| tool["name"] == "last"));
    let log = || world.mcpx(["log", "--json"]).stdout();
    wait_until("the last tool's warning", || log().contains("of `last`"));
    (listed, log())
}

fn tuple() -> Value {
    taking(json!({"items": [{"type": "integer"}]}))
}

each_revision!(
    a_schema_with_no_dialect_is_of_2020,
    [Nov2025, Jul2026],
    |revision| {
        let mut newest = taking(json!({"prefixItems": [{"$ref": "#/$defs/n"}], "items": false}));
        newest["$defs"] = json!({"n": {"type": "integer", "exclusiveMinimum": 0}});
        let world = offering(revision, &[("newest", newest.clone()), ("older", tuple())]);
        let (listed, log) = checked(&world, revision);

        claim("requirement:server.schemas.default-dialect");
        assert_eq!(
            [&listed[0]["inputSchema"], &listed[0]["outputSchema"]],
            [&newest; 2]
        );
        claim("requirement:client.schemas.default-dialect");
        assert!(
            !log.contains("`newest`") && log.contains("`older`"),
            "{log}"
        );
    }
);

each_revision!(
    a_faulty_schema_is_reported_and_offered_as_written,
    [Nov2025, Jul2026],
    |revision| {
        let schemas = [
            ("declared", in_dialect(DRAFT_7, tuple())),
            ("undeclared", tuple()),
            ("foreign", in_dialect(UNKNOWN, tuple())),
        ];
        let (listed, log) = checked(&offering(revision, &schemas), revision);

        claim("requirement:client.schemas.checked-by-dialect");
        assert!(!log.contains("`declared`"), "{log}");
        assert!(
            log.contains("inputSchema of `undeclared`, a `items` is not valid"),
            "{log}"
        );
        claim("requirement:client.schemas.unsupported-dialect");
        let error = format!("`foreign`, the JSON Schema dialect `{UNKNOWN}` is not supported");
        assert!(log.contains(&error), "{log}");
        claim("requirement:server.schemas.checked-by-dialect");
        assert!(log.contains("outputSchema of `undeclared`"), "{log}");
        for (at, (_, schema)) in schemas.iter().enumerate() {
            assert_eq!(
                [&listed[at]["inputSchema"], &listed[at]["outputSchema"]],
                [schema; 2]
            );
        }
    }
);

each_revision!(
    the_gateways_own_schemas_are_valid,
    [Nov2025, Jul2026],
    |revision| {
        let world = World::with_server(Fake::tools(["work"]));
        let own = world
            .client(Via::Http, revision)
            .list("tools/list", "tools");
        let schemas = own
            .iter()
            .map(|tool| (tool["name"].as_str().unwrap(), tool["inputSchema"].clone()));
        let schemas = Vec::from_iter(schemas);
        assert!(schemas.iter().any(|(name, _)| *name == "mcpx_call"));

        // A second gateway checks them as it would any server's.
        claim("requirement:server.schemas.valid");
        let (_, log) = checked(&offering(revision, &schemas), revision);
        assert!(!log.contains("of `mcpx_"), "{log}");
    }
);

#[test]
fn a_form_in_an_unknown_dialect_is_still_asked() {
    let schema = in_dialect(UNKNOWN, taking(json!({"type": "number"})));
    let form = json!({"message": "How many?", "requestedSchema": schema});
    let world = passing_through(Fake::tool("ask", [Step::ask("elicitation/create", form)]));
    let mut mcp = world.client_with(Via::Http, Revision::Nov2025, json!({"elicitation": {}}));
    let answer = json!({"action": "accept", "content": {"a": 1}});
    let reply = mcp.request_answering(CALL, json!({"name": "ask"}), |_| answer.clone());
    assert!(reply.text().contains("accept"), "{reply:?}");
}

#[test]
fn a_schema_is_checked_to_a_stated_depth() {
    let at = |depth| taking((1..depth).fold(json!({"type": "int"}), |it, _| json!({"not": it})));
    let world = offering(Revision::Nov2025, &[("within", at(32)), ("past", at(33))]);
    let (_, log) = checked(&world, Revision::Nov2025);
    assert!(log.contains("`within`") && !log.contains("`past`"), "{log}");
}

#[test]
fn a_reference_to_the_network_is_not_followed() {
    let site = Stub::new(|_, _| status(404));
    let schema = taking(json!({"$ref": format!("{}/a.json", site.url)}));
    let tool = Item::tool("work").field("inputSchema", schema.clone());
    let tool = tool
        .field("outputSchema", schema.clone())
        .steps([Step::Echo]);
    let world = World::with_server(Fake::new().with(tool).revision(Revision::Jul2026));

    claim("requirement:client.schemas.no-network-references");
    assert!(world.mcpx(["types", "fake"]).stdout().contains("work"));
    assert_eq!(
        world.mcpx(["call", "fake.work", "a=1"]).json(),
        json!({"a": 1})
    );
    assert_eq!(site.heads(), [""; 0]);

    claim("requirement:server.schemas.no-network-references");
    let mut mcp = world.raw_client(Via::Http, Revision::Jul2026, json!({}));
    assert_eq!(mcp.list("tools/list", "tools")[0]["inputSchema"], schema);
    assert_eq!(mcp.call("fake_work", json!({"a": 1})).text(), r#"{"a":1}"#);
    assert_eq!(site.heads(), [""; 0]);
}
