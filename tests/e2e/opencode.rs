//! What the executable does for opencode. The plugin itself is tested in `full::plugin`.

use std::fs;
use std::path::{Path, PathBuf};

use mcpx_harness::{Fake, Step, Value, World, claim, contains, json};
use rusqlite::Connection;

use crate::column;

/// 2026-03-01 at noon, and two days later.
const EARLY: i64 = 1_772_366_400_000;
const LATE: i64 = EARLY + 2 * 86_400_000;

/// The columns that are read. `full::plugin::sweep` reads a database that opencode has made.
const TABLES: &str = "
    CREATE TABLE project (id, worktree);
    CREATE TABLE session (id, project_id, directory, title);
    CREATE TABLE message (session_id, time_created, data);
    CREATE TABLE part (time_created, data);
    INSERT INTO project VALUES ('global', '/'), ('p', '/repo');
    INSERT INTO session VALUES ('old', 'global', '/loose', 'First'), ('new', 'p', '/repo/a', 'Next');
    INSERT INTO message VALUES ('new', 1e15, 'damaged'), ('new', 1e15, '{\"role\":\"user\"}');
    INSERT INTO part VALUES (1e15, 'damaged'), (1e15, '{\"type\":\"text\"}');";

fn database(world: &World, path: impl AsRef<Path>) -> PathBuf {
    let path = world.write(path, "");
    let database = Connection::open(&path).unwrap();
    database.execute_batch(TABLES).unwrap();
    for (session, time, model, cost, tool, status) in [
        ("old", EARLY, "big", 9.0, "read", "completed"),
        ("new", LATE, "mid", 2.0, "bash", "completed"),
        ("new", LATE, "mid", 0.5, "bash", "error"),
        ("new", LATE, "tiny", 1.0, "edit", "completed"),
    ] {
        let message = json!({
            "role": "assistant", "providerID": "acme", "modelID": model, "agent": "build",
            "cost": cost,
            "tokens": {"input": 10, "output": 2, "reasoning": 1, "cache": {"read": 4, "write": 3}},
        });
        let state = json!({"status": status, "time": {"start": time, "end": time + 30}});
        let part = json!({"type": "tool", "tool": tool, "state": state});
        let (message, part) = (
            (session, time, message.to_string()),
            (time, part.to_string()),
        );
        (database.execute("INSERT INTO message VALUES (?, ?, ?)", message)).unwrap();
        (database.execute("INSERT INTO part VALUES (?, ?)", part)).unwrap();
    }
    path
}

fn stats(world: &World, words: &str) -> Value {
    let run = world.mcpx(["--json", "stats"]).args(words.split(' '));
    run.env("TZ", "UTC").env_remove("OPENCODE_DB").json()
}

#[test]
fn stats_opencode_takes_its_flags_in_any_order_and_changes_nothing() {
    let world = World::new();
    let file = database(&world, "o.db");
    let before = fs::read(&file).unwrap();

    claim("promise:stats.opencode");
    let all = stats(&world, "opencode models --db o.db");
    assert_eq!(
        column(&all, "name"),
        json!(["acme/big", "acme/mid", "acme/tiny"])
    );
    for words in [
        "opencode models --db o.db --top 1 --since 2026-03-02",
        "opencode --since 2026-03-02 --top 1 models --db o.db",
        "--top 1 --db o.db --since 2026-03-02 opencode models",
        "--since 2026-03-02 opencode --db o.db models --top 1",
    ] {
        let expected = json!([{
            "name": "acme/mid", "title": null, "sessions": 1, "messages": 2, "cost": 2.5,
            "inputTokens": 20, "outputTokens": 4, "reasoningTokens": 2,
            "cacheReadTokens": 8, "cacheWriteTokens": 6,
        }]);
        assert_eq!(stats(&world, words), expected, "{words}");
    }
    assert!(fs::read(&file).unwrap() == before);
}

#[test]
fn stats_opencode_has_a_row_for_each_of_a_dimension_in_the_usual_database() {
    let world = World::new();
    database(
        &world,
        world.home().join(".local/share/opencode/opencode.db"),
    );
    for (dimension, names) in [
        ("sessions", json!(["old", "new"])),
        ("providers", json!(["acme"])),
        ("agents", json!(["build"])),
        ("projects", json!(["/loose", "/repo"])),
        ("days", json!(["2026-03-03", "2026-03-01"])),
        ("tools --since 2026-03-02", json!(["bash", "edit"])),
    ] {
        let rows = stats(&world, &format!("opencode {dimension}"));
        assert_eq!(column(&rows, "name"), names, "{dimension}");
    }
    assert_eq!(
        stats(&world, "opencode tools --top 1"),
        json!([{"name": "bash", "calls": 2, "errors": 1, "totalMs": 60.0, "maxMs": 30.0}])
    );
    let text = world.mcpx(["stats", "opencode"]).stdout();
    assert!(text.contains("$9.00  First"), "{text}");
}

