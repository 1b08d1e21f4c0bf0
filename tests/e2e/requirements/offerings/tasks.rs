//! The gateway as the receiver of a 2025-11-25 task.

use std::collections::HashSet;

use mcpx_harness::Revision::Nov2025;
use mcpx_harness::{
    Fake, Item, Level, Mcp, Message, Step, Value, Via, World, claim, json, raw, wait_for,
    wait_until,
};

use super::{INTERNAL, INVALID_PARAMS, RELATED, assert_mentions, giving};
use crate::column;

/// `slow` and `asks` wait for the gate `go`.
pub(super) fn fake() -> Fake {
    let gate = || Step::Hold("go".into());
    let result = json!({"content": [], "structuredContent": {"n": 1}, "_meta": {"a.b/c": 2}});
    let error = raw(json!({"code": 7, "message": "no ink", "data": [1]}));
    Fake::tool("slow", [gate(), Step::Text("done".into())])
        .with(Item::tool("asks").steps([Step::ask_name(), gate()]))
        .with(giving(Item::tool("quick"), result))
        .with(Item::tool("sorry").steps([Step::ToolError("sorry".into())]))
        .with(Item::tool("throws").steps([Step::Error(error)]))
        .with(Item::tool("dies").steps([Step::Exit(1)]))
        .with(Item::prompt("greet"))
}

fn gateway() -> (World, Mcp) {
    let world = World::with_server(fake());
    let mcp = world.client_with(Via::Http, Nov2025, json!({"elicitation": {}}));
    (world, mcp)
}

fn call_of(tool: &str, task: Value) -> Value {
    json!({"name": "mcpx_call", "arguments": {"namespace": "fake", "tool": tool}, "task": task})
}

#[track_caller]
pub(super) fn begin(mcp: &mut Mcp, tool: &str) -> Value {
    let created = mcp.request("tools/call", call_of(tool, json!({})));
    let id = &created.result()["task"]["taskId"];
    assert!(id.is_string(), "{created:?}");
    id.clone()
}

#[track_caller]
pub(super) fn about(mcp: &mut Mcp, method: &str, id: &Value) -> Message {
    mcp.request(method, json!({"taskId": id}))
}

#[track_caller]
pub(super) fn status(mcp: &mut Mcp, id: &Value) -> Value {
    about(mcp, "tasks/get", id).result()["status"].clone()
}

#[track_caller]
fn status_after(mcp: &mut Mcp, id: &Value, present: &str) -> Value {
    wait_for("the status to change", || {
        Some(status(mcp, id)).filter(|it| it != present)
    })
}

fn accept() -> Value {
    json!({"action": "accept", "content": {"name": "Ada"}})
}

#[test]
fn the_handshake_says_which_requests_can_be_tasks() {
    let world = World::new();
    let mut mcp = Mcp::over_http(world.http(), "/mcp");

    claim("requirement:server.tasks.declared");
    let hello = mcp.initialize(Nov2025.as_str(), json!({}));
    let declared = &hello.result()["capabilities"]["tasks"];
    assert_eq!(declared["requests"], json!({"tools": {"call": {}}}));
}

#[test]
fn a_task_is_announced_as_working_however_quick_it_is() {
    let (_world, mut mcp) = gateway();
    for tool in ["slow", "quick", "throws"] {
        claim("requirement:server.tasks.creation-answered");
        claim("requirement:server.tasks.begins-working");
        let created = mcp.request("tools/call", call_of(tool, json!({})));
        let task = &created.result()["task"];
        assert!(
            task.is_object() && created.result().get("content").is_none(),
            "{created:?}"
        );
        assert_eq!(task["status"], "working");
    }
}

#[test]
fn a_tasks_id_is_the_gateways_own_and_random() {
    let (_world, mut mcp) = gateway();

    claim("requirement:server.tasks.id-is-string");
    claim("requirement:server.tasks.id-is-receivers");
    claim("requirement:server.tasks.id-is-unique");
    claim("requirement:server.tasks.id-is-unguessable");
    let ids = Vec::from_iter((0..16).map(|_| {
        let created = mcp.request("tools/call", call_of("quick", json!({"taskId": "mine"})));
        created.result()["task"]["taskId"].clone()
    }));

    assert!(ids.iter().all(Value::is_string), "{ids:?}");
    let ids = Vec::from_iter(ids.iter().filter_map(Value::as_str));
    assert!(!ids.contains(&"mine"));
    assert_eq!(HashSet::<&&str>::from_iter(&ids).len(), ids.len());
    // A counter, a clock or a process id would keep some of the 32 digits still.
    for place in 0..32 {
        let digits = HashSet::<u8>::from_iter(ids.iter().map(|id| id.as_bytes()[place]));
        assert!(digits.len() > 2, "digit {place} of {ids:?}");
    }
}

