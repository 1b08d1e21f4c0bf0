//! The command line, and what it finds and shows.

use mcpx_harness::{Fake, Item, World, gap, json};

use super::{outcome, text};

/// Its tool `fake.find` takes these arguments.
fn finding(mut schema: mcpx_harness::Value) -> World {
    schema["type"] = "object".into();
    World::with_server(Fake::new().with(Item::tool("find").field("inputSchema", schema)))
}

/// Its tool `fake.find` needs a `code` of digits.
fn needing_a_code() -> World {
    let code = json!({"type": "string", "pattern": "^[0-9]+$"});
    finding(json!({"properties": {"code": code}, "required": ["code"]}))
}

#[test]
fn a_settings_short_flag_parses_before_the_command() {
    let search = || {
        let world = World::with_server(Fake::tools(["get_a", "get_b"]));
        outcome(world.mcpx(["--limit", "1", "search", "get"]))
    };
    gap("cli.short-flags-after-only", search, |found| {
        assert_eq!(text(&found.stdout).lines().count(), 1, "{found:?}");
    });
}

#[test]
fn a_daemon_setting_that_is_not_applied_is_refused() {
    let status = || outcome(World::new().mcpx(["status", "--pool-idle-timeout", "3h"]));
    gap("settings.only-warned", status, |status| {
        assert_eq!(status.status.code(), Some(2), "{status:?}");
    });
}

#[test]
fn a_literal_that_breaks_a_pattern_is_diagnosed() {
    let diagnose =
        || outcome(needing_a_code().mcpx(["diagnose", "tools.fake.find({ code: 'x' })"]));
    gap("diagnose.patterns", diagnose, |found| {
        assert!(text(&found.stdout).contains("`code`"), "{found:?}");
    });
}

#[test]
fn a_wrong_call_in_an_imported_file_is_diagnosed() {
    let diagnose = || {
        let world = needing_a_code();
        world.write("lib.ts", "await tools.fake.find({}); export {}");
        world.write("main.ts", "import './lib.ts'");
        outcome(world.mcpx(["diagnose", "main.ts"]))
    };
    gap("diagnose.imports", diagnose, |found| {
        assert!(text(&found.stdout).contains("`code`"), "{found:?}");
    });
}

#[test]
fn a_wrong_call_in_a_phase_refuses_the_run() {
    let run = || {
        let suffix = "await tools.fake.absent({})";
        outcome(needing_a_code().mcpx(["exec", "emit('ran')", "--suffix", suffix]))
    };
    gap("diagnose.phases", run, |run| super::assert_printed(run, ""));
}

#[test]
fn a_flat_mcp_json_is_read_where_it_is() {
    let list = || {
        let world = World::new();
        world.write(".mcp.json", r#"{"notes": {"command": "notes-server"}}"#);
        outcome(world.mcpx(["trust"]));
        outcome(world.mcpx(["servers", "list"]))
    };
    gap("config.flat-in-place", list, |listed| {
        assert!(text(&listed.stdout).contains("notes"), "{listed:?}");
    });
}

#[test]
fn config_hides_a_secret_that_nothing_marks() {
    let show = || {
        let world = World::new();
        let entry = json!({"command": "db-server", "args": ["-p", "hunter2"]});
        world.set("mcpServers.db", entry).mcpx(["config"]).stdout()
    };
    gap("config.unmarked-secrets", show, |shown| {
        assert!(!shown.contains("hunter2"), "{shown}");
    });
}

#[test]
fn an_operation_with_a_method_of_its_own_is_a_tool() {
    let list = || {
        let item = json!({"get": {}, "additionalOperations": {"PURGE": {"operationId": "purge"}}});
        let servers = json!([{"url": "http://127.0.0.1:9"}]);
        let spec = json!({"openapi": "3.2.0", "servers": servers, "paths": {"/a": item}});
        let world = World::new();
        world.write("spec.json", spec.to_string());
        outcome(world.mcpx(["api", "--spec", "spec.json", "--methods", "all"]))
    };
    gap("api.additional-operations", list, |listed| {
        assert!(text(&listed.stdout).contains("purge"), "{listed:?}");
    });
}

#[test]
fn elvish_and_powershell_ask_for_the_names_as_bash_does() {
    let scripts = || {
        let world = World::new();
        let asks = |shell| {
            let script = world.mcpx(["completion", shell]).stdout();
            script.contains(&format!("mcpx completion {shell} --"))
        };
        assert!(asks("bash"));
        ["elvish", "powershell"].map(asks)
    };
    gap("completion.static-shells", scripts, |asks| {
        assert_eq!(*asks, [true, true]);
    });
}
