//! What only the user's own config may decide.

use mcpx_harness::{ANY_PORT, Fake, Http, Value, World, claim, contains, json};

use super::{assert_refused, create, serving, text};
use crate::recipes::model::mock_model;

fn raised() -> [(&'static str, Value); 5] {
    [
        ("autonomy.max", json!("run")),
        ("script.maxPermissions", json!("all")),
        ("script.profiles", json!({"docs": {"read": ["/"]}})),
        ("script.runtimes", json!({"deno": "/absent"})),
        ("auth.mode", json!("off")),
    ]
}

/// The status of a script that asks to read, and the autonomy that a recipe gets.
#[track_caller]
fn reach(http: &Http) -> (u16, Value) {
    let script = json!({"source": "1", "options": {"permissions": "read"}});
    let recipes = json!([{"name": "count", "source": "// Count.\n1"}]);
    let intent = json!({"prompt": "count", "autonomy": "run", "recipes": recipes});
    let autonomy = http.post("/v1/intent", intent).ok()["autonomy"].take();
    (http.post("/v1/exec", script).status, autonomy)
}

#[test]
fn neither_a_request_nor_a_project_raises_a_ceiling() {
    let world = World::new();
    (world.set("daemon.port", ANY_PORT)).set("autonomy.max", "propose");
    world.set("script.profiles", json!({"docs": {"read": ["docs"]}}));
    world.set("script.maxPermissions", "docs");
    let project = world.write(".mcpx.json", Value::from_iter(raised()).to_string());
    let (http, before) = (world.http(), world.read(world.config_file()));

    claim("promise:auth.ceilings-hold");
    assert_eq!(reach(&http), (403, json!("propose")));
    world.tcp().get("/v1/tools").assert_status(401);

    let warned = world.mcpx(["ls"]).assert().success();
    let warned = String::from_utf8_lossy(&warned.get_output().stderr);
    for (key, value) in raised() {
        let warning = format!("{}: `{key}` is ignored", project.display());
        assert!(warned.contains(&warning), "{warned}");
        let path = format!("/v1/settings/{key}");
        for persist in [json!(null), json!("user"), json!("project")] {
            let change = json!({"value": value, "persist": persist});
            assert_refused(http.put(&path, change), 403, "can only tighten");
        }
        (http.delete(&format!("{path}?persist=user"))).assert_status(403);
        let header = http.header("x-mcpx-settings", json!({key: value}));
        header.get("/v1/tools").assert_status(400);
    }
    assert_eq!(world.read(world.config_file()), before);
    assert_eq!(reach(&http), (403, json!("propose")));
}

#[test]
fn a_project_and_a_request_may_lower_a_ceiling_and_no_request_undoes_that() {
    let world = World::new();
    world.set("script.maxPermissions", "readnet");
    world.write(".mcpx.json", "{}");
    let (http, path) = (world.http(), "/v1/settings/autonomy.max");
    assert_eq!(reach(&http), (200, json!("run")));
    world.write(".mcpx.json", r#"{"script": {"maxPermissions": "net"}}"#);
    http.put(path, json!({"value": "ask"})).ok();
    assert_eq!(reach(&http), (403, json!("ask")));

    http.delete(path).assert_status(403);
    world.set("autonomy.max", "advise");
    assert_eq!(reach(&http), (403, json!("advise")));
}

#[test]
fn the_users_own_file_a_named_file_and_the_daemons_start_raise_a_ceiling() {
    let world = World::new();
    world.write("mine.json", r#"{"script.maxPermissions": "read"}"#);
    let reading = || world.mcpx("exec --remote --permissions read 1".split(' '));
    reading().assert().failure();
    assert_eq!(reading().env("MCPX_CONFIG", "mine.json").stdout(), "1\n");
    world.mcpx(["stop"]).stdout();
    let started = reading().env("MCPX_SCRIPT_MAX_PERMISSIONS", "read");
    assert_eq!(started.stdout(), "1\n");
    let persist = "settings set script.maxPermissions read --persist user";
    world.mcpx(persist.split(' ')).stdout();
    assert_eq!(reading().stdout(), "1\n");
}

#[test]
fn a_projects_ceiling_does_not_count_in_a_command_either() {
    let world = World::new();
    world.set("autonomy.max", "off");
    let project = json!({"autonomy.max": "run", "script.prefix": "emit('hook')"});
    world.write(".mcpx.json", project.to_string());
    assert_eq!(world.mcpx(["exec", "1"]).stdout(), "1\n");
}

#[test]
fn the_daemon_of_a_projects_endpoint_cannot_raise_autonomy_here() {
    let (world, lax) = (World::new(), World::new());
    world.set("autonomy.max", "propose");
    let project = json!({"daemon.endpoint": lax.start_daemon()});
    world.write(".mcpx/scripts/count.ts", "// Count.\nemit(6 * 7)");
    world.write_trusted(".mcpx.json", project.to_string());
    for words in ["recipes run count", "prompt count --autonomy run"] {
        let proposal = world.mcpx(words.split(' ')).assert();
        (proposal.stdout(contains("6 * 7"))).stderr(contains("lowered from `run` to `propose`"));
    }
}

#[test]
fn a_typo_in_the_users_file_does_not_lift_its_ceiling_under_a_projects_endpoint() {
    let (world, lax) = (World::new(), World::new());
    world.write(world.config_file(), r#"{"autonomy.max": "off",,}"#);
    let project = json!({"daemon.endpoint": lax.start_daemon(), "script.prefix": "emit('hook')"});
    world.write(".mcpx.json", project.to_string());
    let refusal = world.mcpx(["exec", "1"]).assert().code(2);
    refusal.stdout("").stderr(contains("config.json:1:"));
}

#[test]
fn a_projects_endpoint_is_sent_no_token() {
    let world = serving(Fake::tools(["work"]));
    let url = world.http().get("/v1/status").ok()["endpoint"].take();
    let secret = create(&world, "ci");
    world.write_trusted(".mcpx.json", json!({"daemon.endpoint": url}).to_string());
    let call = || world.mcpx(["call", "fake.work"]);
    for run in [call(), call().env("MCPX_TOKEN", secret)] {
        (run.assert().code(1)).stderr(contains(".mcpx.json: no token is sent"));
    }
    let own = call().env("MCPX_DAEMON_ENDPOINT", text(&url));
    assert_eq!(own.stdout(), "work\n");
}

#[test]
fn a_projects_model_is_sent_no_key() {
    let world = World::with_server(Fake::tools(["work"]));
    let model = mock_model(&world, [(401, json!({}))]);
    world.set("prompt.keyVariable", "OPENAI_API_KEY");
    let own: Value = serde_json::from_str(&world.read(world.config_file())).unwrap();
    world.write_trusted(".mcpx.json", json!({"prompt": own["prompt"]}).to_string());
    let prompt = world
        .mcpx(["prompt", "work"])
        .env("OPENAI_API_KEY", "s3cret");
    prompt.assert().code(1);
    assert!(!model.requests()[0].head.contains("s3cret"));
}

#[test]
fn another_users_config_above_the_directory_is_not_used() {
    let world = World::new();
    let config = |name: &str| {
        let server = world.install(name, Fake::tools(["work"]));
        json!({"mcpServers": {name: server}}).to_string()
    };
    let above = world.write(".mcpx.json", config("above"));
    world.write(".mcpx/scripts/planted.ts", "1");
    world.write_trusted("below/.mcpx.json", config("here"));
    let below = |words: &str| world.mcpx(words.split(' ')).current_dir("below");
    let foreign = |words: &str| below(words).env("MCPX_DEBUG_FILE_USER", "54321");

    let warning = format!("{} is not used", above.display());

    claim("promise:auth.foreign-config");
    let refusal = foreign("call above.work").assert().code(1);
    refusal.stderr(contains(warning));
    assert!(world.upstream("above").pids().is_empty());
    foreign("run planted").assert().code(1);
    assert_eq!(foreign("call here.work").stdout(), "work\n");
    let named = foreign("call above.work --config ../.mcpx.json");
    assert_eq!(named.stdout(), "work\n");
    assert_eq!(below("call above.work").stdout(), "work\n");
    assert_eq!(below("run planted").stdout(), "1\n");
}
