//! Tasks for MCP callers, in both forms.

use mcpx_harness::Revision::{Jul2026, Nov2025};
use mcpx_harness::{
    Fake, Item, Mcp, Message, Revision, Step, TaskSupport, Value, Via, World, claim, each_revision,
    json, raw, wait_for,
};

use super::{TASKS, accept, first_key, greet, slow, status, text};
use crate::client::each;

const RELATED: &str = "io.modelcontextprotocol/related-task";

fn world() -> World {
    let after_gate = |name, step| Item::tool(name).steps([Step::Hold("go".into()), step]);
    let fake = Fake::tools(["fast"])
        .with(slow())
        .with(after_gate("late_form", Step::ask_name()))
        .with(after_gate("sorry", Step::ToolError("sorry".into())))
        .with(after_gate(
            "broken",
            Step::Error(raw(json!({"code": -32050, "message": "broken"}))),
        ));
    let world = World::with_server(fake);
    world.set("tasks.after", "1ms");
    world
}

fn client(world: &World, revision: Revision) -> Mcp {
    world.client_with(
        Via::Http,
        revision,
        json!({"elicitation": {}, "extensions": {TASKS: {}}}),
    )
}

/// Through code mode. 2026-07-28 ignores `task`.
#[track_caller]
fn begin(mcp: &mut Mcp, tool: &str) -> String {
    let arguments = json!({"namespace": "fake", "tool": tool});
    let reply = mcp.request(
        "tools/call",
        json!({"name": "mcpx_call", "arguments": arguments, "task": {}}),
    );
    text(&reply.result().get("task").unwrap_or(reply.result())["taskId"])
}

#[track_caller]
fn about(mcp: &mut Mcp, method: &str, id: &str) -> Message {
    mcp.request(method, json!({"taskId": id}))
}

#[track_caller]
fn after_work(mcp: &mut Mcp, id: &str) -> Value {
    wait_for("the task to stop working", || {
        Some(about(mcp, "tasks/get", id).result().clone())
            .filter(|task| task["status"] != "working")
    })
}

each_revision!(
    a_task_is_polled_to_its_end,
    [Nov2025, Jul2026],
    |revision| {
        let world = world();
        let mut mcp = client(&world, revision);
        let id = begin(&mut mcp, "slow");
        assert_eq!(
            about(&mut mcp, "tasks/get", &id).result()["status"],
            "working"
        );

        world.fake().release("go");
        assert_eq!(after_work(&mut mcp, &id)["status"], "completed");
        assert_eq!(about(&mut mcp, "tasks/get", "nope").error()["code"], -32602);
    }
);

each_revision!(a_task_is_cancelled, [Nov2025, Jul2026], |revision| {
    let world = world();
    let mut mcp = client(&world, revision);
    let id = begin(&mut mcp, "slow");
    about(&mut mcp, "tasks/cancel", &id).result();
    assert_eq!(status(&world, &id), "cancelled");
});

#[test]
fn cancelling_stops_the_work_and_leaves_a_finished_task_as_it_ended() {
    let world = world();
    let (mut old, mut new, http) = (
        client(&world, Nov2025),
        client(&world, Jul2026),
        world.http(),
    );
    let running = [
        begin(&mut old, "slow"),
        begin(&mut new, "slow"),
        super::start_task(&world, "fake.slow"),
    ];
    world.fake().wait_for(3, "tools/call");

    claim("promise:tasks.cooperative-cancel");
    assert_eq!(
        about(&mut old, "tasks/cancel", &running[0]).result()["status"],
        "cancelled"
    );
    assert_eq!(
        about(&mut new, "tasks/cancel", &running[1])
            .result()
            .get("status"),
        None
    );
    assert_eq!(
        http.post(&format!("/v1/tasks/{}/cancel", running[2]), "{}")
            .ok()["status"],
        "cancelled"
    );
    world.fake().wait_for(3, "notifications/cancelled");

    let finished = begin(&mut new, "slow");
    world.fake().release("go");
    after_work(&mut new, &finished);
    assert!(running.iter().all(|id| status(&world, id) == "cancelled"));
    about(&mut new, "tasks/cancel", &finished).result();
    assert_eq!(
        about(&mut old, "tasks/cancel", &finished).error()["code"],
        -32602
    );
    assert_eq!(
        http.post(&format!("/v1/tasks/{finished}/cancel"), "{}")
            .ok()["status"],
        "completed"
    );
}

