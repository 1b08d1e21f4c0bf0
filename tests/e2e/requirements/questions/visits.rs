//! Elicitations that send the user to a URL.

use mcpx_harness::Revision::Nov2025;
use mcpx_harness::{Fake, Item, Step, World, claim, each_revision, json, raw};

use super::{ELICIT, heedless, host, relayed, visit, with, without};

const COMPLETE: &str = "notifications/elicitation/complete";

each_revision!(
    a_visit_keeps_its_parts_and_its_url,
    [Nov2025, Jul2026],
    |revision| {
        let sound = without(&visit("https://a.example/in?next=%2F#é"), "elicitationId");
        for question in relayed(revision, ELICIT, &sound) {
            claim("requirement:server.elicitation.url-valid");
            assert_eq!(question["url"], sound["url"]);
            claim("requirement:server.elicitation.visit-whole");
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
    let world = World::with_server(Fake::tool("ask", steps).with(Item::tool("end").steps(ends)));
    let [mut visitor, mut bystander] = [(); 2].map(|()| host(&world, Nov2025));
    visitor.begin(1, "tools/call", json!({"name": "fake_ask"}));
    let asked = visitor.wait_for(ELICIT);
    visitor.answer(&asked, json!({"action": "accept"}));
    bystander.call("fake_end", "{}").result();
    world.fake().release("go");
    visitor.response(1).result();
    let told = visitor.drain(COMPLETE);

    claim("requirement:client.elicitation.stray-completion-ignored");
    assert_eq!(told.len(), 1, "{told:?}");
    claim("requirement:server.elicitation.completion-to-initiator");
    assert!(bystander.drain(COMPLETE).is_empty());
    claim("requirement:server.elicitation.completion-has-id");
    assert_eq!(
        told[0].params()["elicitationId"],
        asked.params()["elicitationId"]
    );
    claim("requirement:client.elicitation.id-opaque");
    assert_eq!(told[0].params()["elicitationId"], id);
}

#[test]
fn the_error_that_asks_for_a_visit_keeps_its_code_and_its_list() {
    let listed = [
        visit("https://a.example/"),
        with(&visit("https://b.example/"), "elicitationId", "f"),
    ];
    let error = json!({"code": -32042, "message": "not yet", "data": {"elicitations": listed}});
    let ask = Item::tool("ask").steps([Step::Error(raw(error))]);
    let world = World::with_server(Fake::tools(["free"]).with(ask));
    let mut mcp = host(&world, Nov2025);
    assert_eq!(mcp.call("fake_free", "{}").text(), "free");
    let reply = mcp.call("fake_ask", "{}");
    let told = &reply.error()["data"]["elicitations"];

    claim("requirement:server.elicitation.visit-error-code");
    assert_eq!(reply.error()["code"], -32042);
    claim("requirement:server.elicitation.visit-error-has-list");
    assert_eq!(told.as_array().map(Vec::len), Some(2));
    claim("requirement:server.elicitation.visit-error-lists-urls");
    assert_eq!(*told, json!(listed));
}
