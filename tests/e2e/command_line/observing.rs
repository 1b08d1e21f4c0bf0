//! The commands that tell what has happened.

use mcpx_harness::{Fake, World, json};

use super::{column_of, json_of, run};

#[test]
fn log_and_its_record_and_sql_print_json() {
    let world = World::new();
    let trace = json_of(&world, "log record name=build")["trace"].take();
    assert_eq!(column_of(&world, "log", "trace"), json!([trace]));
    let sql = world.mcpx(["log", "sql", "SELECT name FROM log", "--json"]);
    assert_eq!(sql.json(), json!([{"name": "build"}]));
}

#[test]
fn stats_and_its_calls_errors_servers_sessions_and_slowest_print_json() {
    let world = World::new();
    let fields = "name=build server=host session=mine durationMs=5 ok=false message=broke";
    run(&world, &format!("log record {fields}")).stdout();
    for (line, key, value) in [
        ("stats", "name", "build"),
        ("stats calls", "name", "build"),
        ("stats errors", "message", "broke"),
        ("stats servers", "server", "host"),
        ("stats sessions", "session", "mine"),
        ("stats slowest", "name", "build"),
    ] {
        assert_eq!(column_of(&world, line, key), json!([value]), "{line}");
    }
}

#[test]
fn history_keeps_to_a_target_and_prints_json() {
    let world = World::with_server(Fake::tools(["old"]));
    run(&world, "ls").stdout();
    world.install("fake", Fake::tools(["old", "a", "b"]));
    run(&world, "restart").stdout();
    run(&world, "refresh").stdout();
    assert_eq!(column_of(&world, "history fake.b", "tool"), json!(["b"]));
}
