use mcpx_harness::{Fake, Signal, Step, World, claim, contains, json, signal, wait_until};

use super::{hold, keys, pid, pooled, settle, status, witness};

#[test]
fn exclusive_callers_take_turns_in_order_and_may_leave_the_queue() {
    let world = World::with_server(witness());
    world.set("pool.sharing", "exclusive");
    let daemon = world.http();
    let gates = ["a", "b", "c", "d"];
    let mut calls = Vec::new();
    for gate in gates {
        let call = json!({"server": "fake", "tool": "hold", "args": {"gate": gate}});
        calls.push(daemon.send("POST", "/v1/call", call.to_string()));
        world.fake().wait_for(1, "tools/call");
        assert_eq!(settle(&world, calls.len()), 1);
    }
    let late = world.mcpx(["call", "fake.who", "--pool-call-timeout", "20ms"]);
    late.assert()
        .code(124)
        .stderr(contains("one call at a time"));
    world.mcpx(["ls", "fake"]).assert().success();

    drop(calls.remove(1));
    wait_until("it to leave", || status(&world)["waiting"] == 2);
    for gate in gates.iter().rev() {
        world.fake().release(gate);
    }
    calls
        .into_iter()
        .for_each(|call| drop(call.response().ok()));
    let arrived = world.fake().received("tools/call");
    let order = arrived.iter().map(|it| &it.params()["arguments"]["gate"]);
    assert_eq!(Vec::from_iter(order), ["a", "c", "d"]);
}

#[test]
fn at_max_a_newcomer_waits_and_nobody_loses_an_instance() {
    let world = World::with_server(witness());
    world.set("pool.scope", "session").set("pool.max", 1);
    let first = pid(&world, &["--session", "a"]);

    claim("promise:pool.no-silent-eviction");
    let newcomer = || world.mcpx(["call", "fake.who", "--session", "b"]);
    let refused = newcomer().args(["--pool-call-timeout", "500ms"]).assert();
    refused.code(124).stderr(contains("`max` of 1"));
    assert_eq!(pid(&world, &["--session", "a"]), first);
    let listed = world.mcpx(["prompts", "fake", "--session", "b"]);
    listed.assert().success();

    let waiting = newcomer().spawn();
    wait_until("it to queue", || status(&world)["waiting"] == 1);
    world.mcpx(["session", "release", "a"]).stdout();
    assert_ne!(waiting.json()["pid"], first);
}

#[test]
fn a_free_place_goes_to_whoever_has_waited_longest() {
    let world = pooled(json!({"scope": "call", "max": 1}));
    let mut calls = Vec::new();
    for gate in ["a", "b", "c"] {
        calls.push(hold(&world, gate, &[]));
        world.fake().wait_for(1, "tools/call");
        assert_eq!(settle(&world, calls.len()), 1);
    }
    for gate in ["c", "b", "a"] {
        world.fake().release(gate);
    }
    let pids = Vec::from_iter(calls.into_iter().map(|call| call.json()["pid"].take()));
    assert_eq!(json!(pids), json!(world.fake().pids()));
}

#[test]
fn min_starts_instances_unasked_and_keeps_them() {
    let world = World::with_servers([("fake", witness()), ("clock", witness())]);
    world.set("pool.min", 2).set("pool.scope", "session");
    world.set("pool.idleTimeout", "1ms");
    world.set(
        "mcpServers.clock.mcpx",
        json!({"min": 0, "idleTimeout": "50ms"}),
    );
    let running = |name: &str| {
        let servers = world.http().get("/v1/servers").ok()["servers"].take();
        let mut servers = servers.as_array().unwrap().iter();
        let server = servers.find(|server| server["name"] == name).unwrap();
        Vec::from_iter(
            server["pids"]
                .as_array()
                .unwrap()
                .iter()
                .flat_map(|it| it.as_u64()),
        )
    };
    let let_time_pass = || {
        world.mcpx(["call", "clock.who"]).stdout();
        wait_until("an idle server to stop", || running("clock").is_empty());
    };

    claim("promise:pool.min-prestarts");
    let used = pid(&world, &["--session", "a"]);
    let_time_pass();
    assert!(running("fake").contains(&used));
    wait_until("two instances", || running("fake").len() == 2);
    let kept = running("fake");
    let_time_pass();
    assert_eq!(running("fake"), kept);

    signal(used as u32, Signal::KILL);
    wait_until("a replacement", || {
        let now = running("fake");
        now.len() == 2 && !now.contains(&used)
    });
}

