//! What one caller gets, and what a server is told of it.

use mcpx_harness::{
    Fake, Item, Revision, Signal, Step, TaskSupport, Value, Via, World, gap, json, signal, wait_for,
};

use crate::client::passing_through;

/// `ask` puts a question once the gate `ask` is open, and `idle` never ends.
fn asking() -> Fake {
    Fake::tool("ask", [Step::Hold("ask".into()), Step::ask_name()])
        .with(Item::tool("idle").steps([Step::Hold("never".into())]))
}

/// Starts a task in a session of its own, and gives its id.
fn start(world: &World, tool: &str) -> Value {
    let http = world.http().header("X-Mcpx-Session", tool);
    http.post("/v1/tasks", json!({"server": "fake", "tool": tool}))
        .ok()["id"]
        .take()
}

/// Lets `ask` go on, and gives its question as the queue has it.
fn question(world: &World) -> Value {
    world.fake().release("ask");
    wait_for("a question", || {
        world.http().get("/v1/elicit").ok()["questions"]
            .get(0)
            .cloned()
    })
}

#[test]
fn a_question_is_never_put_to_another_sessions_call() {
    let overlap = || {
        let world = World::with_server(asking());
        start(&world, "ask");
        world.fake().wait_for(1, "tools/call");
        let bystander = start(&world, "idle");
        world.fake().wait_for(2, "tools/call");
        (question(&world)["task"].take(), bystander)
    };
    gap("questions.guessed-caller", overlap, |(asked, bystander)| {
        assert_ne!(asked, bystander)
    });
}

#[test]
fn a_call_stops_at_its_question_while_a_host_uses_the_same_server() {
    let overlap = || {
        let world = World::with_server(asking());
        let mut host = world.raw_client(Via::Http, Revision::Nov2025, json!({"elicitation": {}}));
        host.begin(1, "tools/call", json!({"name": "fake_idle"}));
        world.fake().wait_for(1, "tools/call");
        let asker = start(&world, "ask");
        (question(&world)["task"].take(), asker)
    };
    gap(
        "questions.untraced-beside-host",
        overlap,
        |(asked, asker)| assert_eq!(asked, asker),
    );
}

#[test]
fn a_server_is_told_of_no_extension_that_its_caller_lacks() {
    let told = || {
        let fake = Fake::tool("who", [Step::Client]).revision(Revision::Jul2026);
        let world = World::with_server(fake);
        let reply = world
            .raw_client(Via::Http, Revision::Jul2026, json!({}))
            .call("fake_who", "{}");
        serde_json::from_str::<Value>(reply.text()).unwrap()["capabilities"].take()
    };
    gap("protocol.own-extensions-declared", told, |told| {
        assert_eq!(*told, json!({}))
    });
}

#[test]
fn a_tool_that_requires_a_task_works_in_pass_through_without_the_extension() {
    let call = || {
        let fake = Fake::new().with(Item::tool("work").task(TaskSupport::Required));
        let world = passing_through(fake.revision(Revision::Jul2026));
        world
            .client_with(Via::Http, Revision::Jul2026, json!({}))
            .call("work", "{}")
    };
    gap("tasks.required-in-pass-through", call, |reply| {
        assert_eq!(reply.text(), "work")
    });
}

#[test]
fn callers_of_one_key_share_a_process_whatever_they_declare() {
    let processes = || {
        let world = World::with_server(Fake::tools(["work"]));
        for declared in [json!({}), json!({"sampling": {}})] {
            let mut mcp = world.raw_client(Via::Http, Revision::Nov2025, declared);
            assert_eq!(mcp.call("fake_work", "{}").text(), "work");
        }
        world.fake().pids().len()
    };
    gap("pool.split-by-sampling", processes, |count| {
        assert_eq!(*count, 1)
    });
}

#[test]
fn a_foreign_host_is_refused_on_the_socket() {
    let status = || {
        World::new()
            .http()
            .header("Host", "foreign.example")
            .get("/v1/status")
            .status
    };
    gap("auth.host-on-loopback-only", status, |status| {
        assert_eq!(*status, 403)
    });
}

#[test]
fn serve_gives_up_on_a_daemon_that_sticks_in_mid_answer() {
    let reply = || {
        let steps = [Step::progress(1), Step::Hold("end".into())];
        let world = passing_through(Fake::tool("work", steps));
        let daemon = world.http().get("/v1/status").ok()["pid"].as_u64().unwrap() as u32;
        let mut serve = world.set("daemon.timeout", "500ms").serve();
        serve.begin(
            1,
            "tools/call",
            json!({"name": "work", "_meta": {"progressToken": 1}}),
        );
        serve.wait_for("notifications/progress");

        // It is stuck for as long as a more patient command takes to give up.
        signal(daemon, Signal::STOP);
        let patient = super::outcome(world.mcpx(["status", "--daemon-timeout", "1s"]));
        signal(daemon, Signal::CONT);
        assert_eq!(patient.status.code(), Some(124));
        world.fake().release("end");
        serve.response(1)
    };
    gap("serve.stuck-daemon", reply, |reply| {
        assert!(reply.error().is_object())
    });
}
