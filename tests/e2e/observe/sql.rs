use mcpx_harness::{Run, World, contains, json};

use super::{logged, world_after};

fn sql(world: &World, query: &str) -> Run {
    world.mcpx(["log", "sql", query])
}

fn numbers(count: u32, select: &str) -> String {
    format!(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {count}) SELECT {select} FROM n"
    )
}

#[test]
fn sql_sees_every_call_that_has_returned() {
    let world = world_after(&["one.a", "one.fail", "one.a"]);
    let query = "SELECT name, count(*) AS n FROM log WHERE kind = 'call' GROUP BY name;";
    assert_eq!(sql(&world, query).stdout(), "name\tn\na\t2\nfail\t1\n");
    assert_eq!(
        sql(&world, query).args(["--json"]).json(),
        json!([{"name": "a", "n": 2}, {"name": "fail", "n": 1}])
    );
    let mistyped = sql(&world, "SELECT colour FROM log");
    mistyped
        .assert()
        .code(2)
        .stderr(contains("no such column: colour"));
}

#[test]
fn sql_can_only_read_and_only_the_log() {
    let world = world_after(&["one.a"]);
    let copy = world.root().join("copy.db");
    for query in [
        "SELECT result FROM tasks",
        "SELECT count(*) FROM Tasks",
        "PRAGMA user_version",
        "DELETE FROM log",
        "UPDATE log SET name = 'x' RETURNING name",
        "CREATE TEMP TABLE t (x)",
        "SELECT 1; DROP TABLE log",
        "SELECT * FROM pragma_database_list",
        "",
        &format!("ATTACH '{}' AS other", copy.display()),
        &format!("VACUUM INTO '{}'", copy.display()),
    ] {
        sql(&world, query)
            .assert()
            .code(2)
            .stderr(contains("bad query"));
    }
    assert!(!copy.exists());
    assert_eq!(logged(&world, ""), json!(["a"]));
}

#[test]
fn sql_gives_no_more_rows_than_the_limit_and_says_so() {
    let world = World::new();
    let run = sql(&world, &numbers(3, "i")).args(["--limit", "2"]);
    run.assert()
        .stdout("i\n1\n2\n")
        .stderr(contains("cut short at 2 rows"));
}

#[test]
fn sql_gives_only_so_many_bytes() {
    let world = World::new();
    let query = json!({"query": numbers(50, "hex(zeroblob(100000))")});
    let found = world.http().post("/v1/log/sql", query).ok();
    assert_eq!(found["truncated"], true);
    let huge = sql(&world, "SELECT zeroblob(900000000)");
    huge.assert().code(2).stderr(contains("too big"));
}

#[test]
fn sql_that_runs_too_long_is_stopped() {
    let world = World::new();
    let run = sql(&world, &numbers(300_000, "count(*)")).args(["--logstore-query-timeout", "1ms"]);
    run.assert().code(124).stderr(contains("after 1ms"));
}
