//! Each setting of a run, on both sides.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use mcpx_harness::{Run, World, claim, contains, json};

use super::{LOCAL, REMOTE, each_command, exec_on, frames, next_of, post, sleeping, world};
use crate::sandbox::fails;

fn each_side(world: &World, source: &str) -> [Run; 2] {
    [LOCAL, REMOTE].map(|side| exec_on(side, world, source))
}

#[test]
fn the_timeout_holds_from_any_source_on_either_side() {
    let (world, slow) = (World::new(), sleeping(1000));
    let times_out =
        |run, limit| fails(run, 124, &format!("timed out after {limit} (exec.timeout)"));
    world.set("exec.timeout", "10ms");

    claim("promise:exec.timeout-applies");
    for side in [LOCAL, REMOTE] {
        let run = || exec_on(side, &world, &slow);
        times_out(run(), "10ms");
        times_out(run().env("MCPX_EXEC_TIMEOUT", "20ms"), "20ms");
        times_out(run().args(["--timeout", "30ms"]), "30ms");
    }
    world
        .mcpx(["settings", "set", "exec.timeout", "40ms"])
        .stdout();
    for run in each_side(&world, &slow) {
        times_out(run, "40ms");
    }
}

#[test]
fn memory_and_output_have_limits() {
    let world = World::new();
    world
        .set("exec.maxMemory", "32MiB")
        .set("exec.maxOutput", "1kB");
    for run in each_side(&world, "console.log('x'.repeat(2000))") {
        fails(run, 1, "exec.maxOutput");
    }
    for run in each_side(
        &world,
        "globalThis.hoard = new Uint8Array(48 << 20).fill(1); 1",
    ) {
        fails(run, 1, "exec.maxMemory");
    }
}

#[test]
fn the_prefix_and_the_suffix_run_around_each_script() {
    let world = World::new();
    world.set(
        "script.prefix",
        json!(["const n = 1;", "const word = `n${n}`;"]),
    );
    world.set("script.suffix", "emit('last')");
    for run in each_side(&world, "emit(word)") {
        run.assert().stdout("\"n1\"\n\"last\"\n");
    }
}

#[test]
fn a_profile_of_the_config_is_the_default() {
    let world = World::new();
    world.write("docs/a.txt", "text");
    let docs = world.work_dir().join("docs");
    world.set("script.profiles", json!({ "docs": { "read": [docs] } }));
    world
        .set("script.permissions", "docs")
        .set("script.maxPermissions", "read");
    for run in each_side(&world, "Deno.readTextFile('docs/a.txt')") {
        run.assert().stdout("text\n");
    }
}

#[test]
fn a_runtime_setting_never_widens_the_permissions_of_a_flag() {
    let world = world();
    world.start_daemon();
    world
        .mcpx(["settings", "set", "script.permissions", "read"])
        .stdout();
    for run in each_side(&world, "tools.fake.echo()") {
        fails(run.args(["--permissions", "none"]), 1, "`none`");
    }
}

#[test]
fn a_runtime_of_the_config_is_the_default() {
    let world = World::new();
    world.set("script.runtime", "deno");
    world.set("script.runtimes", json!({ "deno": "/absent/deno" }));
    for run in each_side(&world, "1") {
        fails(run, 2, "cannot find `/absent/deno`");
    }
}

#[test]
fn the_preflight_can_be_turned_off() {
    let world = world();
    for side in [LOCAL, REMOTE] {
        let run = || exec_on(side, &world, "emit('ran'); await tools.fake.absent()");
        run()
            .assert()
            .code(1)
            .stdout("")
            .stderr(contains("did not run"));
        let unchecked = run().env("MCPX_DIAGNOSE_PREFLIGHT", "off");
        unchecked.assert().code(1).stdout("\"ran\"\n");
    }
}

#[test]
fn typecheck_runs_the_checker_before_a_sound_script() {
    let world = World::new();
    let checker = world.write("tsc", "#!/bin/sh\necho ran >> \"$0.log\"\n");
    fs::set_permissions(&checker, PermissionsExt::from_mode(0o755)).unwrap();
    world.write("tsc.log", "");
    world.set("script.runtimes", json!({ "tsc": checker }));
    for run in each_command(&world, "1") {
        assert_eq!(run.args(["--typecheck"]).stdout(), "1\n");
    }
    assert_eq!(world.read("tsc.log"), "ran\nran\n");
    world.set("script.typecheck", true);
    assert_eq!(exec_on(LOCAL, &world, "1").stdout(), "1\n");
    assert_eq!(world.read("tsc.log"), "ran\nran\nran\n");
}

#[test]
fn a_type_check_that_cannot_run_refuses_the_script() {
    let world = World::new();
    let is_refused = |run: Run| {
        run.assert()
            .code(2)
            .stdout("")
            .stderr(contains("cannot be checked"))
    };
    world.set(
        "script.runtimes",
        json!({ "tsc": "/absent", "deno": "/absent" }),
    );

    claim("promise:exec.typecheck-or-refuse");
    for run in each_command(&world, "emit(1)") {
        is_refused(run.args(["--typecheck"]));
    }
    world.set("script.typecheck", true);
    let _ = each_side(&world, "emit(1)").map(is_refused);

    // A checker that fails in silence has passed nothing.
    for (checker, code) in [("false", 1), ("true", 0)] {
        world.set("script.runtimes", json!({ "tsc": checker }));
        for run in each_side(&world, "emit(1)") {
            run.assert().code(code);
        }
    }
}

#[test]
fn past_the_limit_a_script_waits_its_turn() {
    let world = world();
    world.set("exec.maxRunning", 1);
    let mut first = frames(&world, "tools.fake.held()", json!({}));
    next_of(&mut first, "callStart");
    let mut second = frames(&world, "tools.fake.echo({ n: 2 })", json!({}));
    let warning = next_of(&mut second, "warning");
    assert!(warning.to_string().contains("exec.maxRunning"), "{warning}");
    assert_eq!(
        world.mcpx(["log", "--kind", "call", "--json"]).json(),
        json!([])
    );
    world.fake().release("gate");
    assert_eq!(next_of(&mut second, "end")["result"], json!({"n": 2}));
}

#[test]
fn the_settings_header_counts_on_every_op() {
    let world = world();
    let with = |settings: &str| world.http().header("x-mcpx-settings", settings);
    let http = with(r#"{"exec.timeout": "10ms", "search.limit": 1}"#);

    claim("promise:settings.call-scope");
    assert_eq!(
        post(&http, &sleeping(1000), json!({})).ok()["exitCode"],
        124
    );
    let found = http.get("/v1/search?q=echo+boom").ok();
    assert_eq!(found["tools"].as_array().map(Vec::len), Some(1));

    let paths = world.mcpx(["openapi"]).json()["paths"].take();
    for bad in ["[", r#"{"exec.timeout": "soon"}"#, r#"{"no.such": 1}"#] {
        let http = with(bad);
        for (path, methods) in paths.as_object().unwrap() {
            for method in methods.as_object().unwrap().keys() {
                let target = path.replace(['{', '}'], "");
                let response = http.send(&method.to_uppercase(), &target, "").response();
                response.assert_status(400);
            }
        }
        let refusal = post(&http, "1", json!({})).assert_status(400).text();
        assert!(!refusal.contains("request body"), "{refusal}");
    }
}
