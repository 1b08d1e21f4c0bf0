//! `exec`, `run` and `scripts`.

use std::path::Path;

use mcpx_harness::{
    Fake, Item, Signal, Step, Value, World, claim, contains, json, signal, wait_until,
};

use super::{LOCAL, REMOTE, each_command, exec_on, fake, world};
use crate::column;
use crate::sandbox::fails;

#[test]
fn a_script_comes_from_a_word_stdin_a_file_or_a_name() {
    let (world, source) = (
        World::new(),
        "\u{feff}// Greets.\r\n\r\n`hello ${args}`\r\n",
    );
    world.write(".mcpx/scripts/greet.ts", source);
    world.write("other.ts", source);
    for run in [
        world.mcpx(["exec", source]),
        world.mcpx(["exec", "-"]).stdin(source),
        world.mcpx(["run", "other.ts"]),
        world.mcpx(["run", "greet"]),
    ] {
        assert_eq!(run.args(["a", "--", "--b"]).stdout(), "hello a,--b\n");
    }
    fails(world.mcpx(["run", "gone"]), 1, "no script named `gone`");
    fails(world.mcpx(["run", "./gone.ts"]), 1, "gone.ts");
    assert_eq!(world.mcpx(["status", "--json"]).json()["running"], false);
}

#[test]
fn scripts_lists_each_name_with_its_description() {
    let world = World::new();
    world.write(".mcpx/scripts/greet.ts", "// Says hello.\n1");
    world.write(".mcpx/scripts/plain.js", "1");
    let rows = world.mcpx(["scripts", "--json"]).json();
    assert_eq!(column(&rows, "name"), json!(["greet", "plain"]));
    assert_eq!(column(&rows, "description"), json!(["Says hello.", ""]));
}

#[test]
fn flags_give_a_script_its_variables_and_its_entry() {
    let source = "export const go = () => [process.env.A, process.env.B]";
    for run in each_command(&World::new(), source) {
        let run = run.args(["--env", "A=1=2", "--env", "B", "--export", "go"]);
        assert_eq!(run.env("B", "own").stdout(), "[\"1=2\",\"own\"]\n");
    }
}

#[test]
fn flags_add_phases() {
    let phases = [
        "--before",
        "console.log('before')",
        "--on-success",
        "emit('yes')",
        "--on-error",
        "emit('no')",
    ];
    for (source, last) in [("", "yes"), ("throw 1", "no")] {
        for run in each_command(&World::new(), source) {
            run.args(phases)
                .assert()
                .stdout(format!("before\n\"{last}\"\n"));
        }
    }
}

#[test]
fn ns_offers_only_those_namespaces() {
    let world = World::with_servers([("a", Fake::tools(["x"])), ("b", Fake::tools(["x"]))]);
    for run in each_command(&world, "Object.keys(tools)") {
        assert_eq!(run.args(["--ns", "b"]).stdout(), "[\"b\"]\n");
    }
    for ns in [json!(["b"]), json!("b,c")] {
        let whole = super::post(&world.http(), "Object.keys(tools)", json!({ "ns": ns }));
        assert_eq!(whole.ok()["result"], json!(["b"]));
    }
}

#[test]
fn format_says_how_logs_print() {
    for (format, line) in [
        ("text", "warn: low {\"n\":1}\n"),
        ("bare", "low {\"n\":1}\n"),
        (
            "json",
            "{\"level\":\"warn\",\"message\":\"low\",\"fields\":{\"n\":1}}\n",
        ),
    ] {
        for run in each_command(&World::new(), "log.warn('low', { n: 1 })") {
            run.args(["--format", format])
                .assert()
                .stdout("")
                .stderr(line);
        }
    }
}

#[test]
fn keep_leaves_the_generated_files_with_the_command() {
    let world = World::new();
    let [exec, run] = each_command(&world, "const kept: number = 1");
    for run in [exec, run.args(REMOTE)] {
        let whole = run.args(["--keep", "--json"]).json();
        assert!(whole["kept"].is_string(), "{whole}");
        let file = Path::new(whole["kept"].as_str().unwrap()).join("mcpx-module-0.mjs");
        assert!(world.read(file).contains("const kept = 1"));
    }
}

#[test]
fn json_gives_the_whole_run_and_keeps_its_exit_code() {
    let source = "console.log('out'); emit(1); log('note'); process.exitCode = 7; ({ a: 1 })";
    let run = exec_on(LOCAL, &World::new(), source)
        .args(["--json"])
        .assert()
        .code(7)
        .stderr("");
    assert_eq!(
        serde_json::from_slice::<Value>(&run.get_output().stdout).ok(),
        Some(json!({
            "result": {"a": 1}, "emits": [1], "logs": [{"level": "info", "message": "note"}],
            "stdout": "out\n", "stderr": "", "exitCode": 7, "warnings": [], "artifacts": [],
        }))
    );
}

