use mcpx_harness::{
    Fake, Item, Level, Revision, Step, Transport, Value, Via, World, claim, each_revision, json,
    wait_until,
};

use super::{caller, each, notify, passing_through, said, work_answering};
use crate::waiting::accept;

fn is_answered(revision: Revision, question: Step, capability: &str, answer: &Value) {
    let world = passing_through(Fake::tool("work", [question]).revision(revision));
    let mut mcp = caller(&world, json!({capability: {}}));
    assert_eq!(said(&work_answering(&mut mcp, answer)), *answer);
}

each_revision!(
    a_form_is_answered,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        is_answered(revision, Step::ask_name(), "elicitation", &accept("Ada"));
    }
);

each_revision!(a_model_is_sampled, all, |revision| {
    let answer =
        json!({"role": "assistant", "model": "m", "content": {"type": "text", "text": "Hi"}});
    is_answered(revision, Step::ask_model(), "sampling", &answer);
});

each_revision!(roots_are_listed, all, |revision| {
    let answer = json!({"roots": [{"uri": "file:///project"}]});
    is_answered(revision, Step::ask_roots(), "roots", &answer);
});

each_revision!(a_change_of_roots_is_passed_on, legacy, |revision| {
    let world = passing_through(Fake::tools(["work"]).revision(revision));
    let mut mcp = caller(&world, json!({"roots": {"listChanged": true}}));
    mcp.call("work", "{}").result();
    claim("requirement:client.roots.change-announced");
    mcp.notify("notifications/roots/list_changed", "{}");
    mcp.call("work", "{}").result();
    assert_eq!(
        world
            .fake()
            .received("notifications/roots/list_changed")
            .len(),
        1
    );
});

#[test]
fn an_answer_is_put_as_an_older_server_takes_it() {
    let world =
        passing_through(Fake::tool("work", [Step::ask_model()]).revision(Revision::Nov2024));
    let blocks = ["a", "b"].map(|text| json!({"type": "text", "text": text}));
    let answer = json!({"role": "assistant", "model": "m", "content": blocks});
    let reply = work_answering(&mut caller(&world, json!({"sampling": {}})), &answer);
    assert_eq!(said(&reply)["content"]["text"], "a\nb");
}

#[test]
fn the_end_of_a_visit_reaches_the_caller_who_was_sent() {
    const COMPLETE: &str = "notifications/elicitation/complete";
    let [other, own] = ["other", "q1"].map(|id| notify(COMPLETE, json!({"elicitationId": id})));
    let world = passing_through(Fake::tool("work", [Step::ask_url(), other, own]));
    let mut mcp = caller(&world, json!({"elicitation": {"url": {}}}));
    work_answering(&mut mcp, &json!({"action": "accept"})).result();
    assert_eq!(each(&mcp.drain(COMPLETE), "elicitationId"), json!(["q1"]));
}

#[test]
fn a_modern_server_is_told_only_what_each_caller_declared() {
    let fake =
        Fake::tool("work", [Step::Client]).with(Item::tool("sample").steps([Step::ask_model()]));
    let world = passing_through(fake.clone().revision(Revision::Jul2026));
    let without_tasks = |mut seen: Value| {
        seen["capabilities"]
            .as_object_mut()
            .unwrap()
            .remove("extensions");
        seen["capabilities"].take()
    };

    claim("promise:protocol.capabilities-narrowed");
    for revision in [Revision::Nov2025, Revision::Jul2026] {
        for (declared, told) in [
            (
                json!({"sampling": {"tools": {}}}),
                json!({"sampling": {"tools": {}}}),
            ),
            (
                json!({"roots": {}, "experimental": {"x": {}}}),
                json!({"roots": {}}),
            ),
            (json!({}), json!({})),
        ] {
            let mut mcp = world.client_with(Via::Http, revision, declared);
            assert_eq!(without_tasks(said(&mcp.call("work", "{}"))), told);
        }
    }
    let of_shell = without_tasks(world.mcpx(["call", "fake.work"]).json());
    assert!(of_shell["elicitation"].is_object(), "{of_shell}");
    assert_eq!(world.fake().pids().len(), 1);

    // A legacy instance that may sample is shared with callers who cannot.
    let world = passing_through(fake);
    caller(&world, json!({"sampling": {}}))
        .call("work", "{}")
        .result();
    let mut mcp = caller(&world, json!({}));
    let params = json!({"name": "sample"});
    let reply = mcp.request_answering("tools/call", params, |it| panic!("it was asked {it}"));
    assert!(reply.raw.contains("-32601"), "{reply:?}");
    assert_eq!(world.fake().pids().len(), 1);
}

#[test]
fn a_legacy_instance_declares_sampling_only_for_a_caller_who_has_it() {
    let world = passing_through(Fake::tool("work", [Step::Client]));
    let declared = |own| said(&caller(&world, own).call("work", "{}"))["capabilities"].take();
    let mut expected =
        json!({"elicitation": {"form": {}, "url": {}}, "roots": {"listChanged": true}});
    assert_eq!(declared(json!({})), expected);
    expected["sampling"] = json!({});
    assert_eq!(declared(json!({"sampling": {}})), expected);
    assert_eq!(world.fake().pids().len(), 2);
}

fn overlapping(transport: Transport) -> World {
    let private = Step::Log {
        level: Level::Error,
        data: "private-words".into(),
    };
    let fake = Fake::tool("work", [private, Step::ask_name()])
        .with(Item::tool("wait").steps([Step::Hold("end".into())]));
    passing_through(fake.over(transport))
}

