//! Secrets stay out of projects' files, listings, errors and the log.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use mcpx_harness::{Fake, Item, Step, World, json};

use super::{mcpx, report, reporter, said};

const KEY: &str = "sk-0123456789abcdef0123";

#[test]
fn a_key_in_a_command_line_or_a_mistyped_url_is_never_printed() {
    let world = World::new();
    let servers = json!({
        "line": {"command": format!("srv --token {KEY}")},
        "shell": {"command": "sh", "args": ["-c", format!("echo bad --api-key {KEY} >&2")]},
        "slash": {"url": format!("https:/127.0.0.1/mcp?key={KEY}")},
        "bare": {"url": format!("me:{KEY}@127.0.0.1/mcp?key={KEY}")},
    });
    world.set("mcpServers", servers);
    for command in [
        "ls",
        "status",
        "servers list",
        "doctor",
        "config",
        "call line.a",
        "log",
    ] {
        for format in [None, Some("--json")] {
            let printed = said(world.mcpx(command.split(' ').chain(format)));
            assert!(
                printed.contains("line") && !printed.contains(KEY),
                "{command}: {printed}"
            );
        }
    }
}

#[test]
fn a_short_credential_is_masked_as_a_word_and_the_rest_stays_whole() {
    let tool = Item::tool("x7q").field("description", "Uses the pin x7q, not ax7qb");
    let fake = Fake::new().with(tool.steps([Step::ToolError("pin x7q is wrong".into())]));
    let world = World::with_server(fake);
    world.set("mcpServers.fake.env.DB_PASSWORD", "x7q");
    let listed = world.mcpx(["ls", "fake", "--json"]).json();
    assert_eq!(
        listed[0]["description"],
        "Uses the pin ${DB_PASSWORD}, not ax7qb"
    );
    assert!(said(world.mcpx(["call", "fake.x7q"])).contains("pin ${DB_PASSWORD} is wrong"));
    assert!(
        world
            .mcpx(["log"])
            .stdout()
            .contains("pin ${DB_PASSWORD} is wrong")
    );
}

#[test]
fn an_import_keeps_secrets_out_of_the_project_and_the_server_still_has_them() {
    let world = World::new();
    let mut fake = world.install("fake", reporter());
    fake["env"] =
        json!({"API_KEY": "s3\"$x", "LEVEL": "info", "DB": "pg://me:pw-1@db/a", "ODD": KEY});
    let servers = json!({
        "fake": fake,
        "args": {"command": "x", "args": ["--token", "t0k", "--password=pw-2", "--db", "a.db", "${T_KEY:-pw-3}"]},
        "remote": {"url": "https://h.test/mcp?api_key=k-1", "headers": {"Authorization": "Bearer b-1", "Accept": "a/b"}},
        "client": {"url": "https://h.test/mcp?mode=fast", "oauth": {"clientId": "id", "clientSecret": "c-1"}},
    });
    let hosts = world.write(
        world.home().join(".claude.json"),
        json!({"mcpServers": servers}).to_string(),
    );
    let import = || {
        world
            .mcpx(["servers", "import", "--json"])
            .args([&hosts])
            .json()
    };
    import();

    let written = world.read(".mcpx.json");
    for secret in [
        "s3", "pw-1", KEY, "t0k", "pw-2", "pw-3", "k-1", "b-1", "c-1",
    ] {
        assert!(!written.contains(secret), "{secret} in {written}");
    }
    for plain in ["\"info\"", "a.db", "a/b", "mode=fast", "\"id\""] {
        assert!(written.contains(plain), "no {plain} in {written}");
    }
    let found = report(mcpx(&world));
    assert_eq!(
        json!(["API_KEY", "DB", "ODD"].map(|it| &found["env"][it])),
        json!(["s3\"$x", "pg://me:pw-1@db/a", KEY])
    );
    for file in fs::read_dir(world.config_file().with_file_name("env")).unwrap() {
        assert_eq!(
            file.unwrap().metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
    }
    assert_eq!(
        crate::column(&import()["servers"], "outcome"),
        json!(vec!["unchanged"; 4])
    );
}

#[test]
fn a_script_that_may_read_cannot_read_what_an_import_set_aside() {
    let world = World::new();
    let file = world.write(world.config_file().with_file_name("env/a.env"), "KEY=k");
    world.set("script.profiles.wide", json!({"read": ["/"]}));
    let source = format!("Deno.readTextFileSync({})", json!(file));
    crate::sandbox::fails(
        crate::sandbox::under("wide", &world, &source),
        1,
        "which is private",
    );
}
