//! One caller does not stop the rest.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::net::TcpStream;

use mcpx_harness::{ANY_PORT, Fake, World, json, setup};

#[test]
fn a_call_goes_on_while_an_edit_waits_for_a_lock() {
    let world = World::with_server(Fake::tools(["a"]));
    let http = world.http();
    let folder = File::open(world.config_file().with_file_name("")).unwrap();
    folder.lock().unwrap();
    let edit = http.send(
        "POST",
        "/v1/servers",
        json!({"name": "z", "command": "true"}).to_string(),
    );
    assert_eq!(world.mcpx(["call", "fake.a"]).stdout(), "a\n");
    assert!(!world.read(world.config_file()).contains("\"z\""));
    folder.unlock().unwrap();
    edit.response().ok();
    assert!(world.read(world.config_file()).contains("\"z\""));
}

#[test]
fn a_call_goes_on_while_anothers_directory_does_not_answer() {
    let world = World::with_server(Fake::tools(["a"]));
    let slow = world.write("slow/file", "").with_file_name("");
    setup(|| world.run("mkfifo").args([slow.join(".git")]).stdout());
    let call = json!({"server": "fake", "tool": "a"}).to_string();
    let held = world
        .http()
        .header("x-mcpx-cwd", slow.display())
        .send("POST", "/v1/call", call);
    // This returns once the daemon reads the pipe, which it then does until the pipe is closed.
    let pipe = File::options().write(true).open(slow.join(".git")).unwrap();
    assert_eq!(world.mcpx(["call", "fake.a"]).stdout(), "a\n");
    drop(pipe);
    held.response().ok();
}

#[test]
fn the_oldest_silent_connection_makes_room_and_one_with_a_token_stays() {
    let world = World::new();
    world.set("daemon.port", ANY_PORT);
    let http = world.tcp().bearer(&world.owner_token());
    let kept = http.kept_alive();
    kept.get("/v1/status").ok();
    let mut silent = Vec::from_iter((0..64).map(|_| TcpStream::connect(http.host()).unwrap()));
    http.get("/v1/status").ok();

    let is_closed = |stream: &mut TcpStream| {
        stream.set_nonblocking(true).unwrap();
        !stream
            .read(&mut [0])
            .is_err_and(|it| it.kind() == ErrorKind::WouldBlock)
    };
    assert_eq!(
        [0, 63].map(|index| is_closed(&mut silent[index])),
        [true, false]
    );
    kept.get("/v1/status").ok();
}

#[test]
fn results_that_wait_for_a_script_count_towards_its_memory() {
    let world = World::with_server(Fake::tool("big", [mcpx_harness::Step::Big(50 << 20)]));
    let run = world.mcpx([
        "exec",
        "await tools.fake.big().catch((error) => error.message)",
    ]);
    let message = run.env("MCPX_EXEC_MAX_MEMORY", "48MiB").stdout();
    assert!(
        message.starts_with("the call ran, but its result is dropped"),
        "{message:.100}"
    );
}
