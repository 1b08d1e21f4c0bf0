//! Requests that take several rounds, at 2026-07-28.

use mcpx_harness::Revision::{Jul2026, Nov2025};
use mcpx_harness::{
    Fake, Item, Mcp, Message, Step, Transport, Value, Via, World, claim, json, raw, wait_for,
};

use super::{
    ELICIT, ROUTES, Route, SAMPLE, SURFACES, answers, asking, call_answering, everything, form,
    host, host_on, question_of, round, sampled, with, words,
};
use crate::waiting::accept;

/// Sends a call again with this state, and with a name for each question of the round.
fn retry(mcp: &mut Mcp, call: &Value, round: &Value, state: &Value) -> Message {
    let mut params = with(call, "requestState", state.clone());
    params["inputResponses"] = names_for(round);
    mcp.request("tools/call", params)
}

fn names_for(round: &Value) -> Value {
    let keys = round["inputRequests"].as_object().unwrap().keys();
    keys.map(|key| (key, accept("Ada"))).collect()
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
        for route in ROUTES {
            let world = asking(Nov2025, step.clone());
            let mut mcp = match route {
                Route::Raw => world.raw_client(Via::Serve, Jul2026, everything()),
                _ => world.client_with(Via::Serve, Jul2026, everything()),
            };

            claim("requirement:server.rounds.only-way-to-ask");
            mcp.begin(1, "tools/call", route.params("fake_ask"));
            let first = mcp.receive();
            assert_eq!(first.result()["resultType"], "input_required");
            let asked = first.result()["inputRequests"].as_object().unwrap();
            assert_eq!(
                Vec::from_iter(asked.values().map(|it| &it["method"])),
                [method]
            );
        }
    }
}

