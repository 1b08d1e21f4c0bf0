//! Running commands.

use mcpx_harness::{Signal, World, filler, signal};

#[test]
fn input_larger_than_a_pipe_passes_through() {
    let world = World::new();
    let text = filler(1_000_000);
    assert!(world.run("cat").stdin(text.as_str()).stdout() == text);
}

#[test]
fn a_running_command_can_be_talked_to_and_signalled() {
    let world = World::new();
    let script = "echo ready >&2; exec cat";
    let mut process = world.run("sh").args(["-c", script]).spawn();
    process.wait_for_stderr("ready");
    process.write("hello\n");
    assert_eq!(process.read_line(), "hello");
    signal(process.id(), Signal::KILL);
    process
        .finish()
        .interrupted()
        .stdout("hello\n")
        .stderr("ready\n");
}

#[test]
#[should_panic = "the output ended while waiting for a line of stdout"]
fn waiting_on_a_command_that_has_exited_fails_at_once() {
    let world = World::new();
    world.run("true").spawn().read_line();
}
