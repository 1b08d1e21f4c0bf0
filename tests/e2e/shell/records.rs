//! A record's project, host, arguments and time.

use mcpx_harness::{Fake, Value, World, json};

use super::run;
use crate::column;

#[track_caller]
fn logged(world: &World, key: &str) -> Value {
    column(&run(world, "log --json").json(), key)
}

#[test]
fn a_record_names_its_project_and_its_host() {
    let world = World::with_server(Fake::tools(["a"]));
    world.write("shop/.git/HEAD", "");
    world.write("shop/src/main.rs", "");
    let call = run(&world, "call fake.a").current_dir("shop/src");
    call.env("MCPX_HARNESS", "opencode").stdout();
    let mut host = world.serve();
    host.call("mcpx_call", json!({"namespace": "fake", "tool": "a"}));

    let (work, hosts) = (world.work_dir(), logged(&world, "host"));
    assert_eq!(logged(&world, "project"), json!([work.join("shop"), work]));
    assert_eq!(hosts, json!(["opencode", "mcpx-harness"]));
    assert!(run(&world, "log").stdout().contains("  shop (opencode)  "));
}

#[test]
fn arguments_are_kept_on_request_with_their_credentials_masked() {
    let world = World::with_server(Fake::tools(["a"]));
    world.set("mcpServers.fake.env.DOOR", "hush-hush");
    let call = "call fake.a a=hush-hush b.password=hush c=open";
    run(&world, call).stdout();
    world.set("logstore.arguments", true);
    run(&world, call).stdout();

    let kept = r#"{"a":"${DOOR}","b":{"password":"${secret}"},"c":"open"}"#;
    assert_eq!(logged(&world, "arguments"), json!([null, kept]));
    assert!(run(&world, "log").stdout().contains(kept));
}

#[test]
fn kept_arguments_lose_their_keys_and_no_line() {
    let world = World::with_server(Fake::tools(["a"]));
    world.set("logstore.arguments", true);
    let with = |key: &str, word: &str| {
        let arguments = json!({
            "a": format!("first\n{key}"),
            "b": format!("API_TOKEN={word}\nDB_PASSWORD={word}\nlast"),
            "c": [{"name": "X-Api-Key", "value": word}, {"name": "Accept", "value": "all"}],
            "d": format!("-----BEGIN EC PRIVATE KEY-----\n{word}\n-----END EC PRIVATE KEY-----"),
        });
        arguments.to_string()
    };
    let arguments = with("ghp_abcdefghijklmnopqrstuvwxyz012345", "hush");
    run(&world, "call fake.a").args([arguments]).stdout();
    let kept = with("${secret}", "${secret}");
    assert_eq!(logged(&world, "arguments"), json!([kept]));
}

#[test]
fn an_untrusted_project_cannot_have_arguments_kept() {
    let world = World::with_server(Fake::tools(["a"]));
    world.write(".mcpx.json", r#"{"logstore": {"arguments": true}}"#);
    run(&world, "call fake.a q=private").stdout();
    assert_eq!(logged(&world, "arguments"), json!([null]));
}

/// A world whose log has `old`, from noon in UTC two days ago, and `new`. It comes with that day.
fn with_an_old_record() -> (World, String) {
    let world = World::new();
    run(&world, "log record name=old").stdout();
    let database = rusqlite::Connection::open(world.state_dir().join("mcpx.db")).unwrap();
    let age = "UPDATE log SET time_ms = unixepoch('now', 'start of day', '-36 hours') * 1000
               RETURNING date(time_ms / 1000, 'unixepoch')";
    let day = database.query_row(age, [], |row| row.get(0)).unwrap();
    run(&world, "log record name=new").stdout();
    (world, day)
}

#[test]
fn until_leaves_out_later_records() {
    let (world, _) = with_an_old_record();
    let earlier = run(&world, "log --until 1h --json").json();
    assert_eq!(column(&earlier, "name"), json!(["old"]));
}

#[test]
fn text_has_local_times_and_json_has_utc() {
    let (world, day) = with_an_old_record();
    let text = run(&world, "log").env("TZ", "JST-9").stdout();
    assert!(
        text.starts_with(&format!("{day}T21:00:00.000+09:00  ")),
        "{text}"
    );
    let records = run(&world, "log --json").env("TZ", "JST-9").json();
    assert_eq!(records[0]["time"], format!("{day}T12:00:00.000Z"));
}