#[test]
fn each_account_of_a_task_has_its_times_and_its_real_ttl() {
    let world = World::with_server(fake());
    world.set("tasks.ttl", "1h");
    let mut mcp = world.mcp();
    let created = mcp.request("tools/call", call_of("slow", json!({"ttl": 7_200_000})));
    let created = &created.result()["task"];
    let id = &created["taskId"];

    claim("requirement:server.tasks.has-created-at");
    claim("requirement:server.tasks.has-last-updated-at");
    claim("requirement:server.tasks.has-real-ttl");
    let got = about(&mut mcp, "tasks/get", id).result().clone();
    let listed = mcp.request("tasks/list", "{}").result()["tasks"][0].clone();
    let cancelled = about(&mut mcp, "tasks/cancel", id).result().clone();
    let form =
        |time: &Value| (time.as_str().unwrap_or("")).replace(|it: char| it.is_ascii_digit(), "0");

    for task in [created, &got, &listed, &cancelled] {
        assert_eq!(form(&task["createdAt"]), "0000-00-00T00:00:00.000Z");
        assert_eq!(task["createdAt"], created["createdAt"]);
        assert_eq!(form(&task["lastUpdatedAt"]), "0000-00-00T00:00:00.000Z");
        assert!(task["lastUpdatedAt"].as_str() >= created["lastUpdatedAt"].as_str());
    }
    assert_eq!(got["ttl"], 3_600_000);
    mcp.set_header("X-Mcpx-Settings", json!({"tasks.ttl": "0"}));
    let id = begin(&mut mcp, "slow");
    assert_eq!(
        about(&mut mcp, "tasks/get", &id).result().get("ttl"),
        Some(&Value::Null)
    );
}

#[test]
fn a_task_that_asks_goes_back_to_work_and_then_ends_for_good() {
    let (world, mut mcp) = gateway();
    let id = begin(&mut mcp, "asks");

    claim("requirement:server.tasks.valid-transitions");
    assert_eq!(status_after(&mut mcp, &id, "working"), "input_required");
    mcp.begin(1, "tasks/result", json!({"taskId": id}));
    let question = mcp.wait_for("elicitation/create");
    mcp.answer(&question, accept());
    assert_eq!(status_after(&mut mcp, &id, "input_required"), "working");
    world.fake().release("go");
    assert_mentions(mcp.response(1).result(), "Ada");
    assert_eq!(status(&mut mcp, &id), "completed");
}

#[test]
fn the_result_waits_for_the_answer_to_a_question_that_names_the_task() {
    let (world, mut mcp) = gateway();
    world.fake().release("go");
    let id = begin(&mut mcp, "asks");

    claim("requirement:server.tasks.result-waits");
    claim("requirement:server.tasks.question-names-task");
    let mut named = Vec::new();
    let reply = mcp.request_answering("tasks/result", json!({"taskId": id}), |question| {
        named.push(question["params"]["_meta"][RELATED].clone());
        accept()
    });
    assert_eq!(named, [json!({"taskId": id})]);
    assert_mentions(reply.result(), "Ada");
    assert_eq!(status(&mut mcp, &id), "completed");
}

#[test]
fn a_finished_task_cannot_be_cancelled_or_otherwise_changed() {
    let (world, mut mcp) = gateway();
    let ids = ["quick", "throws", "slow"].map(|tool| begin(&mut mcp, tool));
    about(&mut mcp, "tasks/cancel", &ids[2]);

    for id in &ids {
        about(&mut mcp, "tasks/result", id);
        claim("requirement:server.tasks.finished-not-cancelled");
        assert_eq!(
            about(&mut mcp, "tasks/cancel", id).error()["code"],
            INVALID_PARAMS
        );
    }
    claim("requirement:server.tasks.end-is-final");
    // A stopping daemon fails what is still running.
    world.mcpx(["restart", "--daemon"]).stdout();
    let mut mcp = world.mcp();
    assert_eq!(
        ids.map(|id| status(&mut mcp, &id)),
        ["completed", "failed", "cancelled"]
    );
}

