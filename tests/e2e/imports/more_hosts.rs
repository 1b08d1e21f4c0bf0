//! The files of Copilot, Gemini CLI, Windsurf, Zed, Cline and Goose, and flat files.

use mcpx_harness::{Run, Value, World, contains, json};

use super::{assert_mentions, import, servers};
use crate::column;

const URL: &str = "https://a.example/mcp";
const MOVERS: [&str; 4] = [
    "CLINE_DIR",
    "COPILOT_HOME",
    "GEMINI_CLI_HOME",
    "XDG_CONFIG_HOME",
];
const CLINE_3: &str =
    "Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json";

/// A file with one server, in the format that its path calls for.
fn text_for(path: &str) -> &'static str {
    match path {
        ".github/mcp.json" => r#"{"a": {"command": "x"}}"#,
        _ if path.contains("zed/") => r#"{"context_servers": {"a": {"command": "x"}}}"#,
        _ if path.contains("goose/") => "extensions:\n  a: {type: stdio, cmd: x}",
        _ => r#"{"mcpServers": {"a": {"command": "x"}}}"#,
    }
}

fn init(world: &World) -> Run {
    MOVERS
        .into_iter()
        .fold(world.mcpx(["init", "--json"]), Run::env_remove)
}

#[test]
fn init_finds_and_reads_the_file_of_each_host() {
    let world = World::new();
    let (work, home) = (world.work_dir(), world.home());
    let files = [
        (&work, ".github/mcp.json"),
        (&work, ".gemini/settings.json"),
        (&work, ".zed/settings.json"),
        (&home, ".copilot/mcp-config.json"),
        (&home, ".gemini/settings.json"),
        (&home, ".config/devin/mcp_config.json"),
        (&home, ".codeium/windsurf/mcp_config.json"),
        (&home, ".config/zed/settings.json"),
        (&home, ".config/goose/config.yaml"),
        (&home, ".cline/data/settings/cline_mcp_settings.json"),
        (&home.join(".config"), CLINE_3),
        (&home.join("Library/Application Support"), CLINE_3),
    ]
    .map(|(folder, path)| world.write(folder.join(path), text_for(path)));
    assert_eq!(column(&init(&world).json()["found"], "file"), json!(files));
}

