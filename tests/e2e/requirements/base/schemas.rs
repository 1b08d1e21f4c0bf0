//! JSON Schema: its dialects, and its references.

use mcpx_harness::{Fake, Item, MockServer, Revision, Step, Value, Via, World};
use mcpx_harness::{claim, each_revision, json, wait_until};

use super::CALL;
use crate::client::passing_through;
use crate::client::stub::status;
use crate::requirements::route::ROUTES;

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

        claim("requirement:server.schemas.default-dialect");
        claim("requirement:client.schemas.default-dialect");
        let (listed, log) = checked(&world, revision);

        assert_eq!(
            [&listed[0]["inputSchema"], &listed[0]["outputSchema"]],
            [&newest; 2]
        );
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

        claim("requirement:client.schemas.checked-by-dialect");
        claim("requirement:server.schemas.checked-by-dialect");
        let (listed, log) = checked(&offering(revision, &schemas), revision);

        assert!(!log.contains("`declared`"), "{log}");
        assert!(
            log.contains("inputSchema of `undeclared`, a `items` is not valid"),
            "{log}"
        );
        let error = format!("`foreign`, the JSON Schema dialect `{UNKNOWN}` is not supported");
        assert!(log.contains(&error), "{log}");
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

        claim("requirement:server.schemas.valid");
        let own = world
            .client(Via::Http, revision)
            .list("tools/list", "tools");
        let schemas = own
            .iter()
            .map(|tool| (tool["name"].as_str().unwrap(), tool["inputSchema"].clone()));
        let schemas = Vec::from_iter(schemas);
        assert!(schemas.iter().any(|(name, _)| *name == "mcpx_call"));

        // A second gateway checks them as it would any server's.
        let (_, log) = checked(&offering(revision, &schemas), revision);
        assert!(!log.contains("of `mcpx_"), "{log}");
    }
);

each_revision!(
    a_form_in_an_unknown_dialect_is_refused_by_name,
    [Nov2025, Jul2026],
    |revision| {
        let asking = |dialect| {
            let schema = in_dialect(dialect, taking(json!({"type": "number"})));
            let form = json!({"message": "How many?", "requestedSchema": schema});
            [Step::ask("elicitation/create", form)]
        };
        let fake =
            Fake::tool("known", asking(DRAFT_7)).with(Item::tool("other").steps(asking(UNKNOWN)));
        // Only between two of 2026-07-28 does a form pass without mcpx judging its answer.
        let pairs = [(revision, Revision::Nov2025), (Revision::Nov2025, revision)];
        for (server, caller) in pairs {
            let world = World::with_server(fake.clone().revision(server));
            for route in ROUTES {
                let mut mcp = route.over(world.http(), caller, json!({"elicitation": {}}));
                let answer = json!({"action": "accept", "content": {"a": 1}});
                let mut call =
                    |tool| mcp.request_answering(CALL, route.params(tool), |_| answer.clone());
                assert!(call("fake_known").text().contains("accept"));

                claim("requirement:client.schemas.unsupported-dialect");
                claim("requirement:server.schemas.unsupported-dialect");
                let reply = call("fake_other");
                let error = format!("dialect `{UNKNOWN}` is not supported");
                assert!(reply.raw.contains(&error), "{reply:?}");
            }
        }
    }
);

#[test]
fn a_schema_is_checked_to_a_stated_depth() {
    let at = |depth| taking((1..depth).fold(json!({"type": "int"}), |it, _| json!({"not": it})));
    let world = offering(Revision::Nov2025, &[("within", at(32)), ("past", at(33))]);
    let (_, log) = checked(&world, Revision::Nov2025);
    assert!(log.contains("`within`") && !log.contains("`past`"), "{log}");
}

#[test]
fn a_reference_to_the_network_is_not_followed() {
    let site = MockServer::start(|_| status(404));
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
    let mut own = world.client(Via::Http, Revision::Jul2026);
    assert!(
        own.call("mcpx_types", json!({"namespace": "fake"}))
            .text()
            .contains("work")
    );
    for route in ROUTES {
        let mut mcp = route.caller(&world, Revision::Jul2026);
        let reply = mcp.request(CALL, route.params_with("fake_work", json!({"a": 1})));
        assert_eq!(reply.text().replace(char::is_whitespace, ""), r#"{"a":1}"#);
    }
    assert_eq!(site.heads(), [""; 0]);
}
