//! Servers and adapters: their processes, and what is kept of them.

use mcpx_harness::{Fake, Revision, Signal, Step, Via, World, gap, json, signal, wait_until};

#[test]
fn a_grandchild_in_a_group_of_its_own_ends_at_stop() {
    let survives = || {
        // With job control, a shell gives each job a process group.
        let line = r#"bash -c 'set -m; sleep 999 & echo $! > "$HOME/pid"' </dev/null >/dev/null 2>&1; exec "$@""#;
        let world = World::with_server(Fake::tools(["work"]).through_shell(line));
        world.mcpx(["call", "fake.work"]).stdout();
        let grandchild: u32 = world.read(world.home().join("pid")).trim().parse().unwrap();
        assert!(world.processes().contains(&grandchild));
        world.mcpx(["stop"]).stdout();
        let survives = world.processes().contains(&grandchild);
        if survives {
            signal(grandchild, Signal::KILL);
        }
        survives
    };
    gap("daemon.escaped-groups", survives, |survives| {
        assert!(!*survives)
    });
}

#[test]
fn secrets_with_ordinary_names_stay_out_of_the_log() {
    let log = || {
        let refusal = Step::ToolError("neither 73914 nor {phrase} opens it".into());
        let world = World::with_server(Fake::tool("open", [refusal]));
        world.set("mcpServers.fake.env.DOOR", "73914");
        world
            .mcpx(["call", "fake.open", "phrase=open-sesame"])
            .assert()
            .code(1);
        world.mcpx(["log", "--json"]).json()[0]["message"].to_string()
    };
    gap("log.unknown-secrets", log, |logged| {
        assert!(
            !logged.contains("73914") && !logged.contains("sesame"),
            "{logged}"
        );
    });
}

#[test]
fn an_error_result_keeps_a_word_that_is_also_a_password() {
    let result = || {
        let refusal = Step::ToolError("is postgres running?".into());
        let world = World::with_server(Fake::tool("query", [refusal]));
        world.set("mcpServers.fake.env.DB_PASSWORD", "postgres");
        let call = json!({"server": "fake", "tool": "query"});
        world.http().post("/v1/call", call).ok()["result"].take()
    };
    gap("relay.error-results-masked", result, |result| {
        assert_eq!(result["content"][0]["text"], "is postgres running?");
    });
}

#[test]
fn a_server_that_uses_a_variable_is_recorded_as_soon_as_it_is_added() {
    let recorded = || {
        let world = World::with_server(Fake::tools(["idle"]));
        let http = world.http();
        // The file is read, since to ask for the history would itself list the servers.
        let is_recorded = |tool: &str| {
            let store = rusqlite::Connection::open(world.state_dir().join("mcpx.db")).unwrap();
            let select = store.prepare("SELECT 1 FROM tool_history WHERE tool = ?");
            select.unwrap().exists([tool]).unwrap()
        };
        http.get("/v1/log").ok();
        let mut entry = world.install("varying", Fake::tools(["first"]));
        entry["env"] = json!({"EDITION": "${EDITION:-1}"});
        world.set("mcpServers.varying", entry);
        http.get("/v1/status").ok();
        world.add_server("fixed", Fake::tools(["later"]));
        http.get("/v1/status").ok();
        wait_until("a later server to be recorded", || is_recorded("later"));
        is_recorded("first")
    };
    gap("history.caller-dependent", recorded, |is_recorded| {
        assert!(*is_recorded)
    });
}

#[test]
fn listing_skills_again_starts_no_server() {
    let starts = || {
        let fake = Fake::new().revision(Revision::Jul2026).skill("bake", []);
        let world = World::with_server(fake);
        for _ in 0..2 {
            let skills = world
                .client(Via::Http, Revision::Jul2026)
                .list("skills/list", "skills");
            assert!(json!(skills).to_string().contains("bake"));
            world.mcpx(["stop"]).stdout();
        }
        world.fake().pids().len()
    };
    gap("skills.uncached", starts, |starts| assert_eq!(*starts, 1));
}