#[test]
fn a_remote_run_looks_like_a_local_one() {
    let schema =
        json!({"type": "object", "properties": {"n": {"type": "number"}}, "required": ["n"]});
    let typed = Item::tool("typed")
        .field("inputSchema", schema)
        .steps([Step::Echo]);
    let world = World::with_server(fake().with(typed));
    world.set("script.maxPermissions", "read");
    world.write("data.txt", "on disk");
    world.write("lib/index.ts", "export { seven } from '../deep.js'");
    world.write("deep.ts", "export const seven: number = 7");
    let output = "console.log('a'); emit(2n ** 60n); console.error('b'); log('c', { d: 1 }); console.log('e'); 'end'";
    let reading = "Deno.readTextFile('data.txt')";
    let slow_to_parse = format!("export let x = {}1{}", "a<(b=".repeat(40), ")".repeat(40));

    claim("promise:exec.remote-parity");
    for (source, flags, code, seen) in [
        (
            output,
            "--format=json",
            0,
            "a\n1152921504606846976\ne\nend\n",
        ),
        (output, "--json", 0, "\"emits\":[1152921504606846976]"),
        ("'x'.repeat(99_999)", "--format=text", 0, "xxx\n"),
        (
            "[process.env.A, process.env.HOME]",
            "--env=A=b",
            0,
            "[\"b\",null]",
        ),
        (
            "import { seven } from './lib'; seven",
            "--format=text",
            0,
            "7",
        ),
        (reading, "--permissions=read", 0, "on disk"),
        (reading, "--permissions=strict", 1, "PermissionDenied"),
        (reading, "--permissions=odd", 2, "unknown permissions"),
        (
            "tools.fake.echo()",
            "--permissions=none",
            1,
            "PermissionDenied",
        ),
        (
            "tools.fake.typed({})",
            "--format=text",
            1,
            "s.ts:1:1: error",
        ),
        (
            "tools.fake.typed({ n: 1, m: 2 })",
            "--format=text",
            0,
            "warning",
        ),
        (
            "\nawait tools.fake.boom()",
            "--suffix=emit('last')",
            1,
            "at s.ts:2",
        ),
        ("exit(42)", "--format=text", 42, ""),
        ("null", "--format=text", 0, "null\n"),
        (&slow_to_parse, "--timeout=100ms", 124, "exec.timeout"),
    ] {
        world.write("s.ts", source);
        let [local, remote] = [LOCAL, REMOTE].map(|side| {
            let output = world
                .mcpx(["run", "s.ts", flags])
                .args(side)
                .assert()
                .get_output()
                .clone();
            let [stdout, stderr] =
                [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
            (output.status.code(), stdout, stderr)
        });
        assert_eq!(remote, local, "{source}");
        assert_eq!(local.0, Some(code), "{source}: {local:?}");
        assert!(
            local.1.contains(seen) || local.2.contains(seen),
            "{source}: {local:?}"
        );
    }
}

#[test]
fn ctrl_c_ends_the_script_and_cancels_its_calls() {
    for side in [LOCAL, REMOTE] {
        let world = world();
        world.mcpx(["ls"]).stdout();
        let before = world.processes().len();
        let source = "emit('began'); tools.fake.held(); setTimeout(() => { for (;;); }, 50)";
        let mut script = exec_on(side, &world, source).spawn();
        assert_eq!(script.read_line().trim(), "\"began\"");
        world.fake().wait_for(1, "tools/call");
        signal(script.id(), Signal::INT);
        script.finish().failure();
        world.fake().wait_for(1, "notifications/cancelled");
        wait_until("the script to end", || world.processes().len() <= before);
    }
}

#[test]
fn a_run_is_in_the_log_as_the_parent_of_its_calls() {
    for side in [LOCAL, REMOTE] {
        let world = world();
        let run = exec_on(
            side,
            &world,
            "await tools.fake.echo(); await tools.fake.boom()",
        );
        run.args(["--session", "s1"]).assert().code(1);
        let log = world.mcpx(["log", "--kind", "call,exec", "--json"]).json();
        assert_eq!(column(&log, "kind"), json!(["call", "call", "exec"]));
        assert_eq!(column(&log, "ok"), json!([true, false, false]));
        assert_eq!(column(&log, "session"), json!(["s1", "s1", "s1"]));
        let trace = &log[2]["trace"];
        assert_eq!(column(&log, "parent"), json!([trace, trace, null]));
    }
}

#[test]
fn a_local_script_outlives_a_restart_of_the_daemon() {
    let world = world();
    let source = "await tools.fake.echo(); emit('called');
        while (!(await Deno.stat('go').catch(() => null))) await new Promise((go) => setTimeout(go, 5));
        tools.fake.echo({ n: 2 })";
    let mut script = exec_on(LOCAL, &world, source)
        .args(["--permissions", "read"])
        .spawn();
    assert_eq!(script.read_line().trim(), "\"called\"");
    world.mcpx(["stop"]).assert().success();
    world.write("go", "");
    script.finish().success().stdout(contains("{\"n\":2}"));
}