#[test]
fn tasks_result_asks_the_tasks_question_and_then_gives_its_result() {
    let world = world();
    let mut mcp = client(&world, Nov2025);
    let id = begin(&mut mcp, "late_form");
    world.fake().release("go");
    assert_eq!(after_work(&mut mcp, &id)["status"], "input_required");

    let reply = mcp.request_answering("tasks/result", json!({"taskId": id}), |question| {
        assert_eq!(question["params"]["_meta"][RELATED]["taskId"], id);
        accept("Ada")
    });
    assert!(reply.text().contains("Ada"));
    assert_eq!(reply.result()["_meta"][RELATED]["taskId"], id);
}

#[test]
fn tasks_update_answers_the_question_inside_a_task() {
    let world = world();
    let mut mcp = client(&world, Jul2026);
    let id = begin(&mut mcp, "late_form");
    world.fake().release("go");
    let asking = after_work(&mut mcp, &id);
    let key = first_key(&asking);

    let answers = json!({key: accept("Ada"), "unknown": {}});
    mcp.request(
        "tasks/update",
        json!({"taskId": id, "inputResponses": answers}),
    )
    .result();
    assert!(
        after_work(&mut mcp, &id)["result"]
            .to_string()
            .contains("Ada")
    );
}

#[test]
fn a_round_that_comes_after_a_call_became_a_task_is_asked_inside_it() {
    let steps = [Step::Hold("go".into()), Step::ask_name()];
    let world = World::with_server(Fake::tool("ask", steps).revision(Jul2026));
    world.set("tasks.after", "1ms");
    let mut mcp = client(&world, Jul2026);
    let id = begin(&mut mcp, "ask");
    world.fake().release("go");

    let asking = after_work(&mut mcp, &id);
    assert_eq!(
        (&asking["status"], asking.get("requestState")),
        (&json!("input_required"), None)
    );
}

#[test]
fn each_form_has_its_own_word_for_a_tools_error_and_both_keep_a_protocol_error() {
    let world = world();
    let (mut old, mut new) = (client(&world, Nov2025), client(&world, Jul2026));
    let (sorry, broken) = (begin(&mut old, "sorry"), begin(&mut old, "broken"));
    world.fake().release("go");

    assert_eq!(after_work(&mut old, &sorry)["status"], "failed");
    assert_eq!(
        about(&mut old, "tasks/result", &sorry).result()["isError"],
        true
    );
    let task = after_work(&mut new, &sorry);
    assert_eq!(
        (&task["status"], &task["result"]["isError"]),
        (&json!("completed"), &json!(true))
    );
    assert_eq!(
        about(&mut old, "tasks/result", &broken).error()["code"],
        -32050
    );
    assert_eq!(after_work(&mut new, &broken)["error"]["code"], -32603);
}

#[test]
fn tasks_list_gives_each_task_with_the_ttl_that_was_asked_for() {
    let world = world();
    let mut mcp = client(&world, Nov2025);
    let arguments = json!({"namespace": "fake", "tool": "slow"});
    let created = mcp.request(
        "tools/call",
        json!({"name": "mcpx_call", "arguments": arguments, "task": {"ttl": 90_000}}),
    );

    let listed = mcp.list("tasks/list", "tasks");
    assert_eq!(listed, [created.result()["task"].clone()]);
    assert_eq!(listed[0]["ttl"], 90_000);
    assert_eq!(
        mcp.request("tasks/list", json!({"cursor": "x"})).error()["code"],
        -32602
    );
}

#[test]
fn a_session_is_told_when_its_task_ends() {
    let world = world();
    let mut mcp = world.client(Via::Serve, Nov2025);
    let id = begin(&mut mcp, "slow");
    world.fake().release("go");

    after_work(&mut mcp, &id);
    mcp.request("ping", "{}").result();
    let told = mcp.drain("notifications/tasks/status");
    assert_eq!(each(&told, "taskId"), json!([id]));
    assert_eq!(each(&told, "status"), json!(["completed"]));
}

#[test]
fn a_listener_is_told_of_the_tasks_that_it_names() {
    let world = world();
    let mut mcp = client(&world, Jul2026);
    let id = begin(&mut mcp, "slow");
    mcp.begin(
        1,
        "subscriptions/listen",
        json!({"notifications": {"taskIds": [id, "nope"]}}),
    );
    let granted = mcp.wait_for("notifications/subscriptions/acknowledged");
    assert_eq!(granted.params()["notifications"]["taskIds"], json!([id]));

    world.fake().release("go");
    after_work(&mut mcp, &id);
    // The stream ends with the daemon, so all that it carried has then arrived.
    world.mcpx(["stop"]).stdout();
    mcp.response(1);
    let told = mcp.drain("notifications/tasks");
    assert_eq!(each(&told, "status"), json!(["working", "completed"]));
    assert_eq!(told[1].params()["result"]["content"][0]["text"], "done");
}

