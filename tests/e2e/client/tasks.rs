use mcpx_harness::{
    Fake, Item, Message, Revision, Step, TaskSupport, Transport, Via, World, claim, contains,
    each_revision, json, raw, wait_until,
};

use super::{caller, notify, passing_through, said};

fn as_task(revision: Revision, steps: impl IntoIterator<Item = Step>) -> Fake {
    let tool = Item::tool("work").task(TaskSupport::Required).steps(steps);
    let fake = Fake::tools(["plain"]).with(tool);
    fake.revision(revision)
}

#[test]
fn a_tool_that_requires_a_task_works_for_every_kind_of_caller() {
    claim("promise:tasks.upstream-tasks");
    for (revision, transport) in [
        (Revision::Nov2025, Transport::Stdio),
        (Revision::Jul2026, Transport::Http),
    ] {
        let world = World::with_server(as_task(revision, []).over(transport));
        assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "work\n");
        let call = json!({"server": "fake", "tool": "work"});
        let relayed = world.http().post("/v1/call", call).ok();
        assert_eq!(relayed["result"]["content"][0]["text"], "work");
        for own in Revision::ALL {
            let reply = world
                .raw_client(Via::Http, own, json!({}))
                .call("fake_work", "{}");
            assert_eq!(reply.text(), "work");
            assert!(!reply.raw.contains("taskId"), "{reply:?}");
        }
    }
}

each_revision!(
    a_question_inside_a_task_is_answered,
    [Nov2025, Jul2026],
    |revision| {
        let world = passing_through(as_task(revision, [Step::ask_name()]));
        let mut mcp = caller(&world, json!({"elicitation": {}}));
        mcp.begin(1, "tools/call", json!({"name": "work"}));
        let question = mcp.wait_for("elicitation/create");
        let answer = json!({"action": "accept", "content": {"name": "Ada"}});
        mcp.answer(&question, &answer);
        mcp.call("plain", "{}").result();
        let received = world.fake().messages();
        assert!(
            received.iter().any(|it| it.raw.contains("Ada")),
            "{received:?}"
        );
        assert_eq!(said(&mcp.response(1))["content"], answer["content"]);
    }
);

each_revision!(
    a_task_that_fails_gives_its_error,
    [Nov2025, Jul2026],
    |revision| {
        let error = Step::Error(raw(json!({"code": 7, "message": "out of ink"})));
        let world = World::with_server(as_task(revision, [error]));
        world
            .mcpx(["call", "fake.work"])
            .assert()
            .code(1)
            .stderr(contains("out of ink"));
    }
);

each_revision!(
    a_task_is_cancelled_with_its_call,
    [Nov2025, Jul2026],
    |revision| {
        let world = World::with_server(as_task(revision, [Step::Hang]));
        world.mcpx(["ls"]).assert().success();
        let hasty = world.mcpx(["call", "fake.work", "--pool-call-timeout", "300ms"]);
        hasty.assert().code(124);
        world.mcpx(["call", "fake.plain"]).assert().success();
        assert_eq!(world.fake().received("tasks/cancel").len(), 1);
    }
);

#[test]
fn a_task_that_is_made_for_a_request_long_forgotten_is_cancelled() {
    let task = json!({"task": {"taskId": "orphan", "status": "working"}});
    let late = json!({"jsonrpc": "2.0", "id": 1, "result": task});
    let fake = Fake::tool("work", [Step::Stdout(late.to_string())]);
    let world = World::with_server(fake.with(Item::tool("able").task(TaskSupport::Optional)));
    for _ in 0..2 {
        world.mcpx(["call", "fake.work"]).assert().success();
    }
    let cancelled = world.fake().received("tasks/cancel");
    assert_eq!(cancelled[0].params()["taskId"], "orphan");
}

each_revision!(
    a_status_notification_cuts_the_wait_for_a_poll_short,
    [Nov2025, Jul2026],
    |revision| {
        const HOUR: u32 = 3_600_000;
        let result = json!({"content": [{"type": "text", "text": "done"}]});
        let ended = json!({"taskId": "t", "status": "completed", "result": result});
        let (created, news) = if revision.is_modern() {
            let task = json!({"resultType": "task", "taskId": "t", "status": "working", "pollIntervalMs": HOUR});
            (task, "notifications/tasks")
        } else {
            let task = json!({"taskId": "t", "status": "working", "pollInterval": HOUR});
            (json!({"task": task}), "notifications/tasks/status")
        };
        // The gateway shows that it has seen the task by listening for it, or by answering a later ping.
        let ping = (!revision.is_modern()).then(|| Step::Request {
            method: "ping".into(),
            params: None,
        });
        let fake = Fake::tool("work", [Step::Result(raw(created))].into_iter().chain(ping))
            .with(Item::tool("tell").steps([notify(news, ended.clone())]))
            .with(Item::tool("plain"))
            .with(Item::tool("able").task(TaskSupport::Optional))
            .on(
                "subscriptions/listen",
                [Step::Error(raw(json!({"code": 1, "message": "no"})))],
            )
            .on("tasks/get", [Step::Result(raw(ended))])
            .on("tasks/result", [Step::Result(raw(result))]);
        let world = World::with_server(fake.revision(revision));
        let call = world.mcpx(["call", "fake.work"]).spawn();
        wait_until("the gateway to see the task", || {
            let shows_it = |it: &Message| it.is_response() || it.raw.contains("taskIds");
            world.fake().messages().iter().any(shows_it)
        });
        world.mcpx(["call", "fake.tell"]).stdout();
        world.mcpx(["call", "fake.plain"]).stdout();
        assert_eq!(world.fake().received("tasks/get").len(), 1);
        assert_eq!(call.stdout(), "done\n");
    }
);
