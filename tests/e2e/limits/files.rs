//! Config files, files to import, names and the values of settings.

use std::fs::File;

use mcpx_harness::{Fake, Value, World, contains, json};

use super::{MIB, nested, refuses};

#[test]
fn a_config_file_or_a_file_of_adapters_past_16_mib_is_refused() {
    let world = World::new();
    let path = world.write("huge.json", "");
    let file = File::create(&path).unwrap();
    file.set_len(16 * MIB as u64 + 1).unwrap();
    let cause = "huge.json: it is larger than the limit of 16 MiB";
    refuses(world.mcpx(["config", "--config", "huge.json"]), 2, cause);
    world.set("paths.adapters", json!([path]));
    assert!(world.mcpx(["ls", "--json"]).stdout().contains(cause));
}

#[test]
fn a_config_may_nest_256_levels_and_a_daemon_outlives_a_deeper_one() {
    let world = World::new();
    let write = |levels: usize| {
        let deep = r#"{"a":"#.repeat(levels - 3) + "1" + &"}".repeat(levels - 3);
        let text = format!(r#"{{"mcpServers":{{"s{levels}":{{"command":"true","a":{deep}}}}}}}"#);
        world.write(world.config_file(), text);
        world.mcpx(["status"]).assert().success()
    };
    world.write(world.config_file(), "{}");
    world.start_daemon();
    write(256).stdout(contains("s256")).stderr("");
    (write(257).stdout(contains("s256"))).stderr(contains("limit of 256 levels"));
}

#[test]
fn a_chain_may_have_64_aliases() {
    let world = World::new();
    let mut servers = json!({"a0": world.install("fake", Fake::tools(["work"]))});
    for link in 1..=65 {
        servers[format!("a{link}")] = json!({"aliasOf": format!("a{}", link - 1)});
    }
    world.set("mcpServers", servers);
    refuses(world.mcpx(["call", "a65.work"]), 1, "more than 64 aliases");
    assert_eq!(world.mcpx(["call", "a64.work"]).stdout(), "work\n");
}

#[test]
fn a_circle_of_aliases_among_many_servers_fails_alone() {
    let world = World::with_server(Fake::tools(["work"]));
    world.start_daemon();
    let idle = |number| {
        (
            format!("s{number}"),
            json!({"command": "true", "disabled": true}),
        )
    };
    let mut servers = Value::from_iter((0..1500).map(idle));
    servers["fake"] = world.install("fake", Fake::tools(["work"]));
    servers["own"] = json!({"aliasOf": "own"});
    world.set("mcpServers", servers);
    refuses(world.mcpx(["call", "own.work"]), 1, "leads in a circle");
    assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "work\n");
}

#[test]
fn a_value_in_toml_to_import_may_nest_80_levels() {
    let world = World::new();
    let import = |levels| {
        let text = format!("a = {}\n[mcp_servers.s]\ncommand = 'true'", nested(levels));
        world.write("other.toml", text);
        world.mcpx(["servers", "import", "other.toml"])
    };
    refuses(import(81), 2, "max recursion depth");
    assert!(import(80).stdout().contains("added"));
}

#[test]
fn a_duration_and_a_count_have_a_most() {
    let world = World::with_server(Fake::tools(["work"]));
    let call = |time| world.mcpx(["call", "fake.work", "--timeout", time]);
    assert_eq!(call("3650d").stdout(), "work\n");
    refuses(call("3650d1ms"), 2, "over ten years");
    let search = |limit| world.mcpx(["search", "work", "--limit", limit]);
    assert!(search("4294967295").stdout().contains("fake.work"));
    refuses(search("4294967296"), 2, "to 4294967295");
}

#[test]
fn names_have_a_longest() {
    let world = World::new();
    world.write("note.txt", "a note");
    for (command, list, longest) in [
        ("auth token create NAME", "auth token list", 64),
        ("recipes save NAME emit(1)", "recipes list", 128),
        ("artifact put note.txt --name NAME", "artifact list", 255),
    ] {
        let run = |length| world.mcpx(command.replace("NAME", &"n".repeat(length)).split(' '));
        refuses(run(longest + 1), 2, &format!("up to {longest} "));
        run(longest).stdout();
        let listed = world.mcpx(list.split(' ')).stdout();
        assert!(listed.contains(&"n".repeat(longest)), "{listed}");
    }
}
