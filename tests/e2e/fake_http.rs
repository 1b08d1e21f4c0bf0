//! `fakemcp` on HTTP, with the harness's client and no gateway: other tests rely on its strictness.

use mcpx_harness::{
    Event, Fake, Http, Item, Mcp, Revision, Step, Transport, World, each_revision, json, wait_until,
};

fn http(world: &World) -> Http {
    Http::tcp(world.fake().url().rsplit_once('/').unwrap().0)
}

fn client(world: &World, revision: Revision) -> Mcp {
    Mcp::over_http(http(world), "/mcp").ready_at(revision, json!({"roots": {}}))
}

each_revision!(a_question_is_asked_and_answered, all, |revision| {
    for transport in [Transport::Http, Transport::HttpJson, Transport::Sse] {
        let fake = Fake::tool("t", [Step::ask_roots()])
            .revision(revision)
            .over(transport);
        let world = World::with_server(fake);
        let mut mcp = match transport {
            Transport::Sse => {
                Mcp::over_sse(http(&world), "/sse").ready_at(revision, json!({"roots": {}}))
            }
            _ => client(&world, revision),
        };
        mcp.watch([]);
        let reply =
            mcp.request_answering("tools/call", json!({"name": "t"}), |_| json!({"roots": []}));
        assert_eq!(reply.text(), r#"{"roots":[]}"#);
    }
});

#[test]
fn a_session_needs_its_headers_until_it_is_forgotten() {
    let world = World::with_server(Fake::tool("t", [Step::ForgetSessions]).over(Transport::Http));
    let mut mcp = client(&world, Revision::Nov2025);
    let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});
    for (name, value, status) in [
        ("MCP-Protocol-Version", "2025-06-18", 400),
        ("Accept", "application/json", 406),
        ("Mcp-Session-Id", "other", 404),
    ] {
        mcp.http()
            .header(name, value)
            .post("/mcp", &ping)
            .assert_status(status);
    }
    mcp.call("t", "{}").text();
    mcp.http().post("/mcp", &ping).assert_status(404);
}

#[test]
fn a_marked_argument_must_be_mirrored_in_its_header() {
    let schema = json!({"properties": {"a": {"type": "string", "x-mcp-header": "A"}}});
    let fake = Fake::new().with(Item::tool("t").field("inputSchema", schema));
    let world = World::with_server(fake.dual_era().over(Transport::Http));
    let mut mcp = client(&world, Revision::Jul2026);
    assert_eq!(mcp.call("t", json!({"a": "x"})).error()["code"], -32020);
    mcp.set_header("Mcp-Param-A", "x");
    assert_eq!(mcp.call("t", json!({"a": "x"})).text(), "t");
    assert_eq!(world.fake().headers("tools/call")[1]["mcp-param-a"], "x");
}

#[test]
fn hanging_up_is_recorded() {
    let world = World::with_server(
        Fake::tool("t", [Step::Hang])
            .dual_era()
            .over(Transport::Http),
    );
    let mut mcp = client(&world, Revision::Jul2026);
    mcp.begin(1, "tools/call", json!({"name": "t"}));
    world.fake().wait_for(1, "tools/call");
    mcp.cancel(1);
    wait_until("the hang-up", || {
        world.fake().events().contains(&Event::HangUp)
    });
    assert_eq!(mcp.list("tools/list", "tools").len(), 1);
}
