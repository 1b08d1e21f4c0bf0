//! A token ends at once, with all that it has running.

use mcpx_harness::{Fake, Item, Step, World, json, setup, wait_until};

use super::{assert_refused, bearing, call, called, raw, revoke, serving, target, text};

/// `fake.hold` waits for the gate `go`.
fn world() -> World {
    serving(Fake::tools(["work"]).with(Item::tool("hold").steps([Step::Hold("go".into())])))
}

#[test]
fn an_expired_token_is_refused_with_its_time() {
    let world = world();
    let http = bearing(&world, "brief --expires 1ms");
    let listed = world.mcpx(["auth", "token", "list"]).stdout();
    assert!(listed.contains("expired 2"), "{listed}");
    assert_refused(call(&http, "fake.work"), 401, "`brief` expired at 2");
    call(&bearing(&world, "long --expires 1d"), "fake.work").ok();
}

#[test]
fn an_open_stream_ends_when_its_token_expires() {
    let world = world();
    world.http().get("/v1/status").ok();
    // On a slow machine, a token may expire before its stream is open.
    let opened = (1..8).find_map(|round| {
        let words = format!("brief --tools other.* --expires {}ms", 250 << round);
        let http = bearing(&world, &words);
        let stream = http.get("/v1/events");
        if stream.status == 401 {
            revoke(&world, "brief");
            return None;
        }
        Some((http, stream.assert_status(200).events()))
    });
    let (http, events) = opened.expect("no token lived to open a stream");
    wait_until("the token to expire", || {
        let listed = setup(|| world.mcpx(["auth", "token", "list"]).stdout());
        !listed.contains("expires 2")
    });
    assert_refused(http.get("/v1/tools"), 401, "`brief` expired at 2");
    assert_eq!(events.flatten().count(), 0);
}

#[test]
fn a_running_script_makes_no_call_after_its_token_is_revoked() {
    let world = world();
    let http = bearing(&world, "ci --level exec");
    let source = "await tools.fake.hold(); await tools.fake.work()";
    let script = json!({"source": source, "options": {"task": true}});
    let task = http.post("/v1/exec", script).ok();
    world.fake().wait_for(1, "tools/call");
    revoke(&world, "ci");
    world.fake().release("go");
    let result = format!("/v1/tasks/{}/result", text(&task["id"]));
    let ending = world.http().get(&result).text();
    assert!(ending.contains("`ci` has been revoked"), "{ending}");
    assert_eq!(called(&world), ["hold"]);
}

#[test]
fn revoking_ends_a_tokens_calls_tasks_streams_and_sessions() {
    let world = world();
    world.set("mcpServers.fake.mcpx.scope", "session");
    let (http, owner) = (bearing(&world, "ci"), world.http());
    let mut mcp = raw(&http);
    mcp.call("fake_work", "{}").result();
    let stream = mcp.http().header("accept", "text/event-stream").get("/mcp");
    let events = http.get("/v1/events").assert_status(200).events();
    let waiting = http.send("POST", "/v1/call", target("fake.hold").to_string());
    let task = http.post("/v1/tasks", target("fake.hold")).ok();
    world.fake().wait_for(3, "tools/call");

    revoke(&world, "ci");
    assert_refused(waiting.response(), 401, "`ci` has been revoked");
    assert!(events.flatten().all(|event| !event.contains("hold")));
    assert_eq!(stream.assert_status(200).events().count(), 0);
    let result = format!("/v1/tasks/{}/result", text(&task["id"]));
    assert_refused(owner.get(&result), 401, "`ci` has been revoked");
    wait_until("the session's instance to stop", || {
        owner.get("/v1/status").ok()["servers"][0]["instances"] == json!([])
    });
}
