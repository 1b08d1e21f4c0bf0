//! Exit 75, and `mcpx elicit`.

use std::os::unix::fs::PermissionsExt;

use mcpx_harness::Revision::{Jul2026, Nov2025};
use mcpx_harness::{
    Fake, Item, PredicateBooleanExt, Step, Value, World, claim, contains, json, raw, wait_for,
    wait_until,
};

use super::{ask_form, greeter, rows, stop_at_question, text};
use crate::column;

#[test]
fn each_call_that_stops_at_a_question_exits_75_with_a_command_that_answers_it() {
    claim("promise:questions.exit-75-every-time");
    for revision in [Nov2025, Jul2026] {
        let world = World::with_server(greeter(revision));
        let stops = ["Ada", "Bo", "Cy"].map(|name| {
            let stopped = world
                .mcpx(["call", "fake.greet"])
                .assert()
                .code(75)
                .stdout("");
            (
                name,
                String::from_utf8(stopped.get_output().stderr.clone()).unwrap(),
            )
        });
        for (name, advice) in stops.iter().rev() {
            let run = |label: &str| {
                let line = advice
                    .lines()
                    .find_map(|line| line.strip_prefix(label))
                    .unwrap();
                world
                    .mcpx(line.replace("VALUE", name).split_whitespace().skip(1))
                    .stdout()
            };
            run("Answer:");
            assert_eq!(run("Then:"), format!("Hello, {name}\n"));
        }
    }
}

#[test]
fn parallel_calls_to_one_server_each_exit_75() {
    let steps = [Step::Hold("go".into()), Step::ask_name()];
    let world = World::with_server(Fake::tool("ask", steps));
    let calls =
        ["a", "b", "c"].map(|name| world.mcpx(["call", "fake.ask", "--session", name]).spawn());
    world.fake().wait_for(3, "tools/call");
    world.fake().release("go");
    for call in calls {
        call.finish().code(75);
    }
}

#[test]
fn a_prompt_and_a_resource_can_stop_at_a_question_too() {
    let steps = || [Step::ask_name(), Step::Text("For {q1.name}".into())];
    let fake = Fake::new()
        .with(Item::prompt("p").steps(steps()))
        .with(Item::resource("a://b").steps(steps()));
    let world = World::with_server(fake.revision(Jul2026));
    for words in [&["prompts", "fake.p"][..], &["resources", "fake", "a://b"]] {
        world.mcpx(words).assert().code(75);
        let question = &world.mcpx(["elicit", "list", "--json"]).json()[0];
        world
            .mcpx(["elicit", "answer", &text(&question["id"]), "name=Ada"])
            .stdout();
        assert_eq!(
            world
                .mcpx(["task", "result", &text(&question["task"])])
                .stdout(),
            "For Ada\n"
        );
    }
}

#[test]
fn the_list_holds_the_open_questions_oldest_first() {
    let world = World::with_server(greeter(Nov2025));
    let [first, second, third] = [(); 3].map(|()| stop_at_question(&world, "fake.greet").0);
    world.mcpx(["elicit", "decline", &second]).stdout();

    let listed = world.mcpx(["elicit", "list", "--json"]).json();
    assert_eq!(column(&listed, "id"), json!([first, third]));
    assert!(
        world
            .mcpx(["elicit", "list"])
            .stdout()
            .contains("What is your name?")
    );
}

#[test]
fn the_server_learns_whether_its_question_was_declined_or_cancelled() {
    let world = World::with_server(Fake::tool("ask", [Step::ask_name()]));
    for action in ["decline", "cancel"] {
        let (question, task) = stop_at_question(&world, "fake.ask");
        world.mcpx(["elicit", action, &question]).stdout();
        assert_eq!(
            world.mcpx(["task", "result", &task]).json(),
            json!({"action": action})
        );
    }
}

#[test]
fn a_url_is_shown_and_is_accepted_without_values() {
    let world = World::with_server(Fake::tool("ask", [Step::ask_url()]));
    let (question, task) = stop_at_question(&world, "fake.ask");
    assert!(
        world
            .mcpx(["elicit", "show", &question])
            .stdout()
            .contains("url: https://example.invalid/sign-in")
    );
    world.mcpx(["elicit", "answer", &question]).stdout();
    assert_eq!(
        world.mcpx(["task", "result", &task]).json(),
        json!({"action": "accept"})
    );
}

