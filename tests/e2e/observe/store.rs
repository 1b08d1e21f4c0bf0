use std::fs;

use mcpx_harness::{Fake, Item, Step, World, contains, json, mcpx_path, wait_until};

use super::{database, json_of, logged, world_after};
use crate::column;

/// As release 0.1.0 left it.
const RELEASED: &str = "
    PRAGMA journal_mode = WAL;
    CREATE TABLE log (id INTEGER PRIMARY KEY AUTOINCREMENT, time_ms INTEGER NOT NULL, daemon TEXT NOT NULL,
        kind TEXT NOT NULL, server TEXT, name TEXT, ok INTEGER NOT NULL, duration_ms REAL, message TEXT,
        session TEXT) STRICT;
    INSERT INTO log VALUES (7, unixepoch() * 1000, 'd', 'call', 'one', 'a', 1, 1.5, NULL, 'é'),
        (8, unixepoch() * 1000, 'd', 'call', 'one', 'fail', 0, 2.5, 'no ink', NULL),
        (9, unixepoch() * 1000, 'd', 'warning', 'one', NULL, 0, NULL, 'noise', NULL);";
const RELEASED_WAITING: &str = "
    CREATE TABLE tasks (id TEXT PRIMARY KEY, daemon TEXT NOT NULL, method TEXT NOT NULL, server TEXT,
        name TEXT NOT NULL, status TEXT NOT NULL, status_message TEXT, created_at TEXT NOT NULL,
        updated_at TEXT NOT NULL, ttl_ms INTEGER, expires_ms INTEGER, http_status INTEGER, error TEXT,
        rpc_error TEXT, result TEXT) STRICT;
    CREATE INDEX tasks_by_age ON tasks (daemon, created_at, id);
    CREATE INDEX tasks_by_expiry ON tasks (expires_ms);
    CREATE TABLE questions (id TEXT PRIMARY KEY, daemon TEXT NOT NULL, server TEXT NOT NULL,
        method TEXT NOT NULL, status TEXT NOT NULL, task TEXT, created_at TEXT NOT NULL, expires_ms INTEGER,
        params TEXT NOT NULL) STRICT;
    CREATE INDEX questions_by_expiry ON questions (expires_ms);
    INSERT INTO tasks VALUES ('t', 'DAEMON', 'tools/call', 'one', 'a', 'completed', NULL,
        '2026-01-01T00:00:00.000Z', '2026-01-01T00:00:01.000Z', NULL, NULL, NULL, NULL, NULL,
        '{\"content\":[{\"type\":\"text\",\"text\":\"kept\"}]}');
    INSERT INTO questions VALUES ('q', 'DAEMON', 'one', 'elicitation/create', 'answered', 't',
        '2026-01-01T00:00:00.000Z', NULL, '{}');
    PRAGMA user_version = 2;";

#[test]
fn the_released_store_opens_with_all_its_rows() {
    let world = world_after(&[]);
    let status = json_of(&world, "status");
    let daemon = status["socket"]
        .as_str()
        .unwrap()
        .rsplit('/')
        .nth(1)
        .unwrap();
    let released = RELEASED.to_owned() + &RELEASED_WAITING.replace("DAEMON", daemon);
    database(&world).execute_batch(&released).unwrap();
    world.mcpx(["call", "one.b"]).stdout();

    let records = json_of(&world, "log");
    assert_eq!(column(&records, "name"), json!(["a", "fail", null, "b"]));
    assert_eq!(
        column(&records, "message"),
        json!([null, "no ink", "noise", null])
    );
    assert_eq!(
        [&records[0]["id"], &records[0]["session"]],
        [&json!(7), &json!("é")]
    );
    let chain = format!("--chain {}", records[1]["trace"].as_str().unwrap());
    assert_eq!(logged(&world, &chain), json!(["fail"]));
    assert_eq!(json_of(&world, "stats servers")[0]["calls"], 3);
    assert_eq!(world.mcpx(["task", "result", "t"]).stdout(), "kept\n");
    assert_eq!(world.http().get("/v1/elicit/q").ok()["status"], "answered");
}

#[test]
fn a_store_from_before_tasks_is_brought_up_to_date_with_its_log() {
    let world = world_after(&[]);
    let oldest = format!("{RELEASED} PRAGMA user_version = 1;");
    database(&world).execute_batch(&oldest).unwrap();

    assert_eq!(logged(&world, ""), json!(["a", "fail", null]));
    let task = json_of(&world, "task start one.b");
    assert_eq!(
        world
            .mcpx(["task", "result", task["id"].as_str().unwrap()])
            .stdout(),
        "b\n"
    );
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
