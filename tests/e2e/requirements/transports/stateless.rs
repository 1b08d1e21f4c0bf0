//! What 2026-07-28 keeps off both of its transports.

use mcpx_harness::{
    Fake, Item, Level, Mcp, Revision, Step, Transport, Value, Via, World, claim, json,
};

use super::{TOOLS_CHANGED, post, request};
use crate::client::passing_through;
use crate::waiting::first_key;

const MODERN: Revision = Revision::Jul2026;

fn log(data: &str) -> Step {
    let (level, data) = (Level::Error, data.to_owned());
    Step::Log { level, data }
}

#[test]
fn the_requests_of_an_older_server_do_not_reach_a_modern_caller() {
    let (method, params) = ("ping".to_owned(), None);
    let steps = [Step::Request { method, params }, Step::ask_roots()];
    let world = passing_through(Fake::tool("ask", steps));
    for via in [Via::Http, Via::Serve] {
        let mut mcp = world.client_with(via, MODERN, json!({"roots": {}}));
        claim("requirement:server.transports.no-requests");
        mcp.begin(1, "tools/call", json!({"name": "ask"}));

        let first = mcp.receive();
        assert!(first.is_response(), "{first:?}");
        assert_eq!(first.result()["resultType"], "input_required");
        // The next caller's question must be known to be its own.
        let key = first_key(first.result());
        let (state, answers) = (&first.result()["requestState"], json!({key: {"roots": []}}));
        let retry = json!({"name": "ask", "requestState": state, "inputResponses": answers});
        assert_eq!(mcp.request("tools/call", retry).text(), r#"{"roots":[]}"#);
    }
}

#[test]
fn the_requests_of_a_modern_server_get_no_response() {
    for (transport, lead) in [(Transport::Stdio, ""), (Transport::Http, "data: ")] {
        let requests = [
            json!({"jsonrpc": "2.0", "id": "a", "method": "ping"}),
            json!({"jsonrpc": "2.0", "id": "b", "method": "roots/list"}),
            json!({"jsonrpc": "2.0", "id": "c", "method": "ping", "params": 1}),
        ];
        let steps = requests.map(|request| Step::Stdout(format!("{lead}{request}\n")));
        let fake = Fake::tool("work", steps).revision(MODERN);
        let world = passing_through(fake.over(transport));
        let mut mcp = world.mcp();
        claim("requirement:client.transports.no-responses");
        for _ in 0..2 {
            assert_eq!(mcp.call("work", "{}").text(), "work");
        }

        let messages = world.fake().messages();
        assert!(messages.iter().all(|it| !it.is_response()), "{messages:?}");
    }
}

/// Cancels a call whose server never hears of that, and goes on to report and to answer.
fn cancel_in_vain(via: Via) -> (World, Mcp) {
    let (late, end) = (Step::Text("late".into()), Step::Show("end".into()));
    let steps = [
        Step::Hold("go".into()),
        Step::progress(1),
        log("late"),
        late,
        end,
    ];
    let fake = Fake::tool("slow", steps)
        .with(Item::tool("quick"))
        .with(Item::tool("end").hidden())
        .through_shell(r#"grep --line-buffered -v notifications/cancelled | "$@""#);
    let world = passing_through(fake);
    let mut mcp = world.client(via, MODERN);
    mcp.log_level("debug");
    assert_eq!(mcp.call("quick", "{}").text(), "quick");
    mcp.watch([]);
    mcp.begin(
        1,
        "tools/call",
        json!({"name": "slow", "_meta": {"progressToken": "p"}}),
    );
    world.fake().wait_for(2, "tools/call");
    mcp.cancel(1);
    mcp.call("quick", "{}").text();
    world.fake().release("go");
    (world, mcp)
}

/// The change of the list is the last thing that the server says.
#[track_caller]
fn assert_silence(mcp: &mut Mcp) {
    assert_eq!(mcp.receive().json["method"], TOOLS_CHANGED);
    mcp.begin(2, "tools/call", json!({"name": "quick"}));
    assert_eq!(mcp.receive().json["id"], 2);
}

#[test]
fn stdout_says_no_more_of_a_cancelled_request() {
    claim("requirement:server.stdio.silent-after-cancel");
    let (_world, mut mcp) = cancel_in_vain(Via::Serve);
    assert_silence(&mut mcp);
}

#[test]
fn no_other_stream_speaks_of_a_request_that_was_hung_up_on() {
    claim("requirement:server.http.silent-after-hang-up");
    let (_world, mut mcp) = cancel_in_vain(Via::Http);
    assert_silence(&mut mcp);
}

#[test]
fn a_response_stream_tells_only_of_its_own_request() {
    let steps = |name: &str, amount| {
        let hold = Step::Hold(name.into());
        [
            hold,
            Step::progress(amount),
            log(name),
            Step::Show("new".into()),
        ]
    };
    let fake = Fake::tool("a", steps("a", 1))
        .with(Item::tool("b").steps(steps("b", 2)))
        .with(Item::tool("new").hidden());
    let world = passing_through(fake);
    let mcp = world.client(Via::Http, MODERN);
    // One caller with one token, so that only the request tells the two apart.
    let http = mcp
        .http()
        .header("X-Mcpx-Session", "one")
        .header("Mcp-Method", "tools/call");
    let meta = json!({"progressToken": "p", "io.modelcontextprotocol/logLevel": "debug"});
    let calls = [("a", 1), ("b", 2)].map(|(name, count)| {
        let body = request(MODERN, "tools/call", json!({"name": name, "_meta": meta}));
        let call = http
            .header("Mcp-Name", name)
            .send("POST", "/mcp", body.to_string());
        world.fake().wait_for(count, "tools/call");
        (name, call)
    });

    claim("requirement:server.http.notifications-relate");
    let told = calls.map(|(name, call)| {
        world.fake().release(name);
        let notices = super::messages_of(call.response()).filter(|it| it.get("method").is_some());
        let gist = |it: Value| json!([it["params"]["progress"], it["params"]["data"]]);
        Vec::from_iter(notices.map(gist))
    });

    // While both ran, a line on the server's stdout could have been about either.
    assert_eq!(json!(told), json!([[[1, null]], [[2, null], [null, "b"]]]));
}

#[test]
fn only_a_method_that_is_not_served_gets_404() {
    let world = World::new();
    let mcp = world.client(Via::Http, MODERN);
    claim("requirement:server.http.unknown-method-404");
    let served = post(mcp.http(), MODERN, "tools/list", json!({})).ok();
    assert!(served["result"]["tools"][0].is_object());

    for method in ["tools/absent", "ping"] {
        let refusal = post(mcp.http(), MODERN, method, json!({})).assert_status(404);
        assert_eq!(refusal.json()["error"]["code"], -32601);
    }
}
