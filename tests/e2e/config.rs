use mcpx_harness::{Fake, Item, Step, World, contains, fakemcp_path, json};

use crate::column;

fn config_of(servers: &[(&str, &str)]) -> String {
    let entry = |(name, command): &(&str, &str)| (name.to_string(), json!({"command": command}));
    json!({"mcpServers": servers.iter().map(entry).collect::<serde_json::Map<_, _>>()}).to_string()
}

#[test]
fn files_merge_nearest_first() {
    let world = World::new();
    world.write(
        world.config_file(),
        config_of(&[("a", "user"), ("e", "user")]),
    );
    world.write(".mcpx.json", config_of(&[("a", "above"), ("d", "above")]));
    world.write(
        "sub/.mcp.json",
        config_of(&[("a", "hosts"), ("b", "hosts"), ("c", "hosts")]),
    );
    world.write(
        "sub/.mcpx/config.json",
        config_of(&[("a", "folder"), ("b", "folder")]),
    );
    world.write_trusted("sub/.mcpx.json", config_of(&[("a", "nearest")]));

    let servers = world
        .mcpx(["servers", "list", "--json"])
        .current_dir("sub")
        .json();

    assert_eq!(column(&servers, "name"), json!(["a", "b", "c", "d", "e"]));
    assert_eq!(
        column(&servers, "command"),
        json!([["nearest"], ["folder"], ["hosts"], ["above"], ["user"]])
    );
}

