use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use mcpx_harness::{Fake, World, contains, json};

use super::{declare, script, shell, show, stdout_of, with_tools};
use crate::column;

#[test]
fn an_adapter_is_a_namespace_like_any_other() {
    let world = World::with_server(Fake::tools(["other"]));
    let mut tool = show(json!([{"name": "word", "required": true}]));
    tool["description"] = "Brackets a word".into();
    let mut adapter = shell("my-shell", json!([tool, script("hidden", ":", json!([]))]));
    adapter["mcpx"] = json!({"namespace": "sh", "excludeTools": ["hid*"]});
    declare(&world, json!([adapter]));
    world.set("mcpServers.twin", json!({"aliasOf": "my-shell"}));

    let run = |line: &str| world.mcpx(line.split(' ')).stdout();
    assert_eq!(run("adapter list"), "sh  1 tool\n");
    assert_eq!(run("adapter tools"), "sh.show(word)  Brackets a word\n");
    assert!(run("search brackets").contains("sh.show(word)"));
    assert!(run("types sh").contains("exitCode: number"));
    assert_eq!(stdout_of(&world, "twin.show", json!({"word": "a"})), "[a]");
    let source = "return (await tools.sh.show({word: 'b'})).stdout";
    assert_eq!(world.mcpx(["exec", source]).stdout(), "[b]\n");
    let call = json!({"namespace": "sh", "tool": "show", "arguments": {"word": "c"}});
    assert!(world.mcp().call("mcpx_call", call).text().contains("[c]"));
    assert!(run("servers list").contains("my-shell  running"));
    assert!(run("log").contains("show"));
    let foreign = world.mcpx(["adapter", "call", "fake.other"]).assert();
    foreign.code(1).stderr(contains("unknown adapter `fake`"));
}

#[test]
fn a_fault_fails_its_own_namespace_and_points_into_the_file() {
    let world = World::with_server(Fake::tools(["other"]));
    let text = r#"{ "version": 1, "adapters": [ // one is sound
        { "name": "good", "command": "sh", "tools": [{ "name": "t" }] },
        { "name": "typo", "command": "sh", "tools": [{ "name": "t", "parms": [] }] },
        { "name": "fake", "command": "sh", "tools": [{ "name": "t" }] },
    ] }"#;
    let files = [
        world.write("a.json", format!("\u{feff}{}", text.replace('\n', "\r\n"))),
        world.write("torn.json", "{\n["),
        world.write("newer.json", r#"{"version": 2}"#),
    ];
    world.set("paths.adapters", json!(files));

    let rows = world.mcpx(["ls", "--json"]).json();
    assert_eq!(column(&rows, "tools"), json!([1, 1, 0, 0, 0, 0]));
    for (index, cause) in [
        (2, "a.json:3:69: unknown key `parms`"),
        (3, "its namespace `fake` belongs to `fake`"),
        (4, "torn.json:2:1"),
        (5, "`version` must be 1"),
    ] {
        let row = &rows[index];
        assert!(row["error"].as_str().unwrap().contains(cause), "{row}");
    }
    let checked = world.mcpx(["adapter", "check"]).assert().code(1);
    checked.stderr(contains("4 adapters failed"));
    let sound = world.mcpx(["adapter", "check", "good"]).stdout();
    assert_eq!(sound, "good  1 tool\n");
    let doctor = world.mcpx(["doctor"]).assert().code(1);
    doctor.stdout(contains("unknown key `parms`"));
}

#[test]
fn an_edit_and_a_newly_installed_program_take_effect_at_once() {
    let world = with_tools(json!([script("say", "printf one", json!([]))]));
    assert_eq!(stdout_of(&world, "sh.say", json!({})), "one");
    let edited = world.read("adapters.json").replace("one", "two");
    world.write("adapters.json", edited);
    assert_eq!(stdout_of(&world, "sh.say", json!({})), "two");

    let own = json!({"name": "own", "command": "./own.sh", "tools": [{"name": "say"}]});
    let file = world.write("tools/more.json", json!({"adapters": [own]}).to_string());
    let set = ["settings", "set", "paths.adapters"];
    world.mcpx(set).args([file]).assert().success();
    let missing = world.mcpx(["call", "own.say"]).assert().code(1);
    missing.stderr(contains("not found"));
    let program = world.write("tools/own.sh", "#!/bin/sh\nprintf three");
    fs::set_permissions(program, Permissions::from_mode(0o755)).unwrap();
    assert_eq!(stdout_of(&world, "own.say", json!({})), "three");
}
