//! What a question or an answer says is up to its author, so an imperfect one still gets through.

use mcpx_harness::Revision::{Jul2026, Nov2025};
use mcpx_harness::{Step, each_revision, json, raw};

use super::{
    ELICIT, SAMPLE, asking, assert_delivered, form, host, relayed, round, sampled, visit, with,
    without, words,
};

each_revision!(
    an_imperfect_question_reaches_its_caller,
    [Nov2025, Jul2026],
    |revision| {
        let secret = form(json!({"password": {"type": "string", "format": "password"}}));
        let messages = [json!({"role": "system", "content": "Be brief."})];
        for (method, params) in [
            (ELICIT, without(&secret, "message")),
            (ELICIT, without(&secret, "requestedSchema")),
            (ELICIT, visit("https://ada:pw@a.example/?access_token=t")),
            (ELICIT, visit("/sign-in")),
            (SAMPLE, json!({"messages": messages, "maxTokens": 1})),
        ] {
            for question in relayed(revision, method, &params) {
                let [got, sent] = [&question, &params].map(|it| without(it, "elicitationId"));
                assert_eq!(got, sent);
            }
        }
    }
);

each_revision!(
    an_imperfect_answer_reaches_its_server,
    [Nov2025, Jul2026],
    |revision| {
        let roots = ["/project", "https://a.example/"];
        let roots = json!({"roots": roots.map(|uri| json!({"uri": uri}))});
        assert_delivered(&asking(revision, Step::ask_roots()), &roots);

        let params = json!({"messages": [], "maxTokens": 1, "tools": []});
        let params = with(&params, "toolChoice", json!({"mode": "required"}));
        let world = asking(revision, Step::ask(SAMPLE, params));
        assert_delivered(&world, &sampled(words("No tool.")));
    }
);

#[test]
fn an_empty_round_and_a_visit_error_with_no_list_are_passed_on() {
    let world = asking(Jul2026, round(json!({})));
    let reply = host(&world, Jul2026).call("fake_ask", "{}");
    assert_eq!(reply.result()["resultType"], "input_required");

    let error = json!({"code": -32042, "message": "not yet"});
    let world = asking(Nov2025, Step::Error(raw(&error)));
    assert_eq!(*host(&world, Nov2025).call("fake_ask", "{}").error(), error);
}
