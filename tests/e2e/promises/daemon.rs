use std::path::Path;

use mcpx_harness::{Event, Fake, Signal, Step, World, claim, signal, wait_until};

#[test]
fn twenty_first_calls_at_once_all_succeed_and_leave_one_daemon() {
    let world = World::with_server(Fake::tool("who", [Step::Process]));

    claim("promise:daemon.one-winner");
    let calls: Vec<_> = (0..20)
        .map(|_| world.mcpx(["call", "fake.who"]).spawn())
        .collect();
    let answered_by: Vec<_> = calls
        .into_iter()
        .map(|call| call.json()["pid"].take())
        .collect();

    let servers = world.fake().pids();
    assert_eq!(servers.len(), 1);
    assert_eq!(answered_by, [servers[0]; 20]);
    // A second daemon would survive this.
    stop(&world);
    wait_until("every process to end", || world.processes().is_empty());
}

#[test]
fn a_state_directory_of_150_characters_works() {
    let world = World::with_server(Fake::tools(["work"]));
    let state = format!("{:s<150}", format!("{}/", world.root().display()));
    assert_eq!(state.len(), 150);
    let mcpx = |line: &str| world.mcpx(line.split(' ')).env("MCPX_STATE_DIR", &state);

    claim("promise:daemon.long-state-path");
    assert_eq!(mcpx("call fake.work").stdout().trim_end(), "work");
    assert!(mcpx("log --json").stdout().contains("work"));
    let status = mcpx("status --json").json();
    assert_eq!(status["running"], true);
    assert_ne!(Path::new(&state).read_dir().unwrap().count(), 0);

    mcpx("stop").assert().success();
    assert_eq!(mcpx("status --json").json()["running"], false);
    // The socket had to go outside the state directory, where nothing else would remove it.
    assert!(!Path::new(status["socket"].as_str().unwrap()).exists());
}

#[test]
fn no_child_or_grandchild_outlives_stop_or_a_killed_daemon() {
    let parent =
        Fake::tools(["work"]).through_shell(r#"sleep 999 & echo $! > "$HOME/pid"; exec "$@""#);

    let stopped = World::with_server(parent.clone());
    start_child_and_grandchild(&stopped);

    claim("promise:daemon.no-orphans");
    stop(&stopped);
    wait_until("every process to end after stop", || {
        stopped.processes().is_empty()
    });

    // This one would not end merely because its input did.
    let killed = World::with_server(parent.on_end_of_input([Step::Hang]));
    start_child_and_grandchild(&killed);
    let daemon = killed.mcpx(["status", "--json"]).json()["pid"]
        .as_u64()
        .unwrap();
    signal(daemon.try_into().unwrap(), Signal::KILL);
    wait_until("every process to end after kill -9", || {
        killed.processes().is_empty()
    });
}

#[test]
fn a_child_gets_end_of_input_then_grace_then_sigterm_then_sigkill() {
    let tidy = Fake::tools(["work"]).on_end_of_input([Step::DelayMs(50)]);
    let stubborn = Fake::tools(["work"])
        .on_end_of_input([Step::Hang])
        .script(|script| script.ignore_sigterm = true);
    let world = World::with_servers([("tidy", tidy), ("stubborn", stubborn)]);
    for tool in ["tidy.work", "stubborn.work"] {
        assert_eq!(world.mcpx(["call", tool]).stdout().trim_end(), "work");
    }

    claim("promise:daemon.shutdown-order");
    stop(&world);

    // Only SIGKILL can end the stubborn one.
    wait_until("every process to end", || world.processes().is_empty());
    let life = |name| {
        let mut events = world.upstream(name).events();
        events.retain(|event| !matches!(event, Event::Received(_)));
        events
    };
    assert_eq!(
        life("tidy"),
        [Event::Start, Event::EndOfInput, Event::Exit(0)]
    );
    assert_eq!(
        life("stubborn"),
        [
            Event::Start,
            Event::EndOfInput,
            Event::Signal("SIGTERM".into())
        ]
    );
}

/// Checks the status too, so that a `stop` that does nothing fails at once.
#[track_caller]
fn stop(world: &World) {
    world.mcpx(["stop"]).assert().success();
    assert_eq!(world.mcpx(["status", "--json"]).json()["running"], false);
}

#[track_caller]
fn start_child_and_grandchild(world: &World) {
    assert_eq!(
        world.mcpx(["call", "fake.work"]).stdout().trim_end(),
        "work"
    );
    let child = world.fake().pids()[0];
    let grandchild = world
        .read(world.home().join("pid"))
        .trim_end()
        .parse()
        .unwrap();
    wait_until("both to be seen running", || {
        let running = world.processes();
        running.contains(&child) && running.contains(&grandchild)
    });
}
