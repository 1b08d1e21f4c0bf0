//! Questions that servers ask in mid-script.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use mcpx_harness::{Signal, Value, World, contains, json, signal, wait_for, wait_until};

use super::{LOCAL, REMOTE, each_command, exec_on, post, world};
use crate::pty::terminal;

const GREETING: &str =
    "emit('first'); const { content } = await tools.fake.ask(); `hello ${content.name}`";

/// Answers the open question, and gives its task.
fn answer(world: &World) -> Value {
    let open = wait_for("a question", || {
        world.http().get("/v1/elicit").ok()["questions"]
            .get(0)
            .cloned()
    });
    world
        .mcpx(["elicit", "answer", open["id"].as_str().unwrap(), "name=Ada"])
        .stdout();
    open["task"].clone()
}

#[test]
fn a_terminal_is_prompted() {
    for side in [LOCAL, REMOTE] {
        let (world, (mut keyboard, terminal)) = (world(), terminal());
        keyboard.write_all(b"a\nAda\n").unwrap();
        let mut command = exec_on(side, &world, GREETING).into_command();
        command
            .stdin(terminal.try_clone().unwrap())
            .stderr(terminal);
        let mut script = command.stdout(Stdio::piped()).spawn().unwrap();
        wait_until("the script to end", || script.try_wait().unwrap().is_some());
        assert_eq!(
            script.wait_with_output().unwrap().stdout,
            b"\"first\"\nhello Ada\n"
        );
    }
}

#[test]
fn ctrl_c_at_a_prompt_leaves_no_question_behind() {
    for side in [LOCAL, REMOTE] {
        let (world, (keyboard, terminal)) = (world(), terminal());
        let http = world.http();
        let is_open = || http.get("/v1/elicit").ok()["questions"] != json!([]);
        let mut command = exec_on(side, &world, "await tools.fake.ask()").into_command();
        command
            .stdin(terminal.try_clone().unwrap())
            .stderr(terminal);
        let mut script = command.spawn().unwrap();
        // Otherwise it holds the terminal open, and a script that ends early is never noticed.
        drop(command);
        let mut screen = BufReader::new(&keyboard).lines().map_while(Result::ok);
        assert!(screen.any(|line| line.contains("What is your name?")));
        signal(script.id(), Signal::INT);
        assert!(!script.wait().unwrap().success());
        wait_until("the question to be withdrawn", || !is_open());
    }
}

#[test]
fn a_remote_script_exits_75_and_goes_on_as_a_task() {
    let world = world();
    let stopped = exec_on(REMOTE, &world, GREETING).assert().code(75);
    stopped
        .stdout("\"first\"\n")
        .stderr(contains("mcpx task result"));
    let task = answer(&world);
    assert_eq!(
        world
            .mcpx(["task", "result", task.as_str().unwrap()])
            .stdout(),
        "hello Ada\n"
    );
}

#[test]
fn a_local_script_ends_with_75_and_leaves_its_call_waiting() {
    let world = world();
    let stopped = exec_on(LOCAL, &world, GREETING).assert().code(75);
    stopped
        .stdout("\"first\"\n")
        .stderr(contains("With --remote or --wait"));
    let task = answer(&world);
    let result = world
        .mcpx(["task", "result", task.as_str().unwrap()])
        .json();
    assert_eq!(result["content"]["name"], "Ada");
}

#[test]
fn with_wait_a_script_waits_for_the_queue() {
    let world = world();
    let [exec, run] = each_command(&world, GREETING);
    for run in [exec, run.args(REMOTE)] {
        let mut script = run.args(["--wait"]).spawn();
        assert_eq!(script.read_line().trim(), "\"first\"");
        script.wait_for_stderr("waits for an answer");
        answer(&world);
        script.finish().success().stdout(contains("hello Ada"));
    }
}

#[test]
fn the_time_limit_leaves_out_the_wait_for_an_answer() {
    let world = world();
    world.set("exec.timeout", "4s").mcpx(["ls"]).stdout();
    let scripts = [LOCAL, REMOTE].map(|side| {
        let mut script = exec_on(side, &world, GREETING).args(["--wait"]).spawn();
        script.wait_for_stderr("waits for an answer");
        script
    });
    // One that began later has run out of time.
    exec_on(LOCAL, &world, "tools.fake.held()")
        .assert()
        .code(124);
    for script in scripts {
        answer(&world);
        script.finish().success();
    }
}

#[test]
fn a_whole_run_waits_for_the_queue_or_stops_with_its_task() {
    let world = world();
    let http = world.http();
    let stopped = post(&http, GREETING, json!({"stopAtQuestion": true}))
        .assert_status(409)
        .json();
    assert_eq!(answer(&world), stopped["task"]["id"]);

    let waiting = http.send("POST", "/v1/exec", json!({"source": GREETING}).to_string());
    answer(&world);
    assert_eq!(waiting.response().ok()["result"], "hello Ada");
}
