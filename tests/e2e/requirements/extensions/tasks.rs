//! The gateway as a server with the tasks extension, in code mode.

use std::collections::HashSet;

use mcpx_harness::{Fake, Item, Level, Mcp, Message, Revision, Step, TaskSupport, Value, Via};
use mcpx_harness::{World, claim, json, raw, wait_for};

use super::{CALL, MODERN, TASKS};
use crate::client::{each, passing_through};
use crate::tokens::{bearing, serving};
use crate::waiting::{accept, first_key};

const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";

/// Each tool but `brief` waits for the gate `go`.
fn fake() -> Fake {
    let gated = |name| Item::tool(name).steps([Step::Hold("go".into())]);
    let error = raw(json!({"code": 7, "message": "no ink", "data": [1]}));
    let log = Step::Log {
        level: Level::Error,
        data: "busy".into(),
    };
    Fake::tool("brief", [Step::DelayMs(100)])
        .with(gated("slow").steps([Step::progress(1), log]))
        .with(gated("sorry").steps([Step::ToolError("sorry".into())]))
        .with(gated("throws").steps([Step::Error(error)]))
        .with(gated("dies").steps([Step::Exit(1)]))
        .with(gated("asks").steps([Step::ask_name()]))
}

fn able() -> Value {
    json!({"elicitation": {}, "extensions": {TASKS: {}}})
}

/// Its calls become tasks at once.
fn gateway() -> (World, Mcp) {
    let world = World::with_server(fake());
    world.set("tasks.after", "1ms");
    let mcp = world.client_with(Via::Http, MODERN, able());
    (world, mcp)
}

fn call_of(tool: &str) -> Value {
    json!({"name": "mcpx_call", "arguments": {"namespace": "fake", "tool": tool}})
}

#[track_caller]
fn begin(mcp: &mut Mcp, call: Value) -> Value {
    let created = mcp.request(CALL, call);
    let id = &created.result()["taskId"];
    assert!(id.is_string(), "{created:?}");
    id.clone()
}

#[track_caller]
fn about(mcp: &mut Mcp, method: &str, id: &Value) -> Message {
    mcp.request(method, json!({"taskId": id, "inputResponses": {}}))
}

#[track_caller]
fn get(mcp: &mut Mcp, id: &Value) -> Value {
    about(mcp, "tasks/get", id).result().clone()
}

#[track_caller]
fn after_work(mcp: &mut Mcp, id: &Value) -> Value {
    wait_for("the task to stop working", || {
        Some(get(mcp, id)).filter(|task| task["status"] != "working")
    })
}

#[track_caller]
fn answer(mcp: &mut Mcp, id: &Value, key: &str) -> Message {
    let answers = json!({key: accept("Ada")});
    mcp.request(
        "tasks/update",
        json!({"taskId": id, "inputResponses": answers}),
    )
}

#[track_caller]
fn assert_empty_and_complete(reply: &Message) {
    let mut result = reply.result().clone();
    result.as_object_mut().unwrap().remove("_meta");
    assert_eq!(result, json!({"resultType": "complete"}));
}

#[track_caller]
fn assert_demands_extension(reply: &Message) {
    assert_eq!(reply.error()["code"], -32021);
    let needed = &reply.error()["data"]["requiredCapabilities"];
    assert_eq!(*needed, json!({"extensions": {TASKS: {}}}));
}

#[test]
fn a_task_is_announced_by_its_type_and_can_be_got_at_once() {
    let (world, mut mcp) = gateway();

    claim("requirement:server.task-extension.task-type");
    claim("requirement:server.task-extension.stored-first");
    let created = mcp.request(CALL, call_of("slow")).result().clone();
    assert_eq!(created["resultType"], "task");
    let mut other = world.client_with(Via::Http, MODERN, able());
    let got = get(&mut other, &created["taskId"]);
    assert_eq!(got["taskId"], created["taskId"]);
    assert_eq!(got["resultType"], "complete");
    world.mcpx(["restart", "--daemon"]).stdout();
    let mut later = world.client_with(Via::Http, MODERN, able());
    assert_eq!(get(&mut later, &created["taskId"])["taskId"], got["taskId"]);
}

#[test]
fn only_the_extension_on_the_request_itself_allows_a_task() {
    let (world, _) = gateway();
    let mut mcp = world.client(Via::Sse, MODERN);
    let declaring = |tool, capabilities| {
        let mut call = call_of(tool);
        call["_meta"] = json!({CAPABILITIES: capabilities});
        call
    };

    claim("requirement:server.task-extension.only-if-declared");
    claim("requirement:server.task-extension.task-parameter-ignored");
    begin(&mut mcp, declaring("slow", able()));
    let mut wishing = declaring("brief", json!({"tasks": {}}));
    wishing["task"] = json!({"ttl": 60_000});
    for call in [call_of("brief"), wishing] {
        let reply = mcp.request(CALL, call);
        assert_eq!(reply.result()["resultType"], "complete");
        assert_eq!(reply.text(), "brief");
    }
}

