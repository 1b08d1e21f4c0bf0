use mcpx_harness::{Value, World, contains, json, wait_until};

use super::{age_log, json_of, logged, record, world_after};
use crate::column;

#[test]
fn filters_pick_a_tool_a_text_or_a_session() {
    let world = world_after(&["one.a", "two.a", "one.fail"]);
    world.mcpx(["call", "one.b", "--session", "mine"]).stdout();

    assert_eq!(logged(&world, "--tool a"), json!(["a", "a"]));
    let of_two = json_of(&world, "log --tool two.a");
    assert_eq!(column(&of_two, "server"), json!(["two"]));
    assert_eq!(logged(&world, "--text INK"), json!(["fail"]));
    assert_eq!(logged(&world, "--grep %"), json!([]));
    assert_eq!(logged(&world, "--session mine"), json!(["b"]));
    let in_a_session = world.mcpx(["log", "--json"]).env("MCPX_SESSION_ID", "mine");
    assert_eq!(in_a_session.json().as_array().unwrap().len(), 4);
}

#[test]
fn since_takes_a_duration_a_date_or_a_time() {
    let world = world_after(&[]);
    record(&world.http(), json!({"name": "old"}));
    age_log(&world, 2);
    record(&world.http(), json!({"name": "new"}));

    assert_eq!(logged(&world, "--since 1h"), json!(["new"]));
    assert_eq!(logged(&world, "--since 2001-02-03"), json!(["old", "new"]));
    assert_eq!(logged(&world, "--since 2999-01-01T00:00:00Z"), json!([]));
    let vague = world.mcpx(["log", "--since", "lately"]);
    vague.assert().code(2).stderr(contains("`lately` is not"));
}

#[test]
fn a_servers_starts_and_ends_are_shown_when_their_kind_is_asked_for() {
    let world = world_after(&["one.die", "one.a"]);
    world.mcpx(["restart", "one", "--lazy"]).stdout();

    let lives = json_of(&world, "log --kind server");
    assert_eq!(
        column(&lives, "name"),
        json!(["start", "end", "start", "end"])
    );
    assert_eq!(column(&lives, "ok"), json!([true, false, true, true]));
    assert!(lives[1]["message"].to_string().contains("out of paper"));
    assert_eq!(lives[1]["parent"], lives[0]["trace"]);
    assert_eq!(logged(&world, ""), json!(["die", "a"]));
    assert_eq!(logged(&world, "--kind all").as_array().unwrap().len(), 7);
    assert_eq!(logged(&world, "--kind warning,call"), json!(["die", "a"]));
    let mistyped = world.mcpx(["log", "--kind", "calls"]);
    mistyped
        .assert()
        .code(2)
        .stderr(contains("invalid value 'calls'"));
    let refusal = world.http().get("/v1/log?kind=calls").assert_status(400);
    assert!(refusal.text().contains("unknown kind `calls`"));
}

#[test]
fn a_chain_has_a_records_parents_and_children_by_any_path_and_nothing_else() {
    let world = world_after(&["one.b"]);
    let http = world.http();
    record(&http, json!({"name": "turn", "trace": "t"}));
    record(&http, json!({"name": "sibling", "parent": "t"}));
    record(
        &http,
        json!({"name": "step é", "trace": "é", "parent": "t"}),
    );
    let call = world.mcpx(["call", "one.a"]);
    call.env("MCPX_TRACE_ID", "é").stdout();
    let within = http.header("X-Mcpx-Trace", "%C3%A9");
    let mut mcp = mcpx_harness::Mcp::over_http(within, "/mcp").ready();
    mcp.call("mcpx_call", json!({"namespace": "two", "tool": "b"}));

    let chain = json_of(&world, "log --chain é");
    assert_eq!(column(&chain, "name"), json!(["turn", "step é", "a", "b"]));
    let leaf = format!("--chain {}", chain[2]["trace"].as_str().unwrap());
    assert_eq!(logged(&world, &leaf), json!(["turn", "step é", "a"]));
}

