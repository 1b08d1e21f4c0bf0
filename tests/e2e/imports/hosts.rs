//! Each host's own way of writing a server.

use mcpx_harness::{Fake, World, claim, json};

use super::{assert_mentions, import, servers};
use crate::column;

#[test]
fn each_hosts_file_imports_with_its_unmapped_fields_reported_and_mcpx_skipped() {
    let world = World::new();
    let fake = world.install("fake", Fake::tools(["a"]));
    let (command, args) = (&fake["command"], &fake["args"]);
    let odd = json!({"command": command, "args": args, "odd": 1});
    let own = json!({"command": "/opt/bin/mcpx", "args": ["serve"]});
    let line = [std::slice::from_ref(command), &args.as_array().unwrap()[..]].concat();
    let opencode = json!({
        "open": {"type": "local", "command": line, "environment": {"A": "1"}, "odd": 1},
        "off": {"type": "local", "command": ["x"], "enabled": false},
        "own": {"type": "local", "command": ["sh", "-c", "mcpx serve"]},
    });
    let codex = format!(
        "[mcp_servers.codex]\ncommand = {command}\nargs = {args}\nodd = 1\n\
         [mcp_servers.own]\ncommand = 'mcpx'\nargs = ['serve']"
    );
    let under = |key: &str, name: &str| json!({key: {name: odd, "own": own}}).to_string();

    claim("promise:config.other-hosts");
    for (path, text) in [
        ("claude_desktop_config.json", under("mcpServers", "claude")),
        (".cursor/mcp.json", under("mcpServers", "cursor")),
        (".vscode/mcp.json", under("servers", "code")),
        ("opencode.json", json!({"mcp": opencode}).to_string()),
        (".codex/config.toml", codex),
    ] {
        let said = import(&world, path, text);
        assert_mentions(&said, &["`odd` cannot be mapped", "own: it launches mcpx"]);
    }
    let written = servers(&world);
    assert_eq!(written["open"]["env"], json!({"A": "1"}));
    assert_eq!(written["off"], json!({"command": "x", "disabled": true}));
    assert_eq!(written.get("own"), None);
    let listed = world.mcpx(["ls", "--json"]).json();
    assert_eq!(
        column(&listed, "namespace"),
        json!(["claude", "cursor", "code", "open", "codex"])
    );
    assert_eq!(column(&listed, "tools"), json!([1, 1, 1, 1, 1]));
}

#[test]
fn claude_desktop_expands_nothing_and_claude_code_expands_variables() {
    let world = World::new();
    let file = |name: &str| json!({"mcpServers": {name: {"command": "x", "args": ["${A:-b}"]}}});
    import(&world, "claude_desktop_config.json", file("desktop"));
    import(&world, "app/.mcp.json", file("code"));
    assert_eq!(
        servers(&world),
        json!({
            "desktop": {"command": "x", "args": ["$${A:-b}"]},
            "code": {"command": "x", "args": ["${A:-b}"], "cwd": world.work_dir().join("app")},
        })
    );
}

#[test]
fn claude_codes_entries_for_this_project_win_and_those_of_others_are_named() {
    let world = World::new();
    let here = world.work_dir().display().to_string();
    let file = json!({
        "numStartups": 3,
        "mcpServers": {
            "both": {"type": "stdio", "command": "users", "args": [], "env": {}},
            "web": {"type": "sse", "url": "http://localhost/sse"},
        },
        "projects": {
            here: {"mcpServers": {"both": {"command": "projects"}}, "disabledMcpServers": ["web"]},
            "/elsewhere": {"mcpServers": {"far": {"command": "x"}}},
        },
    });
    let said = import(&world, world.home().join(".claude.json"), file);
    assert_mentions(&said, &["far: it belongs to the project /elsewhere"]);
    assert_eq!(
        servers(&world),
        json!({
            "both": {"command": "projects"},
            "web": {"type": "sse", "url": "http://localhost/sse", "disabled": true},
        })
    );
}

#[test]
fn half_a_surrogate_pair_elsewhere_in_the_file_does_no_harm() {
    let world = World::new();
    let text = r#"{"cut": "\ud83d", "mcpServers": {"a": {"command": "\ud83d\ude00-\\ud83d"}}}"#;
    import(&world, ".claude.json", text);
    assert_eq!(servers(&world)["a"]["command"], "😀-\\ud83d");
}

