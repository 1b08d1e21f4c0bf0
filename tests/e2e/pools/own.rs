//! A server's own values, in place of the `pool.*` settings.

use mcpx_harness::{Fake, Step, Value, World, json};

use super::{hold, is_alive, pid, pooled, settle, wait_for_end, witness};

#[test]
fn its_directory_scope_decides_where_its_instance_runs() {
    let world = World::with_server(witness());
    world.write("main/.git/worktrees/side/commondir", "../..\n");
    world.write("side/.git", "gitdir: ../main/.git/worktrees/side\n");
    world.write("side/sub/file", "");
    for (scope, directory) in [("repo", "main"), ("worktree", "side"), ("cwd", "side/sub")] {
        world.set("mcpServers.fake.mcpx.scope", scope);
        let report = world
            .mcpx(["call", "fake.who"])
            .current_dir("side/sub")
            .json();
        assert_eq!(report["cwd"], json!(world.work_dir().join(directory)));
    }
}

#[test]
fn its_call_scope_gives_each_call_an_instance() {
    let world = pooled(json!({"scope": "call"}));
    assert_ne!(pid(&world, &[]), pid(&world, &[]));
}

#[test]
fn it_may_be_global_and_shared_where_others_are_not() {
    let world = pooled(json!({"scope": "global", "sharing": "shared"}));
    world
        .set("pool.scope", "session")
        .set("pool.sharing", "exclusive");
    let first = hold(&world, "go", &["--session", "a"]);
    world.fake().wait_for(1, "tools/call");
    let second = hold(&world, "go", &["--session", "b"]);
    assert_eq!(settle(&world, 2), 2);
    world.fake().release("go");
    assert_eq!(first.json()["pid"], second.json()["pid"]);
}

#[test]
fn it_may_be_exclusive_where_others_are_not() {
    let world = pooled(json!({"sharing": "exclusive"}));
    let first = hold(&world, "go", &[]);
    world.fake().wait_for(1, "tools/call");
    let second = hold(&world, "go", &[]);
    assert_eq!(settle(&world, 2), 1);
    world.fake().release("go");
    assert_eq!(first.json()["pid"], second.json()["pid"]);
}

#[test]
fn its_max_makes_a_call_wait_for_a_place() {
    let world = pooled(json!({"scope": "call", "max": 1}));
    let first = hold(&world, "go", &[]);
    world.fake().wait_for(1, "tools/call");
    let second = hold(&world, "go", &[]);
    settle(&world, 2);
    // A caller that waits for a start counts as waiting too, so another start sets the pace.
    world.add_server("other", witness());
    world.mcpx(["call", "other.who"]).stdout();
    assert_eq!(world.fake().pids().len(), 1);
    world.fake().release("go");
    assert_ne!(first.json()["pid"], second.json()["pid"]);
}

#[test]
fn its_limits_may_be_longer_than_those_of_others() {
    let slow = Fake::tool("work", [Step::DelayMs(30), Step::Text("done".into())]);
    let world = World::with_server(slow.on_start([Step::DelayMs(30)]));
    world.set("pool", json!({"callTimeout": "1ms", "startTimeout": "1ms"}));
    let block = json!({"callTimeout": "1m", "startTimeout": "1m"});
    world.set("mcpServers.fake.mcpx", block);
    assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "done\n");
}

/// Whether the instance of a server with this block outlasts one that falls idle after it.
fn outlasts_another(block: Value) -> bool {
    let world = pooled(block);
    world.add_server("other", witness());
    world.set("pool.idleTimeout", "1ms");
    let own = pid(&world, &[]);
    for _ in 0..2 {
        let other = world.mcpx(["call", "other.who"]).json()["pid"].as_u64();
        wait_for_end(&world, other.unwrap());
    }
    is_alive(&world, own)
}

#[test]
fn its_idle_timeout_keeps_it_running_while_others_stop() {
    assert!(outlasts_another(json!({"idleTimeout": "1h"})));
}

#[test]
fn its_min_keeps_it_running_while_others_stop() {
    assert!(outlasts_another(json!({"min": 1})));
}
