//! `try`.

use std::fs;

use mcpx_harness::{
    Fake, MockServer, Run, Signal, Step, Transport, World, contains, json, signal, wait_until,
};

use super::{printed, run, tracker};
use crate::column;

/// A run of `line`, followed by the command of a fake that no config has.
fn with_command(world: &World, line: &str, fake: Fake) -> Run {
    let entry = world.install("fake", fake);
    let args = entry["args"].as_array().unwrap();
    let words = [&entry["command"]].into_iter().chain(args);
    run(world, line)
        .args(["--"])
        .args(words.map(|word| word.as_str().unwrap()))
}

#[test]
fn try_lists_a_servers_tools_and_leaves_nothing_behind() {
    let world = World::new();
    let listed = printed(with_command(&world, "try", Fake::tools(["old"])));
    assert_eq!(listed, "try.old()\n");
    let edited = with_command(&world, "try --json", Fake::tools(["new"]));
    assert_eq!(column(&edited.json(), "name"), json!(["new"]));

    assert!(world.processes().is_empty());
    for directory in [
        world.state_dir(),
        world.work_dir(),
        world.root().join("tmp"),
    ] {
        assert_eq!(fs::read_dir(directory).unwrap().count(), 0);
    }
}

#[test]
fn try_calls_a_tool_whatever_daemon_the_shell_names() {
    let world = World::new();
    let call = with_command(&world, "try file title=7", tracker());
    let call = call.env("MCPX_DAEMON_ENDPOINT", world.root().join("socket"));
    assert_eq!(call.stdout().trim(), r#"{"title":"7"}"#);
}

#[test]
fn a_tried_server_runs_here_with_its_variables() {
    let world = World::new();
    let fake = Fake::tools(["a"]).through_shell(r#"echo "$COLOUR" > seen; exec "$@""#);
    with_command(&world, "try --env COLOUR=red", fake).stdout();
    assert_eq!(world.read("seen"), "red\n");
}

#[test]
fn try_reaches_a_url_with_its_headers() {
    let world = World::new();
    let entry = world.install("fake", Fake::tools(["a"]).over(Transport::Http));
    let url = entry["url"].as_str().unwrap();
    let call = run(&world, "try try.a --header X-Team=blue --url").args([url]);
    assert_eq!(printed(call), "a\n");
    let headers = format!("{:?}", world.fake().headers("tools/call"));
    assert!(headers.contains("blue"), "{headers}");
}

#[test]
fn try_says_why_it_cannot_go_on() {
    let world = World::new();
    run(&world, "try")
        .assert()
        .code(2)
        .stderr(contains("--url"));
    let dying = Fake::new().on_start([Step::Stderr("no licence".into()), Step::Exit(1)]);
    let failed = with_command(&world, "try", dying).assert();
    failed.code(1).stderr(contains("no licence"));
    let asking = with_command(&world, "try ask", Fake::tool("ask", [Step::ask_name()]));
    asking.assert().code(1).stderr(contains("at a terminal"));
}

#[test]
fn try_gives_only_advice_that_works_without_a_config() {
    let world = World::new();
    let server = MockServer::start(|_| "401 No\r\nwww-authenticate: Bearer\r\n\r\n");
    let refused = run(&world, "try --url").args([&server.url]).assert();
    refused.code(1).stderr(contains("`mcpx servers add NAME"));
    let unset = run(&world, "try -- server ${ABSENT}").assert();
    unset
        .failure()
        .stderr(contains("`ABSENT` is not set; export it\n"));
}

#[test]
fn ctrl_c_ends_a_tried_server() {
    let world = World::new();
    let trying = with_command(&world, "try stuck", Fake::tool("stuck", [Step::Hang])).spawn();
    world.fake().wait_for(1, "tools/call");
    signal(trying.id(), Signal::INT);
    trying.finish().failure();
    wait_until("the server has ended", || world.processes().is_empty());
    assert_eq!(fs::read_dir(world.root().join("tmp")).unwrap().count(), 0);
}
