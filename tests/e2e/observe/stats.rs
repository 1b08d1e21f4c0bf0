use mcpx_harness::{Value, World, claim, contains, json};

use super::{age_log, json_of, logged, record, world_after};
use crate::column;

const VIEWS: [&str; 5] = ["calls", "errors", "servers", "sessions", "slowest"];

#[test]
fn an_error_result_is_a_failure_in_the_log_and_in_stats() {
    let world = world_after(&["one.fail", "one.a"]);
    world
        .mcp()
        .call("mcpx_call", json!({"namespace": "one", "tool": "fail"}));

    claim("promise:log.failures-count");
    assert_eq!(logged(&world, "--failed"), json!(["fail", "fail"]));
    let calls = json_of(&world, "stats calls");
    assert_eq!(column(&calls, "name"), json!(["fail", "a"]));
    assert_eq!(column(&calls, "errors"), json!([2, 0]));
    let errors = json_of(&world, "stats errors");
    assert_eq!(column(&errors, "message"), json!(["no ink"]));
    assert_eq!(column(&errors, "errors"), json!([2]));
}

#[test]
fn every_view_has_the_same_totals_under_the_callers_names() {
    let world = world_after(&[]);
    world.set("mcpServers.two.mcpx.namespace", "second");

    claim("promise:log.totals-agree");
    for view in VIEWS {
        assert_eq!(json_of(&world, &format!("stats {view}")), json!([]));
    }
    for (tool, session) in [
        ("second.a", "x"),
        ("second.die", "x"),
        ("one.fail", "y"),
        ("second.a", ""),
    ] {
        let _ = world.mcpx(["call", tool, "--session", session]).assert();
    }

    let sum = |rows: &Value, key| -> u64 {
        let cells = column(rows, key);
        cells
            .as_array()
            .unwrap()
            .iter()
            .filter_map(Value::as_u64)
            .sum()
    };
    for view in VIEWS {
        let rows = json_of(&world, &format!("stats {view}"));
        assert_eq!(sum(&rows, "errors"), 2, "{view}");
        assert_eq!(
            sum(&rows, "calls"),
            if view == "errors" { 2 } else { 4 },
            "{view}"
        );
        let totals = &world
            .http()
            .get(&format!("/v1/stats?view={view}&top=1"))
            .ok()["totals"];
        assert_eq!([&totals["calls"], &totals["errors"]], [4, 2], "{view}");
    }
    assert_eq!(
        column(&json_of(&world, "stats servers"), "server"),
        json!(["second", "one"])
    );
    assert_eq!(
        column(&json_of(&world, "stats sessions"), "session"),
        json!(["x", null, "y"])
    );
}

#[test]
fn the_limits_on_rows_govern_the_command_and_the_route_alike() {
    let world = World::new();
    world.set("logstore.queryLimit", 2).set("stats.top", 1);
    let http = world.http();
    for name in ["a", "b", "c"] {
        record(&http, json!({ "name": name }));
    }

    claim("promise:settings.one-meaning");
    assert_eq!(logged(&world, ""), json!(["b", "c"]));
    assert_eq!(http.get("/v1/log").ok()["records"], json_of(&world, "log"));
    assert_eq!(
        column(&json_of(&world, "stats calls"), "name"),
        json!(["a"])
    );
    assert_eq!(
        http.get("/v1/stats").ok()["rows"],
        json_of(&world, "stats calls")
    );
    for command in [
        "stats calls --top 2",
        "stats --top 2 calls",
        "stats --top 2",
    ] {
        assert_eq!(column(&json_of(&world, command), "name"), json!(["a", "b"]));
    }
}

#[test]
fn percentiles_are_by_nearest_rank_and_the_slowest_come_first() {
    let world = World::new();
    let http = world.http();
    for step in 0..20 {
        record(
            &http,
            json!({"name": "work", "durationMs": step * 7 % 20 + 1}),
        );
    }

    let row = &json_of(&world, "stats calls")[0];
    let figures = ["p50Ms", "p95Ms", "p99Ms", "maxMs", "totalMs"].map(|key| &row[key]);
    assert_eq!(figures, [10.0, 19.0, 20.0, 20.0, 210.0]);
    let slowest = json_of(&world, "stats slowest --top 2");
    assert_eq!(column(&slowest, "maxMs"), json!([20.0, 19.0]));
    (world.mcpx(["stats"]).assert())
        .stdout(contains("work  20     0       10.0 ms  19.0 ms"))
        .stdout(contains("20 calls and 0 errors in all"));
}

#[test]
fn since_leaves_out_older_calls() {
    let world = World::new();
    record(&world.http(), json!({"name": "old"}));
    age_log(&world, 2);
    record(&world.http(), json!({"name": "new"}));
    for command in [
        "stats --since 1h",
        "stats --since 1h calls",
        "stats slowest --since 1h",
    ] {
        assert_eq!(column(&json_of(&world, command), "name"), json!(["new"]));
    }
}
