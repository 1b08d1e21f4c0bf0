//! The ceiling, confirmation, and configured phases.

use mcpx_harness::{World, claim, contains, json};

use super::{DONE, calls, world};
use crate::pty::typing;

const RUN: [&str; 4] = ["recipes", "run", "find-notes", "topic=a"];

#[test]
fn no_request_gets_past_the_ceiling() {
    let world = world();
    world.set("autonomy.max", "propose");
    let lowered = "autonomy is lowered from `run` to `propose` by autonomy.max";
    world
        .mcpx(RUN)
        .assert()
        .code(1)
        .stdout(contains("query: \"a\""))
        .stderr(contains(lowered));
    let (http, run) = (
        world.http(),
        json!({"values": {"topic": "a"}, "autonomy": "run"}),
    );
    let plan = http.post("/v1/recipes/find-notes/run", &run).ok();
    assert_eq!([&plan["status"], &plan["lowered"]], ["proposed", lowered]);
    let raising = http.header("x-mcpx-settings", json!({"autonomy.max": "run"}));
    raising
        .post("/v1/recipes/find-notes/run", &run)
        .assert_status(400);
    world
        .mcpx(RUN)
        .env("MCPX_AUTONOMY_MAX", "run")
        .assert()
        .failure();
    world
        .mcpx(["settings", "set", "autonomy.max", "off"])
        .stdout();
    world.mcpx(RUN).assert().code(1).stdout("");
    assert_eq!(calls(&world), json!([]));
}

#[test]
fn a_recipe_is_only_printed_if_the_flag_asks_for_that() {
    let world = world();
    let script = world.mcpx(RUN).args(["--autonomy", "propose"]).stdout();
    assert!(script.contains("query: \"a\""), "{script}");
    assert_eq!(calls(&world), json!([]));
}

#[test]
fn at_ask_a_recipe_runs_only_once_the_user_confirms() {
    let world = world();
    world.set("autonomy.max", "ask");
    world.mcpx(RUN).stdin("y\n").assert().code(75);
    assert_eq!(typing(world.mcpx(RUN), "\n").status.code(), Some(1));
    assert_eq!(calls(&world), json!([]));
    assert_eq!(typing(world.mcpx(RUN), "y\n").stdout, DONE.as_bytes());
}

#[test]
fn hooks_autonomy_governs_configured_phases_and_not_flags() {
    let world = World::new();
    world.set("script.prefix", "emit(0)");

    claim("promise:autonomy.hooks");
    for place in [&[][..], &["--remote"]] {
        let exec = || {
            world
                .mcpx(["exec", "emit(1)", "--suffix", "emit(2)"])
                .args(place)
        };
        let at = |level| exec().args(["--hooks-autonomy", level]).assert();
        assert_eq!(exec().stdout(), "0\n1\n2\n");
        at("off").stdout("1\n2\n").stderr("");
        at("ask")
            .stdout("1\n2\n")
            .stderr(contains("script.prefix did not run"));
        world.set("autonomy.max", "propose");
        at("run")
            .stdout("1\n2\n")
            .stderr(contains("by autonomy.max:\nemit(0)"));
        world.set("autonomy.max", "run");
    }
    let help = world.mcpx(["exec", "--help"]).stdout();
    assert!(
        Vec::from_iter(help.split_whitespace())
            .join(" ")
            .contains("those given as flags always run")
    );
}

#[test]
fn the_daemon_of_an_endpoint_cannot_raise_this_machines_ceiling() {
    let (there, here) = (World::new(), world());
    there.start_daemon();
    let status = there.mcpx(["status", "--json"]).json();
    here.set("daemon.endpoint", status["socket"].clone())
        .set("autonomy.max", "propose");
    let prompt = ["prompt", "find-notes", "topic=a", "--autonomy=run"];
    for words in [RUN, prompt] {
        (here.mcpx(words).assert().stdout(contains("query: \"a\"")))
            .stderr(contains("lowered from `run` to `propose`"));
    }
}
