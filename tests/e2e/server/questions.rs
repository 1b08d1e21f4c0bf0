//! Questions that are pushed to a caller as requests.

use mcpx_harness::{Fake, Item, Revision, Step, Via, json, raw};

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