#[test]
fn xdg_data_home_and_opencode_db_say_where_the_database_is() {
    let world = World::new();
    database(&world, "data/opencode/other.db");
    let run = world.mcpx(["stats", "opencode", "agents", "--json"]);
    let run = run.env("XDG_DATA_HOME", world.work_dir().join("data"));
    let rows = run.env("OPENCODE_DB", "other.db").json();
    assert_eq!(column(&rows, "name"), json!(["build"]));
}

#[test]
fn stats_opencode_names_what_is_wrong_and_makes_no_database() {
    let world = World::new();
    world.write("text.db", "These words are no database of any program.");
    world.write("empty.db", "");
    for (words, code, cause) in [
        ("opencode --db absent.db", 1, "no database at absent.db"),
        ("opencode --db text.db", 1, "not a database"),
        ("opencode --db empty.db", 1, "no such table"),
        ("opencode --db empty.db --since soon", 2, "`soon` is not"),
        ("opencode colours", 2, "possible values"),
        ("calls --db empty.db", 2, "only for `stats opencode`"),
    ] {
        let run = world.mcpx(["stats"]).args(words.split(' '));
        run.assert().code(code).stderr(contains(cause));
    }
    assert!(!world.work_dir().join("absent.db").exists());
}

fn all_text(folder: &Path) -> String {
    let text = |path: PathBuf| match path.is_dir() {
        true => all_text(&path),
        false => fs::read_to_string(path).unwrap(),
    };
    let entries = fs::read_dir(folder).unwrap();
    entries.map(|entry| text(entry.unwrap().path())).collect()
}

#[test]
fn the_plugin_installs_for_the_user_and_holds_no_switch() {
    let world = World::new();
    let folder = world.root().join("config/opencode");
    let printed = world.mcpx(["plugin", "install", "--json"]).json();
    assert_eq!(printed["directory"], json!(folder));
    assert!((world.read(folder.join("plugins/mcpx.ts"))).contains("../mcpx-plugin/index.ts"));
    assert!(folder.join("mcpx-plugin/index.ts").is_file());
    let text = all_text(&folder);
    assert!(text.contains("mcpx_exec"));
    assert!(!text.contains("COVERAGE_LEDGER") && !text.contains("NEXTEST"));
}

#[test]
fn the_plugin_installs_for_a_project_once_and_keeps_what_was_there() {
    let world = World::new();
    let terminal = ".opencode/tui.jsonc";
    let install = || world.mcpx(["plugin", "install", "--project"]).assert();
    world.write(terminal, r#"{ "plugin": 1 }"#);
    install().code(2).stderr(contains("`plugin` is no array"));

    world.write(terminal, "// Mine.\n{ \"plugin\": [\"other\"] }\n");
    install().success();
    world.write(".opencode/mcpx-plugin/index.ts", "an earlier version");
    install().success();
    assert_eq!(
        world.read(terminal),
        "// Mine.\n{ \"plugin\": [\"other\", \"./mcpx-plugin/picker.ts\"] }\n"
    );
    assert!((world.read(".opencode/mcpx-plugin/index.ts")).contains("export default"));
}

#[test]
fn request_relays_a_body_and_an_answer_or_a_refusal() {
    let world = World::with_server(Fake::tool("say", [Step::Text("hello".into())]));
    let call = r#"{"server": "fake", "tool": "say"}"#;
    for run in [
        world.mcpx(["request", "POST", "/v1/call", call]),
        (world.mcpx(["request", "post", "/v1/call", "-"])).stdin(call),
    ] {
        assert_eq!(run.json()["result"]["content"][0]["text"], "hello");
    }
    for (path, code, cause) in [
        ("/v1/tools?server=absent", 1, "absent"),
        ("/mcp", 2, "must start with /v1/"),
        ("/v1/health HTTP/1.0\r\nx: y", 2, "percent-encoded"),
    ] {
        let run = world.mcpx(["request", "GET", path]);
        run.assert().code(code).stderr(contains(cause));
    }
}
