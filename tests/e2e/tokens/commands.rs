//! `mcpx auth token`, and where a secret must never be.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use mcpx_harness::{ANY_PORT, Fake, Run, Step, Value, World, contains, json};

use super::{assert_refused, call, create, serving, text};
use crate::column;

fn token(world: &World, words: &str) -> Run {
    world.mcpx(["auth", "token"]).args(words.split(' '))
}

fn files_under(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory)
        .unwrap()
        .map(|it| it.unwrap().path());
    let below = |path: PathBuf| match path.is_dir() {
        true => files_under(&path),
        false => vec![path],
    };
    paths.flat_map(below).filter(|it| it.is_file()).collect()
}

#[test]
fn a_token_is_made_listed_and_revoked() {
    let world = serving(Fake::tools(["work"]));
    let tcp = world.tcp();
    let secret = token(&world, "create ci").stdout();
    let ci = tcp.bearer(secret.trim());
    call(&ci, "fake.work").ok();

    let flags = "create bot --level read --tools fake.w*,a.b --expires 30d --json";
    let made = token(&world, flags).json();
    tcp.bearer(text(&made["token"])).get("/v1/tools").ok();
    let listed = token(&world, "list --json").json();
    assert_eq!(column(&listed, "name"), json!(["bot", "ci"]));
    assert_eq!(column(&listed, "level"), json!(["read", "call"]));
    assert_eq!(column(&listed, "tools"), json!([["fake.w*", "a.b"], null]));
    assert!(text(&listed[0]["expiresAt"]) > text(&listed[0]["createdAt"]));
    assert!(token(&world, "list").stdout().contains("never expires"));

    assert_eq!(token(&world, "revoke ci").stdout(), "revoked ci\n");
    assert_refused(call(&ci, "fake.work"), 401, "revoked");
    let by_secret = format!("revoke {}", text(&made["token"]));
    assert_eq!(token(&world, &by_secret).stdout(), "revoked bot\n");
    assert_eq!(token(&world, "list --json").json(), json!([]));
    call(&tcp.bearer(&world.owner_token()), "fake.work").ok();
}

#[test]
fn a_token_that_makes_no_sense_is_refused() {
    let world = World::new();
    create(&world, "ci");
    for (words, code, cause) in [
        ("create ci", 1, "there is a token `ci`"),
        ("create ../up", 2, "letters, digits"),
        ("create a --tools notes", 2, "`notes.*`"),
        ("create a --tools=", 2, "not a glob"),
        ("create a --level root", 2, "read, call, exec, admin"),
        ("create a --level admin --tools a.*", 2, "can add servers"),
        ("create a --expires soon", 2, "not a duration"),
        ("create a --expires 99999999999999d", 2, "over ten years"),
        ("create a --expires 0s", 2, "more than 0"),
        ("create a --tools my-notes.*", 2, "not a namespace"),
        ("create a --tools a.*,1st.*", 2, "not a namespace"),
        ("revoke absent", 1, "no such token"),
    ] {
        let refusal = token(&world, words).assert().code(code);
        refusal.stderr(contains(cause));
    }
    let listed = token(&world, "list --json").json();
    assert_eq!(column(&listed, "name"), json!(["ci"]));
}

#[test]
fn every_daemon_of_the_state_directory_takes_a_token_from_a_command() {
    let world = serving(Fake::tools(["work"]));
    let other = json!({"daemon.port": ANY_PORT});
    world.write("other.json", other.to_string());
    let mut urls = Vec::new();
    for flags in [&[][..], &["--config", "other.json"]] {
        world.mcpx(["ls"]).args(flags).stdout();
        urls.push(world.mcpx(["status", "--json"]).args(flags).json()["endpoint"].take());
    }
    let secret = create(&world, "ci");
    let run = |url: &Value, words: &str| {
        let run = world.mcpx(words.split(' ')).env("MCPX_TOKEN", &secret);
        run.env("MCPX_DAEMON_ENDPOINT", text(url))
    };
    assert_eq!(run(&urls[0], "call fake.work").stdout(), "work\n");
    assert_eq!(run(&urls[0], "exec tools.fake.work()").stdout(), "work\n");
    let recipe = world.config_file().with_file_name("scripts/job.ts");
    world.write(recipe, "tools.fake.work()");
    assert_eq!(run(&urls[0], "recipes run job").stdout(), "work\n");
    let lowered = run(&urls[0], "ls").env("MCPX_AUTONOMY_MAX", "ask");
    (lowered.assert().code(1)).stderr(contains("a setting of the whole daemon"));
    run(&urls[1], "ls").assert().success();
    (run(&urls[1], "restart").assert().code(1)).stderr(contains("needs admin"));
}

