//! Replacing, ending and choosing the daemon.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::net::UnixListener;
use std::time::Duration;
use std::{fs, thread};

use mcpx_harness::{
    ANY_PORT, Fake, Mcp, Signal, Step, Value, World, claim, contains, json, signal, wait_until,
};

use crate::column;

fn status(world: &World, directory: &str) -> Value {
    world
        .mcpx(["status", "--json"])
        .current_dir(directory)
        .json()
}

fn pid(status: &Value) -> u32 {
    status["pid"].as_u64().expect("the daemon is running") as u32
}

fn tool_names(host: &mut Mcp) -> Value {
    column(&host.list("tools/list", "tools").into(), "name")
}

#[test]
fn restart_daemon_replaces_it_with_one_that_has_the_old_flags_and_the_new_variables() {
    let world = World::with_server(Fake::tool("who", [Step::Process]));
    let mcpx = |line: &str| world.mcpx(line.split(' '));
    mcpx("ls --daemon-port 0").stdout();
    let (old, server) = (pid(&status(&world, "")), world.fake().pids()[0]);

    claim("promise:daemon.restart");
    let new = mcpx("restart --daemon --json").env("WORD", "new").json();

    assert_ne!(pid(&new), old);
    assert_eq!(pid(&status(&world, "")), pid(&new));
    assert!(new["endpoint"].is_string());
    world.set("mcpServers.fake.env.WORD", "${WORD}");
    let call = world
        .http()
        .post("/v1/call", json!({"server": "fake", "tool": "who"}));
    assert_eq!(
        call.ok()["result"]["structuredContent"]["env"]["WORD"],
        "new"
    );
    let is_old = |id: &u32| [old, server].contains(id);
    wait_until("the old ones to end", || {
        !world.processes().iter().any(is_old)
    });

    world.write(world.config_file(), "{ broken");
    mcpx("restart --daemon").assert().code(2);
    assert_eq!(pid(&status(&world, "")), pid(&new));
}

#[test]
fn restart_daemon_keeps_the_old_one_if_the_new_one_could_not_listen() {
    let world = World::new();
    world.set("daemon.port", ANY_PORT).start_daemon();
    let old = pid(&status(&world, ""));
    let restart = |flags: &str| world.mcpx(["restart", "--daemon"]).args(flags.split(' '));
    let taken = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let port = taken.local_addr().unwrap().port();

    let refusal = restart(&format!("--daemon-port {port}")).assert();
    refusal.code(1).stderr(contains("in use"));
    let refusal = restart("--auth-mode off --daemon-address 192.0.2.1 --daemon-port none").assert();
    refusal.code(2).stderr(contains("loopback"));

    assert_eq!(pid(&status(&world, "")), old);
}

#[test]
fn restart_daemon_drops_a_runtime_value_and_keeps_the_flag_under_it() {
    let world = World::new();
    let mcpx = |line: &str| world.mcpx(line.split(' ')).stdout();
    mcpx("servers list --pool-max 2");
    mcpx("settings set pool.max 3");
    mcpx("restart --daemon");
    assert_eq!(mcpx("settings get pool.max"), "2\n");
}

#[test]
fn daemons_share_a_state_directory_and_stop_all_ends_each() {
    let world = World::new();
    let names = ["a", "b", "c"];
    let mcpx = |name, line: &str| world.mcpx(line.split(' ')).current_dir(name);
    for name in names {
        let entry = world.install(name, Fake::tools([name]));
        let config = json!({"mcpServers": {"fake": entry}});
        world.write_trusted(format!("{name}/.mcpx.json"), config.to_string());
        mcpx(name, "ls").stdout();
    }

    claim("promise:daemon.stop-all");
    for name in names {
        assert_eq!(
            mcpx(name, &format!("call fake.{name}")).stdout().trim(),
            name
        );
    }
    let mut pids = names.map(|name| pid(&status(&world, name)));
    pids.sort_unstable();

    let stopped = mcpx("a", "stop --all --json").json()["stopped"].take();

    let mut stopped: Vec<u32> = serde_json::from_value(stopped).unwrap();
    stopped.sort_unstable();
    assert_eq!(stopped, pids);
    wait_until("every process to end", || world.processes().is_empty());
}

#[test]
fn commands_give_up_on_a_stuck_daemon_and_stop_ends_it() {
    let world = World::with_server(Fake::tools(["work"]));
    assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "work\n");
    let daemon = pid(&status(&world, ""));
    signal(daemon, Signal::STOP);
    let mcpx = |line: &str| {
        world
            .mcpx(line.split(' '))
            .env("MCPX_DAEMON_TIMEOUT", "20ms")
    };

    for line in ["status", "call fake.work", "serve", "settings list"] {
        let failure = mcpx(line).assert().code(124);
        failure.stderr(contains("no sign of life for 20ms; `mcpx stop` ends it"));
    }

    assert_eq!(mcpx("stop --json").json(), json!({"stopped": [daemon]}));
    wait_until("every process to end", || world.processes().is_empty());
    assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "work\n");
}

