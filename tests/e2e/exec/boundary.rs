//! What the daemon's callers cannot get from it, or do to it.

use std::fs;

use mcpx_harness::{ANY_PORT, Value, World, contains, json};

use super::{REMOTE, each_command, frames, next_of, post, world};
use crate::sandbox::{denied, fails, trying};

const READING: &str = "Deno.readTextFile('data.txt')";

#[track_caller]
fn assert_fails(whole: &Value, text: &str) {
    let error = whole["error"].as_str().unwrap_or_default();
    assert!(error.contains(text), "{whole}");
}

#[test]
fn a_run_in_a_daemon_elsewhere_has_that_daemons_variables() {
    let world = World::new();
    world.set("script.maxPermissions", "all");
    world.set("daemon.port", mcpx_harness::ANY_PORT);
    world.start_daemon_with(world.mcpx(["daemon"]).env("WHO", "daemon"));
    let endpoint = format!("http://{}", world.tcp().host());
    for run in each_command(&world, "process.env.WHO") {
        let run = run
            .env("MCPX_DAEMON_ENDPOINT", &endpoint)
            .args(["--permissions", "all"])
            .env("WHO", "caller");
        assert_eq!(run.args(REMOTE).stdout(), "daemon\n");
    }
}

#[test]
fn the_daemon_refuses_more_than_its_cap() {
    let world = world();
    world.write("data.txt", "text");
    for run in each_command(&world, READING) {
        fails(
            run.args(["--permissions", "read"]).args(REMOTE),
            1,
            "script.maxPermissions is `strict`",
        );
    }
    post(&world.http(), READING, json!({"permissions": "read"})).assert_status(403);
    let http = world.set("script.maxPermissions", "readnet").http();
    assert_eq!(
        post(&http, READING, json!({"permissions": "read"})).ok()["result"],
        "text"
    );
}

#[test]
fn the_permissions_of_the_config_are_lowered_to_the_cap() {
    let world = World::new();
    world.write("data.txt", "text");
    world.set("script.permissions", "all");
    world
        .mcpx(["exec", READING])
        .assert()
        .stdout(contains("text"));
    assert_fails(
        &post(&world.http(), READING, json!({})).ok(),
        "`strict` do not allow",
    );
    let answer = world.mcp().call("mcpx_exec", json!({"source": READING}));
    assert!(answer.raw.contains("`strict` do not allow"), "{answer:?}");
    let http = world
        .set("script.permissions", "read")
        .set("script.maxPermissions", "net")
        .http();
    assert_fails(
        &post(&http, READING, json!({})).ok(),
        "`strict` do not allow",
    );
}

#[test]
fn no_request_raises_the_cap_or_defines_a_profile_or_a_runtime() {
    let world = World::new();
    for settings in [
        json!({"script.maxPermissions": "all"}),
        json!({"script.profiles": {"mine": {"read": ["/"]}}}),
        json!({"script.runtimes": {"deno": "/absent"}}),
    ] {
        post(
            &world.http().header("x-mcpx-settings", settings),
            "1",
            json!({}),
        )
        .assert_status(400);
    }
    let asking = world
        .http()
        .header("x-mcpx-settings", json!({"script.permissions": "all"}));
    post(&asking, "1", json!({})).assert_status(403);
    assert_fails(
        &post(&world.http(), "1", json!({"runtime": "node"})).ok(),
        "cannot enforce",
    );
}

#[test]
fn a_request_may_lower_the_daemons_limits_and_not_raise_them() {
    let world = World::new();
    let http = world.set("exec.maxOutput", "1kB").http();
    let with = |settings: Value| {
        post(
            &http.header("x-mcpx-settings", settings),
            "for (let n = 0; n < 50; n++) emit(1)",
            json!({}),
        )
    };
    with(json!({"exec.maxOutput": "2kB"})).assert_status(403);
    with(json!({"exec.maxMemory": "0"})).assert_status(403);
    assert_eq!(with(json!({"exec.maxOutput": "1kB"})).ok()["exitCode"], 0);
    assert_fails(
        &with(json!({"exec.maxOutput": "500B"})).ok(),
        "exec.maxOutput",
    );
}

