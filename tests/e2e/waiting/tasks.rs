//! `mcpx task` and `/v1/tasks`, and how a call's failure is told.

use mcpx_harness::Revision::Nov2025;
use mcpx_harness::{
    Fake, Item, Signal, Step, Value, World, claim, contains, json, raw, signal, wait_until,
};

use super::{greeter, rows, slow, start_task, status, stop_at_question};
use crate::column;

fn world() -> World {
    World::with_server(Fake::tool("echo", [Step::Echo]).with(slow()))
}

#[test]
fn a_task_runs_in_the_background_and_its_result_is_its_calls() {
    let world = world();
    let id = world
        .mcpx(["task", "start", "fake.slow"])
        .stdout()
        .trim()
        .to_owned();
    assert_eq!(
        world.mcpx(["task", "get", &id, "--json"]).json()["status"],
        "working"
    );

    let result = world.mcpx(["task", "result", &id]).spawn();
    world.fake().release("go");
    assert_eq!(result.stdout(), "done\n");
    assert!(
        world
            .mcpx(["task", "get", &id])
            .stdout()
            .contains("completed")
    );
}

#[test]
fn tasks_are_listed_newest_first() {
    let world = world();
    let (first, second) = (
        start_task(&world, "fake.echo"),
        start_task(&world, "fake.slow"),
    );
    world.mcpx(["task", "result", &first]).stdout();

    let listed = world.mcpx(["task", "list", "--json"]).json();
    assert_eq!(column(&listed, "id"), json!([second, first]));
    assert_eq!(column(&listed, "status"), json!(["working", "completed"]));
}

#[test]
fn a_task_of_an_unknown_tool_is_refused_at_once() {
    let world = world();
    world
        .mcpx(["task", "start", "fake.nope"])
        .assert()
        .code(1)
        .stderr(contains("unknown tool"));
    assert_eq!(world.mcpx(["task", "list", "--json"]).json(), json!([]));
}

#[test]
fn cancelling_a_task_tells_its_server() {
    let world = world();
    let id = start_task(&world, "fake.slow");
    world.fake().wait_for(1, "tools/call");

    assert_eq!(
        world.mcpx(["task", "cancel", &id, "--json"]).json()["status"],
        "cancelled"
    );
    assert_eq!(status(&world, &id), "cancelled");
    world.fake().wait_for(1, "notifications/cancelled");
    world
        .mcpx(["task", "result", &id])
        .assert()
        .code(1)
        .stderr(contains("was cancelled"));
}

#[test]
fn finished_tasks_outlive_the_daemon_and_unfinished_ones_fail_with_the_reason() {
    claim("promise:tasks.survive-restart");
    for is_killed in [false, true] {
        let world = world();
        let finished = world
            .mcpx(["task", "start", "fake.echo", r#"{"n":1.10}"#])
            .stdout();
        world.mcpx(["task", "result", finished.trim()]).stdout();
        let unfinished = start_task(&world, "fake.slow");

        if is_killed {
            let daemon = world.mcpx(["status", "--json"]).json()["pid"]
                .as_u64()
                .unwrap();
            signal(daemon.try_into().unwrap(), Signal::KILL);
        } else {
            world.mcpx(["stop"]).stdout();
        }
        wait_until("the daemon to end", || world.processes().is_empty());

        assert_eq!(
            world.mcpx(["task", "result", finished.trim()]).stdout(),
            "{\"n\":1.10}\n"
        );
        let listed = world.mcpx(["task", "list", "--json"]).json();
        assert_eq!(column(&listed, "status"), json!(["failed", "completed"]));
        world
            .mcpx(["task", "result", &unfinished])
            .assert()
            .code(1)
            .stderr(contains("the daemon stopped"));
    }
}

#[test]
fn a_task_is_stopped_and_deleted_after_tasks_ttl() {
    let world = world();
    world.mcpx(["ls"]).stdout();
    let task = world
        .mcpx([
            "task",
            "start",
            "fake.slow",
            "--tasks-ttl",
            "700ms",
            "--json",
        ])
        .json();
    assert_eq!(task["ttlMs"], 700);

    world.fake().wait_for(1, "notifications/cancelled");
    wait_until("the task to be deleted", || rows(&world, "tasks") == 0);
    world
        .mcpx(["task", "get", &super::text(&task["id"])])
        .assert()
        .code(1)
        .stderr(contains("expired"));
}

#[test]
fn a_daemon_with_an_open_question_is_not_idle() {
    let (world, idle) = (World::with_server(greeter(Nov2025)), World::new());
    let (question, task) = stop_at_question(&world, "fake.greet");
    world
        .mcpx(["settings", "set", "daemon.idleExit", "1s"])
        .stdout();
    // A daemon that went idle later, and has longer to wait, is the clock.
    idle.mcpx(["settings", "set", "daemon.idleExit", "2s"])
        .stdout();
    wait_until("the idle daemon to end", || idle.processes().is_empty());

    world
        .mcpx(["elicit", "answer", &question, "name=Ada"])
        .stdout();
    assert_eq!(
        world.mcpx(["task", "result", &task]).stdout(),
        "Hello, Ada\n"
    );
}

#[test]
fn a_servers_error_is_given_whole_by_a_call_and_by_a_task() {
    let error = json!({"code": -32050, "message": "no", "data": {"why": [1]}});
    let world =
        World::with_server(Fake::new().with(Item::tool("bad").steps([Step::Error(raw(&error))])));
    let http = world.http();

    let called = http
        .post("/v1/call", json!({"server": "fake", "tool": "bad"}))
        .assert_status(502)
        .json();
    assert_eq!(called["rpcError"], error);
    let route = format!("/v1/tasks/{}/result", start_task(&world, "fake.bad"));
    for _running_then_stored in 0..2 {
        assert_eq!(http.get(&route).assert_status(502).json(), called);
    }
}

#[test]
fn a_call_that_fails_in_typing_its_arguments_is_logged_and_prints_json() {
    let world = world();
    let failed = world
        .mcpx(["call", "fake.nope", "a=1", "--json"])
        .assert()
        .code(1);

    let printed: Value = serde_json::from_slice(&failed.get_output().stdout).unwrap();
    assert!(super::text(&printed["error"]).contains("unknown tool"));
    assert_eq!(
        column(&world.mcpx(["log", "--failed", "--json"]).json(), "name"),
        json!(["nope"])
    );
}
