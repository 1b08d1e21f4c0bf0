//! `--verbose` and `MCPX_LOG`.

use mcpx_harness::{Fake, MockServer, Run, World, contains, json};

use super::run;

/// The stderr of a command that succeeds.
#[track_caller]
fn log_of(run: Run) -> String {
    String::from_utf8_lossy(&run.assert().success().get_output().stderr).into_owned()
}

#[test]
fn verbose_names_the_config_and_the_daemon() {
    let world = World::with_server(Fake::tools(["a"]));
    let config = world.config_file().display().to_string();
    let version = format!("daemon_version=\"{}\"", env!("CARGO_PKG_VERSION"));
    for (line, daemon) in [
        ("-v call fake.a", "started the daemon"),
        ("call fake.a --verbose", "found the daemon running"),
    ] {
        let called = run(&world, line).assert().success().stdout("a\n");
        called
            .stderr(contains(&config))
            .stderr(contains(daemon))
            .stderr(contains("socket="))
            .stderr(contains(&version));
    }
    assert_eq!(log_of(run(&world, "call fake.a")), "");
}

#[test]
fn verbose_shows_the_instance_and_the_handshake_of_a_running_daemon() {
    for filter in ["", "warn"] {
        let world = World::with_server(Fake::tools(["a"]));
        log_of(run(&world, "settings set search.limit 3").env("MCPX_LOG", filter));
        let log = log_of(run(&world, "-v call fake.a"));
        for part in [
            "found the daemon running",
            "instance{server=\"fake\"",
            "the handshake succeeded",
        ] {
            assert!(log.contains(part), "{part} is not in {log}");
        }
    }
}

#[test]
fn mcpx_log_chooses_what_is_logged() {
    let world = World::with_server(Fake::tools(["a"]));
    let crates = |filter| {
        let log = log_of(run(&world, "ls").env("MCPX_LOG", filter));
        ["mcpx_cli", "mcpx_config"].map(|name| log.contains(name))
    };
    assert_eq!(crates("debug"), [true, true]);
    assert_eq!(crates("mcpx_config=debug"), [false, true]);
    assert_eq!(crates("warn"), [false, false]);
    assert_eq!(crates(""), [false, false]);
}

#[test]
fn a_bad_mcpx_log_is_a_usage_error() {
    let world = World::new();
    for filter in ["debgu", "mcpx_cli=loud"] {
        let status = run(&world, "status").env("MCPX_LOG", filter).assert();
        status.code(2).stderr(contains("mcpx: MCPX_LOG: "));
    }
}

fn daemon_log_file(world: &World) -> std::path::PathBuf {
    let mut folders = std::fs::read_dir(world.state_dir().join("daemons")).unwrap();
    folders.next().unwrap().unwrap().path().join("daemon.log")
}

fn daemon_log(world: &World) -> String {
    world.read(daemon_log_file(world))
}

#[test]
fn a_daemons_debug_lines_stay_within_the_limit_of_its_log() {
    let world = World::with_server(Fake::tools(["a"]));
    log_of(run(&world, "call fake.a").env("MCPX_LOG", "debug"));
    // In place, since the daemon holds the file open.
    std::fs::write(daemon_log_file(&world), "x".repeat(2 << 20)).unwrap();
    log_of(run(&world, "call fake.a"));
    let log = daemon_log(&world);
    assert!(log.len() < 1 << 20 && log.contains("the call ended"));
}

#[test]
fn a_daemon_inherits_mcpx_log_but_not_verbose() {
    let world = World::with_server(Fake::tools(["a"]));
    log_of(run(&world, "-v call fake.a"));
    assert_eq!(daemon_log(&world), "");

    run(&world, "stop").stdout();
    log_of(run(&world, "call fake.a").env("MCPX_LOG", "mcpx_client=debug"));
    let log = daemon_log(&world);
    assert!(log.contains("the handshake succeeded"), "{log}");
}

#[test]
fn a_logging_daemon_that_cannot_start_still_gives_its_cause() {
    let world = World::new();
    world.write(world.config_file(), "{");
    let listed = run(&world, "ls").env("MCPX_LOG", "debug").assert();
    listed.code(2).stderr(contains("\nmcpx: /"));
}

#[test]
fn verbose_shows_the_daemons_lines_without_control_characters() {
    // "chose an instance\nsaid \x1b[31mred\x08"
    let lines = "Y2hvc2UgYW4gaW5zdGFuY2UKc2FpZCAbWzMxbXJlZAg=";
    let daemon = MockServer::start(move |_| {
        format!("200 OK\r\nX-Mcpx-Debug: {lines}\r\n\r\n{{\"result\":{{}},\"durationMs\":1}}")
    });
    let world = World::new();
    let call = |line| log_of(run(&world, line).env("MCPX_DAEMON_ENDPOINT", &daemon.url));

    assert_eq!(call("call fake.a"), "");
    assert_eq!(daemon.last_request().header("x-mcpx-debug"), "");
    let log = call("call fake.a -v");
    assert_eq!(daemon.last_request().header("x-mcpx-debug"), "1");
    assert!(log.contains(" mcpx_daemon: chose an instance\n"), "{log}");
    assert!(log.contains(" mcpx_daemon: said "), "{log}");
    assert!(!log.contains(['\x1b', '\x08']), "{log:?}");
}

#[test]
fn no_secret_is_logged() {
    let world = World::with_server(Fake::tools(["a"]));
    let env = json!({"WRITTEN": "hush-in-config", "PASSED": "${API_KEY}"});
    world.set("mcpServers.fake.env", env);
    let remote = MockServer::start(|_| "500 Broken\r\n\r\n");
    let url = format!("{}/mcp?key=hush-in-url", remote.url);
    let headers = json!({"Authorization": "Bearer hush-in-header"});
    world.set("mcpServers.remote", json!({"url": url, "headers": headers}));

    let mut log = String::new();
    for line in ["call fake.a x=hush-in-argument", "search hush-in-query"] {
        let secrets = run(&world, line).env("API_KEY", "hush-in-variable");
        let secrets = secrets.env("MCPX_TOKEN", "hush-in-token");
        log += &log_of(secrets.env("MCPX_LOG", "trace").args(["-v"]));
    }
    log += &daemon_log(&world);
    assert!(
        log.contains("/v1/search") && log.contains("the handshake failed"),
        "{log}"
    );
    assert!(!log.contains("hush"), "{log}");
}

#[test]
fn a_v_after_two_dashes_belongs_to_the_script_or_the_server() {
    let world = World::new();
    world.write("args.ts", "console.log(Deno.args.join())");
    let ran = run(&world, "run args.ts -- -v --verbose").assert();
    ran.success().stdout("-v,--verbose\n").stderr("");

    assert_eq!(log_of(run(&world, "servers add x -- cmd -v")), "");
    let servers = super::json_of(&world, "config")["config"]["mcpServers"].clone();
    assert_eq!(servers["x"]["args"], json!(["-v"]));
}