#[test]
fn only_a_tool_that_declares_task_support_is_called_as_a_task() {
    let world = World::with_server(
        Fake::tools(["plain"]).with(Item::tool("able").task(TaskSupport::Required)),
    );
    let mut mcp = world.raw_client(Via::Http, Nov2025, json!({}));
    let support = crate::column(&mcp.list("tools/list", "tools").into(), "execution");
    assert_eq!(support, json!([null, {"taskSupport": "optional"}]));

    claim("promise:tasks.support-declared");
    assert_eq!(
        mcp.request("tools/call", json!({"name": "fake_plain", "task": {}}))
            .error()["code"],
        -32601
    );
    assert!(world.fake().received("tools/call").is_empty());
    let created = mcp.request("tools/call", json!({"name": "fake_able", "task": {}}));
    assert_eq!(
        about(
            &mut mcp,
            "tasks/result",
            &text(&created.result()["task"]["taskId"])
        )
        .text(),
        "able"
    );
}

#[test]
fn a_client_without_the_extension_gets_no_task_and_no_task_method() {
    let steps = [Step::DelayMs(100), Step::Text("late".into())];
    let world = World::with_server(Fake::tool("late", steps).with(slow()));
    world.set("tasks.after", "1ms");
    let id = begin(&mut client(&world, Jul2026), "slow");
    let mut mcp = world.raw_client(Via::Http, Jul2026, json!({}));

    claim("promise:tasks.extension-gated");
    assert_eq!(
        mcp.request("tools/call", json!({"name": "fake_late", "task": {}}))
            .text(),
        "late"
    );
    let params = json!({"taskId": id, "inputResponses": {}, "notifications": {"taskIds": [id]}});
    for method in [
        "tasks/get",
        "tasks/update",
        "tasks/cancel",
        "subscriptions/listen",
    ] {
        let reply = mcp.request(method, &params);
        assert_eq!(reply.error()["code"], -32021);
        assert_eq!(
            reply.error()["data"]["requiredCapabilities"],
            json!({"extensions": {TASKS: {}}})
        );
    }
}

#[test]
fn a_slow_call_becomes_a_task_and_a_fast_one_is_answered() {
    let world = World::with_server(Fake::tools(["fast"]).with(slow()));
    let client = || world.raw_client(Via::Http, Jul2026, json!({"extensions": {TASKS: {}}}));
    let (mut mcp, mut patient) = (client(), client());

    claim("promise:tasks.server-directed");
    patient.set_header("X-Mcpx-Settings", json!({"tasks.after": "1h"}));
    assert_eq!(patient.call("fake_fast", "{}").text(), "fast");
    let task = mcp.call("fake_slow", "{}").result().clone();
    assert_eq!(
        (&task["resultType"], &task["ttlMs"]),
        (&json!("task"), &json!(86_400_000))
    );
    world.fake().release("go");
    assert_eq!(
        after_work(&mut mcp, &text(&task["taskId"]))["result"]["content"][0]["text"],
        "done"
    );
}

#[test]
fn tasks_after_says_how_slow_a_call_must_be() {
    let world = World::with_server(Fake::tool(
        "late",
        [Step::DelayMs(1000), Step::Text("late".into())],
    ));
    world.set("tasks.after", "1m");
    let mut mcp = world.raw_client(Via::Http, Jul2026, json!({"extensions": {TASKS: {}}}));
    assert_eq!(mcp.call("fake_late", "{}").text(), "late");
}

each_revision!(
    a_servers_own_task_becomes_the_callers_at_once,
    [Nov2025, Jul2026],
    |revision| {
        let fake = Fake::new().with(greet().task(TaskSupport::Required));
        let world = World::with_server(fake.revision(revision));
        world.set("tasks.after", "0");
        let mut mcp = client(&world, Jul2026);
        let id = begin(&mut mcp, "greet");
        assert_eq!(after_work(&mut mcp, &id)["status"], "input_required");
    }
);

#[test]
fn pass_through_gives_a_servers_demand_for_the_extension_as_it_is() {
    let world = World::with_server(
        Fake::new()
            .with(Item::tool("job").task(TaskSupport::Required))
            .revision(Jul2026),
    );
    assert_eq!(
        world
            .raw_client(Via::Http, Jul2026, json!({}))
            .call("fake_job", "{}")
            .text(),
        "job"
    );
    world
        .mcpx(["settings", "set", "mcp.passthrough", "fake"])
        .stdout();
    assert_eq!(
        world.client(Via::Http, Jul2026).call("job", "{}").error()["code"],
        -32021
    );
}
