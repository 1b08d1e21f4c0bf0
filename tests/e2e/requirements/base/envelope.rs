//! What each request and result of 2026-07-28 says for itself.

use mcpx_harness::{Fake, Item, Level, Message, Revision, Step, TaskSupport, Value, Via, World};
use mcpx_harness::{claim, contains, json, raw};

use super::{CALL, LOG, in_order, transcript, writes};
use crate::client::oddities::edited;
use crate::client::{notify, passing_through};
use crate::waiting::first_key;

const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
const MODERN: Revision = Revision::Jul2026;

fn call(name: &str, meta: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": CALL, "params": {"name": name, "_meta": meta}})
}

/// The status, and the response.
fn post(world: &World, name: &str, meta: Value) -> (u16, Value) {
    let http = world.http().header("MCP-Protocol-Version", MODERN.as_str());
    let http = http.header("Mcp-Method", CALL).header("Mcp-Name", name);
    let response = http.post("/mcp", call(name, meta));
    (response.status, response.json())
}

#[test]
fn a_request_must_say_its_version_and_what_it_needs() {
    let fake = Fake::tools(["work"]).with(Item::tool("ask").steps([Step::ask_name()]));
    let world = passing_through(fake);
    let whole = json!({VERSION: MODERN, CAPABILITIES: {}});
    let (_, answer) = post(&world, "work", whole.clone());
    assert_eq!(answer["result"]["content"][0]["text"], "work");

    let mut pipe = world.client(Via::Serve, MODERN);
    for part in [json!({VERSION: MODERN}), json!({CAPABILITIES: {}})] {
        claim("requirement:server.envelope.incomplete-refused");
        claim("requirement:server.envelope.incomplete-status");
        let (status, refusal) = post(&world, "work", part.clone());
        assert_eq!(refusal["error"]["code"], -32602);
        pipe.send(&call("work", part).to_string());
        assert_eq!(pipe.response(1).error()["code"], -32602);
        assert_eq!(status, 400);
    }

    claim("requirement:server.envelope.only-declared-capabilities");
    claim("requirement:server.envelope.missing-capability");
    claim("requirement:server.envelope.missing-capability-status");
    let (status, refusal) = post(&world, "ask", whole);
    assert_eq!(refusal.get("result"), None);
    assert_eq!(refusal["error"]["code"], -32021);
    assert_eq!(
        refusal["error"]["data"]["requiredCapabilities"],
        json!({"elicitation": {}})
    );
    assert_eq!(status, 400);
}

#[test]
fn a_request_inherits_nothing_from_those_before_it_on_its_pipe() {
    let log = Step::Log {
        level: Level::Error,
        data: "grave".into(),
    };
    let fake = Fake::tool("who", [log, Step::Client]).revision(MODERN);
    let world = passing_through(fake);
    let mut mcp = world.client_with(Via::Serve, Revision::Nov2025, json!({"sampling": {}}));
    let rich = json!({VERSION: MODERN, CAPABILITIES: {"roots": {}}, "io.modelcontextprotocol/logLevel": "debug"});
    let mut seen_with = |meta: Value| {
        let reply = mcp.request(CALL, json!({"name": "who", "_meta": meta}));
        let capabilities = reply.result()["structuredContent"]["capabilities"].clone();
        (capabilities, mcp.drain(LOG).len())
    };

    claim("requirement:server.envelope.nothing-inherited");
    assert_eq!(seen_with(rich), (json!({"roots": {}}), 1));
    assert_eq!(
        seen_with(json!({VERSION: MODERN, CAPABILITIES: {}})),
        (json!({}), 0)
    );
}

