//! Sessions and their streams.

use mcpx_harness::{Fake, Item, Mcp, Revision, Step, Transport, Value, Via, World, claim, json};

use super::changes::changing;
use super::{passing_through, ping, reaches_the_fake, tool_names};

#[test]
fn http_and_sse_works_on_both_sides() {
    let fake = Fake::tools(["work"]).revision(Revision::Nov2024);
    let world = passing_through(fake.over(Transport::Sse));

    claim("promise:protocol.http-sse");
    for path in ["/mcp", "/sse"] {
        let response = world.http().header("Accept", "text/event-stream").get(path);
        let first = std::io::BufRead::lines(std::io::BufReader::new(response.body)).next();
        assert_eq!(first.unwrap().unwrap(), "event: endpoint");

        let mut mcp = Mcp::over_sse(world.http(), path).ready_at(Revision::Nov2024, json!({}));
        assert_eq!(tool_names(&mut mcp), json!(["work"]));
        assert_eq!(mcp.call("work", "{}").text(), "work");
    }
}

#[test]
fn a_session_on_http_and_sse_ends_with_its_stream() {
    let world = World::new();
    let mut events = world.http().get("/sse").events();
    let endpoint = events.next().unwrap().unwrap();
    world.http().post(&endpoint, ping()).assert_status(202);
    drop(events);
    mcpx_harness::wait_until("the session to end", || {
        world.http().post(&endpoint, ping()).status == 404
    });
}

fn batch() -> Value {
    let call = |id, name| json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": name}});
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    json!([call(1, "a"), notification, call(2, "b"), {"id": 3}])
}

#[test]
fn a_batch_is_answered_at_2025_03_26() {
    let world = passing_through(Fake::tools(["a", "b"]));

    claim("promise:protocol.batches");
    for via in super::EVERY_WAY {
        let mut mcp = world.client(via, Revision::Mar2025);
        mcp.send(&batch().to_string());
        assert_eq!(mcp.response(1).text(), "a");
        assert_eq!(mcp.response(2).text(), "b");
        assert_eq!(mcp.response(3).error()["code"], -32600);
    }
    let mcp = world.client(Via::Http, Revision::Mar2025);
    assert_eq!(
        mcp.http()
            .post("/mcp", batch())
            .ok()
            .as_array()
            .unwrap()
            .len(),
        3
    );
    mcp.http()
        .post("/mcp", json!([batch()[1]]))
        .assert_status(202);
}

#[test]
fn a_batch_is_refused_at_other_revisions() {
    let world = World::new();
    for revision in [Revision::Nov2024, Revision::Jun2025, Revision::Jul2026] {
        let mcp = world.client(Via::Http, revision);
        let refusal = mcp.http().post("/mcp", json!([ping()])).assert_status(400);
        assert_eq!(refusal.json()["error"]["code"], -32600);
    }
}

#[test]
fn of_several_streams_only_the_newest_gets_a_message() {
    let world = passing_through(changing());
    let mut mcp = world.mcp();
    let [older, newer] = [(); 2].map(|()| mcp.http().get("/mcp").assert_status(200));
    assert_eq!(mcp.call("change", "{}").text(), "change");

    let first = newer.events().next().unwrap().unwrap();
    assert!(first.contains("tools/list_changed"), "{first}");
    mcp.http().delete("/mcp").assert_status(200);
    let on_older = Vec::from_iter(older.events().map(Result::unwrap));
    let told = on_older.iter().filter(|event| **event == first).count();
    assert!(told < 2, "the server announced two changes: {on_older:?}");
}

#[test]
fn ending_a_session_cancels_its_requests() {
    let world = passing_through(Fake::tool("stuck", [Step::Hang]).with(Item::tool("quick")));
    let mut mcp = world.mcp();
    assert_eq!(mcp.call("quick", "{}").text(), "quick");
    mcp.begin(1, "tools/call", json!({"name": "stuck"}));
    world.fake().wait_for(2, "tools/call");
    mcp.http().delete("/mcp").assert_status(200);
    assert!(reaches_the_fake(&world, "notifications/cancelled"));
}

#[test]
fn ping_is_answered_even_without_a_session() {
    let answer = World::new().http().post("/mcp", ping()).ok();
    assert_eq!(answer, json!({"jsonrpc": "2.0", "id": 1, "result": {}}));
}

#[test]
fn a_cancellation_reaches_the_server_under_its_id() {
    let world = World::with_server(Fake::tool("slow", [Step::Hang]).with(Item::tool("quick")));
    let mut mcp = world.set("mcp.passthrough", "fake").mcp();
    assert_eq!(mcp.call("quick", "{}").text(), "quick");
    let slow =
        json!({"jsonrpc": "2.0", "id": "mine", "method": "tools/call", "params": {"name": "slow"}});
    let stream = mcp
        .http()
        .header("Accept", "text/event-stream")
        .post("/mcp", slow);
    let call = world.fake().wait_for(2, "tools/call").remove(1);

    mcp.notify("notifications/cancelled", json!({"requestId": "mine"}));

    assert!(reaches_the_fake(&world, "notifications/cancelled"));
    assert_eq!(stream.text(), "", "a cancelled request gets no response");
    let cancelled = world.fake().received("notifications/cancelled");
    assert_eq!(cancelled[0].params()["requestId"], call.json["id"]);
}

#[test]
fn an_ended_session_gives_404() {
    let world = World::new();
    let mcp = world.mcp();
    mcp.http().delete("/mcp").assert_status(200);
    mcp.http().post("/mcp", ping()).assert_status(404);
}

#[test]
fn what_the_transport_does_not_offer_is_refused() {
    let world = World::new();
    let http = world.http();
    http.header("MCP-Protocol-Version", "1999-01-01")
        .post("/mcp", ping())
        .assert_status(400);
    http.post("/mcp?codemode=maybe", ping()).assert_status(400);
    http.header("MCP-Protocol-Version", "2026-07-28")
        .get("/mcp")
        .assert_status(405);
    assert_eq!(
        http.post("/mcp", "{").assert_status(400).json()["error"]["code"],
        -32700
    );
    assert_eq!(
        http.post("/mcp", "[]").assert_status(400).json()["error"]["code"],
        -32600
    );
    assert_eq!(world.mcp().request("absent", "{}").error()["code"], -32601);
}

#[test]
fn a_malformed_request_is_answered_under_its_id() {
    let world = World::new();
    for mut mcp in [world.mcp(), world.serve()] {
        mcp.begin(7, "tools/list", "[]");
        let answer = mcp.response(7);
        assert_eq!([&answer.json["id"], &answer.error()["code"]], [7, -32600]);
    }
}
