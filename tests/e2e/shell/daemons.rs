//! `status --all` and `restart --daemon --all`.

use mcpx_harness::{Fake, Value, World, contains, json};

use super::run;
use crate::column;

/// A world with a daemon here, and one in the project `shop`.
fn with_two_daemons() -> World {
    let world = World::with_server(Fake::tools(["a"]));
    world.write("shop/.mcpx.json", "{}");
    run(&world, "servers list").stdout();
    run(&world, "servers list --pool-max 3")
        .current_dir("shop")
        .stdout();
    world
}

#[track_caller]
fn pids(world: &World) -> [Value; 2] {
    [".", "shop"].map(|place| run(world, "status --json").current_dir(place).json()["pid"].take())
}

#[test]
fn status_all_shows_every_projects_daemon() {
    let world = with_two_daemons();
    let text = run(&world, "status --all").stdout();
    assert_eq!(text.matches("running, pid").count(), 2, "{text}");
    let all = run(&world, "status --all --json").json();
    assert_eq!(column(&all, "pid"), json!(pids(&world)));
    run(&world, "stop --all").stdout();
    assert_eq!(run(&world, "status --all --json").json(), json!([]));
}

#[test]
fn restart_all_replaces_every_daemon_and_keeps_its_flags() {
    let world = with_two_daemons();
    let before = pids(&world);
    run(&world, "restart --daemon --all").stdout();
    for (old, new) in before.iter().zip(pids(&world)) {
        assert!(new.is_number() && new != *old, "{old} and {new}");
    }
    let limit = run(&world, "settings get pool.max").current_dir("shop");
    assert_eq!(limit.stdout(), "3\n");
}

#[test]
fn restart_all_gives_this_shells_settings_only_to_its_own_daemon() {
    let world = with_two_daemons();
    let restart = run(&world, "restart --daemon --all --pool-max 5");
    restart.env("MCPX_DAEMON_MAX_CALLS", "7").stdout();
    let values = |key: &str| {
        let get = format!("settings get {key}");
        [".", "shop"].map(|place| run(&world, &get).current_dir(place).stdout())
    };
    assert_eq!(values("pool.max"), ["5\n", "3\n"]);
    assert_eq!(values("daemon.maxCalls"), ["7\n", "10000\n"]);
}

#[test]
fn restart_all_names_only_the_config_that_was_named() {
    let world = World::new();
    let config = r#"{"mcpServers": {"theirs": {"command": "x"}}}"#;
    world.write("clone/.mcpx.json", config);
    world.write("named.json", config);
    run(&world, "servers list").current_dir("clone").stdout();
    run(&world, "servers list --config named.json").stdout();

    let restart = run(&world, "restart --daemon --all --json");
    let all = restart.env("MCPX_CONFIG", "named.json").json();
    assert_eq!(column(&all, "isConfigNamed"), json!([false, true]));
    assert_eq!(all[0]["servers"], json!([]));
    assert_eq!(all[1]["servers"][0]["name"], "theirs");
}

#[test]
fn a_broken_config_keeps_only_its_own_daemon_from_being_replaced() {
    let world = with_two_daemons();
    let [here, shop] = pids(&world);
    world.write("shop/.mcpx.json", "{");
    let restart = run(&world, "restart --daemon --all").assert();
    restart.code(1).stderr(contains("shop/.mcpx.json"));
    let after = pids(&world);
    assert!(after[0] != here && after[1] == shop);
}
