//! What a host had turned off stays off.

use mcpx_harness::{Value, World, json};

use super::{assert_mentions, import, servers};

/// Imports opencode's servers `db`, `db2` and `web`, under these rules as they are written.
fn from_opencode(rules: &str) -> (Value, String) {
    let (world, server) = (World::new(), json!({"type": "local", "command": ["x"]}));
    let all = json!({"db": server, "db2": server, "web": server});
    let said = import(
        &world,
        "opencode.json",
        format!(r#"{{"mcp": {all}, {rules}}}"#),
    );
    let written = servers(&world);
    (
        json!(["db", "db2", "web"].map(|it| &written[it]["mcpx"])),
        said,
    )
}

#[test]
fn opencodes_globs_and_permissions_turn_tools_off_in_their_order() {
    let off = json!({"excludeTools": ["*"]});
    assert_eq!(
        from_opencode(r#""tools": {"db*": false}"#).0,
        json!([off, off, null])
    );
    assert_eq!(
        from_opencode(r#""permission": "deny""#).0,
        json!([off, off, off])
    );
    let allowed =
        from_opencode(r#""permission": {"*": "deny", "db_get_*": "allow", "web_*": "ask"}"#);
    assert_eq!(allowed.0, json!([{"tools": ["get_*"]}, off, null]));
    assert_mentions(&allowed.1, &["web: the host asks before"]);
    let overruled = from_opencode(r#""permission": {"db_get": "allow", "*": "deny"}"#);
    assert_eq!(overruled.0, json!([off, off, off]));
    let excepted = from_opencode(r#""permission": {"db_drop*": "deny", "db_drop_temp": "allow"}"#);
    assert_eq!(excepted.0, json!([{"excludeTools": ["drop*"]}, null, null]));
    assert_mentions(&excepted.1, &["`db_drop_temp` stays off"]);
}

#[test]
fn geminis_lists_and_each_hosts_filters_carry_over() {
    let world = World::new();
    let settings = json!({
        "mcp": {"allowed": ["a", "b", "d"], "excluded": ["b"]},
        "mcpServers": {
            "a": {"command": "x", "includeTools": ["get"], "excludeTools": ["drop"]},
            "b": {"command": "x"},
            "c": {"command": "x"},
            "d": {"command": "x", "tools": [], "disabledTools": ["put"]},
        },
    });
    import(&world, ".gemini/settings.json", settings);
    let expected = json!({
        "a": {"command": "x", "mcpx": {"tools": ["get"], "excludeTools": ["drop"]}},
        "b": {"command": "x", "disabled": true},
        "c": {"command": "x", "disabled": true},
        "d": {"command": "x", "mcpx": {"excludeTools": ["put", "*"]}},
    });
    assert_eq!(servers(&world), expected);
}

#[test]
fn claude_codes_denied_tools_stay_off() {
    let world = World::new();
    let rules = json!({"permissions": {"deny": ["Bash(rm:*)", "mcp__db__drop", "mcp__web"]}});
    world.write(
        world.home().join(".claude/settings.json"),
        rules.to_string(),
    );
    let all = json!({"mcpServers": {"db": {"command": "x"}, "web": {"command": "x"}}});
    import(&world, world.home().join(".claude.json"), all);
    let written = servers(&world);
    assert_eq!(
        json!(["db", "web"].map(|it| &written[it]["mcpx"]["excludeTools"])),
        json!([["drop"], ["*"]])
    );
}

#[test]
fn a_projects_file_is_imported_under_the_users_rules() {
    let world = World::new();
    world.write(
        world.root().join("config/opencode/opencode.json"),
        r#"{"tools": {"db*": false}}"#,
    );
    import(
        &world,
        "opencode.json",
        json!({"mcp": {"db": {"type": "local", "command": ["x"]}}}),
    );
    let state = json!({"projects": {world.work_dir().to_str().unwrap(): {"disabledMcpjsonServers": ["web"]}}});
    world.write(world.home().join(".claude.json"), state.to_string());
    let docker = json!({"command": "docker", "args": ["run", "-e", "TOKEN", "-e", "A=b", "image"]});
    import(&world, ".mcp.json", json!({"mcpServers": {"web": docker}}));
    let written = servers(&world);
    assert_eq!(written["db"]["mcpx"], json!({"excludeTools": ["*"]}));
    assert_eq!(
        (&written["web"]["disabled"], &written["web"]["mcpx"]),
        (&json!(true), &json!({"passEnv": ["TOKEN"]}))
    );
}
