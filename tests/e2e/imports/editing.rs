//! What an import does to the file that it writes.

use mcpx_harness::{World, contains, json};

use super::{assert_mentions, import, servers};
use crate::column;

const TWO: &str = r#"{"mcpServers": {"a": {"command": "theirs"}, "b": {"command": "b"}}}"#;

#[test]
fn comments_stay_and_a_second_import_changes_nothing() {
    let world = World::new();
    let mine =
        "// top\n{\"mcpServers\": {\n  // mine\n  \"b\": {\"command\": \"b\", \"args\": []}\n}}\n";
    world.write(".mcpx.json", mine);
    import(&world, "host.json", TWO);
    let once = world.read(".mcpx.json");
    assert_mentions(&once, &["// top", "// mine", "theirs"]);
    let again = world
        .mcpx(["servers", "import", "host.json", "--json"])
        .json();
    assert_eq!(
        column(&again["servers"], "outcome"),
        json!(["unchanged", "unchanged"])
    );
    assert_eq!(world.read(".mcpx.json"), once);
    assert_eq!(world.read("host.json"), TWO);
}

#[test]
fn a_different_server_of_the_same_name_stays_unless_forced() {
    let world = World::new();
    world.write(
        ".mcpx.json",
        r#"{"mcpServers": {"a": {"command": "mine"}}}"#,
    );
    world.write("host.json", TWO);
    let run = || world.mcpx(["servers", "import", "host.json"]);
    let refused = run().assert().code(1);
    refused.stderr(contains("a different server named `a`"));
    assert_eq!(
        servers(&world),
        json!({"a": {"command": "mine"}, "b": {"command": "b"}})
    );
    run().args(["--force"]).assert().success();
    assert_eq!(servers(&world)["a"]["command"], "theirs");
}

#[test]
fn persist_chooses_the_file_and_a_namesake_in_another_is_pointed_out() {
    let world = World::new();
    world.write_trusted(
        ".mcpx.json",
        r#"{"mcpServers": {"a": {"command": "mine"}}}"#,
    );
    world.write("host.json", TWO);
    let run = world.mcpx(["servers", "import", "host.json", "--persist", "user"]);
    run.assert().success().stderr(contains("used in its place"));
    assert!(world.read(world.config_file()).contains("theirs"));
    let said = import(&world, "b.json", r#"{"servers": {"b": {"command": "c"}}}"#);
    assert_mentions(&said, &["hides a different server"]);
}

#[test]
fn a_bad_entry_is_skipped_with_its_cause_and_stops_no_other() {
    let world = World::new();
    let file = json!({"mcpServers": {
        "good": {"command": "x"},
        "list": {"command": "x", "args": "y"},
        "none": {},
        "option": {"command": "x", "mcpx": {"callTimeout": "soon"}},
        "socket": {"type": "ws", "url": "ws://localhost"},
    }});
    let said = import(&world, "host.json", file);
    assert_mentions(
        &said,
        &["must be an array", "no `command`", "`soon`", "`ws`"],
    );
    assert_eq!(servers(&world), json!({"good": {"command": "x"}}));
}

#[test]
fn a_file_that_cannot_be_imported_is_named_and_nothing_is_written() {
    let world = World::new();
    world.write("bad.json", "{\n  \"servers\": ]");
    world.write("bad.toml", "a = 1\n[mcp_servers");
    world.write("none.json", "[]");
    let huge = std::fs::File::create(world.work_dir().join("huge.json")).unwrap();
    huge.set_len(65 << 20).unwrap();
    for (file, cause) in [
        ("bad.json", "bad.json:2:"),
        ("bad.toml", "bad.toml:2:"),
        ("none.json", "has no servers"),
        ("huge.json", "64 MiB"),
        ("gone.json", "gone.json"),
    ] {
        let run = world.mcpx(["servers", "import", file]).assert();
        run.code(2).stderr(contains(cause));
    }
    assert!(!world.work_dir().join(".mcpx.json").exists());
}

#[test]
fn taking_the_namespace_of_a_server_in_another_file_is_pointed_out() {
    let world = World::new();
    world.set("mcpServers.a_b.command", "mine");
    world.write(".mcpx.json", "{}");
    let said = import(
        &world,
        "b.json",
        r#"{"servers": {"a-b": {"command": "c"}}}"#,
    );
    assert_mentions(&said, &["takes the namespace of `a_b`"]);
}