#[test]
fn what_spans_requests_goes_by_a_name_that_each_of_them_carries() {
    let fake =
        Fake::tool("ask", [Step::ask_roots()]).with(Item::tool("task").task(TaskSupport::Required));
    let world = passing_through(fake.revision(MODERN));
    let mut legacy = in_order(&world, Revision::Nov2025);

    claim("requirement:client.envelope.explicit-state");
    claim("requirement:client.envelope.on-each-request");
    assert_eq!(legacy.call("task", "{}").text(), "task");
    let reply = legacy.request_answering(CALL, json!({"name": "ask"}), |_| json!({"roots": []}));

    assert_eq!(reply.text(), r#"{"roots":[]}"#);
    assert!(world.fake().received(CALL)[2].params()["requestState"].is_string());
    let polls = world.fake().received("tasks/get");
    assert!(!polls.is_empty() && polls.iter().all(|it| it.params()["taskId"].is_string()));
    for request in world
        .fake()
        .messages()
        .iter()
        .filter(|it| it.json.get("id").is_some())
    {
        let meta = &request.params()["_meta"];
        assert!(
            meta[VERSION] == MODERN.as_str() && meta[CAPABILITIES].is_object(),
            "{request:?}"
        );
    }
}

#[test]
fn a_round_is_found_by_its_state_on_any_connection() {
    // A legacy server's call stays open in the gateway between the rounds.
    let world = World::with_servers([("old", Fake::tool("ask", [Step::ask_roots()]))]);
    let connect = || world.raw_client(Via::Sse, MODERN, json!({"roots": {}}));
    let mut first = connect();

    claim("requirement:server.envelope.explicit-state");
    let round = first.call("old_ask", "{}").result().clone();
    let key = first_key(&round);
    let mut retry = json!({"name": "old_ask", "inputResponses": {key: {"roots": []}}});
    let unnamed = first.request(CALL, &retry);
    assert_eq!(unnamed.json["result"].get("content"), None);
    retry["requestState"] = round["requestState"].clone();
    assert_eq!(connect().request(CALL, retry).text(), r#"{"roots":[]}"#);
}

#[test]
fn a_stateless_caller_is_sent_no_request_and_no_cancellation_of_a_call() {
    let ping = writes(json!({"jsonrpc": "2.0", "id": "p", "method": "ping"}));
    let cancel = notify(super::CANCELLED, json!({"requestId": "last"}));
    let world = passing_through(Fake::tool("ask", [ping, cancel, Step::ask_roots()]));
    let mut mcp = in_order(&world, MODERN);

    claim("requirement:server.messages.no-requests");
    claim("requirement:server.cancellation.only-listens");
    let (before, round) = transcript(&mut mcp, json!({"name": "ask"}));

    assert_eq!(round.result()["resultType"], "input_required");
    assert!(
        before.iter().all(|it| it.json.get("id").is_none()),
        "{before:?}"
    );

    world.mcpx(["restart", "--lazy"]).stdout();
    let (after, _) = transcript(&mut mcp, json!({"name": "ask"}));
    let is_cancellation = |it: &Message| it.json["method"] == super::CANCELLED;
    assert!(!before.iter().chain(&after).any(is_cancellation));
}

fn typed(name: &str, kind: Value) -> Item {
    let result = json!({"resultType": kind, "taskId": "t", "status": "completed", "content": []});
    Item::tool(name).steps([Step::Result(raw(result))])
}

/// Its tools give results of every type and of none. A task of its has ended with `awaited`.
fn typing() -> World {
    let done = json!({"content": [{"type": "text", "text": "awaited"}]});
    let ended = json!({"taskId": "t", "status": "completed", "result": done});
    let fake = Fake::tools(["untyped"])
        .on("tasks/get", [Step::Result(raw(ended))])
        .with(typed("deferred", json!("deferred")))
        .with(typed("numbered", json!(7)))
        .with(typed("task", json!("task")));
    let untyping = r#"/"text":"untyped"/s/,"resultType":"complete"|"resultType":"complete",//"#;
    passing_through(edited(fake.revision(MODERN), untyping))
}

#[test]
fn a_result_with_no_type_is_a_finished_one_and_says_so() {
    let world = typing();
    world.add_server("old", Fake::tools(["work"]));
    let mut mcp = world.client(Via::Http, MODERN);

    claim("requirement:client.messages.absent-result-type");
    claim("requirement:server.messages.result-type");
    assert_eq!(world.mcpx(["call", "old.work"]).stdout(), "work\n");
    let reply = mcp.call("untyped", "{}");
    assert_eq!(reply.text(), "untyped");
    assert_eq!(reply.result()["resultType"], "complete");
    for method in ["server/discover", "tools/list", "prompts/list"] {
        assert_eq!(mcp.request(method, "{}").result()["resultType"], "complete");
    }
}

#[test]
fn a_result_of_an_unknown_type_fails_its_call() {
    let world = typing();
    assert_eq!(world.mcpx(["call", "fake.untyped"]).stdout(), "untyped\n");

    claim("requirement:client.messages.unknown-result-type");
    for tool in ["fake.deferred", "fake.numbered"] {
        (world.mcpx(["call", tool]).assert().code(1)).stderr(contains("unknown type"));
    }
}

#[test]
fn a_task_is_taken_only_for_a_request_that_declared_the_extension() {
    let world = typing();
    assert_eq!(world.mcpx(["call", "fake.task"]).stdout(), "awaited\n");

    claim("requirement:client.messages.result-types-declared");
    // Pass-through declares only what its caller has.
    let refused = world.client(Via::Http, MODERN).call("task", "{}");
    let cause = refused.error()["message"].to_string();
    assert!(cause.contains("is a task, though"), "{cause}");
}

#[test]
fn a_caller_gets_no_type_of_result_that_it_has_not_declared() {
    let world = typing();
    let mut mcp = world.raw_client(Via::Http, MODERN, json!({}));

    claim("requirement:server.messages.result-types-declared");
    let awaited = mcp.call("fake_task", "{}");
    assert_eq!(awaited.text(), "awaited");
    assert_eq!(awaited.result()["resultType"], "complete");
    for tool in ["fake_deferred", "fake_numbered"] {
        assert_eq!(mcp.call(tool, "{}").json.get("result"), None);
    }
}
