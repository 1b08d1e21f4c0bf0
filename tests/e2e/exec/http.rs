//! `POST /v1/exec` and `GET /v1/globals.d.ts`.

use mcpx_harness::{Fake, Step, Value, World, claim, json, wait_for, wait_until};

use super::{frames, next_of, post, sleeping, world};
use crate::column;

#[test]
fn a_whole_run_has_its_result_emits_logs_and_output() {
    let source =
        "emit(await tools.fake.echo({ a: args[0] })); log('note'); console.log('out'); return 5";
    let whole = post(&world().http(), source, json!({"args": ["x"]})).ok();
    let parts = ["result", "emits", "logs", "stdout", "exitCode"].map(|key| whole[key].clone());
    let logs = json!([{"level": "info", "message": "note"}]);
    assert_eq!(json!(parts), json!([5, [{"a": "x"}], logs, "out\n", 0]));
}

#[test]
fn a_script_that_throws_is_a_run_and_a_bad_request_is_not() {
    let world = World::new();
    let http = world.http();
    let whole = post(&http, "emit(1);\nthrow new Error('no')", json!({})).ok();
    assert_eq!(
        (&whole["exitCode"], &whole["emits"]),
        (&json!(1), &json!([1]))
    );
    assert!(
        whole["error"]
            .as_str()
            .unwrap()
            .starts_with("Error: no\n    at script:2")
    );
    for bad in [
        json!({"timeout": "soon"}),
        json!({"runtime": "odd"}),
        json!({"env": {"A=B": ""}}),
        json!({"stream": true, "task": true}),
        json!({"unheardOf": 1}),
    ] {
        post(&http, "1", bad).assert_status(400);
    }
}

#[test]
fn a_stream_is_one_frame_to_a_line() {
    let text = post(
        &World::new().http(),
        "emit('a\\nb'); 2",
        json!({"stream": true}),
    )
    .text();
    let lines = Value::from_iter(text.lines().map(|line| line.parse::<Value>().unwrap()));
    assert_eq!(column(&lines, "type"), json!(["start", "emit", "end"]));
    assert_eq!(lines[2], json!({"type": "end", "result": 2, "exitCode": 0}));
}

#[test]
fn a_stream_reports_each_call_as_it_starts_and_ends() {
    let world = world();
    let source = "await tools.fake.held({ n: 1 }); await tools.fake.boom()";

    claim("promise:exec.live-frames");
    let mut frames = frames(&world, source, json!({}));
    let start = json!({"type": "callStart", "id": 1, "namespace": "fake", "tool": "held", "args": {"n": 1}});
    assert_eq!(next_of(&mut frames, "callStart"), start);
    world.fake().release("gate");
    let rest = Value::from_iter(frames);
    assert_eq!(
        column(&rest, "type"),
        json!(["callEnd", "callStart", "callEnd", "end"])
    );
    assert_eq!(column(&rest, "id"), json!([1, 2, 2, null]));
    assert_eq!(column(&rest, "ok"), json!([true, null, false, null]));
    assert_eq!(rest[2]["error"], "no luck");
}

#[test]
fn a_call_that_its_script_abandons_has_an_end_too() {
    let world = world();
    let source = "tools.fake.held(); await tools.fake.boom()";
    let ends = frames(&world, source, json!({})).filter(|frame| frame["type"] == "callEnd");
    assert_eq!(column(&ends.collect(), "tool"), json!(["boom", "held"]));
}

#[test]
fn closing_the_request_stops_the_script_and_cancels_its_calls() {
    let world = world();
    world.mcpx(["call", "fake.echo"]).stdout();
    let before = world.processes().len();

    claim("promise:exec.abort");
    for (round, stream) in [(1, false), (2, true)] {
        let source = "await tools.fake.held().catch(() => {}); await tools.fake.echo()";
        let body = json!({"source": source, "options": {"stream": stream}});
        let request = world.http().send("POST", "/v1/exec", body.to_string());
        world.fake().wait_for(1 + round, "tools/call");
        drop(request);
        world.fake().wait_for(round, "notifications/cancelled");
        wait_until("the script to end", || world.processes().len() <= before);
    }
    assert_eq!(world.fake().received("tools/call").len(), 3);
}

#[test]
fn a_task_outlives_its_request_and_can_be_cancelled() {
    let world = world();
    let start = || {
        let task = post(
            &world.http(),
            "emit(1); tools.fake.held({ n: 2 })",
            json!({"task": true}),
        )
        .ok();
        assert_eq!(task["status"], "working");
        task["id"].as_str().unwrap().to_owned()
    };
    let (cancelled, finished) = (start(), start());
    world.fake().wait_for(2, "tools/call");
    world.mcpx(["task", "cancel", &cancelled]).stdout();
    world.fake().wait_for(1, "notifications/cancelled");
    world.fake().release("gate");
    assert_eq!(
        world.mcpx(["task", "result", &finished]).stdout(),
        "1\n{\"n\":2}\n"
    );
    let stored = world
        .http()
        .get(&format!("/v1/tasks/{finished}/result"))
        .ok();
    assert_eq!(stored["result"]["emits"], json!([1]));
}