#[test]
fn a_cancelled_task_stays_so_though_its_server_finishes() {
    let steps = [
        Step::Hold("go".into()),
        Step::Text("done".into()),
        Step::Show("after".into()),
    ];
    let deaf = (Fake::tool("slow", steps).with(Item::tool("after").hidden()))
        .through_shell(r#"grep --line-buffered -v notifications/cancelled | "$@""#);
    let world = World::with_server(deaf);
    let mut mcp = world.mcp();
    let id = begin(&mut mcp, "slow");
    world.fake().wait_for(1, "tools/call");

    claim("requirement:server.tasks.cancelled-before-answer");
    claim("requirement:server.tasks.stays-cancelled");
    assert_eq!(
        about(&mut mcp, "tasks/cancel", &id).result()["status"],
        "cancelled"
    );
    assert_eq!(status(&mut mcp, &id), "cancelled");
    world.fake().release("go");
    let after = json!({"namespace": "fake", "tool": "after"});
    wait_until("the server to finish", || {
        mcp.call("mcpx_call", &after).result()["isError"] != true
    });
    assert_eq!(status(&mut mcp, &id), "cancelled");
    assert_mentions(
        about(&mut mcp, "tasks/result", &id).error(),
        "was cancelled",
    );
}

/// What `tasks/result` gives for a tool, what a plain call gives, and the task's id.
fn both_ways(mcp: &mut Mcp, tool: &str) -> (Message, Message, Value) {
    let id = begin(mcp, tool);
    status_after(mcp, &id, "working");
    let plain = mcp.call("mcpx_call", json!({"namespace": "fake", "tool": tool}));
    (about(mcp, "tasks/result", &id), plain, id)
}

#[test]
fn a_tasks_result_is_that_of_the_plain_call() {
    let (_world, mut mcp) = gateway();
    for tool in ["quick", "sorry"] {
        claim("requirement:server.tasks.result-names-task");
        claim("requirement:server.tasks.result-is-the-requests");
        let (fetched, plain, id) = both_ways(&mut mcp, tool);
        assert_eq!(fetched.result()["_meta"][RELATED], json!({"taskId": id}));
        let mut expected = plain.result().clone();
        expected["_meta"][RELATED] = json!({"taskId": id});
        assert_eq!(fetched.result(), &expected);
    }
}

#[test]
fn a_tasks_error_is_that_of_the_plain_call() {
    let (_world, mut mcp) = gateway();

    claim("requirement:server.tasks.error-is-the-requests");
    let (fetched, plain, _) = both_ways(&mut mcp, "throws");
    assert_eq!(fetched.error(), plain.error());
    assert_eq!(
        fetched.error(),
        &json!({"code": 7, "message": "no ink", "data": [1]})
    );
    both_ways(&mut mcp, "quick").0.result();
}

#[test]
fn all_that_is_said_about_a_task_names_it() {
    let progress = Step::Progress {
        progress: 1,
        total: None,
        message: None,
    };
    let log = Step::Log {
        level: Level::Error,
        data: "busy".into(),
    };
    let world = World::with_server(Fake::tool("work", [progress, log, Step::ask_name()]));
    let mut mcp = world.client_with(Via::Serve, Nov2025, json!({"elicitation": {}}));
    let mut call = call_of("work", json!({}));
    call["_meta"] = json!({"progressToken": 1});

    claim("requirement:server.tasks.messages-name-task");
    let created = mcp.request("tools/call", call);
    let id = &created.result()["task"]["taskId"];

    let related = json!({"taskId": id});
    assert_eq!(created.result()["_meta"][RELATED], related);
    mcp.begin(1, "tasks/result", &related);
    for method in [
        "notifications/progress",
        "notifications/message",
        "elicitation/create",
    ] {
        assert_eq!(
            mcp.wait_for(method).params()["_meta"][RELATED],
            related,
            "{method}"
        );
    }
    about(&mut mcp, "tasks/cancel", id);
    let withdrawn = mcp.wait_for("notifications/cancelled");
    assert_eq!(withdrawn.params()["_meta"][RELATED], related);
}

#[test]
fn the_parameter_names_the_task_whatever_the_metadata_says() {
    let (_world, mut mcp) = gateway();
    let [meant, other] = ["slow", "quick"].map(|tool| begin(&mut mcp, tool));
    let params = json!({"taskId": meant, "_meta": {RELATED: {"taskId": other}}});

    claim("requirement:server.tasks.parameter-names-task");
    for method in ["tasks/get", "tasks/cancel"] {
        assert_eq!(mcp.request(method, &params).result()["taskId"], meant);
    }
    assert_mentions(
        mcp.request("tasks/result", &params).error(),
        "was cancelled",
    );
    let unnamed = json!({"_meta": params["_meta"]});
    assert_eq!(
        mcp.request("tasks/get", unnamed).error()["code"],
        INVALID_PARAMS
    );
}

#[test]
fn a_request_of_a_kind_that_cannot_be_a_task_is_simply_answered() {
    let (world, mut mcp) = gateway();

    claim("requirement:server.tasks.undeclared-is-plain");
    let reply = mcp.request(
        "prompts/get",
        json!({"name": "fake_greet", "task": {"ttl": 1}}),
    );
    assert_eq!(reply.result()["messages"][0]["content"]["text"], "greet");
    assert_eq!(reply.result().get("task"), None);
    assert_eq!(
        world.fake().received("prompts/get")[0].params().get("task"),
        None
    );
}

#[test]
fn every_task_is_on_some_page_of_the_list() {
    let (_world, mut mcp) = gateway();
    let mut ids = Vec::from_iter((0..100).map(|_| begin(&mut mcp, "quick")));
    ids.push(begin(&mut mcp, "slow"));

    claim("requirement:server.tasks.list-has-cursor");
    claim("requirement:server.tasks.list-is-whole");
    let first = mcp.request("tasks/list", "{}");
    assert!(first.result()["nextCursor"].is_string(), "{first:?}");
    assert_eq!(first.result()["tasks"].as_array().unwrap().len(), 100);
    let listed = column(&mcp.list("tasks/list", "tasks").into(), "taskId");
    let listed = listed.as_array().unwrap();
    assert!(listed.len() == ids.len() && ids.iter().all(|id| listed.contains(id)));
}

#[test]
fn each_protocol_error_has_its_standard_code() {
    let (_world, mut mcp) = gateway();
    let known = begin(&mut mcp, "quick");
    for method in ["tasks/get", "tasks/result", "tasks/list"] {
        about(&mut mcp, method, &known).result();
    }

    claim("requirement:server.tasks.unknown-id-code");
    for method in ["tasks/get", "tasks/result", "tasks/cancel"] {
        for id in [json!("0".repeat(32)), json!(7)] {
            assert_eq!(about(&mut mcp, method, &id).error()["code"], INVALID_PARAMS);
        }
    }
    claim("requirement:server.tasks.bad-cursor-code");
    for cursor in [json!("x"), json!(7), json!("2030-01-01T00:00:00.000Z/x")] {
        let reply = mcp.request("tasks/list", json!({"cursor": cursor}));
        assert_eq!(reply.error()["code"], INVALID_PARAMS);
    }
}

#[test]
fn a_task_whose_server_dies_fails_as_an_internal_error() {
    let (_world, mut mcp) = gateway();
    let sound = begin(&mut mcp, "quick");
    about(&mut mcp, "tasks/result", &sound).result();
    let id = begin(&mut mcp, "dies");

    claim("requirement:server.tasks.internal-error-code");
    assert_eq!(
        about(&mut mcp, "tasks/result", &id).error()["code"],
        INTERNAL
    );
}

#[test]
fn the_question_of_a_task_comes_on_the_stream_that_waits_for_its_result() {
    let (world, mut mcp) = gateway();
    world.fake().release("go");
    let id = begin(&mut mcp, "asks");
    let http = mcp
        .http()
        .header("Accept", "application/json, text/event-stream");
    let post = |method| {
        let request =
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": {"taskId": id}});
        http.post("/mcp", request).assert_status(200)
    };

    claim("requirement:server.tasks.keeps-to-transport");
    assert_eq!(post("tasks/get").json()["result"]["taskId"], id);
    let waiting = post("tasks/result");
    assert_eq!(waiting.header("content-type"), Some("text/event-stream"));
    let mut events = waiting.events();
    let mut next = || serde_json::from_str::<Value>(&events.next().unwrap().unwrap()).unwrap();
    let question = next();
    assert_eq!(question["method"], "elicitation/create");
    let answer = json!({"jsonrpc": "2.0", "id": question["id"], "result": accept()});
    http.post("/mcp", answer).assert_status(202);
    let last = next();
    assert_eq!(last["id"], 1);
    assert_mentions(&last["result"], "Ada");
}
