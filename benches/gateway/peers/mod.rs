//! `mcpx` beside other gateways, each with its own `server-everything`, on loopback.

mod bare_pipe;
mod caller;

use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use mcpx_harness::{ANY_PORT, Run, World, json, wait_until};

use self::caller::echoing;
use crate::timing::{medians, print_ratio, repeatable};

const ARGUMENTS: &str = r#"{"message":"hello"}"#;
const ECHOED: &str = "Echo: hello";
const ROUNDS: usize = 20;
/// Enough, with the rounds that do not count, for Node to compile what is hot.
const CALLS_IN_A_ROW: usize = 500;

pub fn measure() {
    let install = Command::new(in_repository(".ci/install-full"))
        .arg("--peers")
        .status();
    assert!(install.is_ok_and(|status| status.success()));

    let world = World::new();
    let [node, server] = everything();
    world
        .set("mcpServers.all", json!({"command": node, "args": [server]}))
        .set("daemon.port", ANY_PORT)
        .set("auth.mode", "off");
    let host = world.tcp().host().to_owned();
    commands(&world);
    calls(&world, &host);
    memory(&world);
}

fn commands(world: &World) {
    // Without `keep-alive`, mcporter would start the server for each call.
    let [node, server] = everything();
    let entry = json!({"command": node, "args": [server], "lifecycle": "keep-alive"});
    let config = json!({"mcpServers": {"all": entry}, "imports": []});
    let config = world.write("mcporter.json", config.to_string());
    let mcporter = node_program(world, "mcporter").env("MCPORTER_CONFIG", config);

    let script = format!("await tools.all.echo({ARGUMENTS})");
    let [mut mcporter, mut call, mut script] = [
        mcporter.args(["call", "all.echo", "--args", ARGUMENTS]),
        world.mcpx(["call", "all.echo", ARGUMENTS]),
        world.mcpx(["exec", &script]),
    ]
    .map(|run| repeatable(run, ECHOED));
    let [mcporter, call, script] = medians(
        ROUNDS,
        [(1, &mut mcporter), (20, &mut call), (20, &mut script)],
    );
    print_ratio("mcporter, against `call`", mcporter, call);
    print_ratio("mcporter, against a script with one call", mcporter, script);
}

fn calls(world: &World, host: &str) {
    let [node, server] = everything();
    // Without `--stateful`, it would start the server for each call.
    let mut supergateway = node_program(world, "supergateway")
        .args(["--stdio", &format!("'{node}' '{server}'")])
        .args(["--outputTransport", "streamableHttp", "--stateful"])
        .args(["--logLevel", "none", "--port", "0"])
        .spawn();
    let pinned = supergateway.wait_for_stderr("pinned to ");
    let mut theirs = echoing(pinned.trim_start_matches("pinned to "), "/mcp", "echo");
    let mut ours = echoing(host, "/mcp?codemode=false", "all_echo");
    let mut pipe = echoing(
        &bare_pipe::serve(world.run(node).args([server])),
        "/",
        "echo",
    );

    let works: [&mut dyn FnMut(); 3] = [&mut theirs, &mut ours, &mut pipe];
    let [theirs, ours, pipe] = medians(ROUNDS, works.map(|work| (CALLS_IN_A_ROW, work)));
    print_ratio("supergateway, against /mcp", theirs, ours);
    print_ratio("supergateway, against a bare pipe", theirs, pipe);
    print_ratio("/mcp, against a bare pipe", ours, pipe);
}

/// The daemon has by now served all of the other measures.
#[expect(clippy::zombie_processes, reason = "its world ends it")]
fn memory(world: &World) {
    let free = TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr());
    let address = free.unwrap();
    let proxy = world
        .run(installed("peers/python/bin/mcp-proxy"))
        .args(["--host", "127.0.0.1", "--port", &address.port().to_string()])
        .args(everything())
        .into_command()
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("mcp-proxy listens", || TcpStream::connect(address).is_ok());
    let mut call = echoing(&address.to_string(), "/mcp", "echo");
    (0..CALLS_IN_A_ROW).for_each(|_| call());

    let daemon = world.mcpx(["status", "--json"]).json()["pid"].to_string();
    let [theirs, ours] = [proxy.id().to_string(), daemon].map(|pid| {
        let resident = world.run("ps").args(["-o", "rss=", "-p", &pid]).stdout();
        resident.trim().parse::<f64>().unwrap() / 1024.0
    });
    let ratio = theirs / ours;
    println!(
        "mcp-proxy's memory, against the daemon's: {ratio:.2}× ({theirs:.1} MiB against {ours:.1} MiB)"
    );
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn installed(path: &str) -> PathBuf {
    in_repository("target/full").join(path)
}

/// The command line of the server, on stdio.
fn everything() -> [String; 2] {
    let server = "node_modules/@modelcontextprotocol/server-everything/dist/index.js";
    ["node/bin/node", server].map(|path| installed(path).display().to_string())
}

/// Only supergateway listens on TCP, and it takes no host.
fn node_program(world: &World, name: &str) -> Run {
    let loopback = in_repository("tests/e2e/full/node/loopback.js");
    let preload = (name == "supergateway").then(|| ["--require".into(), loopback]);
    world
        .run(installed("node/bin/node"))
        .args(preload.into_iter().flatten())
        .args([installed(&format!("peers/node_modules/.bin/{name}"))])
}
