use mcpx_harness::{
    Fake, Http, PredicateBooleanExt, Revision, Step, Via, World, claim, contains, json, mcpx_path,
};

use super::{hold, keys, pid, pid_over, pooled, settle, status, wait_for_end, witness};

/// What Git leaves on disk for the repository `main`, with the linked worktree `side`.
fn lay_out_checkouts(world: &World) {
    world.write("main/.git/worktrees/side/commondir", "../..\n");
    world.write("side/.git", "gitdir: ../main/.git/worktrees/side\r\n");
    for path in ["main/sub/file", "other/.git/HEAD", "plain/file"] {
        world.write(path, "");
    }
}

fn in_directory(world: &World, name: &str) -> Http {
    let directory = world.work_dir().join(name);
    world.http().header("X-Mcpx-Cwd", directory.display())
}

#[test]
fn each_scope_gives_one_process_for_each_key_and_can_queue_its_callers() {
    let world = World::with_server(witness());
    lay_out_checkouts(&world);
    world.set("pool.sharing", "exclusive");
    let daemon = world.http();
    let session = |name| daemon.header("X-Mcpx-Session", name);
    let child = |name, parent| session(name).header("X-Mcpx-Parent-Session", parent);
    let program = |name, pid: u32| session(name).header("X-Mcpx-Pid", pid);
    let at = |name| in_directory(&world, name);
    let (own, parent) = (std::process::id(), std::os::unix::process::parent_id());

    claim("promise:pool.scopes");
    for (scope, first, same, other) in [
        ("session", session("a"), session("a"), Some(session("b"))),
        (
            "parent-session",
            session("p"),
            child("c", "p"),
            Some(child("c", "q")),
        ),
        (
            "pid",
            program("a", own),
            program("b", own),
            Some(program("a", parent)),
        ),
        ("cwd", at("main"), at("main/sub/.."), Some(at("main/sub"))),
        ("worktree", at("main"), at("main/sub"), Some(at("side"))),
        ("repo", at("main/sub"), at("side"), Some(at("other"))),
        ("global", session("a"), at("other"), None),
    ] {
        world.set("pool.scope", scope);
        let shared = pid_over(&first);
        assert_eq!(pid_over(&same), shared, "{scope}");

        let before = world.fake().received("tools/call").len();
        let held = json!({"server": "fake", "tool": "hold", "args": {"gate": scope}}).to_string();
        let running = first.send("POST", "/v1/call", &held);
        world.fake().wait_for(before + 1, "tools/call");
        let queued = same.send("POST", "/v1/call", &held);
        assert_eq!(settle(&world, before + 2), before + 1, "{scope}");
        if let Some(other) = other {
            assert_ne!(pid_over(&other), shared, "{scope}");
        }
        world.fake().release(scope);
        for call in [running, queued] {
            let report = call.response().ok();
            assert_eq!(report["result"]["structuredContent"]["pid"], shared);
        }
    }

    world.set("pool.scope", "call").set("pool.max", 1);
    let before = world.fake().received("tools/call").len();
    let running = hold(&world, "last", &[]);
    world.fake().wait_for(before + 1, "tools/call");
    let queued = hold(&world, "last", &[]);
    assert_eq!(settle(&world, before + 2), before + 1);
    world.fake().release("last");
    assert_ne!(running.json()["pid"], queued.json()["pid"]);
}

#[test]
fn the_setting_scope_divides_a_server_that_names_none() {
    let world = World::with_server(witness());
    world.set("pool.scope", "session");
    assert_ne!(
        pid(&world, &["--session", "a"]),
        pid(&world, &["--session", "b"])
    );
    assert_eq!(keys(&world), json!(["session:a", "session:b"]));
    let shown = contains("session:a").and(contains("session:b"));
    world.mcpx(["status"]).assert().stdout(shown);
}

