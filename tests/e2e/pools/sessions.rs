use mcpx_harness::{Fake, Item, Level, Mcp, Revision, Step, Via, World, claim, json, wait_until};

use super::{hold, is_alive, keys, pid, pooled, status, wait_for_end, witness};

fn pid_over_mcp(mcp: &mut Mcp) -> u64 {
    let report = mcp.call("fake_who", "{}");
    report.result()["structuredContent"]["pid"]
        .as_u64()
        .unwrap()
}

#[test]
fn releasing_a_session_ends_its_instance_and_no_other() {
    let world = pooled(json!({"scope": "session"}));
    let release = || world.mcpx(["session", "release", "--json"]);
    assert_eq!(release().args(["a"]).json(), json!({"released": 0}));
    release().assert().code(2);
    let [a, b, c] = ["a", "b", "c"].map(|name| pid(&world, &["--session", name]));

    assert_eq!(release().args(["a"]).json(), json!({"released": 1}));
    assert_eq!(
        [a, b, c].map(|it| is_alive(&world, it)),
        [false, true, true]
    );
    release().env("MCPX_SESSION_ID", "b").json();
    assert_eq!(keys(&world), json!(["session:c"]));
    let own = world.http().header("X-Mcpx-Session", "c");
    assert_eq!(own.post("/v1/session/release", "{}").ok()["released"], 1);
    world
        .http()
        .post("/v1/session/release", "{}")
        .assert_status(400);
}

#[test]
fn a_released_instance_finishes_its_call_and_takes_no_other() {
    let world = pooled(json!({"scope": "session"}));
    let running = hold(&world, "go", &["--session", "a"]);
    world.fake().wait_for(1, "tools/call");
    world.mcpx(["session", "release", "a"]).stdout();
    assert_eq!(status(&world)["instances"][0]["draining"], true);
    let next = pid(&world, &["--session", "a"]);

    world.fake().release("go");
    let drained = running.json()["pid"].as_u64().unwrap();
    assert_ne!(drained, next);
    wait_for_end(&world, drained);
}

#[test]
fn each_mcp_session_has_an_instance_until_it_ends() {
    let world = pooled(json!({"scope": "session"}));
    let [mut http, mut served] =
        [Via::Http, Via::Serve].map(|via| world.raw_client(via, Revision::Nov2025, json!({})));
    let first = pid_over_mcp(&mut http);
    assert_ne!(pid_over_mcp(&mut served), first);
    assert_eq!(pid_over_mcp(&mut http), first);

    served.into_process().finish().success();
    assert_eq!(status(&world)["pids"], json!([first]));
    http.http().delete("/mcp").assert_status(200);
    assert_eq!(keys(&world), json!([]));
}

#[test]
fn a_named_session_lasts_until_its_last_mcp_session_ends() {
    let world = pooled(json!({"scope": "session"}));
    let [first, mut second] = [(); 2].map(|()| world.serve_with(["--raw", "--session", "a"]));
    let shared = pid(&world, &["--session", "a"]);
    first.into_process().finish().success();
    assert_eq!(pid_over_mcp(&mut second), shared);
    second.into_process().finish().success();
    assert_eq!(keys(&world), json!([]));
}

/// Returns once the daemon has acted on each limit of under 100 ms that was running.
fn outlast_short_limits(world: &World) {
    world.add_server("clock", Fake::tool("wait", [Step::DelayMs(100)]));
    world.mcpx(["call", "clock.wait"]).stdout();
}

#[test]
fn a_session_that_is_silent_for_the_lease_ttl_loses_its_instance() {
    let world = pooled(json!({"scope": "session"}));
    world.set("daemon.leaseTTL", "1ms");
    let first = pid(&world, &["--session", "a"]);
    outlast_short_limits(&world);
    assert_ne!(pid(&world, &["--session", "a"]), first);
}

#[test]
fn a_silent_sessions_lease_expires() {
    let world = pooled(json!({"scope": "session", "max": 1, "startTimeout": "10s"}));
    let first = pid(&world, &["--session", "a"]);
    world.set("daemon.leaseTTL", "1ms");
    let newcomer = ["--session", "b", "--pool-call-timeout", "2s"];
    assert_ne!(pid(&world, &newcomer), first);
}

#[test]
fn a_client_that_has_stopped_reading_pins_nothing() {
    let chatter = Step::Log {
        level: Level::Error,
        data: "x".repeat(8000),
    };
    let steps = vec![chatter; 200].into_iter().chain([Step::ask_name()]);
    let fake = witness().with(Item::tool("chat").steps(steps));
    let world = World::with_server(fake);
    world.set("pool.sharing", "exclusive");
    world
        .set("daemon.leaseTTL", "200ms")
        .set("elicit.ttl", "1ms");

    // It reads neither what the server says nor the question that follows.
    let deaf = world.raw_client(Via::Http, Revision::Nov2025, json!({"elicitation": {}}));
    let params = json!({"name": "fake_chat"});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let http = deaf.http().header("Accept", "text/event-stream");
    let _unread = http.send("POST", "/mcp", call.to_string());
    world.fake().wait_for(1, "tools/call");

    claim("promise:pool.vanished-client");
    let instance = pid(&world, &["--pool-call-timeout", "5s"]);
    world.set("pool.idleTimeout", "1ms");
    wait_until("it to stop", || keys(&world) == json!([]));
    wait_for_end(&world, instance);
}

#[test]
fn a_subscriber_that_is_never_heard_from_again_pins_nothing() {
    let world = World::with_server(witness().with(Item::resource("note://a")));
    let instance = pid(&world, &[]);
    let mut gone = world.mcp();
    let note = json!({"uri": "mcpx://fake/note://a"});
    gone.request("resources/subscribe", note).result();

    claim("promise:pool.vanished-client");
    world.set("daemon.leaseTTL", "1ms");
    outlast_short_limits(&world);
    // The daemon looks for such sessions each second, and when its config changes.
    world.set("pool.idleTimeout", "1ms").mcpx(["ls"]).stdout();
    let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});
    gone.http().post("/mcp", ping).assert_status(404);
    wait_until("it to stop", || keys(&world) == json!([]));
    wait_for_end(&world, instance);
}
