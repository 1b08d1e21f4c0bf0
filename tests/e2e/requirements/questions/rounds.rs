//! Requests that take several rounds, at 2026-07-28.

use mcpx_harness::Revision::{Jul2026, Nov2025};
use mcpx_harness::{
    Fake, Item, Mcp, Message, Step, Transport, Value, Via, World, claim, json, raw, wait_for,
};

use super::{
    ELICIT, SAMPLE, answers, asking, call_answering, everything, form, host, question_of, round,
    sampled, with, words,
};
use crate::waiting::accept;

/// Retries `fake_ask` with this state, and with a name for each question of the round.
fn retry(mcp: &mut Mcp, round: &Value, state: &Value, arguments: &str) -> Message {
    let keys = round["inputRequests"].as_object().unwrap().keys();
    let given = Value::from_iter(keys.map(|key| (key, accept("Ada"))));
    let params = format!(
        r#"{{"name":"fake_ask","arguments":{arguments},"requestState":{state},"inputResponses":{given}}}"#
    );
    mcp.request("tools/call", params)
}

fn one_form() -> Value {
    json!({"inputRequests": {"a": {"method": ELICIT, "params": form(json!({}))}}})
}

#[test]
fn an_older_servers_requests_come_as_rounds() {
    for (step, method) in [
        (Step::ask_name(), ELICIT),
        (Step::ask_model(), SAMPLE),
        (Step::ask_roots(), "roots/list"),
    ] {
        let world = asking(Nov2025, step);
        let mut mcp = world.raw_client(Via::Serve, Jul2026, everything());
        mcp.begin(1, "tools/call", json!({"name": "fake_ask"}));

        claim("requirement:server.rounds.only-way-to-ask");
        let first = mcp.receive();
        assert_eq!(first.result()["resultType"], "input_required");
        let asked = first.result()["inputRequests"]
            .as_object()
            .unwrap()
            .values();
        assert_eq!(Vec::from_iter(asked.map(|it| &it["method"])), [method]);
    }
}

#[test]
fn no_other_method_ends_in_a_round() {
    let plain = Fake::new().with(Item::prompt("p").completes("a", ["x"]));
    let plain = plain.revision(Jul2026);
    let asker = plain.clone().on("completion/complete", [round(one_form())]);
    let world = World::with_servers([("plain", plain), ("asker", asker)]);
    let mut mcp = host(&world, Jul2026);
    let mut complete = |name| {
        let prompt = json!({"type": "ref/prompt", "name": name});
        let params = json!({"ref": prompt, "argument": {"name": "a", "value": ""}});
        mcp.request("completion/complete", params)
    };
    assert_eq!(complete("plain_p").result()["completion"]["values"][0], "x");

    claim("requirement:server.rounds.three-methods-only");
    let reply = complete("asker_p");
    assert!(
        reply.error().to_string().contains("takes none"),
        "{reply:?}"
    );
}

#[test]
fn a_round_holds_questions_or_a_state_and_nothing_else() {
    let tools = [
        ("sound", one_form()),
        ("later", json!({"requestState": "s"})),
        (
            "other",
            json!({"inputRequests": {"a": {"method": "tools/list"}}}),
        ),
    ];
    let tools = tools.map(|(name, members)| Item::tool(name).steps([round(members)]));
    let world = World::with_server(
        tools
            .into_iter()
            .fold(Fake::new(), Fake::with)
            .revision(Jul2026),
    );
    let mut mcp = host(&world, Jul2026);
    let mut call = |tool| mcp.call(&format!("fake_{tool}"), "{}");

    claim("requirement:server.rounds.never-empty");
    assert_eq!(
        call("sound").result()["inputRequests"],
        one_form()["inputRequests"]
    );
    assert_eq!(call("later").result()["requestState"], "s");
    let older = asking(Nov2025, Step::ask_name());
    let own = host(&older, Jul2026).call("fake_ask", "{}");
    assert!(own.result()["requestState"].is_string());
    assert_eq!(own.result()["inputRequests"].as_object().unwrap().len(), 1);
    claim("requirement:server.rounds.questions-only");
    assert_eq!(call("other").error()["code"], -32603);
}

