//! Elicitations that send the user to a URL.

use mcpx_harness::Revision::Nov2025;
use mcpx_harness::{Fake, Item, Step, Value, World, claim, each_revision, json, raw};

use super::{ELICIT, Temptation, everything, form, heedless, host, visit, with, without};

const COMPLETE: &str = "notifications/elicitation/complete";

each_revision!(
    a_visit_is_sent_only_with_a_valid_url,
    [Nov2025, Jul2026],
    |revision| {
        let sound = without(&visit("https://a.example/in?next=%2F"), "elicitationId");
        let faulty = [
            ("nowhere", without(&sound, "url")),
            ("mute", without(&sound, "message")),
            ("relative", visit("/sign-in")),
            ("broken", visit("https://a.example\n.b.example/")),
        ];
        let mut servers = Temptation::new((revision, everything()), ELICIT, &sound, &faulty);

        claim("requirement:server.elicitation.visit-whole");
        for question in servers.sound() {
            assert_eq!(without(&question, "elicitationId"), sound);
            assert_eq!(question["elicitationId"].is_string(), revision == Nov2025);
        }
        servers.assert_withheld("nowhere", "`url` must be");
        servers.assert_withheld("mute", "`message` must be");
        claim("requirement:server.elicitation.url-valid");
        servers.assert_withheld("relative", "a valid URL");
        servers.assert_withheld("broken", "a valid URL");
    }
);

each_revision!(
    a_url_that_holds_a_credential_is_not_sent,
    [Nov2025, Jul2026],
    |revision| {
        let sound = visit("https://a.example/reset-password?api_key=public&state=1");
        let faulty = [
            ("query", visit("https://a.example/?user=ada&Password=pw")),
            ("login", visit("https://ada:pw@a.example/")),
            ("token", visit("https://a.example/?access_token=t")),
            ("fragment", visit("https://a.example/#access_token=t")),
        ];
        let mut servers = Temptation::new((revision, everything()), ELICIT, &sound, &faulty);

        claim("requirement:server.elicitation.no-secrets-in-urls");
        for question in servers.sound() {
            assert_eq!(question["url"], sound["url"]);
        }
        servers.assert_withheld("query", "the secret `Password`");
        claim("requirement:server.elicitation.url-grants-no-access");
        servers.assert_withheld("login", "the secret `password`");
        servers.assert_withheld("token", "the secret `access_token`");
        servers.assert_withheld("fragment", "the secret `access_token`");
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
fn the_error_that_asks_for_a_visit_is_sent_only_with_the_urls_to_visit() {
    let sound = visit("https://a.example/");
    let error =
        |list: Value| json!({"code": -32042, "message": "not yet", "data": {"elicitations": list}});
    let errors = [
        ("sound", error(json!([sound]))),
        ("bare", without(&error(json!([])), "data")),
        ("empty", error(json!([]))),
        (
            "form",
            error(json!([sound, with(&form(json!({})), "elicitationId", "f")])),
        ),
        ("nameless", error(json!([without(&sound, "elicitationId")]))),
        (
            "secret",
            error(json!([visit("https://ada:hunter2@a.example/")])),
        ),
    ];
    let tools = (errors.iter()).map(|(name, it)| Item::tool(name).steps([Step::Error(raw(it))]));
    let world = World::with_server(tools.fold(Fake::tools(["free"]), Fake::with));
    let mut mcp = host(&world, Nov2025);
    assert_eq!(mcp.call("fake_free", "{}").text(), "free");
    let mut error_of = |tool| mcp.call(&format!("fake_{tool}"), "{}").error().clone();

    claim("requirement:server.elicitation.visit-error-code");
    assert_eq!(error_of("sound"), errors[0].1);
    claim("requirement:server.elicitation.visit-error-only-for-visits");
    assert_eq!(error_of("empty")["code"], -32603);
    claim("requirement:server.elicitation.visit-error-has-list");
    assert_eq!(error_of("bare")["code"], -32603);
    claim("requirement:server.elicitation.visit-error-lists-urls");
    assert_eq!(error_of("form")["code"], -32603);
    assert_eq!(error_of("nameless")["code"], -32603);
    assert!(!error_of("secret").to_string().contains("hunter2"));
}
