//! `init` offers the servers that it finds.

use std::io::Write;
use std::path::PathBuf;
use std::process::Stdio;

use mcpx_harness::{Run, Value, World, contains, json, wait_until};

use crate::column;
use crate::pty::terminal;

/// A world with one server in the project's Cursor file, and one in the user's Codex file.
fn with_hosts() -> World {
    let world = World::new();
    let codex = world.home().join(".codex/config.toml");
    world.write(codex, "[mcp_servers.from_codex]\ncommand = 'x'");
    let cursor = json!({"mcpServers": {"from_cursor": {"command": "x"}}});
    world.write(".cursor/mcp.json", cursor.to_string());
    world.write(".vscode/settings.json", "{\"editor.tabSize\": 2}");
    world
}

#[test]
fn without_a_terminal_it_names_each_file_and_the_command() {
    let world = with_hosts();
    world.write("opencode.json", "{");
    let cursor = world.work_dir().join(".cursor/mcp.json");
    let run = world.mcpx(["init", "--json"]).assert().success();
    let run = run.stderr(contains(format!(
        "mcpx servers import {}",
        cursor.display()
    )));
    let run = run.stderr(contains("cannot look for servers in"));
    let report: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
    assert_eq!(
        column(&report["found"], "servers"),
        json!([["from_cursor"], ["from_codex"]])
    );
    assert!(!world.read(".mcpx.json").contains("from_"));
}

#[test]
fn on_a_terminal_it_imports_the_files_that_the_user_accepts() {
    let world = with_hosts();
    let (mut keyboard, terminal) = terminal();
    keyboard.write_all(b"\ny\n").unwrap();
    let mut command = world.mcpx(["init"]).into_command();
    command.stdin(terminal.try_clone().unwrap());
    let mut init = command
        .stderr(terminal)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("init to end", || init.try_wait().unwrap().is_some());
    assert!(init.wait().unwrap().success());
    let config = world.read(".mcpx.json");
    assert!(
        config.contains("from_codex") && !config.contains("from_cursor"),
        "{config}"
    );
}

#[test]
fn where_there_is_a_config_already_it_still_names_the_files() {
    let world = with_hosts();
    world.write(".mcpx.json", "// mine");
    (world.mcpx(["init"]).assert().code(1))
        .stderr(contains("has 1 server: from_cursor"))
        .stderr(contains("To import: mcpx servers import"));
    assert_eq!(world.read(".mcpx.json"), "// mine");
}

#[test]
fn with_nothing_to_import_it_says_how_to_add_a_server() {
    let world = World::new();
    let run = world.mcpx(["init"]).assert().success();
    run.stderr(contains("mcpx servers add"));
}

/// The files in which a run of `init` finds servers.
fn files_found(init: Run) -> Value {
    column(&init.args(["--json"]).json()["found"], "file")
}

/// Writes a file with one server, in the format that its name calls for.
fn write_host_file(world: &World, path: PathBuf) -> PathBuf {
    let text = match path.file_name().unwrap().to_str().unwrap() {
        "config.toml" => "[mcp_servers.a]\ncommand = 'x'",
        "settings.json" => r#"{"mcp": {"servers": {"a": {"command": "x"}}}}"#,
        "opencode.json" | "opencode.jsonc" => {
            r#"{"mcp": {"a": {"type": "local", "command": ["x"]}}}"#
        }
        _ => r#"{"mcpServers": {"a": {"command": "x"}}}"#,
    };
    world.write(path, text)
}

#[test]
fn it_looks_wherever_a_host_keeps_a_file() {
    let world = World::new();
    let of_project = ".cursor/mcp.json .vscode/mcp.json .vscode/settings.json opencode.json \
        opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc .codex/config.toml";
    let of_user = ".claude.json .cursor/mcp.json .codex/config.toml \
        .config/opencode/opencode.json .config/opencode/opencode.jsonc";
    let of_applications =
        "Claude/claude_desktop_config.json Code/User/mcp.json Code/User/settings.json";
    let mut files = Vec::new();
    for (folder, names) in [
        (world.work_dir(), of_project),
        (world.home(), of_user),
        (world.home().join(".config"), of_applications),
        (
            world.home().join("Library/Application Support"),
            of_applications,
        ),
    ] {
        files.extend(
            names
                .split(' ')
                .map(|name| write_host_file(&world, folder.join(name))),
        );
    }
    let movers = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME"];
    let init = movers
        .into_iter()
        .fold(world.mcpx(["init"]), Run::env_remove);
    assert_eq!(files_found(init), json!(files));
}

#[test]
fn it_follows_the_variables_that_move_a_hosts_folder() {
    let world = World::new();
    let (mut init, mut files) = (world.mcpx(["init"]), Vec::new());
    for (variable, name) in [
        ("CLAUDE_CONFIG_DIR", ".claude.json"),
        ("CODEX_HOME", "config.toml"),
        ("XDG_CONFIG_HOME", "Code/User/mcp.json"),
    ] {
        let folder = world.root().join(variable);
        files.push(write_host_file(&world, folder.join(name)));
        init = init.env(variable, folder);
    }
    assert_eq!(files_found(init), json!(files));
}