#[test]
fn settings_merge_by_key() {
    let world = World::new();
    world
        .set("pool.callTimeout", "1s")
        .set("pool.startTimeout", "2s");
    world.write(".mcpx.json", r#"{"pool": {"callTimeout": "3s"}}"#);
    let get = |key| world.mcpx(["settings", "get", key]).stdout();
    assert_eq!(
        [get("pool.callTimeout"), get("pool.startTimeout")],
        ["3s\n", "2s\n"]
    );
}

#[test]
fn a_named_file_is_the_only_one() {
    let world = World::new();
    world.write(".mcpx.json", config_of(&[("found", "x")]));
    world.write("named.json", config_of(&[("named", "x")]));
    let list = || world.mcpx(["servers", "list", "--json"]);
    for run in [
        list().args(["--config", "named.json"]),
        list().env("MCPX_CONFIG", "named.json"),
    ] {
        assert_eq!(column(&run.json(), "name"), json!(["named"]));
    }
    list()
        .args(["--config", "absent.json"])
        .assert()
        .code(2)
        .stderr(contains("absent.json"));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let world = World::new();
    let text = "\u{feff}// mine\r\n\r\n{ /* all */ \"mcpServers\": {\"a\": {\"command\": \"x\", \"args\": [\"//\", 80,],},},}\r\n";
    world.write_trusted(".mcpx.json", text);
    let servers = world.mcpx(["servers", "list", "--json"]).json();
    assert_eq!(servers[0]["command"], json!(["x", "//", "80"]));
}

#[test]
fn an_error_names_the_file_the_place_and_the_cause() {
    let world = World::new();
    for (text, place, cause) in [
        ("{\n  \"a\": 1\n  \"b\": 2}", "2:9", "comma"),
        ("[]", "1:1", "must be an object"),
        (
            "{\"pool\":\n {\"callTimeout\": 30}}",
            "2:18",
            "`30` is not a duration",
        ),
        (
            r#"{"mcpServers":{"é":{"args":"x"}}}"#,
            "1:28",
            "`args` of `é` must be an array",
        ),
        (r#"{"mcpServers":{"a":{},"a":{}}}"#, "1:23", "appears twice"),
        (
            r#"{"mcpServers":{"a":{"mcpx":{"namespace":"1 bad-ns"}}}}"#,
            "1:41",
            "`1 bad-ns`",
        ),
        (
            r#"{"mcpServers":{"a":{"mcpx":{"timeout":"1s"}}}}"#,
            "1:29",
            "unknown key `mcpx.timeout`",
        ),
    ] {
        world.write(".mcpx.json", text);
        world
            .mcpx(["ls"])
            .assert()
            .code(2)
            .stderr(contains(format!(".mcpx.json:{place}: ")))
            .stderr(contains(cause));
    }
    assert_eq!(world.mcpx(["status", "--json"]).json()["running"], false);
}

#[test]
fn an_unknown_setting_is_a_warning() {
    let world = World::with_server(Fake::tools(["work"]));
    world.set("pool.calTimeout", "1s");
    world
        .mcpx(["call", "fake.work"])
        .assert()
        .success()
        .stdout("work\n")
        .stderr(contains("unknown setting `pool.calTimeout`"));
}

#[test]
fn a_server_gets_its_variables_expanded_and_runs_beside_its_file() {
    let world = World::new();
    let mut entry = world.install("fake", Fake::tool("who", [Step::Process]));
    entry["env"] = json!({"KEY": "${SECRET}-${ABSENT:-none}-${env:SECRET}"});
    world.write_trusted(
        ".mcpx/config.json",
        json!({"mcpServers": {"fake": entry}}).to_string(),
    );
    world.write("sub/file", "");

    let server = world
        .mcpx(["call", "fake.who"])
        .env("SECRET", "s3")
        .current_dir("sub")
        .json();

    assert_eq!(server["env"]["KEY"], "s3-none-s3");
    assert_eq!(server["cwd"], json!(world.work_dir()));
}

#[test]
fn a_relative_command_starts_from_the_servers_directory() {
    let world = World::new();
    world.write_trusted(
        ".mcpx.json",
        r#"{"mcpServers": {"demo": {"command": "./server", "cwd": "bin"}}}"#,
    );
    let beside = world.write("bin/file", "");
    std::os::unix::fs::symlink(fakemcp_path(), beside.with_file_name("server")).unwrap();
    assert_eq!(
        world.mcpx(["call", "demo.add", "a=1", "b=2"]).json(),
        json!({"sum": 3})
    );
}

#[test]
fn a_server_that_cannot_be_used_says_why_and_hides_no_other() {
    let world = World::with_server(Fake::tools(["work"]));
    let causes = [
        (
            "remote",
            json!({"url": "http://127.0.0.1:1/mcp", "auth": {"type": "other"}}),
            "`auth.type` must be",
        ),
        (
            "unset",
            json!({"command": "x", "env": {"KEY": "${ABSENT}"}}),
            "`env.KEY`: the variable `ABSENT`",
        ),
        (
            "twin",
            json!({"command": "x", "mcpx": {"namespace": "fake"}}),
            "belongs to `fake`",
        ),
        ("empty", json!({}), "no `command`"),
        ("off", json!({"command": "x", "disabled": true}), "disabled"),
    ];
    for (name, entry, _) in &causes {
        world.set(&format!("mcpServers.{name}"), entry.clone());
    }

    assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "work\n");
    for (name, _, cause) in causes {
        world
            .mcpx(["ls", name])
            .assert()
            .code(1)
            .stderr(contains(cause));
    }
    assert!(!world.mcpx(["ls"]).stdout().contains("off"));
}

#[test]
fn an_entry_that_launches_mcpx_serve_is_skipped() {
    let world = World::with_server(Fake::new());
    world.write(".mcp.json", r#"{"mcpServers": {"gateway": {"type": "stdio", "command": "/bin/mcpx", "args": ["serve"]}}}"#);
    assert_eq!(
        column(&world.mcpx(["servers", "list", "--json"]).json(), "name"),
        json!(["fake"])
    );
}

#[test]
fn an_edit_reaches_a_running_daemon_and_restarts_only_what_changed() {
    let world = World::with_servers([
        ("kept", Fake::tools(["work"])),
        ("changed", Fake::tools(["work"])),
    ]);
    world.mcpx(["ls"]).assert().success();

    world.add_server("added", Fake::tools(["work"]));
    world
        .set("mcpServers.kept.mcpx.callTimeout", "1h")
        .set("mcpServers.changed.env.NEW", "1");

    assert_eq!(
        column(&world.mcpx(["ls", "--json"]).json(), "tools"),
        json!([1, 1, 1])
    );
    assert_eq!(
        ["kept", "changed"].map(|name| world.upstream(name).pids().len()),
        [1, 2]
    );
}

#[test]
fn a_call_in_flight_outlives_its_servers_removal() {
    let world =
        World::with_server(Fake::tool("held", [Step::Hold("go".into())]).with(Item::tool("quick")));
    assert_eq!(world.mcpx(["call", "fake.quick"]).stdout(), "quick\n");
    let call = world.mcpx(["call", "fake.held"]).spawn();
    world.fake().wait_for(2, "tools/call");

    world.set("mcpServers", json!({}));
    assert_eq!(world.mcpx(["ls", "--json"]).json(), json!([]));
    world.fake().release("go");

    assert_eq!(call.stdout(), "held\n");
}

#[test]
fn while_a_file_is_broken_the_daemon_keeps_the_old_config_and_commands_warn() {
    let world = World::with_server(Fake::tools(["work"]));
    world.start_daemon();
    let good = world.read(world.config_file());

    world.write(world.config_file(), "{ broken");
    world
        .mcpx(["call", "fake.work"])
        .assert()
        .success()
        .stdout("work\n")
        .stderr(contains("config.json:1:"));
    assert!(world.mcpx(["log"]).stdout().contains("last good config"));

    world.write(world.config_file(), good);
    world
        .mcpx(["call", "fake.work"])
        .assert()
        .success()
        .stderr("");
}