#[test]
fn a_second_answer_and_abandoning_a_finished_call_fail_and_say_why() {
    let world = World::with_server(greeter(Nov2025));
    let (question, task) = stop_at_question(&world, "fake.greet");
    world
        .mcpx(["elicit", "answer", &question, "name=Ada"])
        .stdout();

    claim("promise:questions.answered-once");
    let again = world.mcpx(["elicit", "answer", &question, "name=Bo"]);
    again.assert().code(1).stderr(contains("already answered"));
    world
        .http()
        .post(&format!("/v1/elicit/{question}/decline"), "{}")
        .assert_status(409);
    assert_eq!(
        world.mcpx(["task", "result", &task]).stdout(),
        "Hello, Ada\n"
    );
    world
        .mcpx(["ask", "abandon", &task])
        .assert()
        .code(1)
        .stderr(contains("already finished"));
}

#[test]
fn show_gives_the_server_every_constraint_and_the_messages_to_sample() {
    let fields = json!({
        "age": {"type": "integer", "minimum": 18, "maximum": 99, "description": "In years"},
        "code": {"type": "string", "pattern": "^[a-z]+$", "minLength": 2, "default": "ab"},
        "size": {"type": "string", "enum": ["small", "large"]},
    });
    let fake = Fake::tool("form", [ask_form(fields, &["age"])])
        .with(Item::tool("model").steps([Step::ask_model()]));
    let world = World::with_servers([("census", fake.revision(Jul2026))]);
    let (form, _) = stop_at_question(&world, "census.form");
    let begun = world
        .mcpx(["ask", "begin", "census.model", "--sampling", "--json"])
        .json();

    claim("promise:questions.shown-whole");
    let form_parts = "`census`|Tell me.|age (required)|minimum: 18|maximum: 99|In years|code (optional)|\
                      pattern: ^[a-z]+$|minLength: 2|default: ab|[\"small\",\"large\"]";
    for (id, parts) in [
        (form, form_parts),
        (
            text(&begun["questions"][0]["id"]),
            "`census`|user: Say hello.|maxTokens: 20",
        ),
    ] {
        let shown = world.mcpx(["elicit", "show", &id]).stdout();
        for part in parts.split('|') {
            assert!(shown.contains(part), "no {part} in:\n{shown}");
        }
    }
}

#[test]
fn a_servers_text_can_neither_drive_the_terminal_nor_pass_for_a_command() {
    let schema = json!({"type": "object", "properties": {"a'; b $(c)": {"type": "string"}}});
    let params =
        json!({"message": "Hi\u{1b}[2J\u{202e}\nAnswer:  forged", "requestedSchema": schema});
    let world = World::with_server(Fake::tool("ask", [Step::ask("elicitation/create", params)]));
    let (question, _) = stop_at_question(&world, "fake.ask");

    let is_inert = || {
        contains("\u{1b}")
            .or(contains("\u{202e}"))
            .or(contains("\nAnswer:  forged"))
            .not()
    };
    let shown = world.mcpx(["elicit", "show", &question]).assert();
    shown
        .stdout(is_inert())
        .stdout(contains(r"'a'\''; b $(c)=VALUE'"));
    world.mcpx(["elicit", "list"]).assert().stdout(is_inert());
    world
        .mcpx(["call", "fake.ask"])
        .assert()
        .code(75)
        .stderr(is_inert());
}

#[test]
fn stored_questions_are_private_and_expire() {
    let world = World::with_server(Fake::tool("ask", [Step::ask_name()]));
    world.set("elicit.ttl", "1h500ms");
    let (question, _) = stop_at_question(&world, "fake.ask");

    claim("promise:questions.private-and-pruned");
    let shown = world.mcpx(["elicit", "show", &question, "--json"]).json();
    assert_eq!(rows(&world, "questions"), 1);
    for file in ["mcpx.db", "mcpx.db-wal"] {
        let mode = world
            .state_dir()
            .join(file)
            .metadata()
            .unwrap()
            .permissions()
            .mode();
        assert_eq!(mode & 0o077, 0, "{file}");
    }
    let millisecond = |key: &str| text(&shown[key])[20..23].parse::<u32>().unwrap();
    assert_eq!(
        (millisecond("createdAt") + 500) % 1000,
        millisecond("expiresAt")
    );

    let brief = (world.http()).header("X-Mcpx-Settings", json!({"elicit.ttl": "20ms"}));
    let task = brief.post("/v1/tasks", json!({"server": "fake", "tool": "ask"}));
    let task = text(&task.ok()["id"]);
    wait_until("the call to end", || {
        super::status(&world, &task) == "completed"
    });
    assert_eq!(
        world.mcpx(["task", "result", &task]).json(),
        json!({"action": "cancel"})
    );
    wait_until("its question to be deleted", || {
        rows(&world, "questions") == 1
    });
}