#[test]
fn the_extension_means_nothing_at_2025_11_25() {
    let (world, _) = gateway();
    let mut mcp = world.client_with(Via::Http, Revision::Nov2025, able());

    claim("requirement:server.task-extension.not-before-its-revision");
    let reply = mcp.request(CALL, call_of("brief"));
    assert_eq!(reply.text(), "brief");
    assert!(!reply.raw.contains("taskId"), "{reply:?}");
}

#[test]
fn what_2025_11_25_had_of_tasks_is_gone() {
    let (_world, mut mcp) = gateway();

    claim("requirement:server.task-extension.no-old-capability");
    let found = mcp.request("server/discover", "{}");
    let declared = &found.result()["capabilities"];
    assert_eq!(declared["extensions"][TASKS], json!({}));
    assert_eq!(declared.get("tasks"), None);

    claim("requirement:server.task-extension.no-result-method");
    let id = begin(&mut mcp, call_of("slow"));
    assert_eq!(about(&mut mcp, "tasks/result", &id).error()["code"], -32601);
}

#[test]
fn a_tool_that_can_only_be_a_task_demands_the_extension() {
    let job = Item::tool("job").task(TaskSupport::Required);
    let world = passing_through(Fake::new().with(job).revision(MODERN));

    claim("requirement:server.task-extension.demands-extension");
    assert_demands_extension(&world.client(Via::Http, MODERN).call("job", "{}"));
    begin(
        &mut world.client_with(Via::Http, MODERN, able()),
        json!({"name": "job"}),
    );
}

#[test]
fn each_method_of_tasks_demands_the_extension() {
    let (world, mut mcp) = gateway();
    let id = begin(&mut mcp, call_of("slow"));

    claim("requirement:server.task-extension.methods-need-extension");
    claim("requirement:server.task-extension.old-capability-is-not-it");
    for declared in [json!({"tasks": {"list": {}, "cancel": {}}}), json!({})] {
        let mut unable = world.client_with(Via::Http, MODERN, declared);
        for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
            assert_demands_extension(&about(&mut unable, method, &id));
        }
    }
}

#[test]
fn listening_for_a_task_demands_the_extension() {
    let (world, mut mcp) = gateway();
    let filter = json!({"taskIds": [begin(&mut mcp, call_of("slow"))]});
    let mut unable = world.client(Via::Http, MODERN);

    claim("requirement:server.task-extension.listen-needs-extension");
    unable.begin(1, "subscriptions/listen", json!({"notifications": filter}));
    assert_demands_extension(&unable.receive());
}

#[test]
fn a_task_works_until_it_is_cancelled() {
    let (_world, mut mcp) = gateway();
    let id = begin(&mut mcp, call_of("slow"));

    claim("requirement:server.task-extension.get-gives-status");
    claim("requirement:server.task-extension.answers-are-complete");
    let task = get(&mut mcp, &id);
    assert_eq!(
        [&task["status"], &task["resultType"]],
        ["working", "complete"]
    );
    assert_empty_and_complete(&about(&mut mcp, "tasks/update", &id));
    claim("requirement:server.task-extension.cancel-acknowledged");
    assert_empty_and_complete(&about(&mut mcp, "tasks/cancel", &id));
    assert_eq!(get(&mut mcp, &id)["status"], "cancelled");
}

#[test]
fn a_task_ends_as_its_call_would_have() {
    let (world, mut mcp) = gateway();
    let ids = ["slow", "sorry", "throws"].map(|tool| begin(&mut mcp, call_of(tool)));
    world.fake().release("go");
    let mut plain = world.client(Via::Http, MODERN);

    claim("requirement:server.task-extension.get-gives-result");
    claim("requirement:server.task-extension.tool-error-completes");
    claim("requirement:server.task-extension.get-gives-error");
    let [done, sorry, thrown] = ids.map(|id| after_work(&mut mcp, &id));
    for (task, tool) in [(&done, "slow"), (&sorry, "sorry")] {
        assert_eq!(task["status"], "completed");
        assert_eq!(&task["result"], plain.request(CALL, call_of(tool)).result());
    }
    assert_eq!(sorry["result"]["isError"], true);
    assert_eq!(thrown["status"], "failed");
    assert_eq!(
        thrown["error"],
        json!({"code": 7, "message": "no ink", "data": [1]})
    );
}

#[test]
fn each_protocol_error_has_its_standard_code() {
    let (world, mut mcp) = gateway();
    let id = begin(&mut mcp, call_of("dies"));
    world.fake().release("go");

    claim("requirement:server.task-extension.internal-error-code");
    claim("requirement:server.task-extension.unknown-id-code");
    assert_eq!(after_work(&mut mcp, &id)["error"]["code"], -32603);
    for id in [json!("0".repeat(32)), json!("no such")] {
        assert_eq!(about(&mut mcp, "tasks/get", &id).error()["code"], -32602);
    }
}

