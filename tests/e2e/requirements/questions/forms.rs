//! What an elicitation must look like, and who may be sent one.

use mcpx_harness::Revision::{Jul2026, Nov2025};
use mcpx_harness::{Fake, Item, Step, Transport, World, claim, each_revision, json, wait_for};

use super::{
    ELICIT, ROUTES, answers, asked, asking, assert_declared, call_answering, form, has_failed,
    heedless, host_on, question_of, relayed, visit, with,
};
use crate::waiting::accept;

each_revision!(
    elicitation_is_declared,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = asking(revision, Step::ask_name());
        claim("requirement:client.elicitation.declared");
        asked(&world, Nov2025, "fake_ask", &accept("Ada"));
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
        claim("requirement:client.elicitation.some-mode");
        let task = world.mcpx(["ask", "begin", "fake.ask", "--json"]).json();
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

        claim("requirement:server.elicitation.message-and-mode");
        claim("requirement:server.elicitation.form-has-schema");
        for sound in [with(&bare, "mode", "form"), bare] {
            for question in relayed(revision, ELICIT, &sound) {
                assert_eq!(question["message"], sound["message"]);
                assert_eq!(question.get("mode"), sound.get("mode"));
                assert_eq!(question["requestedSchema"], sound["requestedSchema"]);
            }
        }
    }
);

each_revision!(
    the_gateway_asks_for_no_secret_even_when_it_lacks_one,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        let params = form(json!({"city": {"type": "string"}}));
        let guarded = Fake::tools(["work"]).over(Transport::Http).oauth(json!({}));
        let world = World::with_servers([
            (
                "open",
                Fake::tool("ask", [Step::ask(ELICIT, params.clone())]),
            ),
            ("guarded", guarded),
        ]);
        let decline = json!({"action": "decline"});

        claim("requirement:server.elicitation.no-secrets-in-forms");
        for route in ROUTES {
            let mut mcp = host_on(route, &world, revision);
            let (forms, reply) = call_answering(&mut mcp, &route.params("guarded_work"), &decline);
            assert!(forms.is_empty() && has_failed(&reply), "{reply:?}");
            assert_eq!(
                question_of(&mut mcp, &route.params("open_ask"), &decline),
                params
            );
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

        claim("requirement:server.elicitation.declared-modes-only");
        // What a server asks at a URL never becomes a form, even for a caller that shows no URL.
        claim("requirement:server.elicitation.secrets-by-url");
        for (declared, own, other) in [
            (json!({}), "fake_form", "fake_url"),
            (json!({"url": {}}), "fake_url", "fake_form"),
        ] {
            for route in ROUTES {
                let world = World::with_server(fake.clone());
                let mut mcp = route.over(world.http(), revision, json!({"elicitation": declared}));
                let sent = question_of(&mut mcp, &route.params(own), &json!({"action": "decline"}));
                assert_eq!(sent["mode"] == "url", own == "fake_url");
                if revision.is_modern() {
                    assert_eq!(route.call(&mut mcp, other).error()["code"], -32021);
                    continue;
                }
                mcp.begin(1, "tools/call", route.params(other));
                let queued = wait_for("the question to be queued", || {
                    let queue = world.http().get("/v1/elicit").ok();
                    queue["questions"].get(0).cloned()
                });
                let id = queued["id"].as_str().unwrap();
                world.mcpx(["elicit", "decline", id]).stdout();
                mcp.response(1).result();
                assert!(mcp.drain(ELICIT).is_empty());
            }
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

    claim("requirement:client.elicitation.undeclared-mode-refused");
    for route in ROUTES {
        let mut mcp = route.over(world.http(), Nov2025, json!({"elicitation": {"form": {}}}));
        mcp.request_answering("tools/call", route.params("fake_ask"), |it| {
            panic!("asked {it}")
        });
    }
    let received = world.fake().messages();
    let refusals = received.iter().filter(|it| it.is_response());
    let codes = Vec::from_iter(refusals.map(|it| it.error()["code"].clone()));
    assert_eq!(codes, [-32602; 3]);
}

#[test]
fn a_call_goes_on_after_a_refusal_or_a_failure_to_answer() {
    let refusals = ["decline", "cancel"].map(|action| json!({"action": action}));

    claim("requirement:server.elicitation.refusals-handled");
    for server in [Nov2025, Jul2026] {
        for route in ROUTES {
            let world = asking(server, Step::ask_name());
            let (mut mcp, call) = (host_on(route, &world, Jul2026), route.params("fake_ask"));
            for refusal in &refusals {
                call_answering(&mut mcp, &call, refusal).1.text();
            }
            assert_eq!(answers(&world), refusals);
            let state = mcp.request("tools/call", &call).result()["requestState"].clone();
            let unanswered = mcp.request("tools/call", with(&call, "requestState", state));
            assert_eq!(unanswered.result()["resultType"], "input_required");
        }
    }
}