#[test]
fn spares_run_before_any_call_and_go_to_the_first_sessions() {
    let world = pooled(json!({"scope": "session", "min": 2, "max": 2}));
    wait_until("two spares", || keys(&world) == json!(["spare", "spare"]));
    let used = ["a", "b"].map(|name| pid(&world, &["--session", name]));
    assert_eq!(json!(used), status(&world)["pids"]);
    assert_eq!(world.fake().pids().len(), 2);
}

#[test]
fn a_spare_that_does_not_suit_makes_room() {
    let world = pooled(json!({"scope": "cwd", "min": 1, "max": 1}));
    wait_until("a spare", || keys(&world) == json!(["spare"]));
    let report = world.mcpx(["call", "fake.who"]).json();
    assert_eq!(report["cwd"], json!(world.work_dir()));
}

#[test]
fn a_server_that_keeps_dying_is_started_ever_more_slowly() {
    let dying = Fake::tools(["any"]).on("notifications/initialized", [Step::Exit(3)]);
    let world = World::with_server(dying.on("tools/list", [Step::Hang]));
    world.set("mcpServers.fake.protocol", "legacy");
    let call = || {
        world
            .http()
            .post("/v1/call", json!({"server": "fake", "tool": "any"}))
    };

    claim("promise:pool.crash-loop");
    let mut errors = (0..12).map(|_| call().assert_status(502).text());
    let refused = errors.find(|error| error.contains("keeps ending"));
    assert!(refused.is_some(), "each call started it again");

    let log = world.mcpx(["log", "--json"]).stdout();
    let places = ["0.2s", "0.4s", "0.8s", "1.6s"].map(|delay| log.find(&format!("waits {delay}")));
    assert!(places[0].is_some() && places.is_sorted(), "{log}");
    assert_eq!(status(&world)["state"], "failed");

    world.install("fake", witness());
    world.mcpx(["restart"]).assert().success();
    pid(&world, &[]);
}

#[test]
fn a_wrong_key_is_reported_at_its_place() {
    let world = World::new();
    for (member, column, cause) in [
        (r#""scope": "team""#, 10, "`team` is not global or"),
        (r#""sharing": 1"#, 12, "`1` is not shared or exclusive"),
        (r#""max": 0"#, 8, "`0` is not a whole number"),
        (r#""max": 1, "min": 2"#, 18, "`min` is 2, above `max`"),
        (r#""tools": "a""#, 10, "must be an array"),
        (r#""excludeTools": [{}]"#, 18, "must be a string"),
        (r#""profiles": ["a,b"]"#, 14, "`a,b` is not a name"),
        (r#""default": "maybe""#, 12, "not true or false"),
    ] {
        let lead = r#"{"mcpServers": {"a": {"command": "x", "mcpx": {"#;
        world.write(".mcpx.json", format!("{lead}\n{member}}}}}}}}}"));
        let refused = world.mcpx(["ls"]).assert().code(2);
        refused
            .stderr(contains(format!(".mcpx.json:2:{column}: ")))
            .stderr(contains(cause));
    }
}

#[test]
fn the_keys_of_a_pool_take_variables() {
    let block = json!({"scope": "${S:-call}", "max": "${M:-2}", "tools": ["${T:-w}*"]});
    let world = pooled(block);
    assert_ne!(pid(&world, &[]), pid(&world, &[]));
    assert_eq!(world.mcpx(["ls", "fake"]).stdout(), "fake.who()\n");
}
