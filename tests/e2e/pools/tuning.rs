use mcpx_harness::{World, claim, json, wait_until};

use super::{hold, is_alive, keys, pid, pid_over, pooled, settle, status, wait_for_end, witness};

fn set(world: &World, key: &str, value: &str) {
    world.mcpx(["settings", "set", key, value]).stdout();
}

#[test]
fn new_limits_restart_nothing_and_a_new_command_lets_calls_finish() {
    let world = pooled(json!({"scope": "session"}));
    let [a, b] = ["a", "b"].map(|name| pid_over(&world.http().header("X-Mcpx-Session", name)));

    claim("promise:pool.tuning-keeps-state");
    for (key, value) in [
        ("max", "1"),
        ("min", "1"),
        ("sharing", "exclusive"),
        ("idleTimeout", "1h"),
        ("callTimeout", "1h"),
        ("startTimeout", "1h"),
    ] {
        world.set(&format!("mcpServers.fake.mcpx.{key}"), value);
        assert_eq!(status(&world)["pids"], json!([a, b]), "{key}");
    }

    let running = hold(&world, "go", &["--session", "a"]);
    world.fake().wait_for(3, "tools/call");
    world.set("mcpServers.fake.env.EDITION", "2");
    let fresh = world.mcpx(["call", "fake.who", "--session", "a"]).json();
    assert_eq!(fresh["env"]["EDITION"], "2");
    wait_for_end(&world, b);
    assert!(is_alive(&world, a));
    world.fake().release("go");
    assert_eq!(running.json()["pid"], a);
    wait_for_end(&world, a);
}

#[test]
fn those_who_wait_go_on_as_soon_as_a_setting_lets_them() {
    let world = World::with_server(witness());
    world.start_daemon();
    for (key, value) in [("scope", "session"), ("sharing", "exclusive"), ("max", "1")] {
        set(&world, &format!("pool.{key}"), value);
    }
    let first = hold(&world, "go", &["--session", "a"]);
    world.fake().wait_for(1, "tools/call");
    let [second, third] = ["a", "b"].map(|name| hold(&world, "go", &["--session", name]));
    assert_eq!(settle(&world, 3), 1);

    set(&world, "pool.max", "2");
    world.fake().wait_for(2, "tools/call");
    set(&world, "pool.sharing", "shared");
    world.fake().wait_for(3, "tools/call");
    world.fake().release("go");
    let [first, second, third] = [first, second, third].map(|call| call.json()["pid"].take());
    assert!(first == second && first != third);
}

#[test]
fn a_new_scope_retires_the_instances_of_the_old_and_a_new_min_starts_some() {
    let world = World::with_server(witness());
    pid(&world, &[]);
    set(&world, "pool.scope", "session");
    assert_eq!(keys(&world), json!([]));
    set(&world, "pool.min", "1");
    wait_until("a spare", || keys(&world) == json!(["spare"]));
}

#[test]
fn restart_ends_every_instance_of_a_server() {
    let world = pooled(json!({"scope": "session"}));
    let before = ["a", "b"].map(|name| pid(&world, &["--session", name]));
    world.mcpx(["restart", "fake"]).stdout();
    assert_eq!(before.map(|it| is_alive(&world, it)), [false; 2]);
    assert_eq!(keys(&world), json!(["spare"]));
}
