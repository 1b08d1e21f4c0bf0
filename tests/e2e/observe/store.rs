use std::fs;

use mcpx_harness::{Fake, Item, Step, World, contains, json, mcpx_path, wait_until};

use super::{database, json_of, logged, world_after};
use crate::column;

/// A database that the release wrote, with rows in every table.
const RELEASED: &[u8] = include_bytes!("../../../mcpx/store/tests/released.db");

#[test]
fn the_released_store_opens_with_all_its_rows() {
    let world = world_after(&[]);
    let status = json_of(&world, "status");
    let socket = status["socket"].as_str().unwrap();
    let daemon = socket.rsplit('/').nth(1).unwrap();
    fs::write(world.state_dir().join("mcpx.db"), RELEASED).unwrap();
    let adopt = format!(
        "UPDATE log SET time_ms = unixepoch() * 1000;
         UPDATE tasks SET daemon = '{daemon}'; UPDATE questions SET daemon = '{daemon}'"
    );
    database(&world).execute_batch(&adopt).unwrap();
    world.mcpx(["call", "one.b"]).stdout();

    let records = json_of(&world, "log");
    assert_eq!(column(&records, "name"), json!(["a", "fail", null, "b"]));
    assert_eq!(
        column(&records, "message"),
        json!([null, "no ink", "noise", null])
    );
    assert_eq!(
        [&records[0]["id"], &records[0]["session"]],
        [&json!(1), &json!("é")]
    );
    assert_eq!(logged(&world, "--chain t2"), json!(["a", "fail"]));
    assert_eq!(json_of(&world, "stats servers")[0]["calls"], 3);
    assert_eq!(world.mcpx(["task", "result", "t"]).stdout(), "kept\n");
    assert_eq!(world.http().get("/v1/elicit/q").ok()["status"], "answered");
}

#[test]
fn a_store_from_before_the_release_is_refused_and_left_as_it_is() {
    let world = world_after(&[]);
    let older = "CREATE TABLE log (name); INSERT INTO log VALUES ('kept'); PRAGMA user_version = 5";
    database(&world).execute_batch(older).unwrap();
    let path = world.state_dir().join("mcpx.db");
    let before = fs::read(&path).unwrap();

    assert_eq!(world.mcpx(["call", "one.a"]).stdout(), "a\n");
    let refused = world.mcpx(["log"]).assert().code(1);
    refused
        .stderr(contains("it has format 5"))
        .stderr(contains("move the file away"));
    assert_eq!(fs::read(&path).unwrap(), before);

    fs::rename(&path, world.root().join("older.db")).unwrap();
    assert_eq!(logged(&world, ""), json!(["a"]));
}

#[test]
fn a_damaged_store_comes_with_a_remedy_that_loses_no_call_since() {
    let world = world_after(&["one.a"]);
    world.mcpx(["stop"]).stdout();
    wait_until("the daemon to end", || world.processes().is_empty());
    database(&world)
        .execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
        .unwrap();
    let path = world.state_dir().join("mcpx.db");
    let mut bytes = fs::read(&path).unwrap();
    bytes[4096..].fill(0xaa);
    fs::write(&path, bytes).unwrap();

    assert_eq!(world.mcpx(["call", "one.b"]).stdout(), "b\n");
    for command in ["log", "stats", "history"] {
        let run = world.mcpx([command]).assert().code(1);
        run.stderr(contains("mcpx.db is damaged"))
            .stderr(contains("move the file away"));
    }
    let call = world.mcpx(["call", "one.a"]).assert().success();
    call.stdout("a\n")
        .stderr(contains("calls are not being logged"));

    fs::rename(&path, world.root().join("damaged.db")).unwrap();
    assert_eq!(logged(&world, ""), json!(["b", "a"]));
    world.mcpx(["call", "one.a"]).assert().success().stderr("");
}

#[test]
fn a_store_that_is_removed_under_its_daemon_is_made_afresh() {
    let world = world_after(&["one.a"]);
    assert_eq!(logged(&world, ""), json!(["a"]));
    fs::remove_file(world.state_dir().join("mcpx.db")).unwrap();
    world.mcpx(["call", "one.b"]).stdout();
    assert_eq!(logged(&world, ""), json!(["b"]));
    world.mcpx(["refresh", "one"]).stdout();
    assert_eq!(json_of(&world, "history one.a")[0]["change"], "added");
}

#[test]
fn a_full_disk_is_named_with_its_remedy_and_calls_go_on() {
    let wordy = Item::tool("wordy").steps([Step::ToolError("x".repeat(4000))]);
    let world = World::with_server(Fake::tools(["a"]).with(wordy));
    // No file of the daemon's can grow past a few hundred kB.
    let limited = world
        .run("sh")
        .args(["-c", r#"ulimit -f 400; exec "$0" daemon"#]);
    world.start_daemon_with(limited.args([mcpx_path()]));
    let http = world.http();
    let daemon = json_of(&world, "status")["pid"].clone();
    for _ in 0..120 {
        let call = http.post("/v1/call", json!({"server": "fake", "tool": "wordy"}));
        assert_eq!(call.ok()["result"]["isError"], true);
    }

    let log = world.mcpx(["log"]).assert().code(1);
    log.stderr(contains("disk that is full"))
        .stderr(contains("free some space"));
    let call = world.mcpx(["call", "fake.a"]).assert().success();
    call.stdout("a\n").stderr(contains("free some space"));
    let status = json_of(&world, "status");
    assert_eq!(status["pid"], daemon);
    assert!(status["warnings"].to_string().contains("disk that is full"));

    world.mcpx(["stop"]).stdout();
    world.mcpx(["call", "fake.a"]).stdout();
    assert_eq!(logged(&world, "--limit 1"), json!(["a"]));
}