#[test]
fn init_follows_the_variables_that_move_their_folders() {
    let world = World::new();
    let (mut run, mut files) = (init(&world), Vec::new());
    for (variable, path) in [
        ("COPILOT_HOME", "mcp-config.json"),
        ("GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("CLINE_DIR", "data/settings/cline_mcp_settings.json"),
    ] {
        let folder = world.root().join(variable);
        files.push(world.write(folder.join(path), text_for(path)));
        run = run.env(variable, folder);
    }
    assert_eq!(column(&run.json()["found"], "file"), json!(files));
}

/// Imports a file of the user's with these servers, and gives what the project's config then has.
fn from_home(world: &World, path: &str, entries: Value) -> Value {
    import(
        world,
        world.home().join(path),
        json!({"mcpServers": entries}),
    );
    servers(world)
}

#[test]
fn gemini_has_bare_variables_milliseconds_and_a_file_of_switches() {
    let world = World::new();
    let states = r#"{"off": {"enabled": false}, "web": {"enabled": true}}"#;
    world.write(
        world.home().join(".gemini/mcp-server-enablement.json"),
        states,
    );
    let entries = json!({
        "local": {"command": "x", "args": ["$DIR/a", "${B:-c}", "US$5 a$b $"], "timeout": 5000},
        "Off": {"command": "x"},
        "web": {"httpUrl": URL, "url": "https://a.example/sse", "headers": {"Team": "$TEAM"}},
    });
    assert_eq!(
        from_home(&world, ".gemini/settings.json", entries),
        json!({
            "local": {"command": "x", "args": ["${DIR}/a", "${B:-c}", "US$5 a$b $"], "mcpx": {"callTimeout": "5000ms"}},
            "Off": {"command": "x", "disabled": true},
            "web": {"url": URL, "headers": {"Team": "${TEAM}"}},
        })
    );
}

#[test]
fn copilots_tool_lists_and_disabled_servers_carry_over() {
    let world = World::new();
    world.write(
        world.home().join(".copilot/settings.json"),
        r#"{"disabledMcpServers": ["web"]}"#,
    );
    let entries = json!({
        "local": {"type": "local", "command": "x", "tools": ["*"], "timeout": 900},
        "web": {"type": "http", "url": URL, "tools": ["get"]},
    });
    assert_eq!(
        from_home(&world, ".copilot/mcp-config.json", entries),
        json!({
            "local": {"command": "x", "mcpx": {"callTimeout": "900ms"}},
            "web": {"url": URL, "disabled": true, "mcpx": {"tools": ["get"]}},
        })
    );
}

#[test]
fn only_windsurfs_file_can_quote_a_file_and_that_counts_as_a_secret() {
    let world = World::new();
    world.write(world.home().join("word"), "hush\n");
    let entry =
        json!({"serverUrl": URL, "headers": {"Word": "${file:~/word}"}, "disabledTools": ["drop"]});
    let written = from_home(
        &world,
        ".codeium/windsurf/mcp_config.json",
        json!({"a": entry}),
    );
    assert_eq!(written["a"]["headers"]["Word"], "${MCP_INPUT_A_WORD}");
    assert_eq!(written["a"]["mcpx"], json!({"excludeTools": ["drop"]}));
    let written = from_home(&world, ".cursor/mcp.json", json!({"b": entry}));
    assert_eq!(written["b"]["headers"]["Word"], "$${file:~/word}");
}

#[test]
fn clines_transport_may_be_nested_and_its_timeout_is_in_seconds() {
    let entries = json!({
        "new": {"transport": {"type": "streamableHttp", "url": URL}, "disabled": true},
        "old": {"transportType": "sse", "url": URL, "command": "x", "timeout": 60, "autoApprove": []},
    });
    assert_eq!(
        from_home(&World::new(), "cline_mcp_settings.json", entries),
        json!({
            "new": {"url": URL, "disabled": true},
            "old": {"type": "sse", "url": URL, "mcpx": {"callTimeout": "60s"}},
        })
    );
}

#[test]
fn zeds_servers_import_in_both_shapes_and_its_extensions_are_named() {
    let world = World::new();
    let entries = json!({
        "new": {"source": "custom", "command": "x", "args": ["${A}"], "timeout": 90, "enabled": false},
        "old": {"command": {"path": "x", "args": ["y"], "env": null}, "settings": {}},
        "own": {"settings": {"a": 1}},
        "web": {"url": URL},
    });
    let said = import(
        &world,
        ".zed/settings.json",
        json!({"context_servers": entries}),
    );
    assert_mentions(&said, &["own: it is an extension"]);
    assert_eq!(
        servers(&world),
        json!({
            "new": {"command": "x", "args": ["$${A}"], "disabled": true, "mcpx": {"callTimeout": "90s"}},
            "old": {"command": "x", "args": ["y"]},
            "web": {"url": URL},
        })
    );
}

#[test]
fn gooses_extensions_import_with_their_variables_and_permissions() {
    let world = World::new();
    world.write(
        "goose/permission.yaml",
        "user:\n  never_allow: [local__drop]",
    );
    let text = "
extensions:
  developer: {type: builtin, name: developer, enabled: true}
  local:
    {type: stdio, name: local, cmd: x, args: [$A], envs: {A: b}, env_keys: [PIN], timeout: 300,
     available_tools: [], bundled: null, description: ''}
  web:
    type: streamable_http
    enabled: false
    uri: https://a.example/$PLACE
    envs: {WORD: hush}
    env_keys: [PLACE]
    headers: {Word: '${WORD}'}
    available_tools: [get]
";
    let said = import(&world, "goose/config.yaml", text);
    assert_mentions(&said, &["developer: it is a part of Goose", "set PIN"]);
    let mut written = servers(&world);
    let secrets = written["web"]
        .as_object_mut()
        .unwrap()
        .remove("envFile")
        .unwrap();
    assert_eq!(
        world.read(secrets.as_str().unwrap()),
        "MCP_INPUT_WEB_WORD=\"hush\"\n"
    );
    assert_eq!(
        written,
        json!({
            "local": {"command": "x", "args": ["$A"], "env": {"A": "b", "PIN": "${PIN}"},
                      "mcpx": {"callTimeout": "300s", "excludeTools": ["drop"]}},
            "web": {"url": "https://a.example/${PLACE}", "headers": {"Word": "${MCP_INPUT_WEB_WORD}"},
                    "disabled": true, "mcpx": {"tools": ["get"]}},
        })
    );
}

#[test]
fn a_flat_file_is_pointed_out_and_imports_with_its_empty_keys_ignored() {
    let world = World::new();
    let file = json!({
        "$schema": "a.json",
        "local": {"command": "x", "url": ""},
        "web": {"type": "http", "command": "", "url": URL},
    });
    world.write(".mcp.json", file.to_string());
    world
        .mcpx(["config"])
        .assert()
        .stderr(contains("mcpx servers import"));
    let said = import(&world, ".mcp.json", file);
    assert!(!said.contains("$schema"), "{said}");
    assert_eq!(
        servers(&world),
        json!({"local": {"command": "x"}, "web": {"url": URL}})
    );
}

#[test]
fn a_yaml_file_is_known_by_its_extension_in_any_case() {
    let world = World::new();
    let entry = "extensions:\n  notes:\n    type: stdio\n    cmd: notes-server\n";
    world.write("GOOSE.YAML", entry);
    world.mcpx(["servers", "import", "GOOSE.YAML"]).stdout();
    assert!(world.mcpx(["config"]).stdout().contains("notes-server"));
}
