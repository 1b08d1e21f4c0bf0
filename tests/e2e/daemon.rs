use mcpx_harness::{Event, Fake, Item, Signal, Step, World, contains, json, signal, wait_until};

use crate::column;

fn daemon_pid(world: &World) -> u32 {
    let status = world.mcpx(["status", "--json"]).json();
    status["pid"].as_u64().expect("the daemon is running") as u32
}

#[test]
fn status_starts_nothing_and_shows_what_runs() {
    let world = World::with_servers([("idle", Fake::new()), ("used", Fake::tools(["work"]))]);
    let before = world.mcpx(["status", "--json"]).json();
    assert_eq!(
        (&before["running"], &before["pid"]),
        (&json!(false), &json!(null))
    );
    assert!(world.processes().is_empty());

    world.mcpx(["call", "used.work"]).assert().success();

    let status = world.mcpx(["status", "--json"]).json();
    assert_eq!(
        (&status["running"], &status["socket"]),
        (&json!(true), &before["socket"])
    );
    assert_eq!(
        column(&status["servers"], "state"),
        json!(["stopped", "running"])
    );
    assert_eq!(
        status["servers"][1]["pids"],
        json!(world.upstream("used").pids())
    );
    assert!(
        world
            .mcpx(["status"])
            .stdout()
            .contains(&format!("running, pid {}", status["pid"]))
    );
}

#[test]
fn the_foreground_daemon_serves_alone_until_sigterm() {
    let world = World::with_server(Fake::tools(["work"]));
    let mut daemon = world.mcpx(["daemon"]).spawn();
    assert!(daemon.read_line().starts_with("listening on /"));
    assert_eq!(daemon_pid(&world), daemon.id());
    world
        .mcpx(["daemon"])
        .assert()
        .code(1)
        .stderr(contains("already running"));
    world.mcpx(["call", "fake.work"]).assert().success();

    signal(daemon.id(), Signal::TERM);

    daemon.finish().success();
    assert_eq!(world.fake().events().last(), Some(&Event::Exit(0)));
}

#[test]
fn stop_ends_this_daemon_and_stop_all_ends_the_others_too() {
    let world = World::new();
    let in_project = |name: &str, line: &str| world.mcpx(line.split(' ')).current_dir(name);
    let running =
        || ["a", "b", "c"].map(|name| in_project(name, "status --json").json()["running"] == true);
    for name in ["a", "b", "c"] {
        world.write(format!("{name}/.mcpx.json"), "{}");
        in_project(name, "ls").assert().success();
    }

    assert_eq!(in_project("a", "stop").stdout(), "stopped 1 daemon\n");
    assert_eq!(running(), [false, true, true]);
    assert_eq!(in_project("a", "stop").stdout(), "not running\n");
    assert_eq!(
        in_project("a", "stop --all").stdout(),
        "stopped 2 daemons\n"
    );
    assert_eq!(running(), [false; 3]);
}

#[test]
fn stop_fails_the_calls_in_flight_with_a_reason() {
    let world = World::with_server(Fake::tool("stuck", [Step::Hang]).with(Item::tool("quick")));
    assert_eq!(world.mcpx(["call", "fake.quick"]).stdout(), "quick\n");
    let call = world.mcpx(["call", "fake.stuck"]).spawn();
    world.fake().wait_for(2, "tools/call");

    assert_eq!(world.mcpx(["stop"]).stdout(), "stopped 1 daemon\n");

    call.finish().code(1).stderr(contains("it was stopped"));
    assert_eq!(
        column(&world.mcpx(["log", "--json"]).json(), "ok"),
        json!([true, false])
    );
}

#[test]
fn the_next_command_replaces_a_killed_daemon() {
    let world = World::new();
    world.start_daemon();
    let killed = daemon_pid(&world);
    signal(killed, Signal::KILL);
    wait_until("it to end", || world.processes().is_empty());

    world.mcpx(["ls"]).assert().success();
    assert_ne!(daemon_pid(&world), killed);
}

#[test]
fn restart_replaces_the_named_server_alone() {
    let world = World::with_servers([("a", Fake::tools(["work"])), ("b", Fake::tools(["work"]))]);
    world.mcpx(["ls"]).assert().success();

    let restarted = world.mcpx(["restart", "a", "--json"]).json();

    assert_eq!(
        ["a", "b"].map(|name| world.upstream(name).pids().len()),
        [2, 1]
    );
    assert_eq!(
        column(&restarted, "pids"),
        json!([[world.upstream("a").pids()[1]]])
    );
}

#[test]
fn a_lazy_restart_waits_for_the_next_use() {
    let world = World::with_server(Fake::tools(["work"]));
    world.mcpx(["ls"]).assert().success();

    assert_eq!(
        column(&world.mcpx(["restart", "--lazy", "--json"]).json(), "state"),
        json!(["stopped"])
    );

    assert_eq!(world.fake().events().last(), Some(&Event::Exit(0)));
    assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "work\n");
}

#[test]
fn a_restart_that_fails_exits_one() {
    let world = World::with_server(Fake::new().on_start([Step::Exit(3)]));
    world
        .mcpx(["restart"])
        .assert()
        .code(1)
        .stderr(contains("exit status: 3"));
}

#[test]
fn idle_exit_comes_before_a_servers_longer_idle_timeout() {
    let world = World::with_server(Fake::tools(["work"]));
    world.set("pool.idleTimeout", "300ms");
    world.mcpx(["call", "fake.work"]).stdout();
    let first = daemon_pid(&world);
    world.set("daemon.idleExit", "1ms");
    world.mcpx(["call", "fake.work"]).stdout();

    let server = *world.fake().pids().last().unwrap();
    wait_until("the server to end", || !world.processes().contains(&server));
    world.set("daemon.idleExit", "1h").mcpx(["ls"]).stdout();
    assert_ne!(daemon_pid(&world), first);
}

#[test]
fn an_idle_daemon_exits_but_not_during_a_call() {
    let world =
        World::with_server(Fake::tool("held", [Step::Hold("go".into())]).with(Item::tool("quick")));
    assert_eq!(world.mcpx(["call", "fake.quick"]).stdout(), "quick\n");
    let call = world.mcpx(["call", "fake.held"]).spawn();
    world.fake().wait_for(2, "tools/call");

    world.set("daemon.idleExit", "1ms");
    assert_eq!(world.mcpx(["call", "fake.quick"]).stdout(), "quick\n");
    world.fake().release("go");

    assert_eq!(call.stdout(), "held\n");
    wait_until("the daemon to exit", || world.processes().is_empty());
}

#[test]
fn a_daemon_whose_state_directory_is_removed_exits() {
    let world = World::new();
    world.start_daemon();
    std::fs::remove_dir_all(world.state_dir()).unwrap();
    wait_until("the daemon to exit", || world.processes().is_empty());
}

#[test]
fn a_started_daemon_holds_none_of_its_starters_files_open() {
    let world = World::new();
    // `cat` ends only once nobody holds the pipe, which the command also has as descriptor 3.
    let script = r#""$0" ls --json 3>&1 | cat"#;
    let shell = world
        .run("sh")
        .args(["-c", script])
        .args([mcpx_harness::mcpx_path()]);
    assert_eq!(shell.json(), json!([]));
    assert_eq!(world.mcpx(["status", "--json"]).json()["running"], true);
}

#[test]
fn stop_mentions_a_daemon_that_a_new_config_file_left_behind() {
    let world = World::new();
    world.start_daemon();
    world.write(".mcpx.json", "{}");
    world
        .mcpx(["stop"])
        .assert()
        .success()
        .stderr(contains("mcpx stop --all"));
}
