//! The shape of requests, responses, notifications and batches.

use std::collections::HashSet;

use mcpx_harness::{Fake, Item, Message, Revision, Step, Via, World};
use mcpx_harness::{claim, each_revision, json, raw};

use super::{CALL, CANCELLED, PROGRESS, in_order, is_string_or_integer, patient};
use super::{soon_received, transcript, writes};
use crate::client::oddities::edited;
use crate::client::{notify, passing_through};

/// Whether it has `result`, and whether it has `error`.
fn outcomes(response: &Message) -> [bool; 2] {
    ["result", "error"].map(|key| response.json.get(key).is_some())
}

each_revision!(a_callers_responses_are_well_formed, all, |revision| {
    let failing = |name, error| Item::tool(name).steps([Step::Error(raw(error))]);
    let fake = Fake::tools(["work"])
        .with(failing(
            "named",
            json!({"code": "E_INK", "message": "no ink"}),
        ))
        .with(failing("mute", json!({"code": 1.5})));
    let world = passing_through(edited(fake, r#"s/"error":/"result":{},&/"#));
    let mut mcp = in_order(&world, revision);
    let ids = [json!("1"), json!(-1), json!(9_007_199_254_740_993_u64)];

    claim("requirement:server.messages.response-id");
    claim("requirement:server.messages.result-or-error");
    claim("requirement:server.messages.error-members");
    claim("requirement:server.messages.integer-codes");
    claim("requirement:server.messages.json-rpc");
    let [good, named, mute] = [(0, "work"), (1, "named"), (2, "mute")].map(|(at, name)| {
        mcp.begin(ids[at].clone(), CALL, json!({"name": name}));
        mcp.receive()
    });
    assert_eq!(good.text(), "work");

    assert_eq!([&good, &named, &mute].map(|it| it.json["id"].clone()), ids);
    assert_eq!(outcomes(&good), [true, false]);
    assert_eq!([&named, &mute].map(outcomes), [[false, true]; 2]);
    assert_eq!(named.error()["message"], "no ink");
    assert!(mute.error()["message"].is_string() && mute.error().get("code").is_some());
    assert!(named.error()["code"].is_i64() && mute.error()["code"].is_i64());
    assert_eq!(named.error()["data"]["code"], "E_INK");

    assert_eq!(mcp.request("no/such", "{}").error()["code"], -32601);
    let older = r#"{"jsonrpc":"1.0","id":null,"method":"tools/list"}"#;
    for (text, code) in [("{", -32700), ("[]", -32600), (older, -32600)] {
        mcp.send(text);
        let refusal = mcp.receive();
        assert_eq!(refusal.error()["code"], code);
        assert_eq!(refusal.json.get("id"), Some(&json!(null)));
        assert_eq!(
            [&refusal.json["jsonrpc"], &good.json["jsonrpc"]],
            ["2.0"; 2]
        );
    }
});

each_revision!(a_servers_responses_are_well_formed, legacy, |revision| {
    let request = |id, method| writes(json!({"jsonrpc": "2.0", "id": id, "method": method}));
    let ids = [json!("1\""), json!(9_007_199_254_740_993_u64), json!(1)];
    let roots = Step::Request {
        method: "roots/list".into(),
        params: None,
    };
    let steps = [request(&ids[0], "ping"), request(&ids[1], "no/such"), roots];
    let world = passing_through(Fake::tool("work", steps).revision(revision));
    let mut mcp = in_order(&world, Revision::Nov2025);

    claim("requirement:client.messages.response-id");
    claim("requirement:client.messages.result-or-error");
    claim("requirement:client.messages.error-members");
    claim("requirement:client.messages.integer-codes");
    mcp.begin(1, CALL, json!({"name": "work"}));
    let question = mcp.receive();
    assert_eq!(question.json["method"], "roots/list");
    let (id, error) = (&question.json["id"], json!({"code": "denied"}));
    mcp.send(&json!({"jsonrpc": "2.0", "id": id, "result": {}, "error": error}).to_string());
    mcp.response(1).result();
    let mut responses = world.fake().messages();
    responses.retain(Message::is_response);

    assert_eq!(
        Vec::from_iter(responses.iter().map(|it| it.json["id"].clone())),
        ids
    );
    let found = Vec::from_iter(responses.iter().map(outcomes));
    assert_eq!(found, [[true, false], [false, true], [false, true]]);
    for error in responses[1..].iter().map(Message::error) {
        assert!(
            error.get("code").is_some() && error["message"].is_string(),
            "{error}"
        );
        assert!(error["code"].is_i64(), "{error}");
    }
    let sound = mcp.request_answering(CALL, json!({"name": "work"}), |_| json!({"roots": []}));
    sound.result();
});

each_revision!(a_servers_requests_are_well_formed, all, |revision| {
    let world = passing_through(patient().revision(revision));
    let [mut first, mut second] = [(); 2].map(|()| in_order(&world, Revision::Nov2025));

    claim("requirement:client.messages.json-rpc");
    claim("requirement:client.messages.request-id");
    claim("requirement:client.messages.no-null-id");
    if revision.is_modern() {
        claim("requirement:client.messages.open-ids-differ");
    } else {
        claim("requirement:client.messages.fresh-ids");
    }
    assert_eq!(first.call("work", "{}").text(), "work");
    first.send(r#"{"jsonrpc":"2.0","id":null,"method":"tools/call","params":{"name":"work"}}"#);
    first.receive().error();
    first.begin(1.5, CALL, json!({"name": "wait"}));
    second.begin(1.5, CALL, json!({"name": "wait"}));
    world.fake().wait_for(3, CALL);

    claim("requirement:client.messages.notification-without-id");
    first.cancel(1.5);
    assert_eq!(soon_received(&world, &mut first, CANCELLED).len(), 1);
    let messages = world.fake().messages();
    let is_notification = |it: &&Message| it.raw.contains(r#""method":"notifications/"#);
    let (notifications, requests): (Vec<_>, Vec<_>) = messages.iter().partition(is_notification);
    let ids = Vec::from_iter(requests.iter().map(|it| &it.json["id"]));
    let distinct = HashSet::<String>::from_iter(ids.iter().map(ToString::to_string));

    for Message { json, .. } in &messages {
        assert!(
            json["jsonrpc"] == "2.0" && json["method"].is_string(),
            "{json}"
        );
        assert!(json.get("params").is_none_or(|it| it.is_object()), "{json}");
    }
    assert!(ids.iter().all(|id| is_string_or_integer(id)), "{ids:?}");
    assert!(ids.iter().all(|id| !id.is_null()), "{ids:?}");
    assert_eq!(distinct.len(), ids.len(), "{ids:?}");
    assert!(notifications.iter().all(|it| it.json.get("id").is_none()));
});

each_revision!(a_callers_requests_are_well_formed, legacy, |revision| {
    let params = json!({"_meta": {"progressToken": 0.5}});
    let ask = json!({"jsonrpc": "2.0", "id": 0.5, "method": "roots/list", "params": params});
    let fake = Fake::tool("ask", [writes(ask), Step::Hold("go".into())]);
    let world = World::with_servers([("a", fake.clone()), ("b", fake)]);
    let mut mcp = world.raw_client(Via::Sse, revision, json!({"roots": {}}));

    claim("requirement:server.messages.request-id");
    claim("requirement:server.messages.no-null-id");
    claim("requirement:server.messages.fresh-ids");
    claim("requirement:server.progress.token-type");
    claim("requirement:server.progress.tokens-differ");
    let questions = ["a", "b"].map(|server| {
        mcp.begin(server, CALL, json!({"name": format!("{server}_ask")}));
        let question = mcp.receive();
        assert_eq!(question.json["method"], "roots/list");
        question
    });
    world.upstream("a").release("go");
    assert_eq!(mcp.response("a").text(), "ask");
    let ids = questions.each_ref().map(|it| &it.json["id"]);
    let tokens = questions.iter();
    let tokens = Vec::from_iter(tokens.filter_map(|it| it.params()["_meta"].get("progressToken")));

    assert!(ids.into_iter().all(is_string_or_integer), "{ids:?}");
    assert!(ids.iter().all(|id| !id.is_null()));
    assert_ne!(ids[0], ids[1]);
    assert!(
        tokens.iter().all(|it| is_string_or_integer(it)),
        "{tokens:?}"
    );
    assert!(tokens.len() < 2 || tokens[0] != tokens[1], "{tokens:?}");
});

each_revision!(a_notification_has_no_id_and_no_answer, all, |revision| {
    let odd = [("notifications/odd", json!({})), (PROGRESS, json!([1]))];
    let steps = odd.clone().map(|(method, params)| notify(method, params));
    let fake = Fake::tool("work", steps.into_iter().chain([Step::progress(1)]));
    let world = passing_through(fake.revision(revision));
    let mut mcp = in_order(&world, revision);

    claim("requirement:server.messages.notification-unanswered");
    claim("requirement:server.messages.notification-without-id");
    claim("requirement:client.messages.notification-unanswered");
    for (method, params) in odd {
        mcp.notify(method, params);
    }
    let call = json!({"name": "work", "_meta": {"progressToken": "t"}});
    let (before, _) = transcript(&mut mcp, call);

    assert_eq!(before.len(), 1, "{before:?}");
    assert_eq!(before[0].json["method"], PROGRESS);
    assert_eq!(before[0].json.get("id"), None);
    mcp.call("work", "{}").text();
    assert!(!world.fake().messages().iter().any(Message::is_response));
});

#[test]
fn a_batch_is_taken_from_either_side_and_the_handshake_is_in_none() {
    let fake = Fake::tools(["a", "b"]).script(|script| script.batch_replies = true);
    let world = passing_through(fake.revision(Revision::Mar2025));
    let mcp = world.client(Via::Http, Revision::Mar2025);
    let call =
        |name| json!({"jsonrpc": "2.0", "id": name, "method": CALL, "params": {"name": name}});
    let batch = json!([call("a"), {"jsonrpc": "2.0", "method": "notifications/odd", "params": []}, call("b")]);

    claim("requirement:server.messages.batches");
    claim("requirement:client.messages.batches");
    claim("requirement:client.lifecycle.handshake-not-batched");
    let answers = mcp.http().post("/mcp", batch).ok();

    assert_eq!(answers.as_array().map(Vec::len), Some(2), "{answers}");
    for answer in answers.as_array().unwrap() {
        assert_eq!(answer["result"]["content"][0]["text"], answer["id"]);
    }
    let mut hellos = world.fake().messages();
    hellos.retain(|it| it.raw.contains(r#""initialize""#));
    assert!(
        matches!(&hellos[..], [only] if only.json.is_object()),
        "{hellos:?}"
    );
}

each_revision!(a_ping_is_answered_while_a_call_runs, legacy, |revision| {
    let ping = writes(json!({"jsonrpc": "2.0", "id": "p", "method": "ping"}));
    let fake = patient().with(Item::tool("ping").steps([ping]));
    let world = passing_through(fake.revision(revision));
    let mut mcp = world.client(Via::Http, revision);

    claim("requirement:server.ping.answered");
    assert_eq!(mcp.request("ping", "{}").result(), &json!({}));
    mcp.begin(1, CALL, json!({"name": "wait"}));
    world.fake().wait_for(1, CALL);
    assert_eq!(mcp.request("ping", "{}").result(), &json!({}));

    claim("requirement:client.ping.answered");
    for tool in ["ping", "work"] {
        mcp.call(tool, "{}").text();
    }
    let answer = world
        .fake()
        .messages()
        .into_iter()
        .find(Message::is_response);
    let expected = json!({"jsonrpc": "2.0", "id": "p", "result": {}});
    assert_eq!(answer.map(|it| it.json), Some(expected));
});
