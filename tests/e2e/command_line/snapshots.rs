//! Whole outputs, compared with the files in `snapshots/`. With `REWRITE=1` the tests write them.

use mcpx_harness::{Fake, Item, Step, World, json, raw};

use crate::settings::generated::assert_fresh;

/// Runs each line, which has no quotes, and compares all that they print with `snapshots/NAME.txt`.
#[track_caller]
pub(crate) fn assert_snapshot(world: &World, name: &str, lines: &[&str]) {
    let mut transcript = String::new();
    for line in lines {
        let run = world.mcpx(line.split_whitespace()).assert();
        let output = run.get_output();
        transcript += format!("$ mcpx {line}").trim_end();
        transcript += &format!("\n{}", String::from_utf8_lossy(&output.stdout));
        for line in String::from_utf8_lossy(&output.stderr).lines() {
            transcript += format!("stderr: {line}").trim_end();
            transcript += "\n";
        }
        transcript += &format!("{}\n\n", output.status);
    }
    let file = format!("tests/e2e/command_line/snapshots/{name}.txt");
    assert_fresh(&file, &without_variable_parts(world, &transcript));
}

/// Replaces paths and process ids. A text with ids loses its padding, which depends on their widths.
fn without_variable_parts(world: &World, text: &str) -> String {
    let text = text.replace(world.root().to_str().unwrap(), "[ROOT]");
    let has_pids = text.contains(" pid ");
    let lines = text.trim_end().lines().map(|line| {
        let mut words: Vec<_> = line.split_whitespace().collect();
        for index in 1..words.len() {
            words[index] = match (words[index - 1], words[index]) {
                ("pid", _) => "[PID]",
                ("socket", path) if path.contains('/') => "[SOCKET]",
                (_, path) if path.ends_with("/fakemcp") => "[FAKEMCP]",
                (_, word) => word,
            };
        }
        match has_pids {
            true => words.join(" ") + "\n",
            false => format!("{line}\n"),
        }
    });
    lines.collect()
}

fn world_with_notes() -> World {
    let properties = json!({"id": {"type": "integer"}, "draft": {"type": "boolean"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["id"]});
    let get = Item::tool("get_note")
        .field("inputSchema", schema)
        .field("description", "Gets one note\nby its id");
    let list = Item::tool("list_notes").field("description", "Lists the notes");
    let failure = json!({"isError": true, "content": [{"type": "text", "text": "no signal"}]});
    let world = World::with_servers([
        ("notes", Fake::new().with(get).with(list)),
        ("web-kit", Fake::tool("fetch", [Step::Result(raw(failure))])),
    ]);
    world.set("mcpServers.notes.mcpx.description", "My notes");
    world
}

#[test]
fn the_help_groups_the_commands_and_ends_with_examples() {
    let world = World::new();
    assert_snapshot(&world, "help", &["--help"]);
    let alone = world.mcpx([""; 0]).assert().code(2);
    alone.stderr(world.mcpx(["help"]).stdout());
}

#[test]
fn a_commands_help_has_its_flags_settings_and_examples() {
    let lines = ["call --help", "log sql --help", "task"];
    assert_snapshot(&World::new(), "command-help", &lines);
}

#[test]
fn listings_are_plain_columns() {
    let lines = [
        "ls",
        "ls notes",
        "search get note",
        "search zebra",
        "settings get pool.callTimeout",
        "settings get pool.callTimeout --pool-call-timeout 5s",
    ];
    assert_snapshot(&world_with_notes(), "listings", &lines);
}

#[test]
fn servers_list_shows_each_servers_state_and_command() {
    let world = World::new();
    let lines = [
        "servers add files -- mcp-files --root /srv",
        "servers add 天気 --url https://weather.test/mcp",
        "servers list",
    ];
    assert_snapshot(&world, "servers-list", &lines);
}

#[test]
fn an_error_names_its_cause_and_has_its_exit_code() {
    let lines = [
        "cal",
        "call",
        "call get_note",
        "call notes.get_note 7",
        "call notes.get_note id=seven",
        "call notes.get_note {",
        "call notes.get_nite",
        "call web_kit.fetch",
        "ls --pool-call-timeout soon",
        "servers add files",
        "servers remove absent",
        "settings get pool.timeout",
        "init --daemon-port 1",
    ];
    assert_snapshot(&world_with_notes(), "errors", &lines);
}
