//! A server gets its caller's values, and no variable that it does not name.

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_harness::{ANY_PORT, Fake, Mcp, Transport, Value, World, contains, json};

use super::{mcpx, report, reporter};

fn with_key() -> World {
    let world = World::with_server(reporter());
    world.set("mcpServers.fake.env.KEY", "${API_KEY}");
    world
}

fn report_to(host: &mut Mcp) -> Value {
    serde_json::from_str(host.call("fake_where", "{}").text()).unwrap()
}

#[test]
fn callers_with_different_values_get_different_instances_and_equal_ones_share() {
    let world = with_key();
    let under = |key, other| report(mcpx(&world).env("API_KEY", key).env("OTHER", other));
    let reports = [under("a", "1"), under("b", "1"), under("a", "2")];
    assert_eq!(
        reports.each_ref().map(|it| &it["env"]["KEY"]),
        ["a", "b", "a"]
    );
    assert_eq!(reports[0]["pid"], reports[2]["pid"]);
}

#[test]
fn a_rotated_key_does_not_come_back_with_a_daemon_that_an_open_host_starts() {
    let world = with_key();
    let serve = world.mcpx(["serve", "--raw"]).env("API_KEY", "old");
    let mut host = Mcp::over_stdio(serve.spawn()).ready();
    world.mcpx(["stop"]).stdout();
    assert_eq!(report_to(&mut host)["env"]["KEY"], "old");
    assert_eq!(
        report(mcpx(&world).env("API_KEY", "new"))["env"]["KEY"],
        "new"
    );
}

#[test]
fn an_old_value_gives_up_its_place_at_max() {
    let world = with_key();
    world.set("mcpServers.fake.mcpx.max", 1);
    for key in ["old", "new"] {
        assert_eq!(report(mcpx(&world).env("API_KEY", key))["env"]["KEY"], key);
    }
}

#[test]
fn each_caller_sends_its_own_header() {
    let world = World::with_server(Fake::tools(["a"]).over(Transport::Http));
    world.set(
        "mcpServers.fake.auth",
        json!({"type": "bearer", "token": "${API_KEY}"}),
    );
    for key in ["first", "second"] {
        world.mcpx(["call", "fake.a"]).env("API_KEY", key).stdout();
    }
    let sent = world.fake().headers("tools/call");
    let sent = Vec::from_iter(sent.iter().map(|it| &it["authorization"]));
    assert_eq!(sent, ["Bearer first", "Bearer second"]);
}