/// A command that reaches the world's daemon on its port, with a new token.
fn as_guest(world: &World, token: &str) -> Run {
    let endpoint = format!("http://{}", world.tcp().host());
    let run = world.mcpx([""; 0]).env("MCPX_DAEMON_ENDPOINT", endpoint);
    run.env("MCPX_TOKEN", create(world, token))
}

#[test]
fn doctor_checks_the_servers_of_a_token_below_admin() {
    let world = serving(Fake::tools(["get_a", "drop"]));
    world.add_server("broken", Fake::new().on_start([Step::Exit(1)]));
    let doctor = |token| as_guest(&world, token).args(["doctor", "--json"]);
    let checkup = doctor("reader --level read --tools fake.get_*").json();
    let servers = &checkup["checks"].as_array().unwrap()[4..];
    assert_eq!(
        servers,
        [json!({"kind": "server", "name": "fake", "status": "ok", "detail": "1 tool"})]
    );
    (doctor("ci").assert().code(1)).stdout(contains("tell the daemon's owner"));
}

#[test]
fn a_tokens_kept_script_leaves_no_directory_with_the_daemon() {
    let world = serving(Fake::new());
    let exec = as_guest(&world, "ci --level exec").env("TMPDIR", world.home());
    let whole = (exec.args(["exec", "1", "--remote", "--keep", "--json"])).json();
    assert!(Path::new(text(&whole["kept"])).starts_with(world.home()));
    assert_eq!(fs::read_dir(world.root().join("tmp")).unwrap().count(), 0);
}

#[test]
fn a_token_file_of_a_later_format_lets_nobody_in() {
    let world = serving(Fake::new());
    let http = world.tcp().bearer(&create(&world, "ci"));
    let file = files_under(&world.state_dir().join("tokens")).remove(0);
    let stored = world.read(&file);
    world.write(&file, format!("\u{feff}\n{stored}").replace('\n', "\r\n"));
    http.get("/v1/tools").ok();

    world.write(&file, stored.replace(r#""version": 1"#, r#""version": 2"#));
    assert_refused(http.get("/v1/tools"), 401, "not in format 1");
    (token(&world, "list").assert().success()).stderr(contains("not in format 1"));
}

#[test]
fn no_token_is_in_any_file_log_error_listing_or_event() {
    let world = serving(Fake::tool("quote", [Step::ToolError("bad {key}".into())]));
    let (tcp, owner) = (world.tcp(), world.http());
    let secrets = [create(&world, "ci"), world.owner_token()];
    let mut events = owner.get("/v1/events").events();
    let mut said = Vec::new();
    for secret in &secrets {
        let quoting = json!({"server": "fake", "tool": "quote", "args": {"key": secret}});
        tcp.bearer(secret).post("/v1/call", quoting).ok();
        said.extend((events.by_ref().flatten()).find(|event| event.contains("bad ")));
        let (http, mistyped) = (tcp.bearer(secret), format!("{secret}0"));
        said.push(tcp.bearer(&mistyped).get("/v1/tools").text());
        said.extend(["/v1/status", "/v1/settings", "/v1/log"].map(|it| http.get(it).text()));
        let revoking = token(&world, &format!("revoke {mistyped}")).assert();
        said.push(format!("{:?}", revoking.get_output()));
    }
    for words in ["auth token list", "auth token list --json", "stats errors"] {
        said.push(world.mcpx(words.split(' ')).stdout());
    }
    said.push(owner.get("/v1/log?kind=all").text());
    assert!(said.last().unwrap().contains("bad ${MCPX_TOKEN}"));

    let mut files = files_under(&world.state_dir());
    files.retain(|file| *file != world.state_dir().join("token"));
    files.push(world.root().join("foreground.log"));
    for file in files {
        let bytes = fs::read(&file).unwrap_or_default();
        said.push(format!("{file:?} {}", String::from_utf8_lossy(&bytes)));
    }
    for (text, secret) in said
        .iter()
        .flat_map(|it| secrets.iter().map(move |s| (it, s)))
    {
        assert!(
            !text.contains(secret.trim_start_matches("mcpx_")),
            "{text:.500}"
        );
    }
    let tokens = world.state_dir().join("tokens");
    for path in files_under(&tokens).into_iter().chain([tokens]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
}
