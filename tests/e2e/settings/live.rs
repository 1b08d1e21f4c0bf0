//! Settings and a running daemon.

use mcpx_harness::{ANY_PORT, Fake, World, claim, contains, json, wait_until};

#[test]
fn a_daemon_setting_given_to_any_command_is_applied_or_refused() {
    let world = World::with_server(Fake::tools(["work"]));
    let mcpx = |line: &str| world.mcpx(line.split(' '));

    claim("promise:settings.never-ignored");
    mcpx("ls --daemon-port 0 --pool-idle-timeout 2h").stdout();
    assert!(mcpx("status --json").json()["endpoint"].is_string());
    assert_eq!(
        mcpx("call fake.work --pool-idle-timeout 120m").stdout(),
        "work\n"
    );

    for line in [
        "call fake.work",
        "serve",
        "status",
        "stop",
        "stop --all",
        "settings list",
        "settings get search.limit",
        "settings unset search.limit",
    ] {
        let refusal = mcpx(line)
            .args(["--pool-idle-timeout", "3h"])
            .assert()
            .code(2);
        refusal.stderr(contains("`pool.idleTimeout` is 2h in the running daemon"));
    }
    let with_variable = |line| mcpx(line).env("MCPX_POOL_IDLE_TIMEOUT", "3h").assert();
    with_variable("call fake.work").code(2);
    with_variable("status").success().stderr(contains("is 2h"));
    for line in ["init", "servers add a -- run", "config"] {
        let refusal = mcpx("--daemon-port 0")
            .args(line.split(' '))
            .assert()
            .code(2);
        refusal.stderr(contains("--daemon-port would do nothing"));
    }

    // The flag that started the daemon stays good under a runtime value, and no other does.
    mcpx("settings set pool.idleTimeout 4h").stdout();
    mcpx("ls --pool-idle-timeout 2h").assert().success();
    mcpx("ls --pool-idle-timeout 3h").assert().code(2);
    assert_eq!(world.fake().received("tools/call").len(), 1);
}

#[test]
fn a_hot_setting_reaches_a_live_pool_and_a_change_that_cannot_be_loaded_is_undone() {
    let world = World::with_server(Fake::tools(["work"]));
    let mcpx = |line: &str| world.mcpx(line.split(' '));
    let project = world.write(".mcpx.json", "{}");
    assert_eq!(mcpx("call fake.work").stdout(), "work\n");
    let server = world.fake().pids()[0];

    claim("promise:settings.hot");
    let set = mcpx("settings set pool.idleTimeout 1ms").stdout();
    assert_eq!(set, "pool.idleTimeout = 1ms (runtime)\n");
    wait_until("the server to end", || !world.processes().contains(&server));

    mcpx("settings set mcp.passthrough fake").stdout();
    let unknown = mcpx("settings set mcp.passthrough absent").assert().code(2);
    unknown.stderr(contains("unknown server `absent`"));
    assert_eq!(mcpx("settings get mcp.passthrough").stdout(), "fake\n");

    world.write(world.config_file(), "{ broken");
    let persist = mcpx("settings set pool.idleTimeout 1h --persist project");
    persist.assert().code(2).stderr(contains("config.json:1:"));
    let change = json!({"value": "1h", "persist": "project"});
    world
        .http()
        .put("/v1/settings/pool.idleTimeout", change)
        .assert_status(400);
    assert_eq!(world.read(project), "{}");
    assert_eq!(mcpx("settings get pool.idleTimeout").stdout(), "1ms\n");
}

#[test]
fn unset_with_persist_removes_the_key_however_it_is_spelled() {
    let world = World::with_server(Fake::tools(["get_a", "get_b"]));
    let text = r#"{"search.limit": 1, "search": {"limit": 1}, "tasks": {"ttl": "1h"}}"#;
    world.write(".mcpx.json", text);
    let rows = || world.mcpx(["search", "get"]).stdout().lines().count();
    assert_eq!(rows(), 1);

    claim("promise:settings.unset-persists");
    world
        .mcpx("settings unset search.limit --persist project".split(' '))
        .stdout();

    assert_eq!(
        world.read(".mcpx.json").replace(' ', ""),
        r#"{"search":{},"tasks":{"ttl":"1h"}}"#
    );
    assert_eq!(rows(), 2);
}

