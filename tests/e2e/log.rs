use mcpx_harness::{contains, json};
use rusqlite::Connection;

use crate::column;
use crate::observe::world_after;

#[test]
fn the_log_has_every_call_that_has_returned_by_any_path() {
    let world = world_after(&["one.a", "one.fail", "one.absent"]);
    world.mcp().call(
        "mcpx_call",
        json!({"namespace": "two", "tool": "b", "arguments": {"key": "hunter2"}}),
    );

    let records = world.mcpx(["log", "--json"]).json();

    assert_eq!(
        column(&records, "name"),
        json!(["a", "fail", "absent", "b"])
    );
    assert_eq!(column(&records, "ok"), json!([true, false, false, true]));
    assert_eq!(records[1]["message"], "no ink");
    assert!(!records.to_string().contains("hunter2"));
    assert!(
        world
            .mcpx(["logs"])
            .stdout()
            .contains("  call  one.fail    failed in ")
    );
}

#[test]
fn filters_pick_a_server_or_the_failures() {
    let world = world_after(&["one.a", "two.b", "one.fail"]);
    let names =
        |filter: &[&str]| column(&world.mcpx(["log", "--json"]).args(filter).json(), "name");
    assert_eq!(names(&["--server", "one"]), json!(["a", "fail"]));
    assert_eq!(names(&["--failed"]), json!(["fail"]));
    assert_eq!(names(&["--server", "' OR 1 --"]), json!([]));
}

#[test]
fn the_query_limit_keeps_the_latest() {
    let world = world_after(&["one.a", "one.b"]);
    assert_eq!(
        column(
            &world.mcpx(["log", "--json", "--limit", "1"]).json(),
            "name"
        ),
        json!(["b"])
    );
}

#[test]
fn a_record_names_its_callers_session() {
    let world = world_after(&[]);
    let call = || world.mcpx(["call", "one.a"]);
    for run in [
        call().env("MCPX_SESSION_ID", "first"),
        call().args(["--session", "é\r\nx: y"]),
        call(),
    ] {
        run.assert().success();
    }
    assert_eq!(
        column(&world.mcpx(["log", "--json"]).json(), "session"),
        json!(["first", "é\r\nx: y", null])
    );
}

#[test]
fn a_store_of_a_newer_format_is_refused_and_calls_still_work() {
    let world = world_after(&[]);
    let store = Connection::open(world.state_dir().join("mcpx.db")).unwrap();
    store.pragma_update(None, "user_version", 999).unwrap();

    assert_eq!(world.mcpx(["call", "one.a"]).stdout(), "a\n");
    world
        .mcpx(["log"])
        .assert()
        .code(1)
        .stderr(contains("format 999"));
}

#[test]
fn a_damaged_store_is_named_and_left_as_it_is() {
    let world = world_after(&[]);
    let path = world.write(world.state_dir().join("mcpx.db"), "not a database");

    assert_eq!(world.mcpx(["call", "one.a"]).stdout(), "a\n");
    world
        .mcpx(["log"])
        .assert()
        .code(1)
        .stderr(contains("mcpx.db"));
    assert_eq!(world.read(path), "not a database");
}