#[test]
fn vs_codes_variables_inputs_and_env_file_are_carried_over() {
    let world = World::new();
    world.write(
        "app/.env",
        "\u{feff}# keys\r\nA=file\r\n\r\nB=\"${x} y\"\r\n",
    );
    let file = json!({
        "inputs": [
            {"id": "api-key", "type": "promptString", "description": "Your key"},
            {"id": "path", "type": "promptString", "default": "/srv"},
        ],
        "servers": {"notes": {
            "command": "${userHome}${/}notes",
            "args": ["${workspaceFolder}/db", "${workspaceFolderBasename}", "${input:path}", "${A}"],
            "env": {"A": "own", "KEY": "${input:api-key}", "N": 3, "U": "${env:USER}"},
            "envFile": "${workspaceFolder}/.env",
            "cwd": "data",
        }},
    });
    let said = import(&world, "app/.vscode/mcp.json", file);
    assert_mentions(&said, &["(Your key)", "set MCP_INPUT_API_KEY"]);
    let app = world.work_dir().join("app");
    assert_eq!(
        servers(&world)["notes"],
        json!({
            "command": "${HOME}/notes",
            "args": [app.join("db"), "app", "${MCP_INPUT_PATH:-/srv}", "$${A}"],
            "env": {"A": "own", "KEY": "${MCP_INPUT_API_KEY}", "N": "3", "U": "${USER}"},
            "envFile": app.join(".env"),
            "cwd": app.join("data"),
        })
    );
}

#[test]
fn vs_codes_settings_may_have_comments_and_a_byte_order_mark() {
    let world = World::new();
    let text = "\u{feff}// mine\r\n{\"editor.tabSize\": 2, \"mcp\": {\"servers\": {\r\n\
                \"a\": {\"command\": \"x\", \"args\": [1.10], \"envFile\": \"gone\"},}}}";
    let said = import(&world, ".vscode/settings.json", text);
    assert_mentions(&said, &["`envFile`: there is no file"]);
    assert_eq!(
        servers(&world),
        json!({"a": {"command": "x", "args": ["1.10"], "envFile": "gone"}})
    );
}

#[test]
fn opencodes_references_timeouts_and_tool_switches_are_carried_over() {
    let world = World::new();
    world.write("key", "s3cret\n");
    let first = json!({
        "mcp": {"web": {
            "type": "remote",
            "url": "https://{env:HOST}/mcp",
            "headers": {"Key": "{file:./key}", "Text": "${A} {b}"},
            "timeout": 5000,
            "oauth": {"clientSecret": "hush"},
        }},
        "tools": {"web_drop*": false, "bash": false},
    });
    let said = import(&world, "opencode.json", first);
    assert_mentions(
        &said,
        &["`oauth.clientSecret` cannot be mapped", "is copied"],
    );
    assert!(!said.contains("hush") && !said.contains("s3cret"), "{said}");
    let second = json!({"mcp": {"servers": {
        "new": {"type": "local", "command": ["x", "y"], "timeout": {"startup": 9}},
    }}});
    import(&world, "opencode.jsonc", second);
    let mut written = servers(&world);
    let secrets = written["web"]
        .as_object_mut()
        .unwrap()
        .remove("envFile")
        .unwrap();
    assert_eq!(
        world.read(secrets.as_str().unwrap()),
        "MCP_INPUT_WEB_KEY=\"s3cret\"\n"
    );
    assert_eq!(
        written,
        json!({
            "web": {
                "url": "https://${HOST}/mcp",
                "headers": {"Key": "${MCP_INPUT_WEB_KEY}", "Text": "$${A} {b}"},
                "mcpx": {"startTimeout": "5000ms", "callTimeout": "5000ms", "excludeTools": ["drop*"]},
            },
            "new": {"command": "x", "args": ["y"], "mcpx": {"startTimeout": "9ms"}},
        })
    );
}

#[test]
fn a_hosts_oauth_client_becomes_auth() {
    let (world, url) = (World::new(), "https://a.example/mcp");
    let own = json!({"type": "bearer", "token": "${KEY}"});
    let entries = json!({"mcpServers": {
        "claude": {"url": url, "oauth": {"clientId": "a", "callbackPort": 8976, "odd": 1}},
        "cursor": {"url": url, "auth": {"CLIENT_ID": "b", "CLIENT_SECRET": "hush", "scopes": ["x"]}},
        "own": {"url": url, "auth": own},
    }});
    let said = import(&world, "host.json", entries);
    assert_mentions(
        &said,
        &["`oauth.odd` cannot be mapped", "allow the redirect"],
    );
    assert!(!said.contains("hush"), "{said}");
    assert_eq!(
        ["claude", "cursor", "own"].map(|name| servers(&world)[name]["auth"].clone()),
        [
            json!({"type": "oauth", "clientId": "a", "redirectPort": 8976}),
            json!({"type": "oauth", "clientId": "b", "clientSecret": "${MCP_INPUT_CURSOR_CLIENTSECRET}", "scopes": ["x"]}),
            own,
        ]
    );
}