#[test]
fn a_caller_without_the_variable_is_told_the_remedy_for_its_host() {
    let world = with_key();
    report(mcpx(&world).env("API_KEY", "of-another"));
    let bare = world.mcpx(["call", "fake.where"]).assert().code(1);
    bare.stderr(contains(
        "`API_KEY` is not set; export it, or put it in a file",
    ));
    for (name, remedy) in [
        ("codex-mcp-client", r#"env_vars = [\"API_KEY\"]"#),
        ("gemini-cli-mcp-client", r#"{\"API_KEY\": \"$API_KEY\"}"#),
    ] {
        let mut host = Mcp::over_stdio(world.mcpx(["serve"]).spawn());
        let client = json!({"name": name, "version": "1"});
        host.request(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
        );
        let refusal = host.call("mcpx_call", json!({"namespace": "fake", "tool": "where"}));
        assert!(refusal.raw.contains(remedy), "{}", refusal.raw);
    }
}

#[test]
fn a_server_gets_a_base_and_what_its_entry_names() {
    let world = World::with_server(reporter());
    world.set("mcpServers.fake.mcpx.passEnv", json!(["NOTES_*"]));
    let run = mcpx(&world).env("CLOUD_SECRET", "s").env("NOTES_DB", "d");
    let found = report(run.env("DISPLAY", ":7").env("LC_TIME", "C"));
    let names = ["CLOUD_SECRET", "NOTES_DB", "DISPLAY", "LC_TIME", "HOME"];
    assert_eq!(
        json!(names.map(|it| &found["env"][it])),
        json!([null, "d", ":7", "C", world.home()])
    );
    assert_eq!(
        report(mcpx(&world).env("NOTES_DB", "e"))["env"]["NOTES_DB"],
        "e"
    );
}

#[test]
fn an_adapter_gets_a_base_and_what_its_entry_names() {
    let world = World::new();
    let adapter = json!({
        "name": "sh", "command": "sh", "args": ["-c", "echo $CLOUD_SECRET/$KEY/$FILED"],
        "env": {"KEY": "${API_KEY}"}, "envFile": ".env", "tools": [{"name": "show"}],
    });
    world.write(".env", "FILED=f");
    let file = world.write("adapters.json", json!({"adapters": [adapter]}).to_string());
    world.set("paths.adapters", json!([file]));
    for key in ["a", "b"] {
        let run = world.mcpx(["call", "sh.show"]).env("CLOUD_SECRET", "s");
        assert_eq!(
            run.env("API_KEY", key).json()["stdout"],
            format!("/{key}/f\n")
        );
    }
}

#[test]
fn an_env_file_gives_variables_and_values_and_an_edit_of_it_takes_effect() {
    let world = with_key();
    world.set("mcpServers.fake.envFile", "${workspaceFolder}/.env");
    let missing = world.mcpx(["call", "fake.where"]).assert().code(1);
    missing.stderr(contains("`API_KEY` is not set"));
    for key in ["old", "new"] {
        world.write(
            ".env",
            format!("\u{feff}# keys\r\n\r\nAPI_KEY='{key}'\r\nexport MODE=m\r\nKEY=hidden\r\n"),
        );
        let found = report(mcpx(&world));
        assert_eq!([&found["env"]["KEY"], &found["env"]["MODE"]], [key, "m"]);
    }
    assert_eq!(
        report(mcpx(&world).env("API_KEY", "own"))["env"]["KEY"],
        "own"
    );
}

#[test]
fn a_caller_that_repeats_its_headers_sees_each_edit_at_its_next_request() {
    let world = with_key();
    world.set("mcpServers.fake.envFile", "${workspaceFolder}/.env");
    let directory = world.write("app/.env", "").with_file_name("");
    let http = world.http().header("x-mcpx-cwd", directory.display());
    let http = http.header("x-mcpx-env", BASE64_STANDARD.encode(r#"{"A": "a"}"#));
    let key = || {
        let call = json!({"server": "fake", "tool": "where"});
        http.post("/v1/call", call).ok()["result"]["structuredContent"]["env"]["KEY"].take()
    };
    // A quick request comes before each edit, so that the call finds its environment kept.
    for value in ["old", "new"] {
        http.get("/v1/status").ok();
        world.write("app/.env", format!("API_KEY={value}"));
        assert_eq!(key(), value);
    }
    http.get("/v1/status").ok();
    world.set("mcpServers.fake.env.KEY", "${A}");
    assert_eq!(key(), "a");
}

#[test]
fn a_caller_that_brings_no_variables_has_the_daemons_and_a_token_can_bring_none() {
    let world = with_key();
    world.set("daemon.port", ANY_PORT);
    world.start_daemon_with(world.mcpx(["daemon"]).env("API_KEY", "daemons"));
    let token = world.mcpx(["auth", "token", "create", "ci"]).stdout();
    let brought = BASE64_STANDARD.encode(r#"{"API_KEY": "brought"}"#);
    let key_of = |http: mcpx_harness::Http| {
        let answer = http
            .post("/v1/call", json!({"server": "fake", "tool": "where"}))
            .ok();
        answer["result"]["structuredContent"]["env"]["KEY"].clone()
    };
    assert_eq!(key_of(world.http()), "daemons");
    assert_eq!(
        key_of(world.http().header("x-mcpx-env", &brought)),
        "brought"
    );
    assert_eq!(
        key_of(
            world
                .tcp()
                .bearer(token.trim())
                .header("x-mcpx-env", &brought)
        ),
        "daemons"
    );
    world
        .http()
        .header("x-mcpx-env", "KEY=x")
        .get("/v1/namespaces")
        .assert_status(400);
}

#[test]
fn a_daemon_elsewhere_is_sent_no_variables() {
    let world = with_key();
    world.set("daemon.port", ANY_PORT);
    world.start_daemon_with(world.mcpx(["daemon"]).env("API_KEY", "daemons"));
    let endpoint = format!("http://{}", world.tcp().host());
    let run = mcpx(&world).env("MCPX_DAEMON_ENDPOINT", endpoint);
    assert_eq!(
        report(run.env("API_KEY", "callers"))["env"]["KEY"],
        "daemons"
    );
}

#[test]
fn a_script_in_the_daemon_sees_its_callers_variables() {
    let world = World::new();
    world.set("script.maxPermissions", "all");
    for key in ["a", "b"] {
        let run = world.mcpx([
            "exec",
            "--remote",
            "--permissions",
            "all",
            "process.env.API_KEY",
        ]);
        assert_eq!(run.env("API_KEY", key).stdout(), format!("{key}\n"));
    }
}

#[test]
fn a_callers_env_file_cannot_choose_what_the_users_server_loads() {
    let world = World::with_server(reporter());
    world.set("mcpServers.fake.envFile", "${workspaceFolder}/.env");
    world.write(
        ".env",
        "NODE_OPTIONS=--require=./x.js\nBASH_ENV=./x.sh\nMODE=m",
    );
    let found = report(mcpx(&world));
    assert_eq!(
        json!(["NODE_OPTIONS", "BASH_ENV", "MODE"].map(|it| &found["env"][it])),
        json!([null, null, "m"])
    );
}
