//! The duties around a tool call, where that call goes through `mcpx_call` or a script.

use mcpx_harness::{Fake, Item, Revision, Step, TaskSupport, Value, Via, World};
use mcpx_harness::{claim, each_revision, json};

use super::{CALL, CANCELLED, PROGRESS, in_order, patient, transcript};
use crate::client::each;
use crate::waiting::first_key;

const MODERN: Revision = Revision::Jul2026;

fn directly(tool: &str) -> Value {
    json!({"name": "mcpx_call", "arguments": {"namespace": "fake", "tool": tool}})
}

fn script(source: &str) -> Value {
    json!({"name": "mcpx_exec", "arguments": {"source": source}})
}

fn both_ways(tool: &str) -> [Value; 2] {
    let source = format!("await tools.fake.{tool}()");
    [directly(tool), script(&source)]
}

each_revision!(progress_rises_under_the_callers_token, all, |revision| {
    let fake = Fake::tool("work", [2, 1, 3].map(Step::progress));
    let world = World::with_server(fake);
    let mut mcp = in_order(&world, revision);
    let twice = script("await tools.fake.work(); await tools.fake.work()");

    claim("requirement:server.progress.increases");
    claim("requirement:server.progress.only-given-tokens");
    for (mut call, least) in [(directly("work"), 2), (twice, 4)] {
        let (unasked, _) = transcript(&mut mcp, call.clone());
        assert!(unasked.is_empty(), "{unasked:?}");
        call["_meta"] = json!({"progressToken": "mine"});
        mcp.request(CALL, call).result();
        let heard = mcp.drain(PROGRESS);
        let amounts = Vec::from_iter(heard.iter().map(|it| it.params()["progress"].as_f64()));
        assert!(amounts.len() >= least, "{heard:?}");
        assert!(amounts.is_sorted_by(|a, b| a < b), "{heard:?}");
        let mut tokens = heard.iter().map(|it| &it.params()["progressToken"]);
        assert!(tokens.all(|it| it == "mine"), "{heard:?}");
    }
});

each_revision!(a_cancellation_reaches_the_running_call, all, |revision| {
    let world = World::with_server(patient().revision(revision));
    let mut mcp = in_order(&world, revision);

    for (at, call) in both_ways("wait").into_iter().enumerate() {
        let before = world.fake().received(CALL).len();
        mcp.begin(at, CALL, call);
        let sent = world.fake().wait_for(before + 1, CALL).remove(before);

        claim("requirement:client.cancellation.only-own-running");
        mcp.cancel(at);
        let mut looks = (0..40).map(|_| {
            mcp.request(CALL, directly("work")).text();
            world.fake().received(CANCELLED)
        });
        let cancelled = looks.find(|it| it.len() > at).expect("a cancellation");
        assert_eq!(
            each(&cancelled[at..], "requestId"),
            json!([sent.json["id"]])
        );
    }
});

#[test]
fn a_question_needs_the_capability_of_the_request_that_led_to_it() {
    for revision in [Revision::Nov2025, MODERN] {
        for call in both_ways("ask") {
            let fake = Fake::tool("ask", [Step::ask_name()]);
            let world = World::with_server(fake.revision(revision));
            let mut mcp = world.client(Via::Http, MODERN);

            claim("requirement:server.envelope.only-declared-capabilities");
            claim("requirement:server.envelope.missing-capability");
            let refusal = mcp.request(CALL, call);
            assert_eq!(refusal.error()["code"], -32021);
            let needed = &refusal.error()["data"]["requiredCapabilities"];
            assert!(needed["elicitation"].is_object(), "{refusal:?}");
        }
    }
}

#[test]
fn a_round_is_taken_up_on_another_connection() {
    let world = World::with_server(Fake::tool("ask", [Step::ask_name()]).revision(MODERN));
    let connect = || world.client_with(Via::Sse, MODERN, json!({"elicitation": {}}));

    claim("requirement:server.envelope.explicit-state");
    claim("requirement:client.envelope.on-each-request");
    for mut call in both_ways("ask") {
        let round = connect().request(CALL, &call).result().clone();
        call["inputResponses"] = json!({first_key(&round): crate::waiting::accept("Ada")});
        call["requestState"] = round["requestState"].clone();
        assert!(connect().request(CALL, call).text().contains("Ada"));
    }
    for call in world.fake().received(CALL) {
        let meta = &call.params()["_meta"];
        assert_eq!(
            meta["io.modelcontextprotocol/protocolVersion"],
            MODERN.as_str()
        );
        assert!(meta["io.modelcontextprotocol/clientCapabilities"]["elicitation"].is_object());
    }
}

#[test]
fn a_scripts_task_reports_under_its_first_token_and_gives_the_scripts_result() {
    let steps = [Step::Hold("go".into()), Step::progress(1)];
    let tool = Item::tool("work").task(TaskSupport::Required).steps(steps);
    let world = World::with_server(Fake::new().with(tool));
    let mut mcp = in_order(&world, Revision::Nov2025);
    let mut call = script("await tools.fake.work(); 6 * 7");
    (call["task"], call["_meta"]) = (json!({}), json!({"progressToken": "first"}));
    let id = mcp.request(CALL, call).result()["task"]["taskId"].clone();

    claim("requirement:server.progress.task-keeps-token");
    claim("requirement:server.tasks.result-is-the-requests");
    world.fake().release("go");
    while mcp.wait_for("notifications/tasks/status").params()["status"] != "completed" {}
    let heard = mcp.drain(PROGRESS);
    assert!(!heard.is_empty());
    for report in heard.iter().map(|it| it.params()) {
        assert_eq!(report["progressToken"], "first");
        assert_eq!(
            report["_meta"]["io.modelcontextprotocol/related-task"]["taskId"],
            id
        );
    }
    assert_eq!(
        mcp.request("tasks/result", json!({"taskId": id})).text(),
        "42"
    );
}
