//! A server's stderr, in the log and in the cause of a failed start.

use mcpx_harness::{Fake, Step, Value, World, contains, json};

use super::run;
use crate::column;

/// A world whose server has written this text, and has been stopped so that all of it was read.
fn after_writing(text: &str, env: Value) -> World {
    let world = World::with_server(Fake::tool("say", [Step::Stderr(text.to_owned())]));
    world.set("mcpServers.fake.env", env);
    run(&world, "call fake.say").stdout();
    run(&world, "restart --lazy").stdout();
    world
}

#[track_caller]
fn lines(world: &World) -> Value {
    let records = run(world, "log --kind stderr --limit 5000 --json").json();
    column(&records, "message")
}

#[test]
fn stderr_is_logged_by_the_line_and_shown_when_asked_for() {
    let world = after_writing("warming up\r\n\n  ready", json!({}));
    assert_eq!(lines(&world), json!(["warming up", "  ready"]));
    assert_eq!(
        column(&run(&world, "log --json").json(), "kind"),
        json!(["call"])
    );
    assert_eq!(
        run(&world, "log --kind all --failed --json").json(),
        json!([])
    );
}

#[test]
fn secrets_in_stderr_are_masked() {
    let key = "first-hush-line\nsecond-hush-line";
    let text =
        format!("{key}\nsent Authorization: Bearer hush1\n{{\"password\":\"hush2\",\"n\":1}}");
    let world = after_writing(&text, json!({"PEM": key}));
    let masked = json!([
        "${PEM}",
        "${PEM}",
        "sent Authorization: Bearer ${secret}",
        r#"{"password":"${secret}","n":1}"#,
    ]);
    assert_eq!(lines(&world), masked);
}

#[test]
fn keys_are_masked_in_their_common_forms() {
    let (begin, end) = ("-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----");
    let forms = [
        (r#"using key "@"."#, "sk-abcdefghijklmnopqrstuvwxyz1"),
        ("password\t= @", "hunter4hunter4"),
        (r#"{"name":"X-Api-Key","value":"@"}"#, "hush"),
        (begin, ""),
        ("@", "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC/KcwggSjAgEAAoIBAQC7"),
        ("@", "c2hv/cnQ="),
        (end, ""),
        ("ready", ""),
        (begin, ""),
        ("was expected here", ""),
    ];
    let text = forms.map(|(form, key)| form.replace('@', key)).join("\n");
    let coloured = "\x1b[1;31mghp_abcdefghijklmnopqrstuvwxyz012345\x1b[0m";
    let world = after_writing(&format!("{text}\n{coloured}"), json!({}));
    let mut masked = forms
        .map(|(form, _)| form.replace('@', "${secret}"))
        .to_vec();
    masked.push("${secret}".to_owned());
    assert_eq!(lines(&world), json!(masked));
}

#[test]
fn a_failed_start_quotes_no_key() {
    let text = "Authorization: Bearer ghp_abcdefghijklmnopqrstuvwxyz012345".to_owned();
    let world = World::with_server(Fake::new().on_start([Step::Stderr(text), Step::Exit(1)]));
    let failure = run(&world, "ls fake").assert().code(1);
    failure.stderr(contains("Bearer ${secret}"));
    let log = run(&world, "log --kind all --json").stdout();
    assert!(log.contains("ends with") && !log.contains("ghp_"), "{log}");
}

#[test]
fn only_the_last_thousand_lines_are_kept() {
    let numbered: String = (0..1001).map(|number| format!("line {number}\n")).collect();
    let world = after_writing(&numbered, json!({}));
    let kept = lines(&world);
    assert_eq!(kept.as_array().unwrap().len(), 1000);
    assert_eq!([&kept[0], &kept[999]], ["line 1", "line 1000"]);
    assert_eq!(run(&world, "log --json").json()[0]["name"], "say");
}

#[test]
fn a_failed_start_quotes_both_ends_and_the_log_has_the_middle() {
    let stack = "    at a frame of the stack\n".repeat(100);
    let text = format!("Error: no licence\n{stack}the middle\n{stack}the end");
    let world = World::with_server(Fake::new().on_start([Step::Stderr(text), Step::Exit(1)]));
    let failure = run(&world, "ls fake").assert().code(1);
    failure
        .stderr(contains("begins with:\nError: no licence"))
        .stderr(contains("the end"));
    assert!(lines(&world).to_string().contains("the middle"));
}