#[test]
fn each_question_of_a_round_has_its_own_key() {
    let request = &one_form()["inputRequests"]["a"];
    let twice = format!(
        r#"{{"resultType":"input_required","inputRequests":{{"same":{request},"same":{request}}}}}"#
    );
    // Two ids that differ only in their type.
    let pushes = [json!(1), json!("1")]
        .map(|id| Step::Stdout(with(&with(request, "jsonrpc", "2.0"), "id", id).to_string()));
    let world = World::with_servers([
        (
            "new",
            Fake::tool("ask", [Step::Result(raw(twice))]).revision(Jul2026),
        ),
        (
            "old",
            Fake::tool("ask", pushes.into_iter().chain([Step::Hang])),
        ),
    ]);
    let mut mcp = host(&world, Jul2026);

    claim("requirement:server.rounds.keys-unique");
    assert_eq!(
        mcp.call("new_ask", "{}").raw.matches(r#""same""#).count(),
        1
    );
    let mut params = json!({"name": "old_ask"});
    wait_for("a round with both questions", || {
        let round = mcp.request("tools/call", &params).result().clone();
        params["requestState"] = round["requestState"].clone();
        (round["inputRequests"].as_object().unwrap().len() == 2).then_some(())
    });
}

#[test]
fn a_state_resumes_its_call_once_and_only_with_the_same_arguments() {
    let world = asking(Nov2025, Step::ask_name());
    let mut mcp = host(&world, Jul2026);
    let round = mcp
        .call("fake_ask", r#"{"to":"é","n":{"a":1,"b":2}}"#)
        .result()
        .clone();
    let mut retry = |arguments| retry(&mut mcp, &round, &round["requestState"], arguments);

    claim("requirement:server.rounds.state-untrusted");
    for other in ["{}", r#"{"to":"e","n":{"a":1,"b":2}}"#] {
        assert_eq!(retry(other).error()["code"], -32602);
    }
    let respelt = r#"{ "n": {"b": 2, "a": 1}, "to": "\u00e9" }"#;
    assert!(retry(respelt).text().contains("Ada"));
    claim("requirement:server.rounds.state-used-once");
    assert_eq!(retry(respelt).error()["code"], -32602);
    assert_eq!(world.fake().received("tools/call").len(), 1);
}

#[test]
fn a_retry_may_have_other_meta_and_leave_out_empty_arguments() {
    let world = asking(Nov2025, Step::ask_name());
    let mut mcp = host(&world, Jul2026);
    let bare = json!({"name": "fake_ask"});
    let empty = with(&bare, "arguments", json!({}));
    for (first, second) in [(&bare, &empty), (&empty, &bare)] {
        let first = with(first, "_meta", json!({"progressToken": 1}));
        let round = mcp.request("tools/call", first).result().clone();
        let keys = round["inputRequests"].as_object().unwrap().keys();
        let mut second = with(second, "_meta", json!({"progressToken": 2, "a": "b"}));
        second["inputResponses"] = keys.map(|key| (key, accept("Ada"))).collect();
        second["requestState"] = round["requestState"].clone();
        assert!(mcp.request("tools/call", second).text().contains("Ada"));
    }
}

#[test]
fn a_state_that_was_altered_anywhere_is_refused_and_runs_nothing() {
    let world = asking(Nov2025, Step::ask_name());
    let mut mcp = host(&world, Jul2026);
    let round = mcp.call("fake_ask", "{}").result().clone();
    let state = round["requestState"].as_str().unwrap();

    claim("requirement:server.rounds.state-verified");
    for at in [0, state.len() / 2, state.len() - 1] {
        let altered = json!(format!("{}~{}", &state[..at], &state[at + 1..]));
        assert_eq!(
            retry(&mut mcp, &round, &altered, "{}").error()["code"],
            -32602
        );
    }
    assert_eq!(world.fake().received("tools/call").len(), 1);
    assert!(
        retry(&mut mcp, &round, &json!(state), "null")
            .text()
            .contains("Ada")
    );
}

#[test]
fn a_round_that_is_never_retried_holds_up_nothing() {
    let world = World::with_server(Fake::tool("ask", [Step::ask_name()]).over(Transport::Http));
    let mut mcp = host(&world, Jul2026);
    assert_eq!(
        mcp.call("fake_ask", "{}").result()["resultType"],
        "input_required"
    );

    claim("requirement:server.rounds.retry-not-assumed");
    question_of(&mut mcp, "fake_ask", &accept("Bob"));
    assert_eq!(answers(&world), [accept("Bob")]);
}

#[test]
fn a_retry_has_every_answer_the_same_state_and_a_new_id() {
    let state = r#""{\"expired\": true}\u00e9 mcpx: ""#;
    let requests = json!({
        "who": one_form()["inputRequests"]["a"],
        "what": {"method": SAMPLE, "params": {"messages": [], "maxTokens": 1}},
    });
    let result = format!(
        r#"{{"resultType":"input_required","inputRequests":{requests},"requestState":{state}}}"#
    );
    let world = asking(Jul2026, Step::Result(raw(result)));
    let given = json!({"who": accept("Ada"), "what": sampled(words("Hi"))});
    host(&world, Nov2025).request_answering("tools/call", json!({"name": "fake_ask"}), |it| {
        given[if it["method"] == ELICIT {
            "who"
        } else {
            "what"
        }]
        .clone()
    });
    let calls = world.fake().received("tools/call");
    assert_eq!(calls.len(), 2);

    claim("requirement:client.rounds.inputs-before-retry");
    assert_eq!(calls[1].params()["inputResponses"], given);
    claim("requirement:client.rounds.state-echoed");
    assert_eq!(
        calls[1].params()["requestState"],
        "{\"expired\": true}é mcpx: "
    );
    claim("requirement:client.rounds.state-opaque");
    assert!(calls[1].raw.contains(state), "{calls:?}");
    claim("requirement:client.rounds.new-id");
    assert_ne!(calls[0].json["id"], calls[1].json["id"]);
}

#[test]
fn a_retry_has_no_state_if_its_round_had_none() {
    let world = asking(Jul2026, round(one_form()));
    // The server asks for ever, and an answer that does not fit ends the call.
    let mut given = [accept("Ada"), json!({})].into_iter();
    let params = json!({"name": "fake_ask"});
    host(&world, Nov2025).request_answering("tools/call", params, |_| given.next().unwrap());

    claim("requirement:client.rounds.no-state-invented");
    let calls = world.fake().received("tools/call");
    let states = Vec::from_iter(calls.iter().map(|it| it.params().get("requestState")));
    assert_eq!(states, [None, None]);
}

#[test]
fn a_call_made_meanwhile_gets_nothing_of_anothers_round() {
    let world = asking(Jul2026, Step::ask_name());
    let [mut first, mut second] = [(); 2].map(|()| host(&world, Nov2025));
    let reply = first.request_answering("tools/call", json!({"name": "fake_ask"}), |_| {
        let (_, reply) = call_answering(&mut second, "fake_ask", &accept("Bob"));
        assert!(reply.text().contains("Bob"));
        accept("Ada")
    });

    claim("requirement:client.rounds.own-retry-only");
    assert!(reply.text().contains("Ada"));
    let meanwhile = &world.fake().received("tools/call")[1];
    for key in ["requestState", "inputResponses"] {
        assert_eq!(meanwhile.params().get(key), None);
    }
}
