//! Questions for MCP callers.

use mcpx_harness::Revision::{Jul2026, Nov2025};
use mcpx_harness::{
    Fake, Item, Mcp, Revision, Step, Value, Via, World, claim, each_revision, json, wait_for,
    wait_until,
};

use super::{accept, first_key, greet, greeter, sample, text};
use crate::client::notify;

fn everything() -> Value {
    json!({"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}})
}

fn answer(question: &Value) -> Value {
    match question["method"].as_str() {
        Some("elicitation/create") => accept("Ada"),
        Some("sampling/createMessage") => sample(),
        _ => json!({"roots": [{"uri": "file:///project"}]}),
    }
}

/// Asserts that the question reaches the caller, and that its answer reaches the server.
#[track_caller]
fn assert_relayed(caller: Revision, server: Revision, step: Step, expected: &str) {
    let world = World::with_server(Fake::tool("ask", [step]).revision(server));
    let mut mcp = world.raw_client(Via::Http, caller, everything());
    let mut asked = 0;
    let reply = mcp.request_answering("tools/call", json!({"name": "fake_ask"}), |question| {
        asked += 1;
        answer(question)
    });
    assert_eq!(asked, 1, "{caller:?} of {server:?}");
    assert!(
        reply.text().contains(expected),
        "{caller:?} of {server:?}: {reply:?}"
    );
}

each_revision!(
    a_form_reaches_the_caller,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        assert_relayed(revision, Nov2025, Step::ask_name(), "Ada");
    }
);

each_revision!(sampling_reaches_the_caller, all, |revision| {
    assert_relayed(revision, Jul2026, Step::ask_model(), "Hi there");
});

each_revision!(a_request_for_roots_reaches_the_caller, all, |revision| {
    assert_relayed(revision, Jul2026, Step::ask_roots(), "file:///project");
});

#[test]
fn every_kind_of_question_crosses_every_pairing_of_eras() {
    claim("promise:questions.across-eras");
    for caller in [Nov2025, Jul2026] {
        for server in [Nov2025, Jul2026] {
            assert_relayed(caller, server, Step::ask_name(), "Ada");
            assert_relayed(caller, server, Step::ask_url(), "accept");
            assert_relayed(caller, server, Step::ask_model(), "Hi there");
            assert_relayed(caller, server, Step::ask_roots(), "file:///project");
        }
    }
}

fn modern(world: &World) -> Mcp {
    world.raw_client(Via::Http, Jul2026, everything())
}

/// The parameters that retry `fake_greet` with this answer to the round's one question.
#[track_caller]
fn retry(round: &Value, answer: Value) -> Value {
    let key = first_key(round);
    json!({"name": "fake_greet", "requestState": round["requestState"], "inputResponses": {key: answer}})
}

#[test]
fn a_modern_servers_round_is_passed_on_under_its_own_keys_and_state() {
    let world = World::with_server(greeter(Jul2026));
    let mut mcp = modern(&world);
    let round = mcp.call("fake_greet", "{}").result().clone();
    assert_eq!(round["inputRequests"]["q1"]["method"], "elicitation/create");

    assert_eq!(
        mcp.request("tools/call", retry(&round, accept("Ada")))
            .text(),
        "Hello, Ada"
    );
    let calls = world.fake().received("tools/call");
    assert_eq!(calls[1].params()["requestState"], round["requestState"]);
}

#[test]
fn a_parked_call_resumes_once_and_only_for_its_own_request() {
    let world = World::with_server(greeter(Nov2025).with(Item::tool("other")));
    let mut mcp = modern(&world);
    let round = mcp.call("fake_greet", "{}").result().clone();
    let good = retry(&round, accept("Ada"));

    let (mut other, mut altered) = (good.clone(), good.clone());
    other["name"] = json!("fake_other");
    altered["requestState"] = json!(text(&round["requestState"]) + "0");
    for wrong in [other, altered, retry(&round, json!({"action": "accept"}))] {
        assert_eq!(mcp.request("tools/call", wrong).error()["code"], -32602);
    }
    assert_eq!(mcp.request("tools/call", &good).text(), "Hello, Ada");
    assert_eq!(mcp.request("tools/call", &good).error()["code"], -32602);
    assert_eq!(world.fake().received("tools/call").len(), 1);
}

#[test]
fn a_retry_without_the_answer_is_asked_again() {
    let world = World::with_server(greeter(Nov2025));
    let mut mcp = modern(&world);
    let first = mcp.call("fake_greet", "{}").result().clone();
    let bare = json!({"name": "fake_greet", "requestState": first["requestState"]});
    let second = mcp.request("tools/call", bare).result().clone();

    assert_eq!(second["inputRequests"], first["inputRequests"]);
    assert_eq!(
        mcp.request("tools/call", retry(&second, accept("Ada")))
            .text(),
        "Hello, Ada"
    );
}

#[test]
fn a_parked_call_that_nobody_resumes_is_cancelled_and_its_state_expires() {
    let steps = [Step::ask_name(), Step::Hang];
    let world = World::with_server(Fake::tool("greet", steps));
    world.set("elicit.ttl", "500ms");
    let mut mcp = modern(&world);
    let round = mcp.call("fake_greet", "{}").result().clone();

    world.fake().wait_for(1, "notifications/cancelled");
    assert_eq!(
        mcp.request("tools/call", retry(&round, accept("Ada")))
            .error()["code"],
        -32602
    );
}

#[test]
fn a_modern_caller_is_never_sent_a_question_that_it_did_not_declare() {
    let request =
        json!({"method": "sampling/createMessage", "params": {"messages": [], "maxTokens": 1}});
    let round = json!({"resultType": "input_required", "inputRequests": {"a": request}});
    let heedless = Fake::tool("ask", [Step::Result(mcpx_harness::raw(round))]).revision(Jul2026);
    // Just after a cancelled call, an older server's question cannot be traced to the next one.
    let [old, older, oldest] = ["old", "older", "oldest"].map(|name| (name, greeter(Nov2025)));
    let world = World::with_servers([("new", heedless), old, older, oldest]);
    let mut mcp = world.raw_client(Via::Http, Jul2026, json!({"roots": {}}));
    assert_eq!(mcp.list("tools/list", "tools").len(), 4);

    claim("requirement:server.rounds.declared-only");
    for (tool, capability) in [("new_ask", "sampling"), ("old_greet", "elicitation")] {
        let reply = mcp.call(tool, "{}");
        assert_eq!(reply.error()["code"], -32021);
        assert_eq!(
            reply.error()["data"]["requiredCapabilities"],
            json!({capability: {}})
        );
    }
    let mut own = world.client_with(Via::Http, Jul2026, json!({"roots": {}}));
    for (called, scripted, tool) in [("new", "new", "ask"), ("older", "oldest", "greet")] {
        let call = json!({"namespace": called, "tool": tool});
        let script = json!({"source": format!(r#"await call("{scripted}.{tool}", {{}})"#)});
        for reply in [own.call("mcpx_call", call), own.call("mcpx_exec", script)] {
            assert_eq!(reply.error()["code"], -32021);
        }
    }
}

#[test]
fn the_form_of_a_host_that_shows_none_waits_in_the_queue() {
    let world = World::with_server(greeter(Nov2025));
    let mut mcp = world.raw_client(Via::Serve, Nov2025, json!({}));
    mcp.begin(1, "tools/call", json!({"name": "fake_greet"}));

    let id = wait_for("the question", || {
        let queued = world.mcpx(["elicit", "list", "--json"]).json();
        queued[0]["id"].as_str().map(str::to_owned)
    });
    world.mcpx(["elicit", "answer", &id, "name=Ada"]).stdout();
    assert_eq!(mcp.response(1).text(), "Hello, Ada");
    assert!(mcp.drain("elicitation/create").is_empty());
}

#[test]
fn a_pushed_question_is_taken_back_when_its_time_is_up() {
    let world = World::with_server(Fake::tool("greet", [Step::ask_name(), Step::Hang]));
    world.set("elicit.ttl", "300ms");
    let mut mcp = world.raw_client(Via::Http, Nov2025, everything());
    mcp.begin(1, "tools/call", json!({"name": "fake_greet"}));

    let question = mcp.wait_for("elicitation/create");
    assert_eq!(
        mcp.wait_for("notifications/cancelled").params()["requestId"],
        question.json["id"]
    );
    wait_until("the server to be told", || {
        world
            .fake()
            .messages()
            .iter()
            .any(|message| message.json["result"]["action"] == "cancel")
    });
}

#[test]
fn the_end_of_a_visit_to_a_url_reaches_the_caller() {
    let complete = notify(
        "notifications/elicitation/complete",
        json!({"elicitationId": "q1"}),
    );
    let world = World::with_server(Fake::tool("visit", [Step::ask_url(), complete]));
    let mut mcp = world.raw_client(Via::Http, Nov2025, everything());
    mcp.request_answering(
        "tools/call",
        json!({"name": "fake_visit"}),
        |_| json!({"action": "accept"}),
    );

    let told = mcp.drain("notifications/elicitation/complete");
    assert_eq!(
        told.first().map(|it| &it.params()["elicitationId"]),
        Some(&json!("q1"))
    );
}

#[test]
fn sampling_is_declared_only_for_a_caller_that_can_answer_and_its_result_is_checked() {
    let fake = Fake::tool("ask", [Step::ask_model()]).with(Item::tool("who").steps([Step::Client]));
    let world = World::with_servers([
        ("new", fake.revision(Jul2026)),
        ("old", Fake::tool("ask", [Step::ask_model()]).with(greet())),
    ]);
    let mut able = world.raw_client(Via::Http, Nov2025, json!({"sampling": {}}));
    let mut unable = world.raw_client(Via::Http, Nov2025, json!({}));

    claim("promise:sampling.relay-only");
    assert!(able.call("new_who", "{}").text().contains("sampling"));
    assert!(!unable.call("new_who", "{}").text().contains("sampling"));
    assert!(
        !world
            .mcpx(["call", "new.who"])
            .stdout()
            .contains("sampling")
    );
    assert!(able.drain("sampling/createMessage").is_empty());

    let refused = unable.call("old_ask", "{}");
    assert!(!refused.raw.contains("assistant"), "{refused:?}");
    assert!(unable.drain("sampling/createMessage").is_empty());

    let no_model = json!({"role": "assistant", "content": {"type": "text", "text": "Hi there"}});
    let reply = able.request_answering("tools/call", json!({"name": "new_ask"}), |_| {
        no_model.clone()
    });
    assert!(text(&reply.error()["message"]).contains("`model` must be a string"));
    let calls = world.upstream("new").received("tools/call");
    assert!(!calls.iter().any(|call| call.raw.contains("Hi there")));
}
