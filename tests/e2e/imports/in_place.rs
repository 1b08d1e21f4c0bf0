//! `.mcp.json` means where it is what it means when it is imported.

use mcpx_harness::{Fake, Item, Step, World, contains, json};

use crate::column;

#[test]
fn a_hosts_spellings_hold_where_the_file_is() {
    let world = World::new();
    let mut entry = world.install(
        "fake",
        Fake::tools(["hidden", "denied"]).with(Item::tool("where").steps([Step::Process])),
    );
    let mut args = json!([
        "-c",
        r#"GIVEN=$0 exec "$@""#,
        "${AUTH} ${workspaceFolder}",
        entry["command"]
    ]);
    args.as_array_mut()
        .unwrap()
        .extend(entry["args"].as_array().unwrap().clone());
    entry =
        json!({"command": "sh", "args": args, "env": {"AUTH": "a"}, "disabledTools": ["hidden"]});
    world.write_trusted(
        ".mcp.json",
        json!({"mcpServers": {"fake": entry}}).to_string(),
    );
    world.write(
        ".claude/settings.json",
        r#"{"permissions": {"deny": ["mcp__fake__denied"]}}"#,
    );
    let observe = || {
        let given = world.mcpx(["call", "fake.where"]).json()["env"]["GIVEN"].take();
        (
            given,
            column(&world.mcpx(["ls", "fake", "--json"]).json(), "name"),
        )
    };
    let expected = (
        json!(format!("${{AUTH}} {}", world.work_dir().display())),
        json!(["where"]),
    );
    assert_eq!(observe(), expected);
    world.mcpx(["servers", "import", ".mcp.json"]).stdout();
    world.write(".mcp.json", "{}");
    assert_eq!(observe(), expected);
}

#[test]
fn a_filter_or_a_scope_outside_the_mcpx_block_is_an_error() {
    for (file, key, value) in [
        (".mcpx.json", "excludeTools", json!(["drop"])),
        (".mcpx.json", "scope", json!("session")),
        (".mcp.json", "scope", json!("session")),
    ] {
        let world = World::new();
        world.write(
            file,
            json!({"mcpServers": {"db": {"command": "x", key: value}}}).to_string(),
        );
        let shown = world.mcpx(["trust"]).assert().code(2);
        shown.stderr(contains(format!(
            r#"does nothing here; write "mcpx": {{"{key}""#
        )));
    }
}