#[test]
fn the_time_to_live_governs_the_tasks_of_calls_and_of_scripts() {
    let world = world();
    let http = world.set("tasks.ttl", "300ms").http();

    claim("promise:tasks.ttl-everywhere");
    let tasks = [
        http.post("/v1/tasks", json!({"server": "fake", "tool": "held"}))
            .ok(),
        post(&http, &sleeping(60_000), json!({"task": true})).ok(),
        post(&http, "1", json!({"task": true})).ok(),
    ];
    assert_eq!(column(&json!(tasks), "ttlMs"), json!([300, 300, 300]));
    for task in tasks {
        let path = format!("/v1/tasks/{}", task["id"].as_str().unwrap());
        wait_until("the task to expire", || {
            http.get(&path).json()["error"].is_string()
        });
    }
    let runs = wait_for("both scripts to end", || {
        let runs = world.mcpx(["log", "--kind", "exec", "--json"]).json();
        (runs.as_array()?.len() == 2).then_some(runs)
    });
    assert!(
        runs.as_array()
            .unwrap()
            .iter()
            .any(|run| run["ok"] == false)
    );
}

#[test]
fn with_approve_each_call_waits_for_the_caller() {
    let world = world();
    let source = "[await tools.fake.echo({ n: 1 }), await tools.fake.echo({ n: 2 }).catch((it) => it.message)]";
    let mut frames = frames(&world, source, json!({"approve": true}));
    for (n, action) in [(1, "accept"), (2, "decline")] {
        let asked = next_of(&mut frames, "question");
        assert_eq!(asked["call"]["args"], json!({"n": n}));
        assert_eq!(world.fake().received("tools/call").len(), n - 1);
        let id = asked["question"]["id"].as_str().unwrap();
        world
            .http()
            .post(&format!("/v1/elicit/{id}/{action}"), "{}")
            .ok();
    }
    let result = json!([{"n": 1}, "the call of fake.echo was not approved"]);
    assert_eq!(next_of(&mut frames, "end")["result"], result);
    assert_eq!(world.fake().received("tools/call").len(), 1);
}

#[test]
fn approval_is_asked_under_the_namespace_however_the_script_names_the_server() {
    let world = World::with_servers([("my-notes", Fake::tools(["get"]))]);
    world.set("diagnose.preflight", false);
    let source = "await call('my-notes', 'get')";
    let mut frames = frames(&world, source, json!({"approve": true}));
    assert_eq!(
        next_of(&mut frames, "question")["call"]["namespace"],
        "my_notes"
    );
}

#[test]
fn a_run_is_a_session_unless_it_is_given_one() {
    let world = World::with_server(Fake::tool("who", [Step::Process]));
    let http = world.set("pool.scope", "session").http();
    let source = "[(await tools.fake.who()).pid, (await tools.fake.who()).pid]";
    let pids = |options| post(&http, source, options).ok()["result"].take();
    let (own, named) = (pids(json!({})), pids(json!({"session": "s"})));
    assert!(
        own[0].is_number() && own[0] == own[1] && own != named,
        "{own} {named}"
    );
    assert_eq!(pids(json!({"session": "s"})), named);
}

#[test]
fn what_is_large_comes_back_as_a_link_with_a_preview() {
    let world = World::new();
    let http = world.set("exec.inlineLimit", "10B").http();
    let source =
        "console.log('o'.repeat(30)); emit('e'.repeat(30)); log('l'.repeat(30)); 'r'.repeat(30)";
    let whole = post(&http, source, json!({})).ok();
    assert_eq!(whole["result"]["preview"], "r".repeat(10));
    assert_eq!(whole["emits"][0]["type"], "resource_link");
    assert!(
        whole["stdout"]
            .as_str()
            .unwrap()
            .starts_with("oooooooooo\n[cut; all 31 bytes are at mcpx-artifact://")
    );
    let names = json!(["result.txt", "emits.txt", "logs.txt", "stdout.txt"]);
    assert_eq!(column(&whole["artifacts"], "name"), names);
    assert_eq!(http.get("/v1/artifacts/result.txt").text(), "r".repeat(30));
    assert_eq!(
        post(&http, source, json!({"inline": true})).ok()["result"],
        "r".repeat(30)
    );

    let whole = post(
        &world.set("artifacts.quota", "1B").http(),
        source,
        json!({}),
    )
    .ok();
    assert_eq!(whole["result"], "r".repeat(30));
    assert!(whole["warnings"].to_string().contains("artifacts.quota"));
}

#[test]
fn globals_declares_the_globals_and_each_spelling_of_the_tools() {
    let world = World::with_server(Fake::tools(["get-it"]));
    let text = world
        .http()
        .get("/v1/globals.d.ts")
        .assert_status(200)
        .text();
    for declared in [
        "declare function emit",
        "declare const tools",
        "\"get-it\"(",
        "get_it:",
    ] {
        assert!(text.contains(declared), "{declared}: {text}");
    }
}
