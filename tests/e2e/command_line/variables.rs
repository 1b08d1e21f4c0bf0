//! Each variable that mcpx reads has its effect.
//!
//! A test is named after its variable, since proof tries such a test first, and nearly every
//! test sets some of them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use mcpx_harness::{ANY_PORT, Fake, Run, Value, World, json};

use super::{column_of, run};
use crate::column;

#[track_caller]
fn config_files(world: &World, with_variables: impl FnOnce(Run) -> Run) -> Value {
    with_variables(run(world, "config --json")).json()["files"].take()
}

#[track_caller]
fn assert_keeps_tokens_in(world: &World, state: &Path, with_variables: impl FnOnce(Run) -> Run) {
    with_variables(run(world, "auth token create ci")).stdout();
    assert!(
        state.join("tokens").is_dir(),
        "no tokens in {}",
        state.display()
    );
}

/// The daemon has written all that it will once it has stopped.
#[track_caller]
fn assert_caches_in(world: &World, cache: &Path, with_variables: impl Fn(Run) -> Run) {
    world.add_server("fake", Fake::tools(["work"]));
    for line in ["ls", "stop"] {
        with_variables(run(world, line)).stdout();
    }
    assert!(
        cache.join("schemas").is_dir(),
        "no schemas in {}",
        cache.display()
    );
}

/// The files in which `init` finds servers, with this variable set to the folder `moved`.
#[track_caller]
fn found_by_init(world: &World, variable: &str) -> Value {
    let init = run(world, "init --json").env(variable, world.work_dir().join("moved"));
    column(&init.json()["found"], "file")
}

#[test]
fn home_holds_the_users_config() {
    let world = World::new();
    let file = world.write(world.home().join(".config/mcpx/config.json"), "{}");
    let files = config_files(&world, |it| it.env_remove("XDG_CONFIG_HOME"));
    assert_eq!(files, json!([file]));
}

#[test]
fn xdg_config_home_holds_the_users_config() {
    let world = World::new();
    let file = world.write(world.config_file(), "{}");
    assert_eq!(config_files(&world, |it| it), json!([file]));
}

#[test]
fn mcpx_config_names_the_only_file() {
    let world = World::new();
    world.write(".mcpx.json", "{}");
    let file = world.write("named.json", "{}");
    assert_eq!(
        config_files(&world, |it| it.env("MCPX_CONFIG", &file)),
        json!([file])
    );
}

#[test]
fn mcpx_debug_file_user_makes_a_config_above_the_directory_foreign() {
    let world = World::new();
    world.write(".mcpx.json", "{}");
    let own = world.write("below/.mcpx.json", "{}");
    let files = config_files(&world, |it| {
        it.current_dir("below").env("MCPX_DEBUG_FILE_USER", "54321")
    });
    assert_eq!(files, json!([own]));
}

#[test]
fn mcpx_state_dir_holds_the_state() {
    let world = World::new();
    assert_keeps_tokens_in(&world, &world.state_dir(), |it| it);
}

#[test]
fn xdg_state_home_holds_the_state() {
    let world = World::new();
    let base = world.root().join("base");
    assert_keeps_tokens_in(&world, &base.join("mcpx"), |it| {
        it.env_remove("MCPX_STATE_DIR").env("XDG_STATE_HOME", &base)
    });
}

#[test]
fn mcpx_cache_dir_holds_the_schemas() {
    let world = World::new();
    assert_caches_in(&world, &world.cache_dir(), |it| it);
}

#[test]
fn xdg_cache_home_holds_the_schemas() {
    let world = World::new();
    let base = world.root().join("base");
    assert_caches_in(&world, &base.join("mcpx"), |it| {
        it.env_remove("MCPX_CACHE_DIR").env("XDG_CACHE_HOME", &base)
    });
}

#[test]
fn claude_config_dir_moves_the_file_that_init_finds() {
    let world = World::new();
    let file = world.write(
        "moved/.claude.json",
        r#"{"mcpServers": {"a": {"command": "x"}}}"#,
    );
    assert_eq!(found_by_init(&world, "CLAUDE_CONFIG_DIR"), json!([file]));
}

#[test]
fn codex_home_moves_the_file_that_init_finds() {
    let world = World::new();
    let file = world.write("moved/config.toml", "[mcp_servers.a]\ncommand = 'x'");
    assert_eq!(found_by_init(&world, "CODEX_HOME"), json!([file]));
}

#[test]
fn tmpdir_holds_the_files_of_a_script_and_may_be_empty() {
    let world = World::new();
    let (usual, own) = (fs::canonicalize("/tmp").unwrap(), world.root().join("tmp"));
    for (value, expected) in [(Path::new(""), &usual), (&own, &own)] {
        let whole = run(&world, "exec 1 --keep --json")
            .env("TMPDIR", value)
            .json();
        let kept = Path::new(whole["kept"].as_str().unwrap());
        fs::remove_dir_all(kept).unwrap();
        assert_eq!(kept.parent(), Some(expected.as_path()));
    }
}

#[test]
fn path_holds_the_program_that_checks_types() {
    let world = World::new();
    let mark = world.work_dir().join("checked");
    let tsc = world.write("bin/tsc", format!("#!/bin/sh\n: > '{}'\n", mark.display()));
    fs::set_permissions(&tsc, fs::Permissions::from_mode(0o755)).unwrap();
    let exec = run(&world, "exec 1 --typecheck").env("PATH", tsc.parent().unwrap());
    assert_eq!(exec.stdout(), "1\n");
    assert!(mark.exists());
}

#[test]
fn mcpx_session_id_and_mcpx_trace_id_mark_a_call_in_the_log() {
    let world = World::with_server(Fake::tools(["work"]));
    let call = run(&world, "call fake.work").env("MCPX_SESSION_ID", "mine");
    call.env("MCPX_TRACE_ID", "deploy").stdout();
    assert_eq!(
        column_of(&world, "log --chain deploy", "session"),
        json!(["mine"])
    );
}

#[test]
fn mcpx_token_says_who_calls_on_tcp() {
    let world = World::with_server(Fake::tools(["open", "closed"]));
    world.set("daemon.port", ANY_PORT);
    let endpoint = format!("http://{}", world.tcp().host());
    let secret = run(&world, "auth token create ci --tools fake.open").stdout();
    let ls = run(&world, "ls fake --json").env("MCPX_DAEMON_ENDPOINT", endpoint);
    let tools = ls.env("MCPX_TOKEN", secret.trim()).json();
    assert_eq!(column(&tools, "name"), json!(["open"]));
}
