use mcpx_harness::{Event, Fake, Item, Revision, Step, World, contains, json, raw, wait_until};

#[test]
fn the_handshake_comes_first_and_only_once() {
    let world = World::with_server(Fake::tools(["work"]));
    for _ in 0..2 {
        world.mcpx(["call", "fake.work"]).assert().success();
    }
    let messages = world.fake().messages();
    let methods: Vec<_> = messages
        .iter()
        .map(|message| &message.json["method"])
        .collect();
    assert_eq!(
        methods,
        [
            "server/discover",
            "initialize",
            "notifications/initialized",
            "tools/list",
            "tools/call",
            "tools/call"
        ]
    );
    assert_eq!(messages[1].params()["protocolVersion"], "2025-11-25");
}

#[test]
fn a_server_of_an_earlier_revision_works_and_an_unknown_one_is_refused() {
    let old = Fake::tools(["work"]).script(|script| script.revision = Revision::Nov2024);
    let hello = json!({"protocolVersion": "1999-01-01", "capabilities": {}});
    let odd = Fake::new().on("initialize", [Step::Result(raw(hello))]);
    let world = World::with_servers([("old", old), ("odd", odd)]);
    assert_eq!(world.mcpx(["call", "old.work"]).stdout(), "work\n");
    world
        .mcpx(["ls", "odd"])
        .assert()
        .code(1)
        .stderr(contains("1999-01-01"));
}

#[test]
fn a_servers_ping_is_answered_and_its_other_requests_are_refused() {
    let ask = |method: &str| {
        Step::Stdout(json!({"jsonrpc": "2.0", "id": method, "method": method}).to_string())
    };
    let world = World::with_server(
        Fake::tool("ask", [ask("ping"), ask("sampling/createMessage")]).with(Item::tool("after")),
    );
    for tool in ["fake.ask", "fake.after"] {
        world.mcpx(["call", tool]).assert().success();
    }
    let mut answers = world.fake().messages();
    answers.retain(|message| message.is_response());
    assert_eq!(
        (&answers[0].json["id"], answers[0].result()),
        (&json!("ping"), &json!({}))
    );
    assert_eq!(answers[1].error()["code"], -32601);
}

#[test]
fn a_server_that_crashes_is_started_again_by_the_next_call() {
    let world = World::with_server(Fake::tool("crash", [Step::Exit(7)]).with(Item::tool("work")));
    world
        .mcpx(["call", "fake.crash"])
        .assert()
        .code(1)
        .stderr(contains("exit status: 7"));
    assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "work\n");
    assert_eq!(
        world.fake().received("tools/call").len(),
        2,
        "nothing is replayed"
    );
}

#[test]
fn a_broken_answer_fails_its_call_at_once() {
    // The gateway's fourth request is the call.
    let broken = [
        Step::Stdout(r#"{"jsonrpc":"2.0","id":4}"#.into()),
        Step::DelayMs(800),
    ];
    let world = World::with_server(Fake::tool("broken", broken));
    world
        .mcpx(["call", "fake.broken"])
        .assert()
        .code(1)
        .stderr(contains("unusable answer"));
}

#[test]
fn a_slow_start_is_given_up_and_later_listings_do_not_wait_for_it() {
    let world = World::with_server(Fake::tools(["work"]).on("initialize", [Step::DelayMs(800)]));
    for limit in ["30ms", "20ms"] {
        let run = world.mcpx(["ls", "--pool-start-timeout", limit]);
        run.assert()
            .success()
            .stdout("fake  failed\n")
            .stderr(contains("timed out after 30ms"));
    }
}

#[test]
fn an_idle_server_stops_and_its_tools_stay_listed() {
    let world = World::with_servers([
        ("brief", Fake::tools(["work"])),
        ("later", Fake::tools(["work"])),
    ]);
    world
        .set("pool.idleTimeout", "1ms")
        .set("mcpServers.later.mcpx.idleTimeout", "50ms");
    for name in ["brief", "later"] {
        assert_eq!(
            world.mcpx(["ls", name]).stdout(),
            format!("{name}.work()\n")
        );
    }

    wait_until("the later one to stop", || {
        world
            .upstream("later")
            .events()
            .contains(&Event::EndOfInput)
    });

    assert_eq!(
        world.mcpx(["status", "--json"]).json()["servers"][0]["state"],
        "stopped"
    );
    assert_eq!(world.mcpx(["ls", "brief"]).stdout(), "brief.work()\n");
    assert_eq!(world.upstream("brief").pids().len(), 1);
    assert_eq!(world.mcpx(["call", "brief.work"]).stdout(), "work\n");
}

#[test]
fn a_server_that_never_lists_its_tools_times_out_like_one_that_never_starts() {
    let world = World::with_server(Fake::tools(["work"]).on("tools/list", [Step::DelayMs(800)]));
    world.mcpx(["restart"]).assert().success();
    world
        .mcpx(["ls", "fake", "--pool-start-timeout", "30ms"])
        .assert()
        .code(124);
}

#[test]
fn a_server_that_is_mended_is_listed_again_after_refresh() {
    let world = World::with_server(Fake::new().on_start([Step::Exit(1)]));
    assert_eq!(world.mcpx(["ls"]).stdout(), "fake  failed\n");
    world.install("fake", Fake::tools(["work"]));
    world
        .mcpx(["refresh"])
        .assert()
        .success()
        .stdout("fake  1 tool\n");
}

#[test]
fn a_secret_in_a_failing_servers_stderr_is_masked() {
    let dying = [Step::Stderr("bad key s3cret-value".into()), Step::Exit(1)];
    let world = World::with_server(Fake::new().on_start(dying));
    world.set("mcpServers.fake.env.KEY", "s3cret-value");
    world
        .mcpx(["call", "fake.any"])
        .assert()
        .code(1)
        .stderr(contains("bad key ${KEY}"));
    assert!(!world.mcpx(["log", "--json"]).stdout().contains("s3cret"));
}
