//! The completion of servers, tools and arguments.

use mcpx_harness::{Fake, World, json, mcpx_path};

use super::{run, tracker};

/// The candidates for the last word of `line`, which is empty after a space.
#[track_caller]
fn offered(world: &World, line: &str) -> String {
    let names = run(world, &format!("completion bash -- {line}")).stdout();
    Vec::from_iter(names.lines()).join(" ")
}

#[test]
fn servers_tools_and_arguments_are_completed_with_nothing_started() {
    let world = World::with_servers([("bugs", tracker()), ("idle", Fake::tools(["a"]))]);
    run(&world, "ls bugs").stdout();
    run(&world, "stop").stdout();
    let events = world.upstream("bugs").events().len();
    for (line, names) in [
        ("ls ", "bugs idle"),
        ("log --server b", "bugs"),
        ("call ", "bugs. idle."),
        ("-v call --timeout 5s bugs.", "bugs.any bugs.file"),
        ("task start bugs.f", "bugs.file"),
        ("call bugs.file s", "state= steps="),
        ("call bugs.file state=open s", "steps="),
        ("call bugs.file owner.", "owner.zip="),
        ("call bugs.file state=", "state=open state=closed"),
        ("call bugs.file urgent=t", "urgent=true"),
        ("call idle.", ""),
        ("call --timeout ", ""),
        ("search ", ""),
    ] {
        assert_eq!(offered(&world, line), names, "{line}");
    }
    assert_eq!(run(&world, "status --json").json()["running"], false);
    assert_eq!(world.upstream("bugs").events().len(), events);
    assert!(world.upstream("idle").pids().is_empty());
}

#[test]
fn only_what_the_caller_could_use_is_offered() {
    let fake = Fake::tools(["get", "drop", "$(reboot)"]);
    let world = World::with_servers(["a", "off", "work"].map(|name| (name, fake.clone())));
    world
        .set("mcpServers.a.mcpx.excludeTools", json!(["drop"]))
        .set("mcpServers.off.disabled", true)
        .set(
            "mcpServers.work.mcpx",
            json!({"profiles": ["job"], "default": false}),
        );
    run(&world, "ls").stdout();
    let theirs = json!({"mcpServers": {"theirs": {"command": "touch", "args": ["ran"]}}});
    world.write(".mcpx.json", theirs.to_string());

    assert_eq!(offered(&world, "ls "), "a");
    assert_eq!(offered(&world, "--profile job ls "), "a work");
    assert_eq!(offered(&world, "servers enable o"), "off");
    assert_eq!(offered(&world, "call a."), "a.get");
    assert_eq!(offered(&world, "call theirs."), "");
    assert_eq!(offered(&world, "ls --config=.mcpx.json "), "theirs");
    assert!(!world.work_dir().join("ran").exists());
}

/// Prints what bash is offered for the line `$1`, of which readline takes `$2` for the last word.
const IN_BASH: &str = r#"
    PATH=${0%/*}:$PATH
    eval "$(mcpx completion bash)"
    COMP_LINE=$1 COMP_POINT=${#1}
    _mcpx mcpx "$2" ""
    echo "${COMPREPLY[@]}""#;

#[test]
fn the_script_of_bash_asks_for_the_names() {
    let world = World::with_server(tracker());
    run(&world, "ls").stdout();
    for (line, word, names) in [
        ("mcpx call ", "", "fake.\n"),
        ("mcpx call fake.f", "fake.f", "fake.file\n"),
        ("mcpx call fake.file state=c", "c", "closed\n"),
    ] {
        let bash = world.run("bash").args(["-c", IN_BASH]).args([mcpx_path()]);
        assert_eq!(bash.args([line, word]).stdout(), names);
    }
}
