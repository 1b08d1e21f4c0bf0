//! Progress tokens, and the reports under them.

use mcpx_harness::{Fake, Item, Revision, Step, TaskSupport, claim, each_revision, json};

use super::{CALL, PROGRESS, in_order, is_string_or_integer, patient};
use super::{run_late_steps, with_late_steps};
use crate::client::{each, notify, passing_through};

each_revision!(a_server_gets_tokens_of_the_gateways_own, all, |revision| {
    let world = passing_through(patient().revision(revision));
    let mut callers = [(); 2].map(|()| in_order(&world, Revision::Nov2025));

    claim("requirement:client.progress.token-type");
    claim("requirement:client.progress.tokens-differ");
    for mcp in &mut callers {
        mcp.begin(
            1,
            CALL,
            json!({"name": "wait", "_meta": {"progressToken": 0.5}}),
        );
    }
    assert_eq!(callers[0].call("work", "{}").text(), "work");
    let mut calls = world.fake().wait_for(3, CALL);
    calls.retain(|it| it.params()["name"] == "wait");
    let tokens = [0, 1].map(|at| &calls[at].params()["_meta"]["progressToken"]);

    assert!(tokens.into_iter().all(is_string_or_integer), "{tokens:?}");
    assert_ne!(tokens[0], tokens[1]);
});

each_revision!(
    a_caller_hears_rising_progress_of_a_running_call,
    all,
    |revision| {
        let stray = notify(PROGRESS, json!({"progressToken": "mine", "progress": 9}));
        // A legacy caller has one request for both rounds, in each of which the server counts afresh.
        let round = (!revision.is_modern()).then(Step::ask_roots);
        let tool = Item::tool("uneven")
            .steps([
                Step::progress(2),
                Step::progress(2),
                Step::progress(1),
                stray,
            ])
            .steps(round)
            .steps([
                Step::progress(1),
                Step::progress(3),
                Step::Text("done".into()),
            ]);
        let fake = with_late_steps(
            Fake::tool("brief", [Step::progress(1)]),
            tool,
            [Step::progress(4)],
        );
        let world = passing_through(fake.revision(Revision::Jul2026));
        let mut mcp = in_order(&world, revision);
        let call = json!({"name": "uneven", "_meta": {"progressToken": "mine"}});

        claim("requirement:server.progress.increases");
        claim("requirement:server.progress.stops");
        claim("requirement:server.progress.only-given-tokens");
        mcp.request_answering(CALL, call, |_| json!({"roots": []}))
            .text();
        let heard = mcp.drain(PROGRESS);

        assert_eq!(each(&heard, "progress"), json!([2, 3]));
        run_late_steps(&world, &mut mcp);
        assert!(mcp.drain(PROGRESS).is_empty());
        assert_eq!(each(&heard, "progressToken"), json!(["mine", "mine"]));
        for meta in [json!({}), json!({"progressToken": null})] {
            mcp.request(CALL, json!({"name": "brief", "_meta": meta}))
                .text();
        }
        assert!(mcp.drain(PROGRESS).is_empty());
    }
);

#[test]
fn a_tasks_progress_has_its_first_token_until_the_task_ends() {
    let steps = [
        Step::Hold("go".into()),
        Step::progress(1),
        Step::progress(2),
        Step::Text("done".into()),
    ];
    let tool = Item::tool("work").task(TaskSupport::Required).steps(steps);
    let world = passing_through(with_late_steps(Fake::new(), tool, [Step::progress(3)]));
    let mut mcp = in_order(&world, Revision::Nov2025);
    let call = json!({"name": "work", "task": {}, "_meta": {"progressToken": "first"}});
    assert_eq!(
        mcp.request(CALL, call).result()["task"]["status"],
        "working"
    );
    world.fake().wait_for(1, "tasks/get");

    claim("requirement:client.progress.task-keeps-token");
    claim("requirement:server.progress.task-keeps-token");
    claim("requirement:server.progress.stops-with-task");
    world.fake().release("go");
    while mcp.wait_for("notifications/tasks/status").params()["status"] != "completed" {}
    let heard = mcp.drain(PROGRESS);

    assert_eq!(each(&heard, "progress"), json!([1, 2]));
    assert_eq!(each(&heard, "progressToken"), json!(["first", "first"]));
    run_late_steps(&world, &mut mcp);
    assert!(mcp.drain(PROGRESS).is_empty());
}
