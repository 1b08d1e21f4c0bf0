//! A call in steps.

use mcpx_harness::Revision::{Jul2026, Nov2025};
use mcpx_harness::{Fake, Step, World, contains, json};

use super::{accept, greeter, sample, text};

#[test]
fn a_program_begins_a_call_polls_it_and_answers_each_question() {
    let steps = [
        Step::ask_name(),
        Step::ask_name(),
        Step::Text("{q1.name} and {q2.name}".into()),
    ];
    let world = World::with_server(Fake::tool("pair", steps).revision(Jul2026));
    let mut step = world.mcpx(["ask", "begin", "fake.pair", "--json"]).json();
    let id = text(&step["id"]);
    assert_eq!(world.mcpx(["ask", "poll", &id, "--json"]).json(), step);

    for name in ["Ada", "Bo"] {
        assert_eq!(step["status"], "input_required");
        let answers = json!({text(&step["questions"][0]["id"]): accept(name)}).to_string();
        step = world
            .mcpx(["ask", "answers", &id, &answers, "--json"])
            .json();
        world
            .mcpx(["ask", "answers", &id, &answers])
            .assert()
            .code(1)
            .stderr(contains("already"));
    }
    assert_eq!(step["result"]["content"][0]["text"], "Ada and Bo");
}

#[test]
fn a_program_that_declares_sampling_is_asked_for_it() {
    let world = World::with_server(Fake::tool("ask", [Step::ask_model()]).revision(Jul2026));
    let step = world
        .mcpx(["ask", "begin", "fake.ask", "--sampling", "--json"])
        .json();
    let (route, question) = (
        format!("/v1/ask/{}/answers", text(&step["id"])),
        text(&step["questions"][0]["id"]),
    );

    let mut no_text = sample();
    no_text["content"] = json!({"type": "text"});
    world
        .http()
        .post(&route, json!({"answers": {&question: no_text}}))
        .assert_status(422);
    let step = world
        .http()
        .post(&route, json!({"answers": {&question: sample()}}))
        .ok();
    assert!(text(&step["result"]["content"][0]["text"]).contains("Hi there"));
}

#[test]
fn abandoning_a_call_withdraws_its_question() {
    let world = World::with_server(greeter(Nov2025));
    let id = text(&world.mcpx(["ask", "begin", "fake.greet", "--json"]).json()["id"]);

    assert_eq!(
        world.mcpx(["ask", "abandon", &id, "--json"]).json()["status"],
        "cancelled"
    );
    assert_eq!(world.mcpx(["elicit", "list", "--json"]).json(), json!([]));
}

#[test]
fn a_step_waits_no_longer_than_ask_wait() {
    let steps = [Step::DelayMs(200), Step::Text("late".into())];
    let world = World::with_server(Fake::tool("late", steps));
    let step = world
        .mcpx(["ask", "begin", "fake.late", "--ask-wait", "1ms", "--json"])
        .json();
    assert_eq!(step["status"], "working");
}
