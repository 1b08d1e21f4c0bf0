//! The `fakemcp` program, in what only a real process shows.

use mcpx_harness::{
    Event, Fake, Mcp, Signal, Step, World, contains, fakemcp_path, json, signal, wait_until,
};

fn start(world: &World) -> Mcp {
    let fakemcp = world.run(fakemcp_path()).args(["--script"]);
    Mcp::over_stdio(fakemcp.args([world.fake().script_file()]).spawn()).ready()
}

#[test]
fn with_no_arguments_it_serves_the_demo() {
    let world = World::new();
    let mut mcp = Mcp::over_stdio(world.run(fakemcp_path()).spawn()).ready();
    assert_eq!(
        mcp.call("add", json!({"a": 2, "b": 3})).text(),
        r#"{"sum":5}"#
    );
    mcp.into_process().finish().success();
}

#[test]
fn a_script_that_cannot_be_read_exits_two() {
    let world = World::new();
    let fakemcp = world.run(fakemcp_path()).args(["--script", "absent.json"]);
    fakemcp
        .assert()
        .code(2)
        .stdout("")
        .stderr(contains("absent.json"));
}

#[test]
fn an_exit_step_ends_the_process_with_its_code() {
    let world = World::with_server(Fake::tool("crash", [Step::Exit(7)]));
    let mut mcp = start(&world);
    mcp.begin(1, "tools/call", json!({"name": "crash"}));
    mcp.into_process().finish().code(7);
}

#[test]
fn signals_are_recorded_and_sigterm_can_be_ignored() {
    let fake = Fake::tools(["work"]).on_end_of_input([Step::Hang]);
    let world = World::with_server(fake.script(|script| script.ignore_sigterm = true));
    let mut mcp = start(&world);
    let pid = world.fake().pids()[0];
    let recorded = |name: &str| world.fake().events().contains(&Event::Signal(name.into()));

    signal(pid, Signal::TERM);
    wait_until("SIGTERM to be recorded", || recorded("SIGTERM"));
    assert_eq!(mcp.call("work", "{}").text(), "work");

    signal(pid, Signal::INT);
    mcp.into_process().finish().interrupted();
    assert!(recorded("SIGINT"));
}
