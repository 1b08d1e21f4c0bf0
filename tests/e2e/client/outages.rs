//! Servers over HTTP that fail for a moment, or refuse one message.

use mcpx_harness::{MockServer, World, contains, json, wait_until};

use super::stub::{answer, count_of, events, mcp_stub, refusal, status};
use super::{caller, world_at};

fn in_front_of(stub: &MockServer) -> World {
    let world = world_at(json!({"url": stub.url}));
    world.set("mcp.passthrough", json!(["far"]));
    world
}

#[track_caller]
fn work(world: &World) {
    assert_eq!(world.mcpx(["call", "far.work"]).stdout(), "done\n");
}

#[test]
fn a_task_outlives_a_poll_that_fails() {
    let stub = mcp_stub(|method, count, body| {
        let task = |status| json!({"taskId": "t", "status": status, "pollInterval": 1.0});
        match (method, count) {
            ("tools/call", _) => Some(answer(body, json!({"task": task("working")}))),
            ("tasks/get", 1) => Some(status(503)),
            ("tasks/get", _) => Some(answer(body, task("completed"))),
            ("tasks/result", 1) => Some(events("")),
            _ => None,
        }
    });
    work(&in_front_of(&stub));
    assert_eq!(
        ["tools/call", "tasks/cancel"].map(|it| count_of(&stub, it)),
        [1, 0]
    );
}

#[test]
fn a_stream_that_fails_to_open_is_asked_for_again_and_lists_are_not_trusted_over_the_gap() {
    let stub = mcp_stub(|method, count, _| match (method, count) {
        ("GET", 1) => Some(status(503)),
        ("GET", _) => Some(events("retry: 1\n\n")),
        _ => None,
    });
    let world = in_front_of(&stub);
    work(&world);
    let streams = count_of(&stub, "GET");
    wait_until("more streams", || count_of(&stub, "GET") > streams + 1);
    let listings = count_of(&stub, "tools/list");
    world.mcpx(["ls"]).assert().success();
    assert!(count_of(&stub, "tools/list") > listings);
}

#[test]
fn a_modern_subscription_that_fails_to_open_is_asked_for_again() {
    let stub = mcp_stub(|method, _, body| {
        let capabilities = json!({"tools": {"listChanged": true}});
        let hello = json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities});
        match method {
            "server/discover" => Some(answer(body, hello)),
            "subscriptions/listen" => Some(status(503)),
            _ => None,
        }
    });
    let world = in_front_of(&stub);
    work(&world);
    wait_until("a second try", || {
        count_of(&stub, "subscriptions/listen") > 1
    });
}

#[test]
fn a_watch_whose_renewal_fails_is_renewed_again() {
    let stub = mcp_stub(|method, count, body| match (method, count) {
        ("resources/list", _) => {
            let listed = json!({"resources": [{"uri": "note://a", "name": "a"}]});
            Some(answer(body, listed))
        }
        ("tools/call", 1) => Some(status(404)),
        ("resources/subscribe", 2) => Some(status(503)),
        _ => None,
    });
    let world = in_front_of(&stub);
    let mut mcp = caller(&world, json!({}));
    mcp.watch(["note://a"]);
    work(&world);
    wait_until("a second renewal", || {
        count_of(&stub, "resources/subscribe") > 2
    });
}

#[test]
fn a_refused_notification_does_not_cost_the_session() {
    let stub = mcp_stub(|method, _, _| method.starts_with("notifications/").then(|| status(400)));
    let world = in_front_of(&stub);
    work(&world);
    work(&world);
    assert_eq!(count_of(&stub, "initialize"), 1);
}

#[test]
fn a_session_that_is_refused_with_400_is_replaced_and_one_bad_call_does_not_end_it() {
    for (message, handshakes) in [("No valid session ID provided", 2), ("bad argument", 1)] {
        let stub = mcp_stub(move |method, count, body| {
            let error = json!({"code": -32000, "message": message});
            ((method, count) == ("tools/call", 1)).then(|| refusal(400, body, error))
        });
        let world = in_front_of(&stub);
        let refused = world.mcpx(["call", "far.work"]);
        refused.assert().code(1).stderr(contains(message));
        work(&world);
        assert_eq!(count_of(&stub, "initialize"), handshakes, "{message}");
    }
}

#[test]
fn a_server_that_lists_its_revisions_in_a_refusal_is_offered_the_newest() {
    let stub = mcp_stub(|method, _, body| {
        let offered = &body["params"]["protocolVersion"];
        let data = json!({"supported": ["2024-11-05", "2025-03-26", "2099-01-01"]});
        let error = json!({"code": -32602, "message": "Unsupported", "data": data});
        let hello = json!({"protocolVersion": offered, "capabilities": {"tools": {}}});
        match method {
            "initialize" if offered == "2025-03-26" => Some(answer(body, hello)),
            "initialize" => Some(refusal(200, body, error)),
            _ => None,
        }
    });
    work(&in_front_of(&stub));
}

#[test]
fn the_cause_given_is_that_of_the_transport_which_the_server_has() {
    for (stream, cause) in [
        (status(401), "401"),
        (events("event: endpoint\ndata: http://[\n\n"), "not a URL"),
        (status(200), "405"),
    ] {
        let stub = mcp_stub(move |method, _, _| match method {
            "GET" => Some(stream.clone()),
            _ => Some(status(405)),
        });
        let world = in_front_of(&stub);
        world
            .mcpx(["call", "far.work"])
            .assert()
            .code(1)
            .stderr(contains(cause));
    }
}
