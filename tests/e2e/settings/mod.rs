mod files;
pub(crate) mod generated;
mod life;
mod live;

use mcpx_harness::{Fake, Run, World, contains, json};

#[test]
fn each_source_beats_the_one_before() {
    let world = World::new();
    let get = || world.mcpx(["settings", "get", "search.limit", "--json"]);
    let from_environment = || get().env("MCPX_SEARCH_LIMIT", "2");
    let from_flag = || from_environment().args(["--search-limit", "3"]);
    let seen = |run: Run| {
        let setting = run.json();
        json!([setting["value"], setting["source"]])
    };

    assert_eq!(seen(get()), json!([20, "default"]));
    world.set("search.limit", 1);
    assert_eq!(seen(get()), json!([1, "file"]));
    assert_eq!(seen(from_environment()), json!([2, "environment"]));
    assert_eq!(seen(from_flag()), json!([3, "flag"]));
    world
        .mcpx(["settings", "set", "search.limit", "4"])
        .assert()
        .success();
    assert_eq!(seen(from_flag()), json!([4, "runtime"]));
}

#[test]
fn a_runtime_value_acts_until_it_is_unset() {
    let world = World::with_server(Fake::tools(["get_a", "get_b"]));
    let rows = || world.mcpx(["search", "get"]).stdout().lines().count();

    world
        .mcpx(["settings", "set", "search.limit", "1"])
        .assert()
        .success();
    assert_eq!(rows(), 1);
    world
        .mcpx(["settings", "unset", "search.limit"])
        .assert()
        .success();
    assert_eq!(rows(), 2);
}

#[test]
fn list_shows_what_the_running_daemon_holds() {
    let world = World::new();
    world.start_daemon_with(world.mcpx(["daemon", "--pool-idle-timeout", "7m"]));
    let listed = world.mcpx(["settings", "list"]).stdout();
    let row = listed
        .lines()
        .find(|line| line.starts_with("pool.idleTimeout"))
        .unwrap();
    assert_eq!(
        row.split_whitespace().take(3).collect::<Vec<_>>(),
        ["pool.idleTimeout", "7m", "flag"]
    );
}

#[test]
fn persist_writes_the_key_and_removes_it() {
    let world = World::new();
    world.write(
        ".mcpx.json",
        "{\n  // Mine.\n  \"search\": { \"limit\": 9 }\n}\n",
    );

    world
        .mcpx("settings set search.limit 5 --persist project".split(' '))
        .assert()
        .success();
    assert_eq!(
        world.read(".mcpx.json"),
        "{\n  // Mine.\n  \"search\": { \"limit\": 5 }\n}\n"
    );

    world
        .mcpx("settings set search.limit 6 --persist user".split(' '))
        .assert()
        .success();
    let unset = world
        .mcpx("settings unset search.limit --persist project".split(' '))
        .stdout();
    assert_eq!(unset, "search.limit = 6 (file)\n");
    assert!(!world.read(".mcpx.json").contains("limit"));
}

#[test]
fn a_bad_key_or_value_is_a_usage_error_from_any_source() {
    let world = World::new();
    for (run, cause) in [
        (
            world.mcpx(["settings", "get", "search.limt"]),
            "unknown setting",
        ),
        (
            world.mcpx(["settings", "set", "search.limit", "0"]),
            "`0` is not",
        ),
        (
            world.mcpx(["settings", "set", "daemon.port", "1"]),
            "persist",
        ),
        (
            world.mcpx(["ls", "--pool-call-timeout", "soon"]),
            "`soon` is not a duration",
        ),
        (
            world.mcpx(["ls"]).env("MCPX_AUTH_MODE", "open"),
            "MCPX_AUTH_MODE",
        ),
    ] {
        run.assert().code(2).stderr(contains(cause));
    }
}

#[test]
fn a_daemon_setting_is_applied_by_a_first_command_and_refused_by_a_later_one() {
    let world = World::new();
    let ls = |limit| world.mcpx(["ls", "--pool-idle-timeout", limit]).assert();
    ls("7m").success();
    assert_eq!(
        world.mcpx(["settings", "get", "pool.idleTimeout"]).stdout(),
        "7m\n"
    );
    ls("7m").success();
    ls("8m")
        .code(2)
        .stderr(contains("is 7m in the running daemon"));
}

#[test]
fn v1_reads_and_changes_settings() {
    let world = World::new();
    let http = world.set("search.limit", 9).http();
    let path = "/v1/settings/search.limit";

    let listed = http.get("/v1/settings").ok()["settings"].take();
    for (key, source) in [("search.limit", "file"), ("pool.max", "default")] {
        let alone = http.get(&format!("/v1/settings/{key}")).ok();
        assert_eq!(alone["source"], source);
        assert!(listed.as_array().unwrap().contains(&alone), "{alone}");
    }
    assert_eq!(
        http.put(path, json!({"value": 3})).ok()["source"],
        "runtime"
    );
    assert_eq!(http.get(path).ok()["value"], 3);
    assert_eq!(
        http.put(path, json!({"value": 4, "persist": "user"})).ok()["value"],
        4
    );
    assert_eq!(
        http.delete(&format!("{path}?persist=user")).ok()["source"],
        "default"
    );
    http.get("/v1/settings/absent").assert_status(404);
}

#[test]
fn a_bad_settings_header_gives_400() {
    let world = World::new();
    for header in [
        "[]",
        r#"{"absent":1}"#,
        r#"{"search.limit":"x"}"#,
        r#"{"auth.mode":"off"}"#,
    ] {
        world
            .http()
            .header("X-Mcpx-Settings", header)
            .get("/v1/tools")
            .assert_status(400);
    }
}
