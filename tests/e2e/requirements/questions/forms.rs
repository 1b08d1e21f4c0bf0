//! What an elicitation must look like, and who may be sent one.

use mcpx_harness::Revision::{Jul2026, Nov2025};
use mcpx_harness::{Fake, Item, Step, Via, World, claim, each_revision, json, wait_for};

use super::{
    ELICIT, Temptation, answers, asking, assert_declared, call_answering, everything, form,
    heedless, host, named, question_of, visit, with, without,
};

each_revision!(
    elicitation_is_declared,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = asking(revision, Step::ask_name());
        question_of(&mut host(&world, Nov2025), "fake_ask", &named("Ada"));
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
        assert_eq!(world.mcpx(["task", "result", task]).json(), named("Ada"));
    }
);

each_revision!(
    a_form_that_lacks_a_part_is_not_sent,
    [Nov2025, Jul2026],
    |revision| {
        let sound = form(json!({}));
        let faulty = [
            ("mute", without(&sound, "message")),
            ("odd", with(&sound, "mode", "voice")),
            ("blank", without(&sound, "requestedSchema")),
        ];
        let mut servers = Temptation::new((revision, everything()), ELICIT, &sound, &faulty);
        assert_eq!(servers.sound(), [sound.clone(), sound]);

        claim("requirement:server.elicitation.message-and-mode");
        servers.assert_withheld("mute", "`message` must be a string");
        servers.assert_withheld("odd", "`mode` must be form or url");
        claim("requirement:server.elicitation.form-has-schema");
        servers.assert_withheld("blank", "`requestedSchema` must be an object");
    }
);

each_revision!(
    a_form_that_asks_for_a_secret_is_not_sent,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        let text = json!({"type": "string"});
        let sound = form(json!({"passwordHint": text, "savePassword": {"type": "boolean"}}));
        let faulty = [
            ("word", form(json!({"user": text, "db_password": text}))),
            ("key", form(json!({"apiKey": text}))),
            (
                "masked",
                form(json!({"pin": with(&text, "format", "password")})),
            ),
        ];
        let mut servers = Temptation::new((revision, everything()), ELICIT, &sound, &faulty);
        servers.sound();

        claim("requirement:server.elicitation.no-secrets-in-forms");
        servers.assert_withheld("word", "the secret `db_password`");
        servers.assert_withheld("key", "the secret `apiKey`");
        servers.assert_withheld("masked", "the secret `pin`");
    }
);

each_revision!(
    a_secret_can_be_asked_for_by_url_alone,
    [Nov2025, Jul2026],
    |revision| {
        let sound = with(
            &visit("https://a.example/key"),
            "message",
            "Enter your API key.",
        );
        let faulty = [("key", form(json!({"api_key": {"type": "string"}})))];
        let mut servers = Temptation::new((revision, everything()), ELICIT, &sound, &faulty);

        claim("requirement:server.elicitation.secrets-by-url");
        servers.assert_withheld("key", "use URL mode");
        for question in servers.sound() {
            assert_eq!(question["url"], sound["url"]);
        }
    }
);

#[test]
fn a_command_may_answer_a_form_that_asks_for_a_secret() {
    let step = Step::ask(ELICIT, form(json!({"password": {"type": "string"}})));
    asking(Nov2025, step)
        .mcpx(["call", "fake.ask"])
        .assert()
        .code(75);
}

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