#[test]
fn what_a_server_says_goes_to_its_caller_or_else_to_the_log_and_the_queue() {
    claim("promise:relay.logs-stay-with-their-call");
    for transport in [Transport::Http, Transport::Stdio] {
        let world = overlapping(transport);
        let [mut bystander, mut owner] =
            [(); 2].map(|()| caller(&world, json!({"elicitation": {}})));
        bystander.begin(1, "tools/call", json!({"name": "wait"}));
        world.fake().wait_for(1, "tools/call");
        owner.begin(1, "tools/call", json!({"name": "work"}));

        let is_traceable = transport == Transport::Http;
        if is_traceable {
            let question = owner.wait_for("elicitation/create");
            owner.answer(&question, accept("Ada"));
        } else {
            let queued = mcpx_harness::wait_for("the question to be queued", || {
                let open = world.http().get("/v1/elicit").ok();
                open["questions"][0]["id"].as_str().map(str::to_owned)
            });
            world
                .mcpx(["elicit", "answer", &queued, "name=Ada"])
                .assert()
                .success();
        }
        assert_eq!(said(&owner.response(1)), accept("Ada"));
        world.fake().release("end");
        bystander.response(1).result();

        assert_eq!(
            owner.drain("notifications/message").len(),
            usize::from(is_traceable)
        );
        let log = world.mcpx(["log", "--json"]).stdout();
        assert_eq!(log.contains("private-words"), !is_traceable);
        for method in ["notifications/message", "elicitation/create"] {
            assert!(bystander.drain(method).is_empty(), "{method}");
        }
    }
}

#[test]
fn two_calls_of_one_session_each_get_one_question() {
    let fake = Fake::tool("work", [Step::Hold("both".into()), Step::ask_name()]);
    let world = World::with_server(fake);
    let calls = [(); 2].map(|()| {
        world
            .mcpx(["call", "fake.work", "--session", "one"])
            .spawn()
    });
    world.fake().wait_for(2, "tools/call");
    world.fake().release("both");
    for call in calls {
        call.finish().code(75);
    }
}

#[test]
fn what_follows_a_cancelled_call_does_not_go_to_the_next_caller() {
    let late = notify(
        "notifications/message",
        json!({"level": "error", "data": "late"}),
    );
    let fake = Fake::tool("wait", [Step::Hang]).with(Item::tool("work").steps([late]));
    let world = passing_through(fake);
    let [mut first, mut next] = [(); 2].map(|()| caller(&world, json!({})));
    first.begin(1, "tools/call", json!({"name": "wait"}));
    world.fake().wait_for(1, "tools/call");
    first.cancel(1);
    world.fake().wait_for(1, "notifications/cancelled");
    next.call("work", "{}").result();
    assert!(next.drain("notifications/message").is_empty());
}

#[test]
fn a_call_does_not_time_out_while_it_waits_for_an_answer() {
    let fake = Fake::tool("work", [Step::ask_name()]).with(Item::tool("stall").steps([Step::Hang]));
    let world = passing_through(fake);
    world.start_daemon();
    world.mcpx(["ls"]).assert().success();
    world.set("pool.callTimeout", "700ms");
    let mut mcp = caller(&world, json!({"elicitation": {}}));
    mcp.begin(1, "tools/call", json!({"name": "work"}));
    let question = mcp.wait_for("elicitation/create");
    // A later call runs out of time, so this one would have too.
    world.mcpx(["call", "fake.stall"]).assert().code(124);
    mcp.answer(&question, accept("Ada"));
    assert_eq!(said(&mcp.response(1)), accept("Ada"));
}

fn pushed_form(id: usize) -> Step {
    let params = json!({"message": "?", "requestedSchema": {"type": "object", "properties": {}}});
    let request =
        json!({"jsonrpc": "2.0", "id": id, "method": "elicitation/create", "params": params});
    Step::Stdout(request.to_string())
}

#[test]
fn a_question_that_its_server_withdraws_is_withdrawn_from_the_caller() {
    let withdrawal = notify("notifications/cancelled", json!({"requestId": 9}));
    let steps = [
        pushed_form(9),
        Step::Hold("seen".into()),
        withdrawal,
        Step::Hang,
    ];
    let world = passing_through(Fake::tool("work", steps));
    let mut mcp = caller(&world, json!({"elicitation": {}}));
    mcp.begin(1, "tools/call", json!({"name": "work"}));
    let question = mcp.wait_for("elicitation/create");
    world.fake().release("seen");
    let withdrawn = mcp.wait_for("notifications/cancelled");
    assert_eq!(withdrawn.params()["requestId"], question.json["id"]);
}

#[test]
fn a_server_with_too_many_open_questions_is_refused_another() {
    let ping = Step::Request {
        method: "ping".into(),
        params: None,
    };
    let steps = (1000..1257).map(pushed_form).chain([ping, Step::Hang]);
    let world = passing_through(Fake::tool("work", steps));
    let mut mcp = caller(&world, json!({"elicitation": {}}));
    mcp.begin(1, "tools/call", json!({"name": "work"}));
    let answers = || {
        world
            .fake()
            .messages()
            .into_iter()
            .filter(|it| it.is_response())
    };
    wait_until("the ping to be answered", || {
        answers().any(|it| it.json["result"] == json!({}))
    });
    let refused = answers().filter(|it| it.raw.contains("256 questions"));
    assert_eq!(
        Value::from_iter(refused.map(|it| it.json["id"].clone())),
        json!([1256])
    );
}
