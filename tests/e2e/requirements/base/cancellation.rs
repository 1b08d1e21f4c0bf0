//! What may be cancelled, and cancellations that come too late.

use mcpx_harness::{Fake, Item, Message, Revision, Step, TaskSupport, claim, each_revision, json};

use super::{CALL, CANCELLED, in_order, run_late_steps, soon_received, transcript};
use super::{with_late_steps, writes};
use crate::client::{each, notify, passing_through};

each_revision!(a_cancellation_may_cross_its_response, all, |revision| {
    let fake = with_late_steps(
        Fake::tools(["work"]),
        Item::tool("slow"),
        [Step::Text("late".into())],
    );
    // It never gets round to a cancellation, and so answers in spite of it.
    let world = passing_through(fake.on(CANCELLED, [Step::Hang]).revision(revision));
    let mut mcp = in_order(&world, revision);
    mcp.begin("done", CALL, json!({"name": "work"}));
    mcp.response("done").text();
    let done = world.fake().received(CALL)[0].json["id"].clone();
    mcp.begin("slow", CALL, json!({"name": "slow"}));
    let slow = world.fake().wait_for(2, CALL)[1].json["id"].clone();

    claim("requirement:server.cancellation.races");
    for id in [json!("done"), json!(null), done, slow.clone()] {
        mcp.cancel(id);
    }
    let (before, reply) = transcript(&mut mcp, json!({"name": "work"}));
    assert!(before.is_empty() && reply.text() == "work", "{before:?}");

    claim("requirement:client.cancellation.only-own-running");
    claim("requirement:client.cancellation.races");
    assert!(world.fake().received(CANCELLED).is_empty());
    mcp.cancel("slow");
    mcp.cancel("slow");
    let cancelled = soon_received(&world, &mut mcp, CANCELLED);
    assert_eq!(each(&cancelled, "requestId"), json!([slow]));

    run_late_steps(&world, &mut mcp);
    let (before, reply) = transcript(&mut mcp, json!({"name": "work"}));
    assert!(!before.iter().any(Message::is_response), "{before:?}");
    assert_eq!((reply.text(), world.fake().pids().len()), ("work", 1));
});

each_revision!(only_an_open_question_is_taken_back, legacy, |revision| {
    let cancel = |id| notify(CANCELLED, json!({"requestId": id}));
    let open = writes(json!({"jsonrpc": "2.0", "id": "open", "method": "roots/list"}));
    let steps = [Step::ask_roots(), open, Step::Hold("go".into())];
    let cancels = [json!(1), json!("never"), json!("open")].map(cancel);
    let world = passing_through(Fake::tool("work", steps.into_iter().chain(cancels)));
    let mut mcp = in_order(&world, revision);
    mcp.begin(1, CALL, json!({"name": "work"}));
    let answered = mcp.wait_for("roots/list");
    mcp.answer(&answered, json!({"roots": []}));
    let open = mcp.wait_for("roots/list");
    world.fake().release("go");
    mcp.response(1).text();

    claim("requirement:server.cancellation.only-own-running");
    assert_eq!(
        each(&mcp.drain(CANCELLED), "requestId"),
        json!([open.json["id"]])
    );
    claim("requirement:server.cancellation.races");
    mcp.answer(&open, json!({"roots": []}));
    mcp.begin(2, "ping", "{}");
    assert_eq!(mcp.receive().json["id"], 2);
});

each_revision!(
    a_handshake_is_not_cancelled_with_its_call,
    legacy,
    |revision| {
        let fake = Fake::tools(["work"]).on("initialize", [Step::Hold("go".into())]);
        let world = passing_through(fake.revision(revision));
        let mut mcp = in_order(&world, Revision::Jul2026);

        claim("requirement:client.cancellation.never-initialize");
        mcp.begin(1, CALL, json!({"name": "work"}));
        world.fake().wait_for(1, "initialize");
        mcp.cancel(1);
        // Nor when a caller's own limit runs out.
        let hasty = world.mcpx(["call", "fake.work", "--pool-start-timeout", "20ms"]);
        hasty.assert().code(124);
        world.fake().release("go");

        assert_eq!(mcp.call("work", "{}").text(), "work");
        assert!(world.fake().received(CANCELLED).is_empty());
    }
);

#[test]
fn a_request_for_a_task_is_ended_by_cancelling_the_task() {
    let steps = [
        Step::Hold("late".into()),
        Step::Show("sign".into()),
        Step::StartTask,
        Step::Hang,
    ];
    let tool = Item::tool("slow").task(TaskSupport::Required).steps(steps);
    let fake = Fake::tools(["work"]).with(tool);
    let world = passing_through(fake.with(Item::tool("sign").hidden()));
    let mut mcp = in_order(&world, Revision::Nov2025);
    mcp.begin(1, CALL, json!({"name": "slow"}));
    assert!(world.fake().wait_for(1, CALL)[0].params()["task"].is_object());

    claim("requirement:client.cancellation.tasks-by-their-method");
    mcp.cancel(1);

    assert!(soon_received(&world, &mut mcp, CANCELLED).is_empty());
    run_late_steps(&world, &mut mcp);
    assert_eq!(soon_received(&world, &mut mcp, "tasks/cancel").len(), 1);
}