/// Stands in for a daemon that answers one request for its status, with these headers. It first waits
/// for `pause`, or for the caller to leave.
fn stand_in(world: &World, headers: &'static str, pause: Duration) {
    let listener = UnixListener::bind(world.work_dir().join("stand-in")).unwrap();
    thread::spawn(move || {
        let mut request = BufReader::new(listener.accept().unwrap().0);
        let head = request.by_ref().lines().map_while(Result::ok);
        head.take_while(|line| !line.is_empty()).for_each(drop);
        let _ = request.get_ref().set_read_timeout(Some(pause));
        let _ = request.fill_buf();
        let body = r#"{"running":true,"socket":"","servers":[],"configFiles":[],"warnings":[]}"#;
        let _ = write!(request.get_mut(), "HTTP/1.0 200 OK\r\n{headers}\r\n{body}");
    });
    world.set(
        "daemon.endpoint",
        world.work_dir().join("stand-in").to_str(),
    );
}

#[test]
fn daemon_timeout_bounds_the_wait_for_an_answer() {
    let world = World::new();
    stand_in(&world, "", Duration::from_millis(800));
    world.set("daemon.timeout", "1ms");
    world.mcpx(["status"]).assert().code(124);
}

#[test]
fn a_call_outlasts_daemon_timeout_while_the_daemon_is_alive() {
    let world = World::with_server(Fake::tool("slow", [Step::DelayMs(2200)]));
    world.start_daemon();
    let call = world.mcpx("call fake.slow --daemon-timeout 2s".split(' '));
    call.assert().success();
}

#[test]
fn a_daemon_of_another_version_is_used_with_a_warning() {
    let world = World::new();
    stand_in(
        &world,
        "x-mcpx-version: 99.0.0\r\n",
        Duration::from_millis(1),
    );
    let status = world.mcpx(["status"]).assert().success();
    status.stderr(contains(
        "the daemon is of version 99.0.0, and this command",
    ));
}

#[test]
fn daemon_endpoint_sends_commands_to_that_socket_and_starts_no_daemon() {
    let world = World::with_server(Fake::tools(["work"]));
    let socket = world.start_daemon();
    let elsewhere = json!({"daemon": {"endpoint": socket}});
    world.write("other.json", elsewhere.to_string());
    let mcpx = |line: &str| world.mcpx(line.split(' ')).env("MCPX_CONFIG", "other.json");

    assert_eq!(mcpx("call fake.work").stdout(), "work\n");
    assert_eq!(mcpx("status --json").json()["socket"], json!(socket));
    mcpx("restart --daemon").assert().code(2);
    assert_eq!(mcpx("stop").stdout(), "stopped 1 daemon\n");

    mcpx("ls")
        .assert()
        .code(1)
        .stderr(contains("cannot reach daemon.endpoint"));
    assert_eq!(mcpx("status --json").json()["running"], false);
    assert_eq!(mcpx("stop").stdout(), "not running\n");
}

#[test]
fn daemon_endpoint_takes_a_url_with_a_token() {
    let world = World::with_server(Fake::tools(["work"]));
    world.set("daemon.port", ANY_PORT).start_daemon();
    let url = status(&world, "")["endpoint"].take();
    let stranger = World::new();
    let call = |world: &World| {
        let flags = [
            "call",
            "fake.work",
            "--daemon-endpoint",
            url.as_str().unwrap(),
        ];
        world.mcpx(flags)
    };

    call(&stranger)
        .assert()
        .code(1)
        .stderr(contains("MCPX_TOKEN"));
    let with_token = call(&stranger).env("MCPX_TOKEN", world.owner_token());
    assert_eq!(with_token.stdout(), "work\n");
    assert_eq!(call(&world).stdout(), "work\n");

    let serve = stranger
        .mcpx(["serve", "--raw"])
        .env("MCPX_TOKEN", world.owner_token());
    let serve = serve.env("MCPX_DAEMON_ENDPOINT", url.as_str().unwrap());
    let tools = tool_names(&mut Mcp::over_stdio(serve.spawn()).ready());
    assert_eq!(tools, json!(["fake_work"]));
}

#[test]
fn a_daemon_exits_once_every_directory_that_it_served_has_other_config_files() {
    let world = World::new();
    world.set("search.limit", 1);
    world.write("a/file", "");
    world.write("b/file", "");
    let start = |directory| {
        world
            .mcpx(["servers", "list"])
            .current_dir(directory)
            .stdout();
        pid(&status(&world, directory))
    };
    let has_ended = |daemon| !world.processes().contains(&daemon);
    let shared = start("a");
    assert_eq!(start("b"), shared);

    let file = world.write("a/.mcpx.json", "{}");
    let own = start("a");
    world.write("a/.mcp.json", "{}");
    fs::remove_file(file).unwrap();
    wait_until("the daemon of the removed file to exit", || has_ended(own));
    assert!(!has_ended(shared));

    world.write("b/.mcpx.json", "{}");
    wait_until("the shared daemon to exit", || has_ended(shared));
}

#[test]
fn serve_follows_a_config_file_that_appears() {
    let world = World::new();
    let mut host = world.serve_with(["--raw"]);
    assert_eq!(tool_names(&mut host), json!([]));

    let entry = world.install("new", Fake::tools(["work"]));
    world.write_trusted(
        ".mcpx.json",
        json!({"mcpServers": {"new": entry}}).to_string(),
    );

    assert_eq!(tool_names(&mut host), json!(["new_work"]));
    assert_eq!(
        column(&status(&world, "")["servers"], "name"),
        json!(["new"])
    );
}
