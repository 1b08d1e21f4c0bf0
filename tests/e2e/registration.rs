//! `host add` and `host remove`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use mcpx_harness::{Fake, Mcp, Run, Value, World, contains, json, mcpx_path};

const DESKTOP: &str = match cfg!(target_os = "macos") {
    true => "Library/Application Support/Claude/claude_desktop_config.json",
    false => ".config/Claude/claude_desktop_config.json",
};

/// Each host, its file in the home directory, and what leads up to the entry there.
const HOSTS: [(&str, &str, &str); 11] = [
    ("claude-code", ".claude.json", "mcpServers"),
    ("claude-desktop", DESKTOP, "mcpServers"),
    (
        "cline",
        ".cline/data/settings/cline_mcp_settings.json",
        "mcpServers",
    ),
    ("codex", ".codex/config.toml", "[mcp_servers.mcpx]"),
    ("copilot", ".copilot/mcp-config.json", "mcpServers"),
    ("cursor", ".cursor/mcp.json", "mcpServers"),
    ("gemini", ".gemini/settings.json", "mcpServers"),
    ("goose", ".config/goose/config.yaml", "extensions:\n  mcpx:"),
    ("opencode", ".config/opencode/opencode.json", "\"mcp\""),
    ("windsurf", ".config/devin/mcp_config.json", "mcpServers"),
    ("zed", ".config/zed/settings.json", "context_servers"),
];

/// A run of `mcpx host` with the words of `line`, in which each host's folder is the usual one.
fn host(world: &World, line: &str) -> Run {
    let movers =
        "CLAUDE_CONFIG_DIR CLINE_DIR CODEX_HOME COPILOT_HOME GEMINI_CLI_HOME XDG_CONFIG_HOME";
    let run = world.mcpx(["host"]).args(line.split(' '));
    movers.split(' ').fold(run, Run::env_remove)
}

fn at_home(world: &World, path: &str, text: &str) -> PathBuf {
    world.write(world.home().join(path), text)
}

fn text_of(world: &World, path: &str) -> String {
    fs::read_to_string(world.home().join(path)).unwrap_or_default()
}

#[test]
fn each_host_gets_the_entry_in_its_own_file_which_goes_with_it() {
    let world = World::new();
    for (name, path, lead) in HOSTS {
        host(&world, &format!("add {name}")).stdout();
        let text = text_of(&world, path);
        assert!(
            text.contains(lead) && text.contains("\"serve\""),
            "{name}: {text}"
        );
        host(&world, &format!("remove {name}")).stdout();
        assert!(!world.home().join(path).exists(), "{name}");
    }
}

#[test]
fn the_entry_serves_with_the_arguments_that_were_given() {
    let world = World::with_server(Fake::tools(["work"]));
    host(&world, "add vscode -- --raw").stdout();
    let file: Value =
        serde_json::from_str(&text_of(&world, ".copilot/mcp-config.json")).unwrap_or_default();
    let entry = &file["mcpServers"]["mcpx"];
    assert_eq!(entry["args"], json!(["serve", "--raw"]));
    let program = entry["command"].as_str().unwrap();
    assert_eq!(
        fs::canonicalize(program).unwrap(),
        fs::canonicalize(mcpx_path()).unwrap()
    );
    let mut mcp = Mcp::over_stdio(world.run(program).args(["serve", "--raw"]).spawn()).ready();
    assert_eq!(mcp.call("fake_work", "{}").text(), "work");
}

#[test]
fn a_projects_file_names_no_path_and_each_outcome_is_given_as_json() {
    let world = World::new();
    let file = world.work_dir().join(".cursor/mcp.json");
    let report = |line| serde_json::from_str(&host(&world, line).stdout()).unwrap_or(Value::Null);
    for outcome in ["added", "unchanged"] {
        assert_eq!(
            report("add cursor --project --json"),
            json!({"file": file, "outcome": outcome})
        );
    }
    assert_eq!(
        serde_json::from_str::<Value>(&world.read(&file)).unwrap(),
        json!({"mcpServers": {"mcpx": {"command": "mcpx", "args": ["serve"]}}})
    );
    for outcome in ["removed", "unchanged"] {
        assert_eq!(
            report("remove cursor --project --json"),
            json!({"file": file, "outcome": outcome})
        );
    }
    host(&world, "add goose --project")
        .assert()
        .code(2)
        .stderr(contains("no servers from a project"));
}

/// Files as users and hosts write them. Each has a `1` that the user later changes.
const SAMPLES: [(&str, &str, &str); 8] = [
    (
        "zed",
        ".config/zed/settings.json",
        "\u{feff}// mine\r\n{\r\n\t\"size\": 1.10, // big\r\n}\r\n",
    ),
    (
        "cursor",
        ".cursor/mcp.json",
        "{\n  \"mcpServers\": {\n    // first\n    \"a\": {\"command\": \"1\"} // last\n  }\n}",
    ),
    (
        "claude-code",
        ".claude.json",
        r#"{"cut":"\ud83d","n":1,"mcpServers":{}}"#,
    ),
    (
        "opencode",
        ".config/opencode/opencode.jsonc",
        r#"{"mcp": {"servers": {"a": {"type": "local", "command": ["1"]}}}} // mine"#,
    ),
    (
        "codex",
        ".codex/config.toml",
        "# mine\r\n[mcp_servers.mcpx2]\r\ncommand = '1' # a\r\n[tui] # last",
    ),
    (
        "goose",
        ".config/goose/config.yaml",
        "# mine\nextensions:\n    a: # first\n        args:\n        - 1\n# last\nb: c\n",
    ),
    (
        "goose",
        ".config/goose/config.yaml",
        "extensions: {} # mine\nb: 1",
    ),
    (
        "windsurf",
        ".codeium/windsurf/mcp_config.json",
        r#"{"a": 1}"#,
    ),
];