#[test]
fn codexs_headers_timeouts_and_tool_lists_are_carried_over() {
    let world = World::new();
    let text = r#"
        model = "any"
        [mcp_servers.local]
        command = "x"
        env = { A = "${B}" }
        env_vars = ["C", { name = "D", source = "remote" }]
        startup_timeout_sec = 2.5
        tool_timeout_sec = 60
        enabled_tools = ["get", "put"]
        disabled_tools = ["put"]
        [mcp_servers.web]
        url = "https://web.example/mcp"
        bearer_token_env_var = "WEB_TOKEN"
        http_headers = { Region = "eu" }
        env_http_headers = { Team = "TEAM" }
        scopes = ["read"]
    "#;
    let said = import(&world, world.home().join(".codex/config.toml"), text);
    assert_mentions(
        &said,
        &["`env_vars.D`", "`scopes`", "`WEB_TOKEN` is not set"],
    );
    assert_eq!(
        servers(&world),
        json!({
            "local": {"command": "x", "env": {"A": "$${B}"}, "mcpx": {
                "startTimeout": "2.5s", "callTimeout": "60s",
                "tools": ["get", "put"], "excludeTools": ["put"], "passEnv": ["C"],
            }},
            "web": {"url": "https://web.example/mcp", "headers": {
                "Authorization": "Bearer ${WEB_TOKEN}", "Region": "eu", "Team": "${TEAM}",
            }},
        })
    );
}

#[test]
fn a_whole_command_line_is_split_and_a_path_with_a_space_is_not() {
    let world = World::new();
    let file = json!({"mcpServers": {
        "line": {"command": "npx notes@1 --title 'My notes' ${env:A}", "args": ["-v"]},
        "path": {"command": "/opt/My Notes/run"},
    }});
    import(&world, ".cursor/mcp.json", file);
    assert_eq!(
        servers(&world),
        json!({
            "line": {"command": "npx", "args": ["notes@1", "--title", "My notes", "${A}", "-v"]},
            "path": {"command": "/opt/My Notes/run"},
        })
    );
}

#[test]
fn vs_codes_settings_may_be_nested_or_dotted_and_in_a_workspace_file() {
    let world = World::new();
    let inputs = json!([{"id": "level", "default": "low"}]);
    let entry = json!({"command": "x", "args": ["${input:level}"]});
    let nested = |name: &str| json!({"mcp": {"servers": {name: entry}, "inputs": inputs}});
    let dotted = |name: &str| json!({"mcp.servers": {name: entry}, "mcp.inputs": inputs});
    import(&world, "settings.json", nested("a"));
    import(&world, "settings.json", dotted("b"));
    import(
        &world,
        "app.code-workspace",
        json!({"settings": nested("c")}),
    );
    import(
        &world,
        "app.code-workspace",
        json!({"settings": dotted("d")}),
    );
    let own = json!({"command": "x", "args": ["${MCP_INPUT_LEVEL:-low}"]});
    assert_eq!(
        servers(&world),
        json!({"a": own, "b": own, "c": own, "d": own})
    );
}

#[test]
fn a_key_named_settings_hides_no_server_beside_it() {
    let world = World::new();
    let file = json!({"settings": {}, "mcp": {"a": {"type": "local", "command": ["x"]}}});
    import(&world, "opencode.json", file);
    assert_eq!(servers(&world), json!({"a": {"command": "x"}}));
}

#[test]
fn a_shell_line_that_launches_mcpx_is_skipped_however_it_is_punctuated() {
    let world = World::new();
    let shell = |line: &str| json!({"command": "sh", "args": ["-c", line]});
    let entries = json!({
        "quoted": shell(r#""$HOME/bin/mcpx" serve"#),
        "chained": shell("cd sub;mcpx serve;"),
        "other": shell("cd sub;notes serve;"),
    });
    let said = import(&world, ".cursor/mcp.json", json!({"mcpServers": entries}));
    assert_mentions(
        &said,
        &["quoted: it launches mcpx", "chained: it launches mcpx"],
    );
    assert_eq!(
        Vec::from_iter(servers(&world).as_object().unwrap().keys()),
        ["other"]
    );
}
