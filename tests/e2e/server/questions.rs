//! Questions that are pushed to a caller as requests.

use mcpx_harness::{Fake, Item, Level, Revision, Step, Via, contains, json, raw, wait_until};

use super::{EVERY_WAY, passing_through};

#[test]
fn a_question_is_pushed_and_answered_on_each_transport() {
    let world = passing_through(Fake::tool(
        "ask",
        [Step::ask_name(), Step::Text("{q1.name}".into())],
    ));
    for via in EVERY_WAY {
        let mut mcp = world.client_with(via, Revision::Nov2025, json!({"elicitation": {}}));
        let answer = mcp.request_answering("tools/call", json!({"name": "ask"}), |question| {
            assert_eq!(question["params"]["message"], "What is your name?");
            json!({"action": "accept", "content": {"name": "Ada"}})
        });
        assert_eq!(answer.text(), "Ada");
    }
}

#[test]
fn a_question_is_taken_back_when_its_call_is_cancelled() {
    let world = passing_through(Fake::tool("ask", [Step::ask_model()]));
    let mut mcp = world.client_with(Via::Http, Revision::Nov2025, json!({"sampling": {}}));
    mcp.begin(1, "tools/call", json!({"name": "ask"}));
    let question = mcp.wait_for("sampling/createMessage");
    mcp.cancel(1);
    let withdrawal = mcp.wait_for("notifications/cancelled");
    assert_eq!(withdrawal.params()["requestId"], question.json["id"]);
}

#[test]
fn an_answer_that_cannot_be_read_fails_its_question() {
    let world = passing_through(Fake::tool("ask", [Step::ask_roots()]));
    let mut mcp = world.client_with(Via::Serve, Revision::Nov2025, json!({"roots": {}}));
    mcp.begin(1, "tools/call", json!({"name": "ask"}));
    let question = mcp.wait_for("roots/list");
    mcp.answer(&question, "[".repeat(600) + &"]".repeat(600));
    let response = mcp.response(1);
    assert!(response.raw.contains("512 levels"), "{response:?}");
}

#[test]
fn the_end_of_a_visit_to_a_url_is_told() {
    let method = "notifications/elicitation/complete";
    let params = Some(raw(json!({"elicitationId": "q1"})));
    let complete = Step::Notify {
        method: method.into(),
        params,
    };
    let world =
        passing_through(Fake::new().with(Item::tool("ask").steps([Step::ask_url(), complete])));
    let capabilities = json!({"elicitation": {"url": {}}});
    let mut mcp = world.client_with(Via::Http, Revision::Nov2025, capabilities);
    let mut id = json!(null);
    mcp.request_answering("tools/call", json!({"name": "ask"}), |question| {
        id = question["params"]["elicitationId"].clone();
        json!({"action": "accept"})
    });
    let told = Vec::from_iter(mcp.drain(method).iter().map(|m| m.params().clone()));
    assert_eq!(told, [json!({"elicitationId": id})]);
}

#[test]
fn a_question_for_a_caller_that_has_hung_up_fails_and_does_not_wait() {
    let log = Step::Log {
        level: Level::Info,
        data: "begun".into(),
    };
    let world = passing_through(Fake::tool(
        "ask",
        [log, Step::Hold("go".into()), Step::ask_name()],
    ));
    let mcp = world.client_with(Via::Http, Revision::Nov2025, json!({"elicitation": {}}));
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "ask"}});
    let http = mcp.http().header("Accept", "text/event-stream");
    let mut events = http
        .send("POST", "/mcp", call.to_string())
        .response()
        .events();
    assert!(events.next().unwrap().unwrap().contains("begun"));
    drop(events);

    world.mcp().request("ping", "{}");
    world.fake().release("go");
    wait_until("the server to be told", || {
        let mut received = world.fake().messages().into_iter();
        received.any(|message| message.raw.contains("cannot reach the client"))
    });
}

#[test]
fn each_round_is_asked_only_what_it_declares() {
    let world = passing_through(Fake::tool("ask", [Step::ask_name()]).revision(Revision::Nov2025));
    let mut first = world.client_with(Via::Http, Revision::Jul2026, json!({"elicitation": {}}));
    let state = first.call("ask", "{}").result()["requestState"].clone();
    let retry = json!({"name": "ask", "requestState": state});
    let refusal = world
        .client(Via::Http, Revision::Jul2026)
        .request("tools/call", retry);
    assert_eq!(refusal.error()["code"], -32021);
}

#[test]
fn a_url_that_must_be_visited_first_reaches_every_caller() {
    let visit = json!({"mode": "url", "elicitationId": "e", "url": "https://a.example/in", "message": "Log in."});
    let error = json!({"code": -32042, "message": "not yet", "data": {"elicitations": [visit]}});
    let fake = Fake::tool("work", [Step::Error(raw(&error))]);
    let world = passing_through(fake.revision(Revision::Nov2025));

    assert_eq!(world.mcp().call("work", "{}").error(), &error);
    let modern = world
        .client(Via::Http, Revision::Jul2026)
        .call("work", "{}");
    assert_eq!(modern.error()["code"], -32603);
    assert_eq!(modern.error()["data"], error["data"]);
    world
        .mcpx(["call", "fake.work"])
        .assert()
        .code(1)
        .stderr(contains("https://a.example/in"));
}

#[test]
fn the_accept_header_may_come_in_two_lines() {
    let log = Step::Log {
        level: Level::Info,
        data: "begun".into(),
    };
    let world = passing_through(Fake::tool("work", [log]));
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "work"}});
    let lines = "application/json\r\nAccept: Text/Event-Stream";
    let http = world.mcp().http().header("Accept", lines);
    assert!(http.post("/mcp", call).text().contains("begun"));
}