#[test]
fn removing_gives_back_the_same_bytes() {
    let world = World::new();
    for (name, path, text) in SAMPLES {
        at_home(&world, path, text);
        host(&world, &format!("add {name}")).stdout();
        assert!(text_of(&world, path).contains("\"serve\""), "{text}");
        host(&world, &format!("remove {name}")).stdout();
        assert_eq!(text_of(&world, path), text);
    }
}

#[test]
fn an_edit_in_between_stays_with_every_comment() {
    let world = World::new();
    for (name, path, text) in SAMPLES {
        at_home(&world, path, text);
        host(&world, &format!("add {name} --json")).stdout();
        let added = text_of(&world, path);
        let marks = ["1.10", "\"1\"", ":1,", "'1'", "- 1", "b: 1", "\"a\": 1"];
        let mark = marks.into_iter().find(|mark| text.contains(mark)).unwrap();
        let edit = |text: &str| text.replace(mark, &mark.replace('1', "2"));
        at_home(&world, path, &edit(&added));
        host(&world, &format!("remove {name}")).stdout();

        let left = text_of(&world, path);
        assert!(!left.contains("serve\""), "{left}");
        for word in edit(text).split(|c: char| c.is_whitespace() || "{},".contains(c)) {
            assert!(left.contains(word), "no {word} in {left}");
        }
    }
}

#[test]
fn a_flat_file_stays_flat() {
    let world = World::new();
    world.write(".mcp.json", r#"{"a": {"command": "x"}}"#);
    host(&world, "add copilot --project").stdout();
    let file: Value = serde_json::from_str(&world.read(".mcp.json")).unwrap();
    assert_eq!(
        Vec::from_iter(file.as_object().unwrap().keys()),
        ["a", "mcpx"]
    );
}

#[test]
fn a_link_and_the_mode_of_its_file_are_kept() {
    let world = World::new();
    let real = world.write("dotfiles/claude.json", "{}");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    let link = world.home().join(".claude.json");
    symlink(&real, &link).unwrap();
    host(&world, "add claude-code").stdout();
    assert!(link.is_symlink() && world.read(&real).contains("serve"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_file_that_would_lose_something_is_left_alone() {
    let world = World::new();
    let with = |entry: Value| json!({"mcpServers": {"mcpx": entry}}).to_string();
    let (cursor, codex) = (".cursor/mcp.json", ".codex/config.toml");
    let edited = with(json!({"command": "mcpx", "args": ["serve"], "env": {"A": "hush"}}));
    let patient =
        with(json!({"command": "mcpx", "args": ["serve"], "disabled": true, "timeout": 600}));
    for (line, path, text, cause) in [
        (
            "add cursor",
            cursor,
            &*with(json!({"command": "x"})),
            "a different entry",
        ),
        (
            "remove cursor",
            cursor,
            &with(json!({"command": "x"})),
            "does not run `mcpx serve`",
        ),
        ("remove cursor", cursor, &edited, "your own `env`"),
        ("remove cursor", cursor, &patient, "your own `timeout`"),
        ("add cursor", cursor, "{\"a\": ", "mcp.json:1:"),
        ("add cursor", cursor, r#"{"mcpServers": [1]}"#, "by hand"),
        (
            "add codex",
            codex,
            "mcp_servers = { a = { command = 'x' } }",
            "by hand",
        ),
    ] {
        at_home(&world, path, text);
        host(&world, line)
            .assert()
            .failure()
            .stderr(contains(cause));
        assert_eq!(text_of(&world, path), text);
    }
}

#[test]
fn a_switch_that_the_host_added_goes_with_the_entry() {
    let world = World::new();
    let entry = json!({"command": "mcpx", "args": ["serve"], "disabled": true, "autoApprove": []});
    let text = json!({"mcpServers": {"mcpx": entry}}).to_string();
    at_home(&world, ".cursor/mcp.json", &text);
    host(&world, "remove cursor").stdout();
    assert!(!text_of(&world, ".cursor/mcp.json").contains("mcpx"));
}

#[test]
fn a_hosts_file_may_be_larger_than_a_config() {
    let world = World::new();
    let text = format!(r#"{{"history": "{}"}}"#, "x".repeat(16 << 20));
    at_home(&world, ".claude.json", &text);
    host(&world, "add claude-code").stdout();
    assert!(text_of(&world, ".claude.json").contains("\"serve\""));
    host(&world, "remove claude-code").stdout();
    assert!(text_of(&world, ".claude.json") == text);
}
