//! Where the user's servers run, and where mcpx keeps its own files.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use mcpx_harness::{Fake, Mcp, World, json, mcpx_path};

use super::{checkout, mcpx, report, reporter};

/// The user's server `fake`, behind a shell that gives it this argument as `$GIVEN`.
fn with_argument(argument: &str) -> World {
    let world = World::new();
    let fake = world.install("fake", reporter());
    let mut args = vec![
        json!("-c"),
        json!(r#"GIVEN=$0 exec "$@""#),
        argument.into(),
        fake["command"].clone(),
    ];
    args.extend(fake["args"].as_array().unwrap().clone());
    world.set("mcpServers.fake", json!({"command": "sh", "args": args}));
    world
}

#[test]
fn a_users_server_with_a_relative_path_runs_in_each_callers_project() {
    let world = with_argument(".");
    for name in ["a", "b"] {
        let top = checkout(&world, name);
        let [above, below] =
            [&top, &top.join("src")].map(|it| report(mcpx(&world).current_dir(it)));
        assert_eq!(above["cwd"], json!(top));
        assert_eq!(above["pid"], below["pid"]);
    }
}

#[test]
fn the_workspace_folder_is_each_callers() {
    let world = with_argument("${workspaceFolder}/${workspaceFolderBasename}");
    for name in ["a", "b"] {
        let top = checkout(&world, name);
        let found = report(mcpx(&world).current_dir(top.join("src")));
        assert_eq!(found["env"]["GIVEN"], json!(top.join(name)));
    }
    let nowhere = world
        .http()
        .post("/v1/call", json!({"server": "fake", "tool": "where"}));
    assert!(nowhere.text().contains("X-Mcpx-Cwd"));
}

#[test]
fn any_other_server_is_shared_and_runs_in_an_empty_directory() {
    let world = with_argument("src");
    let [a, b] = ["a", "b"].map(|name| report(mcpx(&world).current_dir(checkout(&world, name))));
    assert_eq!(a["pid"], b["pid"]);
    assert_eq!(fs::read_dir(a["cwd"].as_str().unwrap()).unwrap().count(), 0);
}

#[test]
fn a_file_beside_the_users_config_is_not_taken_from_a_project() {
    let world = with_argument("./server.js");
    let own = world.write(world.config_file().with_file_name("server.js"), "");
    world.write("server.js", "");
    let found = report(mcpx(&world));
    assert_eq!(found["env"]["GIVEN"], json!(own));
    assert!(Path::new(found["cwd"].as_str().unwrap()).starts_with(world.state_dir()));
}

#[test]
fn a_server_imported_for_the_user_serves_each_project() {
    let world = with_argument(".");
    let hosts = world.write(
        world.home().join(".claude.json"),
        world.read(world.config_file()),
    );
    world.write(world.config_file(), "{}");
    world
        .mcpx(["servers", "import", "--persist", "user"])
        .args([hosts])
        .stdout();
    let top = checkout(&world, "a");
    assert_eq!(report(mcpx(&world).current_dir(&top))["cwd"], json!(top));
}

#[test]
fn an_adapter_beside_the_users_config_runs_in_the_callers_project() {
    let world = World::new();
    let adapters =
        json!({"adapters": [{"name": "sh", "command": "pwd", "tools": [{"name": "pwd"}]}]});
    world.write(
        world.config_file().with_file_name("adapters.json"),
        adapters.to_string(),
    );
    world.set("paths.adapters", json!(["adapters.json"]));
    let top = checkout(&world, "a");
    let found = world.mcpx(["call", "sh.pwd"]).current_dir(&top).json();
    assert_eq!(found["stdout"], format!("{}\n", top.display()));
}

#[test]
fn with_only_a_home_the_state_and_cache_are_private_and_in_their_usual_places() {
    let world = World::with_server(Fake::tools(["a"]));
    world.write(
        world.home().join(".config/mcpx/config.json"),
        world.read(world.config_file()),
    );
    let run = |args: &[&str]| {
        let names = ["XDG_CONFIG_HOME", "MCPX_STATE_DIR", "MCPX_CACHE_DIR"];
        names
            .into_iter()
            .fold(world.mcpx(args), |run, name| run.env_remove(name))
    };
    assert_eq!(run(&["call", "fake.a"]).stdout(), "a\n");
    assert_eq!(
        run(&["log", "--kind", "call", "--json"]).json()[0]["name"],
        "a"
    );
    for folder in [".local/state/mcpx", ".cache/mcpx/schemas"] {
        let found = fs::metadata(world.home().join(folder)).unwrap();
        assert_eq!(found.permissions().mode() & 0o777, 0o700, "{folder}");
    }
    assert!(world.home().join(".local/state/mcpx/mcpx.db").is_file());
    assert_eq!(fs::read_dir(world.state_dir()).unwrap().count(), 0);
    run(&["stop"]).stdout();
}

#[test]
fn an_open_serve_starts_the_daemon_after_its_program_is_replaced() {
    let world = World::with_server(Fake::tools(["a"]));
    let (old, link) = (world.root().join("mcpx-1"), world.root().join("mcpx"));
    mcpx_harness::setup(|| {
        // `cp`, since a file that this process has open for writing cannot be run.
        world.run("cp").args([&mcpx_path(), &old]).stdout();
        std::os::unix::fs::symlink(&old, &link).unwrap();
    });
    let mut host = Mcp::over_stdio(world.run(&link).args(["serve", "--raw"]).spawn()).ready();
    fs::remove_file(&old).and(fs::remove_file(&link)).unwrap();
    std::os::unix::fs::symlink(mcpx_path(), &link).unwrap();
    world.mcpx(["stop"]).stdout();
    assert_eq!(host.call("fake_a", "{}").text(), "a");
}