#[test]
fn the_daemon_imports_only_what_was_sent() {
    let world = World::new();
    let file = world.write("private.ts", "export default 'on disk'");
    let (http, source) = (world.http(), "import it from './private.ts'; emit(it)");
    let beside = json!(file.with_file_name("mine.ts"));
    for (script, options) in [
        (source, json!({})),
        (source, json!({"file": beside})),
        ("", json!({"prefix": source})),
    ] {
        assert_fails(&post(&http, script, options).ok(), "was not sent");
    }
    let files = json!({ file.to_str().unwrap(): "export default 'sent'" });
    assert_eq!(
        post(&http, source, json!({"file": beside, "files": files})).ok()["emits"],
        json!(["sent"])
    );
}

#[test]
fn a_callers_directory_moves_no_profile() {
    let world = World::new();
    let other = world.write("other/docs/a.txt", "text").with_file_name("..");
    world.set("script.profiles", json!({"docs": {"read": ["docs"]}}));
    world.set("script.maxPermissions", "docs");
    let http = world
        .http()
        .header("x-mcpx-cwd", fs::canonicalize(other).unwrap().display());
    let whole = post(
        &http,
        "Deno.readTextFile('docs/a.txt')",
        json!({"permissions": "docs"}),
    )
    .ok();
    assert_fails(&whole, "PermissionDenied");
}

#[test]
fn a_remote_script_and_its_phases_stay_behind_the_fence() {
    let world = World::new();
    world
        .set("daemon.port", ANY_PORT)
        .set("script.maxPermissions", "readnet");
    let address = world.tcp().host().to_owned();
    let attempts = trying(&[
        &format!("fetch('http://{address}/v1/health')"),
        &format!("Deno.readFile({})", json!(world.state_dir().join("token"))),
        &format!("Deno.readFile({})", json!(world.config_file())),
        "Deno.writeTextFile('new.txt', '')",
    ]);
    let options = json!({
        "permissions": "readnet",
        "env": {"MCPX_STATE_DIR": "/absent", "MCPX_SCRIPT_PERMISSIONS": "all"},
        "suffix": format!("{attempts}; emit([outcomes, process.env.HOME])"),
        "keep": true,
    });
    let whole = post(&world.http(), &attempts, options).ok();
    assert_eq!(whole["result"], denied(4));
    assert_eq!(whole["emits"], json!([[denied(4), null]]));
    assert!(whole["generated"]["mcpx-module-0.mjs"].is_string());
    assert_eq!(fs::read_dir(world.root().join("tmp")).unwrap().count(), 0);
}

#[test]
fn a_runaway_script_harms_neither_the_daemon_nor_another_run() {
    let world = world();
    let mut bystander = frames(&world, "tools.fake.held({ fine: true })", json!({}));
    next_of(&mut bystander, "callStart");
    let limits = json!({"exec.maxMemory": "32MiB", "exec.maxOutput": "50kB"});
    let http = world.http().header("x-mcpx-settings", limits);
    let nested = format!("{}1{}", "(".repeat(200_000), ")".repeat(200_000));
    for (source, timeout, code) in [
        ("for (;;) {}", "200ms", 124),
        ("for (;;) /(a+)+$/.test('a'.repeat(99) + '!')", "200ms", 124),
        (
            "const all = []; for (;;) all.push('x'.repeat(1 << 20))",
            "0",
            1,
        ),
        ("for (;;) console.log('x'.repeat(999))", "0", 1),
        (&nested, "0", 1),
    ] {
        let whole = post(&http, source, json!({"timeout": timeout})).ok();
        assert_eq!(whole["exitCode"], code, "{}", whole["error"]);
    }
    world.fake().release("gate");
    assert_eq!(
        next_of(&mut bystander, "end")["result"],
        json!({"fine": true})
    );
}

#[test]
fn no_timeout_lets_a_script_outlive_the_daemons_limit() {
    let world = World::new();
    let http = world.set("exec.maxAge", "1ms").http();
    let whole = post(&http, &super::sleeping(300), json!({"timeout": "0"})).ok();
    assert_eq!(whole["exitCode"], 124);
    assert_fails(&whole, "exec.maxAge");
}