#[test]
fn a_value_names_its_file_variable_or_flag() {
    let world = World::new();
    world.set("tasks.ttl", "1h");
    let project = world.write(".mcpx.json", r#"{"elicit": {"ttl": "1m"}}"#);
    let named = world.write("named.json", r#"{"elicit": {"ttl": "2m"}}"#);
    let origin = |line: &str| {
        let run = world
            .mcpx(["settings", "get", "--json"])
            .args(line.split(' '));
        let row = run.env("MCPX_ASK_WAIT", "1s").json();
        json!([row["origin"], row["owner"]])
    };
    for has_daemon in [false, true] {
        has_daemon.then(|| world.start_daemon());
        assert_eq!(origin("tasks.ttl"), json!([world.config_file(), "user"]));
        assert_eq!(origin("elicit.ttl"), json!([project, "project"]));
        assert_eq!(
            origin("elicit.ttl --config named.json"),
            json!([named, "named"])
        );
        assert_eq!(origin("ask.wait"), json!(["MCPX_ASK_WAIT", null]));
        assert_eq!(
            origin("ask.wait --ask-wait 2s"),
            json!(["--ask-wait", null])
        );
        assert_eq!(origin("search.limit"), json!([null, null]));
    }
    let listed = world.mcpx(["settings", "list"]).stdout();
    assert!(
        listed.contains(&format!("file {}", project.display())),
        "{listed}"
    );
}

#[test]
fn a_change_that_needs_a_restart_is_a_warning_until_then() {
    let world = World::new();
    world.set("search.limit", 1).start_daemon();
    world.set("daemon.port", ANY_PORT);
    let status = world.mcpx(["status"]).assert().success();
    status.stderr(contains("`daemon.port` has changed"));
    assert_eq!(
        world.mcpx(["settings", "get", "daemon.port"]).stdout(),
        "none\n"
    );
    let restart = world.mcpx(["restart", "--daemon"]).assert();
    restart.stdout(contains("endpoint")).stderr("");
}

#[test]
fn no_daemon_takes_a_setting_of_the_command() {
    let world = World::new();
    let set = world.mcpx("settings set daemon.timeout 1m".split(' '));
    set.assert().code(2).stderr(contains("is a client setting"));
    assert!(world.processes().is_empty());
    let http = world.http();
    http.put("/v1/settings/daemon.timeout", json!({"value": "1m"}))
        .assert_status(400);
    let with_header = http.header("X-Mcpx-Settings", json!({"daemon.timeout": "1m"}));
    with_header.get("/v1/settings").assert_status(400);
}

#[test]
fn persisting_a_value_that_another_source_beats_says_so() {
    let world = World::new();
    world.set("tasks.ttl", "1h");
    world.write(".mcpx.json", r#"{"search": {"limit": 1}}"#);
    let mcpx = |line: &str| world.mcpx(line.split(' ')).assert().success();
    mcpx("servers list --daemon-port 0");

    mcpx("settings set search.limit 2 --persist user").stderr(contains(".mcpx.json comes first"));
    mcpx("settings set daemon.port none --persist user")
        .stdout("daemon.port = 0 (flag)\n")
        .stderr(contains("--daemon-port comes first"));
    mcpx("settings set search.limit 3 --persist project").stderr("");
}

#[test]
fn a_daemons_flag_that_reaches_no_daemon_is_a_warning() {
    let world = World::new();
    for line in ["status", "stop", "settings set tasks.ttl 1h --persist user"] {
        let run = world.mcpx(line.split(' ')).args(["--pool-max", "3"]);
        run.assert()
            .success()
            .stderr(contains("none has --pool-max"));
    }
}