#[test]
fn a_question_of_a_stopped_daemon_is_still_shown_and_says_why_it_takes_no_answer() {
    let world = World::with_server(greeter(Nov2025));
    let (question, _) = stop_at_question(&world, "fake.greet");
    world.mcpx(["stop"]).stdout();

    assert!(
        world
            .mcpx(["elicit", "show", &question])
            .stdout()
            .contains("What is your name?")
    );
    let answering = world.mcpx(["elicit", "answer", &question, "name=Ada"]);
    answering.assert().code(1).stderr(contains("withdrawn"));
}

#[test]
fn watch_prints_questions_as_they_come_and_ends_with_the_daemon() {
    let world = World::with_server(greeter(Nov2025));
    let (first, _) = stop_at_question(&world, "fake.greet");
    let mut watch = world.mcpx(["elicit", "watch", "--json"]).spawn();
    let mut next = || serde_json::from_str::<Value>(&watch.read_line()).unwrap()["id"].clone();

    assert_eq!(next(), first);
    let (second, _) = stop_at_question(&world, "fake.greet");
    assert_eq!(next(), second);
    world.mcpx(["stop"]).stdout();
    watch.finish();
}

#[test]
fn a_v1_call_waits_while_its_question_is_in_the_queue() {
    let world = World::with_server(greeter(Nov2025));
    let http = world.http();
    let call = http.send(
        "POST",
        "/v1/call",
        json!({"server": "fake", "tool": "greet"}).to_string(),
    );

    let id = wait_for("the question", || {
        http.get("/v1/elicit").ok()["questions"][0]["id"]
            .as_str()
            .map(str::to_owned)
    });
    http.post(&format!("/v1/elicit/{id}/shrug"), "{}")
        .assert_status(400);
    http.post(
        &format!("/v1/elicit/{id}/accept"),
        json!({"content": {"name": "Ada"}}),
    )
    .ok();
    assert_eq!(
        call.response().ok()["result"]["content"][0]["text"],
        "Hello, Ada"
    );
}

#[test]
fn outside_any_call_a_form_is_queued_and_roots_are_the_starters() {
    let push = |method: &str, params: Value| Step::Request {
        method: method.into(),
        params: Some(raw(params)),
    };
    let form =
        json!({"message": "Still there?", "requestedSchema": {"type": "object", "properties": {}}});
    let steps = [
        Step::Text("bye".into()),
        Step::Hold("go".into()),
        push("roots/list", json!({})),
        push("elicitation/create", form),
    ];
    let world = World::with_server(Fake::tool("leave", steps));
    world.mcpx(["call", "fake.leave"]).stdout();
    world.fake().release("go");

    let id = wait_for("the question", || {
        world.mcpx(["elicit", "list", "--json"]).json()[0]["id"]
            .as_str()
            .map(str::to_owned)
    });
    world.mcpx(["elicit", "decline", &id]).stdout();
    let root = json!({"uri": format!("file://{}", world.work_dir().display()), "name": "work"});
    for answer in [json!({"roots": [root]}), json!({"action": "decline"})] {
        wait_until("the answer", || {
            world
                .fake()
                .messages()
                .iter()
                .any(|message| message.json["result"] == answer)
        });
    }
}

#[test]
fn daemons_that_share_a_database_keep_to_their_own_and_the_advice_names_the_config() {
    let world = World::with_server(greeter(Nov2025));
    let other = world.write("other.json", world.read(world.config_file()));
    let (question, task) = stop_at_question(&world, "fake.greet");
    let elsewhere = |words: &[&str]| world.mcpx(words).args(["--config", "other.json"]);

    assert_eq!(elsewhere(&["task", "list", "--json"]).json(), json!([]));
    elsewhere(&["elicit", "decline", &question])
        .assert()
        .code(1)
        .stderr(contains("another config"));
    let advice = format!("name=VALUE --config {}", other.display());
    elsewhere(&["call", "fake.greet"])
        .assert()
        .code(75)
        .stderr(contains(advice));
    let own = world.mcpx(["task", "get", &task, "--json"]).json();
    assert_eq!(own["status"], "input_required");
}
