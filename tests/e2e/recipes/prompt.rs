//! `prompt` and `POST /v1/intent`.

use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use mcpx_harness::{Fake, MockServer, PredicateBooleanExt, World, claim, contains, json, setup};

use super::model::{mock_model, saying};
use super::{DONE, calls, world};
use crate::diagnose::notes;
use crate::pty::typing;

const REQUEST: &str = "count my oldest notes about cats";
const WRONG: &str = "Here:\n```ts\nawait tools.notes.find_notes({ query: 1 })\n```";
const RIGHT: &str = "await tools.notes.find_notes({ query: 'cats' }); emit('drafted')";

#[test]
fn words_pick_a_recipe_which_is_proposed_or_run() {
    let world = world();
    let prompt = || world.mcpx(["prompt", "find the newest notes"]);
    assert!(
        prompt()
            .args(["topic=cats"])
            .stdout()
            .contains(r#"{ query: "cats", limit: 10 }"#)
    );
    (prompt().args(["--autonomy", "run"]).assert().code(75)).stderr(contains(
        "mcpx prompt 'find the newest notes' --autonomy run 'topic=<string>'",
    ));
    assert_eq!(calls(&world), json!([]));
    assert_eq!(
        prompt().args(["topic=cats", "--autonomy", "run"]).stdout(),
        DONE
    );
}

#[test]
fn an_intent_over_http_runs_in_the_daemon() {
    let intent = json!({"prompt": "find notes", "values": {"topic": "a"}, "autonomy": "run"});
    let plan = world().http().post("/v1/intent", intent).ok();
    assert_eq!([&plan["status"], &plan["recipe"]], ["ran", "find-notes"]);
    assert_eq!(plan["emits"], json!(["done with @topic"]));
}

#[test]
fn producing_nothing_is_a_failure() {
    let world = world();
    let fails = |words, level, cause| {
        let prompt = world.mcpx(["prompt", words, "--autonomy", level]);
        prompt.assert().code(1).stdout("").stderr(contains(cause));
    };

    claim("promise:prompt.nothing-is-failure");
    fails("delete the newest notes", "run", "(near: find-notes)");
    assert!(
        world
            .mcpx(["prompt", "find notes", "topic=a"])
            .stdout()
            .contains("tools.notes")
    );
    fails("bake bread", "advise", "no recipe and no tool matches");
    fails("find notes", "off", "autonomy is `off`");
    mock_model(&world, [saying(" "), saying(WRONG), saying(WRONG)]);
    fails(REQUEST, "run", "its answer is empty");
    fails(REQUEST, "run", "`query` must be a string");
    assert_eq!(calls(&world), json!([]));
}

#[test]
fn a_draft_comes_from_the_model_is_diagnosed_and_runs_only_at_run_or_once_confirmed() {
    let world = world();
    let model = mock_model(
        &world,
        [WRONG, RIGHT, RIGHT, RIGHT, RIGHT, RIGHT, RIGHT].map(saying),
    );
    let prompt = |level| world.mcpx(["prompt", REQUEST, "--autonomy", level]);

    claim("promise:prompt.drafts-under-the-ceiling");
    assert_eq!(world.mcpx(["prompt", REQUEST]).stdout().trim_end(), RIGHT);
    let request = &model.requests()[1];
    let head = &request.head;
    let body = request.json();
    assert!(head.starts_with("POST /v1/chat/completions "), "{head}");
    assert_eq!(
        [&body["model"], &body["messages"][1]["content"]],
        ["small", REQUEST]
    );
    assert!(
        body["messages"][0].to_string().contains("query: string;"),
        "{body}"
    );
    assert!(
        body["messages"][3]
            .to_string()
            .contains("`query` must be a string"),
        "{body}"
    );

    assert!(prompt("advise").stdout().contains("notes.find-notes"));
    prompt("ask").assert().code(75).stdout(contains(RIGHT));
    assert_eq!(typing(prompt("ask"), "\n").status.code(), Some(1));
    world.set("autonomy.max", "propose");
    (prompt("run").assert().stdout(contains(RIGHT)))
        .stderr(contains("lowered from `run` to `propose`"));
    assert_eq!(calls(&world), json!([]));
    world.set("autonomy.max", "run");
    assert_eq!(prompt("run").stdout(), "\"drafted\"\n");
    assert_eq!(typing(prompt("ask"), "y\n").stdout, b"\"drafted\"\n");
}

#[test]
fn the_model_gets_the_key_that_key_variable_names() {
    let world = world();
    let model = mock_model(&world, [saying(RIGHT)]);
    world.set("prompt.keyVariable", "MY_KEY");
    let prompt = world.mcpx(["prompt", REQUEST]).env("MY_KEY", "s3cret");
    assert_eq!(prompt.stdout().trim_end(), RIGHT);
    let head = &model.requests()[0].head;
    assert!(head.contains("authorization: Bearer s3cret"), "{head}");
}

#[test]
fn the_key_goes_to_the_configured_model_alone_and_is_never_shown() {
    let world = world();
    let model = mock_model(
        &world,
        [(401, json!({"error": {"message": "s3cret is wrong"}}))],
    );
    world.set("prompt.keyVariable", "MY_KEY");
    let prompt = || world.mcpx(["prompt", REQUEST]).env("MY_KEY", "s3cret");
    prompt()
        .assert()
        .code(1)
        .stderr(contains("*** is wrong").and(contains("401")));
    assert!(
        model.requests()[0]
            .head
            .contains("authorization: Bearer s3cret")
    );
    let other = setup(|| TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://{}", other.local_addr().unwrap());
    drop(other);
    prompt().args(["--prompt-model-url", &url]).assert().code(2);
}

#[test]
fn an_answer_past_the_limit_is_refused() {
    let world = world();
    mock_model(
        &world,
        [saying(&format!(
            "{}```\nemit(1)\n```",
            "\n".repeat(1 << 20)
        ))],
    );
    (world.mcpx(["prompt", REQUEST]).assert().code(1)).stderr(contains("its answer is larger"));
}

#[test]
fn a_slow_model_is_given_up_on() {
    let world = world();
    let model = MockServer::start(|_| {
        thread::sleep(Duration::from_millis(300));
        "500 Too Late\r\n\r\n"
    });
    world.set("prompt.modelUrl", model.url);
    world
        .mcpx(["prompt", REQUEST, "--prompt-timeout", "1ms"])
        .assert()
        .code(124);
}

#[test]
fn the_key_of_openai_goes_to_no_other_endpoint_unless_it_is_named() {
    let world = world();
    let model = mock_model(&world, [saying(RIGHT)]);
    let prompt = world.mcpx(["prompt", REQUEST]);
    prompt.env("OPENAI_API_KEY", "s3cret").stdout();
    assert!(!model.requests()[0].head.contains("s3cret"));
}

#[test]
fn a_draft_with_a_warning_is_kept_if_mending_spoils_it() {
    let (world, first) = (world(), "tools.notes.find_notes({ query: 'a', odd: 1 })");
    mock_model(&world, [first, WRONG].map(saying));
    assert_eq!(world.mcpx(["prompt", REQUEST]).stdout().trim_end(), first);
}

#[test]
fn a_draft_sees_only_the_namespaces_that_its_run_is_offered() {
    let world = World::with_servers([("notes", notes()), ("zoo", Fake::tools(["count_cats"]))]);
    let outside = "await tools.zoo.count_cats()";
    let model = mock_model(&world, [RIGHT, RIGHT, outside, RIGHT].map(saying));
    let told = |request: usize, message: usize| {
        model.requests()[request].json()["messages"][message].to_string()
    };
    let shown = |request| ["query: string;", "count_cats"].map(|it| told(request, 0).contains(it));

    world.mcpx(["prompt", REQUEST]).stdout();
    assert_eq!(shown(0), [true, true]);
    world.mcpx(["prompt", REQUEST, "--ns", "notes"]).stdout();
    assert_eq!(shown(1), [true, false]);

    let intent = json!({"prompt": REQUEST, "autonomy": "run", "options": {"ns": ["notes"]}});
    let plan = world.http().post("/v1/intent", intent).ok();
    assert_eq!(shown(2), [true, false]);
    assert_eq!(plan["emits"], json!(["drafted"]));
    assert!(told(3, 3).contains("unknown namespace `zoo`"));
}