#[test]
fn no_other_method_ends_in_a_round() {
    let plain = Fake::new().with(Item::prompt("p").completes("a", ["x"]));
    let plain = plain.revision(Jul2026);
    let asker = plain.clone().on("completion/complete", [round(one_form())]);
    let world = World::with_servers([("plain", plain), ("asker", asker)]);
    for surface in SURFACES {
        let mut mcp = host_on(surface, &world, Jul2026);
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

    claim("requirement:server.rounds.never-empty");
    claim("requirement:server.rounds.questions-only");
    for route in SURFACES {
        let mut mcp = host_on(route, &world, Jul2026);
        let mut call = |tool| route.call(&mut mcp, tool);
        assert_eq!(
            call("fake_sound").result()["inputRequests"],
            one_form()["inputRequests"]
        );
        assert_eq!(call("fake_later").result()["requestState"], "s");
        assert_eq!(call("fake_other").error()["code"], -32603);
    }
    for route in ROUTES {
        let older = asking(Nov2025, Step::ask_name());
        let own = route.call(&mut host_on(route, &older, Jul2026), "fake_ask");
        assert!(own.result()["requestState"].is_string());
        assert_eq!(own.result()["inputRequests"].as_object().unwrap().len(), 1);
    }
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
    let young = Fake::tool("ask", [Step::Result(raw(twice))]).revision(Jul2026);
    let old = Fake::tool("ask", pushes.into_iter().chain([Step::Hang]));

    claim("requirement:server.rounds.keys-unique");
    for route in SURFACES {
        let world = World::with_servers([("young", young.clone()), ("old", old.clone())]);
        let mut mcp = host_on(route, &world, Jul2026);
        let passed = route.call(&mut mcp, "young_ask");
        assert_eq!(passed.raw.matches(r#""same""#).count(), 1);
        let mut params = route.params("old_ask");
        wait_for("a round with both questions", || {
            let round = mcp.request("tools/call", &params).result().clone();
            params["requestState"] = round["requestState"].clone();
            (round["inputRequests"].as_object().unwrap().len() == 2).then_some(())
        });
    }
}

#[test]
fn a_state_resumes_its_call_once_and_only_with_the_same_arguments() {
    for route in ROUTES {
        let world = asking(Nov2025, Step::ask_name());
        let mut mcp = host_on(route, &world, Jul2026);
        let call = route.params_with("fake_ask", json!({"to": "é"}));

        claim("requirement:server.rounds.state-used-once");
        let round = mcp.request("tools/call", &call).result().clone();
        let mut retry = |call: &Value| retry(&mut mcp, call, &round, &round["requestState"]);

        claim("requirement:server.rounds.state-untrusted");
        for other in [json!({}), json!({"to": "e"})] {
            let refusal = retry(&route.params_with("fake_ask", other));
            assert_eq!(refusal.error()["code"], -32602);
        }
        assert!(retry(&call).text().contains("Ada"));
        assert_eq!(retry(&call).error()["code"], -32602);
        assert_eq!(world.fake().received("tools/call").len(), 1);
    }
}

#[test]
fn a_retry_may_spell_its_arguments_otherwise() {
    let world = asking(Nov2025, Step::ask_name());
    let mut mcp = host(&world, Jul2026);
    let round = mcp.call("fake_ask", r#"{"to":"é","n":{"a":1,"b":2}}"#);
    let (state, given) = (&round.result()["requestState"], names_for(round.result()));
    let respelt = r#"{ "n": {"b": 2, "a": 1}, "to": "\u00e9" }"#;
    let params = format!(
        r#"{{"name":"fake_ask","arguments":{respelt},"requestState":{state},"inputResponses":{given}}}"#
    );
    assert!(mcp.request("tools/call", params).text().contains("Ada"));
}

#[test]
fn a_retry_may_have_other_meta_and_leave_out_empty_arguments() {
    let world = asking(Nov2025, Step::ask_name());
    let mut mcp = host(&world, Jul2026);
    let bare = json!({"name": "fake_ask"});
    let [empty, null] = [json!({}), Value::Null].map(|it| with(&bare, "arguments", it));
    for (first, second) in [(&bare, &empty), (&empty, &bare), (&empty, &null)] {
        let first = with(first, "_meta", json!({"progressToken": 1}));
        let round = mcp.request("tools/call", first).result().clone();
        let mut second = with(second, "_meta", json!({"progressToken": 2, "a": "b"}));
        second["inputResponses"] = names_for(&round);
        second["requestState"] = round["requestState"].clone();
        assert!(mcp.request("tools/call", second).text().contains("Ada"));
    }
}

#[test]
fn a_state_that_was_altered_anywhere_is_refused_and_runs_nothing() {
    for route in ROUTES {
        let world = asking(Nov2025, Step::ask_name());
        let (mut mcp, call) = (host_on(route, &world, Jul2026), route.params("fake_ask"));
        let round = mcp.request("tools/call", &call).result().clone();
        let state = round["requestState"].as_str().unwrap();

        claim("requirement:server.rounds.state-verified");
        for at in [0, state.len() / 2, state.len() - 1] {
            let altered = json!(format!("{}~{}", &state[..at], &state[at + 1..]));
            let refusal = retry(&mut mcp, &call, &round, &altered);
            assert_eq!(refusal.error()["code"], -32602, "{route:?}");
        }
        assert_eq!(world.fake().received("tools/call").len(), 1);
        assert!(
            retry(&mut mcp, &call, &round, &json!(state))
                .text()
                .contains("Ada")
        );
    }
}

#[test]
fn a_round_that_is_never_retried_holds_up_nothing() {
    for route in ROUTES {
        let world = World::with_server(Fake::tool("ask", [Step::ask_name()]).over(Transport::Http));
        let mut mcp = host_on(route, &world, Jul2026);

        claim("requirement:server.rounds.retry-not-assumed");
        let abandoned = route.call(&mut mcp, "fake_ask");
        assert_eq!(abandoned.result()["resultType"], "input_required");
        question_of(&mut mcp, &route.params("fake_ask"), &accept("Bob"));
        assert_eq!(answers(&world), [accept("Bob")]);
    }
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
    let given = json!({"who": accept("Ada"), "what": sampled(words("Hi"))});

    claim("requirement:client.rounds.inputs-before-retry");
    claim("requirement:client.rounds.state-echoed");
    claim("requirement:client.rounds.state-opaque");
    claim("requirement:client.rounds.new-id");
    for route in ROUTES {
        let world = asking(Jul2026, Step::Result(raw(&result)));
        let mut mcp = host_on(route, &world, Nov2025);
        mcp.request_answering("tools/call", route.params("fake_ask"), |it| {
            let key = if it["method"] == ELICIT {
                "who"
            } else {
                "what"
            };
            given[key].clone()
        });
        let calls = world.fake().received("tools/call");
        assert_eq!(calls.len(), 2);
        assert_eq!(calls[1].params()["inputResponses"], given);
        assert_eq!(
            calls[1].params()["requestState"],
            "{\"expired\": true}é mcpx: "
        );
        assert!(calls[1].raw.contains(state), "{calls:?}");
        assert_ne!(calls[0].json["id"], calls[1].json["id"]);
    }
}

#[test]
fn a_retry_has_no_state_if_its_round_had_none() {
    claim("requirement:client.rounds.no-state-invented");
    for route in ROUTES {
        let world = asking(Jul2026, round(one_form()));
        // The server asks for ever, and an answer that does not fit ends the call.
        let mut given = [accept("Ada"), json!({})].into_iter();
        let mut mcp = host_on(route, &world, Nov2025);
        mcp.request_answering("tools/call", route.params("fake_ask"), |_| {
            given.next().unwrap()
        });
        let calls = world.fake().received("tools/call");
        let states = Vec::from_iter(calls.iter().map(|it| it.params().get("requestState")));
        assert_eq!(states, [None, None]);
    }
}

#[test]
fn a_call_made_meanwhile_gets_nothing_of_anothers_round() {
    for route in ROUTES {
        let (world, call) = (asking(Jul2026, Step::ask_name()), route.params("fake_ask"));
        let [mut first, mut second] = [(); 2].map(|()| host_on(route, &world, Nov2025));

        claim("requirement:client.rounds.own-retry-only");
        let reply = first.request_answering("tools/call", &call, |_| {
            let (_, reply) = call_answering(&mut second, &call, &accept("Bob"));
            assert!(reply.text().contains("Bob"));
            accept("Ada")
        });
        assert!(reply.text().contains("Ada"));
        let meanwhile = &world.fake().received("tools/call")[1];
        for key in ["requestState", "inputResponses"] {
            assert_eq!(meanwhile.params().get(key), None);
        }
    }
}
