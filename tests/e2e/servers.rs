use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use mcpx_harness::{Fake, Value, World, contains, fakemcp_path, json};

use crate::column;

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn init_add_and_call_work_from_nothing() {
    let world = World::new();
    world
        .mcpx(["init"])
        .assert()
        .success()
        .stdout(contains(".mcpx.json"));
    assert!(world.read(".mcpx.json").contains("mcpServers"));
    world
        .mcpx(["servers", "add", "demo", "--"])
        .args([fakemcp_path()])
        .assert()
        .success();
    assert_eq!(
        world.mcpx(["call", "demo.add", "a=2", "b=3"]).stdout(),
        "{\"sum\":5}\n"
    );
}

#[test]
fn init_never_overwrites() {
    let world = World::new();
    world.write(".mcpx.json", "// mine");
    world
        .mcpx(["init"])
        .assert()
        .code(1)
        .stderr(contains("already exists"));
    assert_eq!(world.read(".mcpx.json"), "// mine");
}

#[test]
fn add_writes_the_command_and_variables_as_given() {
    let world = World::new();
    let odd = "a \"b\"\\\n\u{1}é";
    let add = [
        "servers",
        "add",
        odd,
        "--env",
        "KEY=a=b",
        "--",
        "run",
        "--json",
        "--search-limit",
        odd,
    ];
    world.mcpx(add).assert().success();
    let entry =
        json!({"command": "run", "args": ["--json", "--search-limit", odd], "env": {"KEY": "a=b"}});
    assert_eq!(
        parsed(&world.read(".mcpx.json")),
        json!({"mcpServers": {odd: entry}})
    );
}

#[test]
fn add_can_write_to_the_users_file() {
    let world = World::new();
    world
        .mcpx("servers add a --persist user -- run".split(' '))
        .assert()
        .success();
    assert_eq!(
        parsed(&world.read(world.config_file()))["mcpServers"]["a"]["command"],
        "run"
    );
}

#[test]
fn add_then_remove_leaves_the_file_as_it_was() {
    let world = World::new();
    let text = "\u{feff}{\r\n  // Mine.\r\n  \"mcpServers\": {\r\n    \"z\": { \"command\": \"z\" }, // Last.\r\n  },\r\n}\r\n";
    let real = world.write("dotfiles/mcpx.json", text);
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, world.work_dir().join(".mcpx.json")).unwrap();

    world
        .mcpx("servers add a -- run".split(' '))
        .assert()
        .success();
    assert!(world.read(&real).contains("\"command\": \"run\",\r\n"));
    world.mcpx(["servers", "remove", "a"]).assert().success();

    assert_eq!(world.read(&real), text);
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn an_edit_that_cannot_be_made_changes_nothing() {
    let world = World::new();
    for (text, line, code, cause) in [
        ("{ broken", "servers add a -- run", 2, ".mcpx.json:1:"),
        ("{ broken", "servers remove a", 2, ".mcpx.json:1:"),
        (
            r#"{"mcpServers": []}"#,
            "servers add a -- run",
            2,
            "must be an object",
        ),
        (
            r#"{"search": 3}"#,
            "settings set search.limit 1 --persist project",
            2,
            "must be an object",
        ),
        (
            r#"{"mcpServers": {"a": {}}}"#,
            "servers add a -- run",
            1,
            "already has",
        ),
        ("{}", "servers remove a", 1, "no config file has"),
    ] {
        world.write(".mcpx.json", text);
        world
            .mcpx(line.split(' '))
            .assert()
            .code(code)
            .stderr(contains(cause));
        assert_eq!(world.read(".mcpx.json"), text);
    }
}

#[test]
fn edits_at_the_same_time_all_land() {
    let world = World::new();
    let add = |number: u8| {
        world
            .mcpx(["servers", "add", &format!("s{number}"), "--", "run"])
            .spawn()
    };
    for edit in (0..8).map(add).collect::<Vec<_>>() {
        edit.finish().success();
    }
    assert_eq!(
        parsed(&world.read(".mcpx.json"))["mcpServers"]
            .as_object()
            .unwrap()
            .len(),
        8
    );
}

#[test]
fn list_starts_no_server_and_shows_no_secret() {
    let world = World::with_server(Fake::new());
    world.set(
        "mcpServers.keyed",
        json!({"command": "run", "args": ["${SECRET}"], "env": {"KEY": "hunter2"}}),
    );
    let listed = world
        .mcpx(["servers", "list"])
        .env("SECRET", "hunter2")
        .stdout();
    assert!(
        listed.ends_with("keyed  stopped  run ${SECRET}\n"),
        "{listed}"
    );
    assert!(
        !world
            .mcpx(["status", "--json"])
            .stdout()
            .contains("hunter2")
    );
    assert!(world.fake().pids().is_empty());
}

#[test]
fn v1_adds_and_removes_servers() {
    let world = World::with_server(Fake::new());
    let http = world.http();
    let names = || column(&http.get("/v1/servers").ok()["servers"], "name");

    let added = http
        .post("/v1/servers", json!({"name": "a/b c", "command": "run"}))
        .ok();
    assert_eq!(added["file"], json!(world.config_file()));
    assert_eq!(names(), json!(["fake", "a/b c"]));

    http.delete("/v1/servers/a%2Fb%20c").ok();
    assert_eq!(names(), json!(["fake"]));
    http.delete("/v1/servers/absent").assert_status(404);
    http.post(
        "/v1/servers",
        json!({"name": "a", "command": "run", "persist": "project"}),
    )
    .assert_status(409);
}

#[test]
fn a_server_added_to_a_file_elsewhere_still_finds_a_path_typed_here() {
    let world = World::new();
    world.write(
        "script.json",
        r#"{"tools": [{"listing": {"name": "found"}}]}"#,
    );
    let add = world.mcpx(["servers", "add", "near", "--persist", "user", "--"]);
    add.args([fakemcp_path()])
        .args(["--script", "script.json"])
        .stdout();
    assert_eq!(world.mcpx(["call", "near.found"]).stdout(), "found\n");
}

#[test]
fn a_wrapped_mcpx_serve_is_skipped_and_enabled_false_disables() {
    let world = World::new();
    world.set(
        "mcpServers.own",
        json!({"command": "sh", "args": ["-c", "mcpx serve ${UNSET}"]}),
    );
    world.set("mcpServers.off", json!({"command": "x", "enabled": false}));
    let servers = world.mcpx(["servers", "list", "--json"]).json();
    assert_eq!(crate::column(&servers, "state"), json!(["disabled"]));
}

#[test]
fn remove_takes_a_namespace_too() {
    let fakes = ["web-kit", "notes"].map(|name| (name, Fake::tools(["work"])));
    let world = World::with_servers(fakes);
    world.mcpx(["servers", "remove", "web_kit"]).stdout();
    assert_eq!(
        column(&world.mcpx(["ls", "--json"]).json(), "namespace"),
        json!(["notes"])
    );
}
