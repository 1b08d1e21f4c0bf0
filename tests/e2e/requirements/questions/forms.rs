//! What an elicitation must look like, and who may be sent one.

use mcpx_harness::Revision::{Jul2026, Nov2025};
use mcpx_harness::{Fake, Item, Step, Via, World, claim, each_revision, json, wait_for};

use super::{
    ELICIT, answers, asking, assert_declared, call_answering, form, heedless, host, question_of,
    relayed, visit, with,
};
use crate::waiting::accept;

each_revision!(
    elicitation_is_declared,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = asking(revision, Step::ask_name());
        question_of(&mut host(&world, Nov2025), "fake_ask", &accept("Ada"));
        claim("requirement:client.elicitation.declared");
        assert_declared(&world, revision, "elicitation");
    }
);

each_revision!(
    a_command_takes_a_form_that_names_no_mode,
    [Nov2025, Jul2026],
    |revision| {
        let params = with(
            &form(json!({"name": {"type": "string"}})),
            "url",
            "https://a.example/",
        );
        let world = asking(revision, Step::ask(ELICIT, params));
        let task = world.mcpx(["ask", "begin", "fake.ask", "--json"]).json();
        claim("requirement:client.elicitation.some-mode");
        assert_declared(&world, revision, "elicitation/form");
        let [id, task] = [&task["questions"][0]["id"], &task["id"]].map(|id| id.as_str().unwrap());

        claim("requirement:client.elicitation.form-by-default");
        world.mcpx(["elicit", "answer", id, "name=Ada"]).stdout();
        assert_eq!(world.mcpx(["task", "result", task]).json(), accept("Ada"));
    }
);

each_revision!(
    a_form_keeps_its_parts_on_the_way,
    [Nov2025, Jul2026],
    |revision| {
        let bare = form(json!({"name": {"type": "string"}}));
        for sound in [with(&bare, "mode", "form"), bare] {
            for question in relayed(revision, ELICIT, &sound) {
                claim("requirement:server.elicitation.message-and-mode");
                assert_eq!(question["message"], sound["message"]);
                assert_eq!(question.get("mode"), sound.get("mode"));
                claim("requirement:server.elicitation.form-has-schema");
                assert_eq!(question["requestedSchema"], sound["requestedSchema"]);
            }
        }
    }
);

each_revision!(
    a_caller_is_sent_only_the_modes_that_it_declared,
    [Nov2025, Jul2026],
    |revision| {
        let modes = [
            ("form", form(json!({}))),
            ("url", visit("https://a.example/")),
        ];
        let tools = (modes.iter())
            .map(|(mode, it)| Item::tool(mode).steps([heedless(Nov2025, ELICIT, it)]));
        let fake = tools.fold(Fake::new(), Fake::with);
        for (declared, own, other) in [
            (json!({}), "fake_form", "fake_url"),
            (json!({"url": {}}), "fake_url", "fake_form"),
        ] {
            let world = World::with_server(fake.clone());
            let mut mcp = world.raw_client(Via::Http, revision, json!({"elicitation": declared}));
            question_of(&mut mcp, own, &json!({"action": "decline"}));

            claim("requirement:server.elicitation.declared-modes-only");
            if revision.is_modern() {
                assert_eq!(mcp.call(other, "{}").error()["code"], -32021);
                continue;
            }
            mcp.begin(1, "tools/call", json!({"name": other}));
            let queued = wait_for("the question to be queued", || {
                world.http().get("/v1/elicit").ok()["questions"]
                    .get(0)
                    .cloned()
            });
            world
                .mcpx(["elicit", "decline", queued["id"].as_str().unwrap()])
                .stdout();
            mcp.response(1).result();
            assert!(mcp.drain(ELICIT).is_empty());
        }
    }
);

#[test]
fn a_server_that_asks_in_an_undeclared_mode_gets_invalid_params() {
    let world = asking(
        Nov2025,
        heedless(Nov2025, ELICIT, &visit("https://a.example/")),
    );
    world.set("mcpServers.fake.protocol", "follow");
    let mut mcp = world.raw_client(Via::Http, Nov2025, json!({"elicitation": {"form": {}}}));
    mcp.call("fake_ask", "{}");

    claim("requirement:client.elicitation.undeclared-mode-refused");
    let received = world.fake().messages();
    let refusal = received.iter().find(|it| it.is_response());
    assert_eq!(refusal.map(|it| &it.error()["code"]), Some(&json!(-32602)));
}

#[test]
fn a_call_goes_on_after_a_refusal_or_a_failure_to_answer() {
    for server in [Nov2025, Jul2026] {
        let world = asking(server, Step::ask_name());
        let mut mcp = host(&world, Jul2026);
        let refusals = ["decline", "cancel"].map(|action| json!({"action": action}));

        claim("requirement:server.elicitation.refusals-handled");
        for refusal in &refusals {
            call_answering(&mut mcp, "fake_ask", refusal).1.text();
        }
        assert_eq!(answers(&world), refusals);
        let state = mcp.call("fake_ask", "{}").result()["requestState"].clone();
        let unanswered = mcp.request(
            "tools/call",
            json!({"name": "fake_ask", "requestState": state}),
        );
        assert_eq!(unanswered.result()["resultType"], "input_required");
    }
}
