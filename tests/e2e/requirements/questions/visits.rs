//! Elicitations that send the user to a URL.

use mcpx_harness::Revision::Nov2025;
use mcpx_harness::{Fake, Item, Step, World, claim, each_revision, json, raw};

use super::{ELICIT, ROUTES, SURFACES, heedless, host_on, relayed, visit, with, without};

const COMPLETE: &str = "notifications/elicitation/complete";

each_revision!(
    a_visit_keeps_its_parts_and_its_url,
    [Nov2025, Jul2026],
    |revision| {
        let sound = without(&visit("https://a.example/in?next=%2F#é"), "elicitationId");

        claim("requirement:server.elicitation.url-valid");
        claim("requirement:server.elicitation.visit-whole");
        for question in relayed(revision, ELICIT, &sound) {
            assert_eq!(question["url"], sound["url"]);
            assert_eq!(without(&question, "elicitationId"), sound);
            assert_eq!(question["elicitationId"].is_string(), revision == Nov2025);
        }
    }
);

#[test]
fn the_end_of_a_visit_is_told_once_and_only_to_whoever_was_sent() {
    let id = "../A b%20é";
    let question = with(&visit("https://a.example/"), "elicitationId", id);
    let ends = ["unknown", "../a b%20é", "../A b é", id, id].map(|id| Step::Notify {
        method: COMPLETE.into(),
        params: Some(raw(json!({"elicitationId": id}))),
    });
    let steps = [
        heedless(Nov2025, ELICIT, &question),
        Step::Hold("go".into()),
    ];
    let fake = Fake::tool("ask", steps).with(Item::tool("end").steps(ends));
    for route in ROUTES {
        let world = World::with_server(fake.clone());
        let [mut visitor, mut bystander] = [(); 2].map(|()| host_on(route, &world, Nov2025));
        visitor.begin(1, "tools/call", route.params("fake_ask"));
        let asked = visitor.wait_for(ELICIT);
        assert_eq!(asked.params()["elicitationId"], id);
        visitor.answer(&asked, json!({"action": "accept"}));

        claim("requirement:client.elicitation.stray-completion-ignored");
        claim("requirement:client.elicitation.id-opaque");
        claim("requirement:server.elicitation.completion-to-initiator");
        claim("requirement:server.elicitation.completion-has-id");
        route.call(&mut bystander, "fake_end").result();
        world.fake().release("go");
        visitor.response(1).result();
        let told = visitor.drain(COMPLETE);
        assert_eq!(told.len(), 1, "{told:?}");
        assert_eq!(told[0].params()["elicitationId"], id);
        assert!(bystander.drain(COMPLETE).is_empty());
    }
}

#[test]
fn the_error_that_asks_for_a_visit_keeps_its_code_and_its_list() {
    let listed = [
        visit("https://a.example/"),
        with(&visit("https://b.example/"), "elicitationId", "f"),
    ];
    let error = json!({"code": -32042, "message": "not yet", "data": {"elicitations": listed}});
    let ask = Item::tool("ask").steps([Step::Error(raw(error))]);
    let other = Step::Error(raw(json!({"code": 7, "message": "sign in first"})));
    let world = World::with_server(Fake::tool("fails", [other]).with(ask));
    for route in SURFACES {
        let mut mcp = host_on(route, &world, Nov2025);

        claim("requirement:server.elicitation.visit-error-code");
        claim("requirement:server.elicitation.visit-error-has-list");
        claim("requirement:server.elicitation.visit-error-lists-urls");
        claim("requirement:server.elicitation.visit-error-only-for-visits");
        let reply = route.call(&mut mcp, "fake_ask");
        assert_eq!(reply.error()["code"], -32042);
        assert_eq!(reply.error()["data"]["elicitations"], json!(listed));
        assert_eq!(route.call(&mut mcp, "fake_fails").error()["code"], 7);
        assert!(!route.call(&mut mcp, "fake_unlisted").raw.contains("-32042"));
    }
}
