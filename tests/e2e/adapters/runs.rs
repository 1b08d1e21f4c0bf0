use mcpx_harness::{Revision, Signal, Value, Via, World, claim, contains, json, signal};
use mcpx_harness::{wait_for, wait_until};

use super::{declare, script, shell, stdout_of, with_tools};

/// It leaves its own id and its child's in the file `pids`.
fn sleeper(seconds: u32) -> Value {
    let source = format!("sleep {seconds} & echo $$ $! > draft; mv draft pids; wait; : > finished");
    script("sleep", &source, json!([]))
}

fn pids(world: &World) -> Vec<u32> {
    let file = world.work_dir().join("pids");
    let text = wait_for("the program", || std::fs::read_to_string(&file).ok());
    Vec::from_iter(text.split_whitespace().map(|pid| pid.parse().unwrap()))
}

fn wait_for_the_end_of(world: &World, pids: &[u32]) {
    let have_ended = || !world.processes().iter().any(|pid| pids.contains(pid));
    wait_until("the program and its child to end", have_ended);
}

#[test]
fn a_timeout_ends_the_program_and_its_children_and_says_so() {
    let world = World::new();
    let mut adapter = shell("sh", json!([sleeper(5)]));
    adapter["timeout"] = "1s".into();
    declare(&world, json!([adapter]));

    claim("promise:adapter.timeout-kills");
    // On a busy machine, the time may run out before there is a child.
    wait_until("a run that starts its child", || {
        let late = world.mcpx(["call", "sh.sleep"]).assert();
        late.code(124).stderr(contains("timed out after 1s"));
        world.work_dir().join("pids").exists()
    });
    let (pids, alive) = (pids(&world), world.processes());
    assert!(!pids.iter().any(|pid| alive.contains(pid)), "{pids:?}");
    assert!(!world.work_dir().join("finished").exists());
}

#[test]
fn a_declared_timeout_may_be_longer_than_the_limit_on_all_calls() {
    let mut slow = script("slow", "sleep 1.2; printf done", json!([]));
    slow["timeout"] = "1m".into();
    let world = with_tools(json!([slow]));
    world.set("pool.callTimeout", "1s");
    assert_eq!(stdout_of(&world, "sh.slow", json!({})), "done");
}

#[test]
fn a_cancelled_call_ends_the_program_and_its_children() {
    let world = with_tools(json!([sleeper(600)]));
    let mut mcp = world.raw_client(Via::Serve, Revision::Nov2025, json!({}));
    mcp.begin(77, "tools/call", json!({"name": "sh_sleep"}));
    let pids = pids(&world);
    mcp.cancel(77);
    wait_for_the_end_of(&world, &pids);
}

#[test]
fn a_killed_daemon_leaves_no_program_behind() {
    let world = with_tools(json!([sleeper(600)]));
    let _call = world.mcpx(["call", "sh.sleep"]).spawn();
    let pids = pids(&world);
    let daemon = world.mcpx(["status", "--json"]).json()["pid"].as_u64();
    signal(daemon.unwrap().try_into().unwrap(), Signal::KILL);
    wait_for_the_end_of(&world, &pids);
}

#[test]
fn a_child_that_outlasts_its_program_holds_up_no_result_and_is_ended() {
    let source = "sleep 600 & echo $! > pids; printf early";
    let world = with_tools(json!([script("leave", source, json!([]))]));
    assert_eq!(stdout_of(&world, "sh.leave", json!({})), "early");
    wait_for_the_end_of(&world, &pids(&world));
}

#[test]
fn output_past_the_limit_stops_the_program() {
    let source = "head -c 5000000 /dev/zero | tr '\\0' x && : > finished";
    let world = with_tools(json!([script("flood", source, json!([]))]));
    let stopped = world.mcpx(["call", "sh.flood"]).assert();
    assert_eq!(stopped.get_output().status.code(), Some(1));
    stopped.stderr(contains("the limit of 4 MiB"));
    assert!(!world.work_dir().join("finished").exists());
}

#[test]
fn a_failure_gives_its_code_and_output_and_a_missing_program_shows_in_ls() {
    let world = World::new();
    let tools = json!([script("fail", "echo half; echo jam >&2; exit 3", json!([]))]);
    let absent = json!({"name": "gone", "command": "no-such-program", "tools": tools});
    declare(&world, json!([shell("sh", tools), absent]));

    claim("promise:adapter.failure-is-visible");
    let failed = world.mcpx(["call", "sh.fail"]).assert().code(1);
    failed.stderr(contains("exit code 3\nstdout: half\nstderr: jam"));
    let failed = world.mcpx(["call", "sh.fail", "--json"]).assert().code(1);
    let result: Value = serde_json::from_slice(&failed.get_output().stdout).unwrap();
    assert_eq!(result["isError"], true);
    assert_eq!(
        result["structuredContent"],
        json!({"stdout": "half\n", "stderr": "jam\n", "exitCode": 3})
    );

    let listed = world.mcpx(["ls"]).assert().success();
    let listed = listed.stdout("sh    1 tool\ngone  failed\n");
    listed.stderr(contains("`no-such-program`, and that program is not found"));
}

#[test]
fn a_credential_among_the_fixed_arguments_is_in_no_failure_and_no_log() {
    let args = [
        r#"echo "bad: $*" >&2; exit 1"#,
        "sh",
        "--token",
        "hush-hush-hush",
    ];
    let world = with_tools(json!([{"name": "fail", "args": args}]));
    let failed = world.mcpx(["call", "sh.fail"]).assert().code(1);
    failed.stderr(contains("bad: --token ${args}"));
    let log = world.mcpx(["log", "--json"]).stdout();
    assert!(log.contains("fail") && !log.contains("hush"), "{log}");
}

#[test]
fn an_adapter_has_its_own_variables_and_may_run_where_its_caller_is() {
    let world = World::new();
    let source = r#"printf '%s %s' "$WORD" "$(basename "$(pwd)")""#;
    let tools = json!([script("where", source, json!([]))]);
    let (mut fixed, mut following) = (shell("fixed", tools.clone()), shell("following", tools));
    (fixed["cwd"], fixed["env"]) = ("one".into(), json!({"WORD": "${UNSET_WORD:-hello}"}));
    following["mcpx"] = json!({"scope": "cwd"});
    world.write("one/file", "");
    world.write("two/file", "");
    declare(&world, json!([fixed, following]));
    world.start_daemon();
    for (tool, expected) in [("fixed.where", "hello one"), ("following.where", " two")] {
        let result = world.mcpx(["call", tool]).current_dir("two").json();
        assert_eq!(result["stdout"], expected);
    }
}

#[test]
fn output_that_is_no_text_comes_whole_in_base64_unless_the_run_fails() {
    let world = with_tools(json!([
        script("out", r"printf 'a\376'", json!([])),
        script("err", r"printf '\377' >&2", json!([])),
        script("fail", r"printf '\377'; exit 1", json!([])),
    ]));
    assert_eq!(
        world.mcpx(["call", "sh.out"]).json(),
        json!({"stdout": "a\u{fffd}", "stdoutBase64": "Yf4=", "stderr": "", "exitCode": 0})
    );
    assert_eq!(
        world.mcpx(["call", "sh.err"]).json()["stderrBase64"],
        "/w=="
    );
    let call = json!({"server": "sh", "tool": "fail"});
    assert_eq!(
        world.http().post("/v1/call", call).ok()["result"]["structuredContent"],
        json!({"stdout": "\u{fffd}", "stderr": "", "exitCode": 1})
    );
}
