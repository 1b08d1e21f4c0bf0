//! `servers enable`, `disable` and `show`.

use mcpx_harness::{Fake, World, contains, json};

use super::run;
use crate::column;

#[test]
fn disable_and_enable_switch_a_server() {
    let world = World::with_servers([("web-kit", Fake::tools(["a"]))]);
    let listed = || column(&run(&world, "ls --json").json(), "namespace");
    let edited = format!("{}\n", json!({"file": world.config_file()}));

    let disabled = run(&world, "servers disable web-kit --json").stdout();
    assert_eq!((listed(), &disabled), (json!([]), &edited));
    let enabled = run(&world, "servers enable web_kit --json").stdout();
    assert_eq!((listed(), &enabled), (json!(["web_kit"]), &edited));
}

#[test]
fn a_switch_keeps_the_rest_of_the_file_and_its_trust() {
    let world = World::new();
    let text =
        "{\n  // Ours\n  \"mcpServers\": {\"a\": {\"command\": \"x\", \"enabled\": false}}\n}\n";
    world.write_trusted(".mcpx.json", text);
    run(&world, "servers enable a").assert().success();
    let enabled = world.read(".mcpx.json");
    assert!(enabled.contains("// Ours") && !enabled.contains("abled"));
    run(&world, "servers disable a").assert().success();
    let shown = run(&world, "servers show a --json").json();
    assert_eq!(shown["state"], "disabled");
}

#[test]
fn a_switch_leaves_alone_what_is_not_trusted_or_not_mcpxs() {
    let world = World::new();
    let text = r#"{"mcpServers": {"a": {"command": "x", "disabled": true}}}"#;
    let refuses = |name: &str, cause| {
        let switch = run(&world, "servers enable").args([name]).assert();
        switch.code(1).stderr(contains(cause));
    };
    world.write(".mcp.json", text);
    refuses("a", "`a` is not trusted");
    run(&world, "trust").stdout();
    refuses("a", "which hosts read too");
    refuses("b", "no config file has a server named `b`");
    assert_eq!(world.read(".mcp.json"), text);
}

#[test]
fn show_gives_a_servers_file_state_and_masked_entry() {
    let world = World::with_server(Fake::tools(["a"]));
    world.set("mcpServers.fake.env.KEY", "hush-hush");
    let text = run(&world, "servers show fake").stdout();
    for part in ["state      stopped", r#""KEY": "***""#, "config.json"] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    assert!(world.processes().is_empty());

    run(&world, "call fake.a").stdout();
    let shown = run(&world, "servers show fake --json").stdout();
    assert!(shown.contains(r#""state":"running""#), "{shown}");
    assert!(shown.contains(r#""env":{"KEY":"***"}"#), "{shown}");
}