#[test]
fn a_directorys_instance_runs_there_unless_its_entry_says_where() {
    let world = pooled(json!({"scope": "repo"}));
    lay_out_checkouts(&world);
    let cwd = |from| world.mcpx(["call", "fake.who"]).current_dir(from).json()["cwd"].take();
    assert_eq!(cwd("side"), json!(world.work_dir().join("main")));
    assert_eq!(cwd("plain"), json!(world.work_dir().join("plain")));

    world.set("mcpServers.fake.cwd", json!(world.home()));
    assert_eq!(cwd("side"), json!(world.home()));
}

#[test]
fn a_child_session_uses_its_parents_instance() {
    let world = pooled(json!({"scope": "parent-session"}));
    let child = world.mcpx(["call", "fake.who", "--session", "child"]);
    let report = child.env("MCPX_PARENT_SESSION_ID", "the parent").json();
    assert_eq!(report["pid"], pid(&world, &["--session", "the parent"]));
    assert_ne!(report["pid"], pid(&world, &["--session", "a stranger"]));
    assert!(report["env"]["MCPX_PARENT_SESSION_ID"].is_null());
}

#[test]
fn callers_that_do_not_say_who_they_are_share_no_session() {
    let world = pooled(json!({"scope": "session"}));
    assert_eq!(pid(&world, &[]), pid(&world, &[]));
    assert_eq!(keys(&world), json!([format!("pid:{}", std::process::id())]));
    assert_ne!(pid_over(&world.http()), pid_over(&world.http()));
}

#[test]
fn pid_scope_follows_the_program_that_runs_the_commands() {
    let world = pooled(json!({"scope": "pid"}));

    claim("promise:pool.pid-is-the-caller");
    let own = pid(&world, &[]);
    assert_eq!(pid(&world, &[]), own);
    let served = world.serve_with(["--raw"]).call("fake_who", "{}");
    assert_eq!(served.result()["structuredContent"]["pid"], own);

    let script = r#""$0" call fake.who >one; "$0" call fake.who >two; true"#;
    world
        .run("sh")
        .args(["-c", script])
        .args([mcpx_path()])
        .stdout();
    let [one, two] = ["one", "two"].map(|file| {
        let report: mcpx_harness::Value = serde_json::from_str(&world.read(file)).unwrap();
        report["pid"].as_u64().unwrap()
    });
    assert_eq!(one, two);
    assert_ne!(one, own);
    wait_for_end(&world, one);
    assert_eq!(pid(&world, &[]), own);
}

#[test]
fn a_call_scoped_instance_ends_with_its_call() {
    let world = World::with_server(witness());
    world.set("pool.scope", "call");

    claim("promise:pool.call-scope-frees");
    let answered = pid(&world, &[]);
    assert_eq!(keys(&world), json!([]));
    wait_for_end(&world, answered);

    let held = json!({"server": "fake", "tool": "hold", "args": {"gate": "never"}});
    let cancelled = world.http().send("POST", "/v1/call", held.to_string());
    world.fake().wait_for(2, "tools/call");
    let running = status(&world)["pids"][0].as_u64().unwrap();
    drop(cancelled);
    wait_for_end(&world, running);
}

#[test]
fn a_call_keeps_its_instance_through_its_rounds() {
    let steps = [Step::ask_name(), Step::Text("hello {answer}".into())];
    let world = World::with_server(Fake::tool("greet", steps).revision(Revision::Jul2026));
    world.set("pool.scope", "call");
    let mut mcp = world.raw_client(Via::Http, Revision::Nov2025, json!({"elicitation": {}}));
    mcp.begin(1, "tools/call", json!({"name": "fake_greet"}));
    let question = mcp.wait_for("elicitation/create");
    assert_eq!(status(&world)["instances"][0]["calls"], 1);
    mcp.answer(
        &question,
        json!({"action": "accept", "content": {"name": "Ada"}}),
    );
    assert!(mcp.response(1).text().contains("Ada"));
}

#[test]
fn a_malformed_identity_is_refused_by_name() {
    let world = World::new();
    for (name, value) in [
        ("x-mcpx-pid", "0"),
        ("x-mcpx-cwd", "here"),
        ("x-mcpx-all-profiles", "maybe"),
    ] {
        let refused = world.http().header(name, value).get("/v1/namespaces");
        assert!(refused.assert_status(400).text().contains(name));
    }
}
