//! No server and no caller can make the daemon hold ever more.

use mcpx_harness::Revision::Jul2026;
use mcpx_harness::{Fake, Step, Value, World, contains, json, raw};

fn endless(requests: Value) -> World {
    let round = json!({"resultType": "input_required", "inputRequests": requests});
    World::with_server(Fake::tool("ask", [Step::Result(raw(round))]).revision(Jul2026))
}

#[test]
fn a_server_that_never_stops_asking_fails_the_call() {
    let world = endless(json!({"a": {"method": "roots/list"}}));
    let call = world.mcpx(["call", "fake.ask"]).spawn();
    mcpx_harness::wait_until("the rounds", || {
        world.fake().received("tools/call").len() > 100
    });
    assert_eq!(world.fake().received("tools/call").len(), 101);
    call.finish().code(1).stderr(contains("after 100 rounds"));
}

#[test]
fn a_question_past_the_limit_of_open_ones_is_refused() {
    let params =
        json!({"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}});
    let request = json!({"method": "elicitation/create", "params": params});
    let world = endless(
        (0..1025)
            .map(|key| (key.to_string(), request.clone()))
            .collect(),
    );

    let call = json!({"server": "fake", "tool": "ask"});
    let id = super::text(&world.http().post("/v1/tasks", call).ok()["id"]);
    let mut task = Value::Null;
    mcpx_harness::wait_until("every question or the end", || {
        task = world.http().get(&format!("/v1/tasks/{id}")).ok();
        task["status"] == "failed" || task["questions"][1024].is_object()
    });
    assert!(
        task["statusMessage"]
            .to_string()
            .contains("1024 questions are open")
    );
    assert_eq!(world.http().get("/v1/elicit").ok()["questions"], json!([]));
}

#[test]
fn a_task_past_the_limit_of_running_ones_is_refused_and_the_rest_are_listed() {
    // A call that waits between rounds costs its server nothing.
    let world = World::with_server(super::greeter(Jul2026));
    let (http, call) = (world.http(), json!({"server": "fake", "tool": "greet"}));
    for _ in 0..1024 {
        http.post("/v1/tasks", &call).ok();
    }
    http.post("/v1/tasks", &call).assert_status(429);

    let listed = world.mcpx(["task", "list"]).stdout();
    assert_eq!(
        listed
            .lines()
            .collect::<std::collections::HashSet<_>>()
            .len(),
        1024
    );
}