#[test]
fn a_scripts_questions_all_show_and_each_has_a_key_of_its_own() {
    let (world, mut mcp) = gateway();
    let source =
        "await Promise.all([tools.fake.asks(), tools.fake.asks()]); await tools.fake.asks()";
    let id = begin(
        &mut mcp,
        json!({"name": "mcpx_exec", "arguments": {"source": source}}),
    );
    world.fake().release("go");

    claim("requirement:server.task-extension.get-gives-questions");
    claim("requirement:server.task-extension.keys-are-unique");
    let mut keys = HashSet::new();
    for open in [2, 1] {
        let requests = wait_for("all the questions", || {
            let task = after_work(&mut mcp, &id);
            assert_eq!(task["status"], "input_required");
            let requests = task["inputRequests"].as_object().cloned();
            requests.filter(|it| it.len() == open)
        });
        for (key, request) in requests {
            assert_eq!(request["method"], "elicitation/create");
            answer(&mut mcp, &id, &key).result();
            assert!(keys.insert(key));
        }
    }
    assert_eq!(after_work(&mut mcp, &id)["status"], "completed");
}

#[test]
fn an_answer_is_acknowledged_and_taken() {
    let (world, mut mcp) = gateway();
    let id = begin(&mut mcp, call_of("asks"));
    world.fake().release("go");
    let key = first_key(&after_work(&mut mcp, &id));

    claim("requirement:server.task-extension.update-acknowledged");
    assert_empty_and_complete(&answer(&mut mcp, &id, &key));
    assert!(
        after_work(&mut mcp, &id)["result"]
            .to_string()
            .contains("Ada")
    );
}

#[test]
fn a_poll_that_cannot_take_an_open_question_is_told_what_it_lacks() {
    let (world, mut mcp) = gateway();
    let id = begin(&mut mcp, call_of("asks"));
    world.fake().release("go");
    after_work(&mut mcp, &id);
    let mut unable = world.client_with(Via::Http, MODERN, json!({"extensions": {TASKS: {}}}));

    claim("requirement:server.envelope.missing-capability");
    let refusal = about(&mut unable, "tasks/get", &id);
    assert_eq!(refusal.error()["code"], -32021);
    assert!(refusal.error()["data"]["requiredCapabilities"]["elicitation"].is_object());
}

#[test]
fn a_subscription_to_a_task_carries_only_its_changes() {
    let (world, mut mcp) = gateway();
    mcp.log_level("debug");
    let mut call = call_of("slow");
    call["_meta"] = json!({"progressToken": 1});
    let id = begin(&mut mcp, call);
    let filter = json!({"notifications": {"taskIds": [id]}, "_meta": {"progressToken": 1}});
    mcp.begin(1, "subscriptions/listen", filter);
    mcp.wait_for("notifications/subscriptions/acknowledged");

    claim("requirement:server.task-extension.listen-has-no-reports");
    world.fake().release("go");
    after_work(&mut mcp, &id);
    // The stream ends with the daemon, so all that it carried has then arrived.
    world.mcpx(["stop"]).stdout();
    mcp.response(1);
    let told = each(&mcp.drain("notifications/tasks"), "status");
    assert_eq!(told.as_array().unwrap().last(), Some(&json!("completed")));
    for report in ["notifications/progress", "notifications/message"] {
        assert!(mcp.drain(report).is_empty(), "{report}");
    }
}

#[test]
fn a_tasks_id_is_random_in_every_place() {
    let (_world, mut mcp) = gateway();

    claim("requirement:server.task-extension.id-is-unguessable");
    let ids = Vec::from_iter((0..16).map(|_| begin(&mut mcp, call_of("slow"))));
    for place in 0..32 {
        let digits = ids.iter().map(|id| id.as_str().unwrap().as_bytes()[place]);
        assert!(HashSet::<u8>::from_iter(digits).len() > 2, "{ids:?}");
    }
}

#[test]
fn each_request_about_a_task_is_checked_for_its_token() {
    let world = serving(fake());
    world.set("tasks.after", "1ms");
    let [mut ann, mut bob] = ["ann", "bob"]
        .map(|name| Mcp::over_http(bearing(&world, name), "/mcp").ready_at(MODERN, able()));
    let id = begin(&mut ann, call_of("slow"));

    claim("requirement:server.task-extension.access-checked");
    for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
        assert_eq!(about(&mut bob, method, &id).error()["code"], -32602);
    }
    let filter = json!({"notifications": {"taskIds": [id]}});
    bob.begin(1, "subscriptions/listen", filter);
    assert_eq!(
        bob.receive().params()["notifications"]["taskIds"],
        json!([])
    );
    assert_eq!(get(&mut ann, &id)["status"], "working");
}