#[test]
fn a_chain_whose_records_name_each_other_ends() {
    let world = world_after(&[]);
    record(
        &world.http(),
        json!({"name": "x", "trace": "x", "parent": "y"}),
    );
    record(
        &world.http(),
        json!({"name": "y", "trace": "y", "parent": "x"}),
    );
    assert_eq!(logged(&world, "--chain x"), json!(["x", "y"]));
}

#[test]
fn follow_prints_each_new_record_once_and_outlasts_its_daemon() {
    let world = world_after(&["one.a"]);
    let follow = ["log", "--follow", "--json", "--server", "one"];
    let mut follower = world.mcpx(follow).spawn();
    let mut next = || serde_json::from_str::<Value>(&follower.read_line()).unwrap()["name"].clone();
    assert_eq!(next(), "a");

    world.mcpx(["call", "two.a"]).stdout();
    world.mcpx(["stop"]).stdout();
    wait_until("only the follower to be left", || {
        world.processes().len() == 1
    });
    world.mcpx(["call", "one.b"]).stdout();
    assert_eq!(next(), "b");
}

#[test]
fn a_cursor_pages_through_the_log_with_no_record_missed() {
    let world = world_after(&[]);
    for name in ["a", "b", "c"] {
        record(&world.http(), json!({ "name": name }));
    }
    let page = |after: &Value| {
        world
            .http()
            .get(&format!("/v1/log?limit=2&after={after}"))
            .ok()
    };
    let first = page(&json!(0));
    assert_eq!(column(&first["records"], "name"), json!(["a", "b"]));
    assert_eq!(
        column(&page(&first["cursor"])["records"], "name"),
        json!(["c"])
    );
}

#[test]
fn an_outside_record_is_in_the_log_and_in_stats() {
    let world = world_after(&[]);
    let trace = "log record server=host name=007 durationMs=12.5 --session s";
    let trace = world.mcpx(trace.split(' ')).stdout();
    let failed = "\u{feff}{\r\n\"tool\": \"edit\", \"message\": \"no file\"\r\n}\r\n\r\n";
    world.mcpx(["log", "record", "-"]).stdin(failed).stdout();

    let records = json_of(&world, "log --kind outside");
    assert_eq!(column(&records, "name"), json!(["007", "edit"]));
    assert_eq!(column(&records, "ok"), json!([true, false]));
    assert_eq!(records[0]["trace"], trace.trim_end());
    assert_eq!(records[0]["session"], "s");
    let slowest = &json_of(&world, "stats slowest")[0];
    assert_eq!(
        (&slowest["server"], &slowest["maxMs"]),
        (&json!("host"), &json!(12.5))
    );
}

#[test]
fn a_record_that_makes_no_sense_is_refused() {
    let world = world_after(&[]);
    for (command, cause) in [
        ("log record server=host", "name"),
        ("log record name=", "name"),
        ("log record name=a durationMs=-1", "durationMs"),
        ("log record name=a colour=red", "colour"),
        (
            "log record name=a ok=true message=oops",
            "`ok` cannot be true",
        ),
        ("log --server host record name=a", "do not apply"),
    ] {
        let run = world.mcpx(command.split(' '));
        run.assert().code(2).stderr(contains(cause));
    }
    assert_eq!(logged(&world, ""), json!([]));
}

#[test]
fn a_limit_of_zero_gives_only_a_cursor_which_skips_nothing() {
    let world = World::new();
    let http = world.http();
    record(&http, json!({"name": "before"}));
    let first = http.get("/v1/log?limit=0").ok();
    assert_eq!(first["records"], json!([]));
    record(&http, json!({"name": "after"}));
    let rest = format!("/v1/log?after={}", first["cursor"]);
    assert_eq!(http.get(&format!("{rest}&limit=0")).ok(), first);
    let records = &http.get(&rest).ok()["records"];
    assert_eq!(column(records, "name"), json!(["after"]));
}

#[test]
fn kinds_may_have_all_among_them() {
    let world = world_after(&["one.a"]);
    for kinds in ["call,server", "call,all"] {
        let records = world.mcpx(["log", "--json", "--kind", kinds]).json();
        assert_eq!(column(&records, "name"), json!(["start", "a"]));
    }
}
