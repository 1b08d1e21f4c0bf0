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

each_revision!(
    a_tools_schema_is_held_to_its_dialect,
    [Nov2025, Jul2026],
    |revision| {
        let newest =
            json!({"prefixItems": [{"$ref": "#/$defs/n"}], "items": false, "exclusiveMinimum": 0});
        let mut newest = taking(newest);
        newest["$defs"] = json!({"n": {"type": "integer"}});
        let tuple = taking(json!({"items": [{"type": "integer"}]}));
        let sloppy =
            json!({"type": "int", "required": true, "minLength": -1, "anyOf": [], "title": "A"});
        let tools = [
            ("newest", newest.clone()),
            ("declared", in_dialect(DRAFT_7, tuple.clone())),
            ("undeclared", tuple.clone()),
            ("sloppy", taking(sloppy)),
        ];
        let tool = |(name, schema): (&str, Value)| {
            let tool = Item::tool(name).field("inputSchema", schema.clone());
            tool.field("outputSchema", schema)
        };
        let fake = tools.into_iter().map(tool).fold(Fake::new(), Fake::with);
        let world = passing_through(fake.revision(revision));
        let listed = Value::from(
            world
                .client(Via::Http, revision)
                .list("tools/list", "tools"),
        );

        for key in ["inputSchema", "outputSchema"] {
            claim("requirement:server.schemas.default-dialect");
            assert_eq!(listed[0][key], newest);
            claim("requirement:server.schemas.checked-by-dialect");
            assert_eq!(listed[1][key], in_dialect(DRAFT_7, tuple.clone()));
            assert_eq!(
                listed[2][key],
                taking(json!({"prefixItems": [{"type": "integer"}]}))
            );
            claim("requirement:server.schemas.valid");
            assert_eq!(listed[3][key], taking(json!({"title": "A"})));
        }
        claim("requirement:client.schemas.checked-by-dialect");
        let log = || world.mcpx(["log", "--json"]).stdout();
        wait_until("the last tool's warning", || log().contains("`sloppy`"));
        let log = log();
        let is_blamed = ["`newest`", "`declared`", "`undeclared`"].map(|it| log.contains(it));
        assert_eq!(is_blamed, [false, false, true], "{log}");
    }
);

each_revision!(
    a_forms_schema_is_read_in_its_dialect,
    [Nov2025, Jul2026],
    |revision| {
        let asking = |name, schema| {
            let form = json!({"message": "How many?", "requestedSchema": schema});
            Item::tool(name).steps([Step::ask("elicitation/create", form)])
        };
        // In the drafts before 6, this keyword is a flag.
        let positive = taking(json!({"type": "number", "exclusiveMinimum": 0}));
        let foreign = in_dialect(UNKNOWN, positive.clone());
        let fake = Fake::new()
            .with(asking("plain", positive))
            .with(asking("foreign", foreign.clone()).field("inputSchema", foreign));
        let world = passing_through(fake.revision(revision));
        let mut mcp = world.client_with(Via::Http, Revision::Nov2025, json!({"elicitation": {}}));
        let mut answer = |name: &str, amount: u8| {
            let answer = json!({"action": "accept", "content": {"a": amount}});
            mcp.request_answering(CALL, json!({"name": name}), |_| answer.clone())
                .raw
        };

        claim("requirement:client.schemas.default-dialect");
        assert!(answer("plain", 1).contains("accept"));
        assert!(answer("plain", 0).contains("must be above 0"));
        claim("requirement:client.schemas.unsupported-dialect");
        let refusal = format!("dialect `{UNKNOWN}` is not supported");
        let reply = answer("foreign", 1);
        assert!(reply.contains(&refusal), "{reply}");
        wait_until("the tool's warning", || {
            let log = world.mcpx(["log", "--json"]).stdout();
            log.contains(&format!("`foreign`, the JSON Schema {refusal}"))
        });
    }
);

#[test]
fn a_schema_is_mended_to_a_stated_depth() {
    let nested = |depth, core| (0..depth).fold(core, |inner, _| json!({"not": inner}));
    let at = |depth, core| taking(nested(depth - 1, core));
    let invalid = || json!({"type": "int"});
    let tool =
        |depth: usize| Item::tool(&depth.to_string()).field("inputSchema", at(depth, invalid()));
    let world = passing_through(Fake::new().with(tool(32)).with(tool(33)));
    let listed = world.mcp().list("tools/list", "tools");
    assert_eq!(listed[0]["inputSchema"], at(32, json!({})));
    assert_eq!(listed[1]["inputSchema"], at(33, invalid()));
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
