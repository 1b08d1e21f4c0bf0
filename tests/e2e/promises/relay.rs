use mcpx_harness::{Fake, Item, Step, Value, World, claim, filler, json, raw};

const EXACT: [&str; 4] = [
    r#""odd":9007199254740993"#,
    r#""long":123456789012345678901234567890"#,
    r#""decimal":1.10"#,
    r#""text":"a🦀é""#,
];

#[test]
fn exact_values_and_split_characters_arrive_unchanged_both_ways() {
    let fake = Fake::tool("echo", [Step::Echo]).script(|script| script.split_writes = true);
    let world = World::with_server(fake);
    let arguments = format!("{{{}}}", EXACT.join(","));
    let mut calls = 0;
    let mut check = |path: &str, answer: &str| {
        calls += 1;
        let received = world.fake().received("tools/call");
        assert_eq!(received.len(), calls, "{path}");
        for text in [&received[calls - 1].raw, answer] {
            let compact: String = text.split_whitespace().collect();
            assert!(
                EXACT.iter().all(|member| compact.contains(member)),
                "{path}: {text}"
            );
        }
    };

    claim("promise:relay.exact-values");
    check(
        "call",
        &world.mcpx(["call", "fake.echo", &arguments]).stdout(),
    );
    let from_stdin = world
        .mcpx(["call", "fake.echo", "-", "--raw"])
        .stdin(arguments.as_str());
    check("call --raw", &from_stdin.stdout());

    let wrapped = format!(r#"{{"namespace":"fake","tool":"echo","arguments":{arguments}}}"#);
    check("/mcp", &world.mcp().call("mcpx_call", wrapped).raw);

    // A whole request between the two parts gives the gateway its turn to read the first alone.
    let http = world.http();
    let body = format!(r#"{{"server":"fake","tool":"echo","args":{arguments}}}"#);
    let (first, second) = split_inside_a_character(&body);
    let mut request = http.begin("POST", "/v1/call", body.len());
    request.write(first);
    http.get("/v1/health").assert_status(200);
    request.write(second);
    check("/v1", &request.response().text());

    let mut serve = world.serve_with(["--passthrough", "fake"]).into_process();
    let lines = format!(
        "{}\n{{\"jsonrpc\":\"2.0\",\"id\":2,\"method\":\"tools/call\",\"params\":\
         {{\"name\":\"echo\",\"arguments\":{arguments}}}}}\n",
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}),
    );
    let (first, second) = split_inside_a_character(&lines);
    serve.write(first);
    serve.read_line();
    serve.write(second);
    check("serve", &serve.read_line());
}

fn split_inside_a_character(text: &str) -> (&[u8], &[u8]) {
    text.as_bytes().split_at(text.find('🦀').unwrap() + 2)
}

#[test]
fn unknown_fields_meta_and_structured_content_survive() {
    let listing = json!({
        "name": "work",
        "inputSchema": {"type": "object", "x-order": ["a"]},
        "outputSchema": {"type": "object", "properties": {"n": {"type": "integer"}}},
        "_meta": {"example.com/shelf": 4},
        "future": {"kept": true},
    });
    let result = json!({
        "content": [
            {"type": "hologram", "depth": 3},
            {"type": "text", "text": "one", "future": null, "_meta": {"example.com/ink": "red"}},
        ],
        "structuredContent": {"n": 1},
        "_meta": {"example.com/cost": 2},
        "future": [1, {"two": 2}],
    });
    let tool = Item::tool("work")
        .listing(&listing)
        .steps([Step::Result(raw(&result))]);
    let world = World::with_server(Fake::new().with(tool));

    claim("promise:relay.unknown-fields");
    assert_eq!(world.mcpx(["call", "fake.work", "--raw"]).json(), result);
    let http = world.http();
    assert_eq!(
        http.post("/v1/call", json!({"server": "fake", "tool": "work"}))
            .ok()["result"],
        result
    );
    assert_holds(&http.get("/v1/tools").ok()["tools"][0], &listing);
    let wrapped = json!({"namespace": "fake", "tool": "work", "arguments": {}});
    assert_eq!(world.mcp().call("mcpx_call", wrapped).result(), &result);

    let mut passthrough = world.serve_with(["--passthrough", "fake"]);
    assert_eq!(passthrough.list("tools/list", "tools"), [listing]);
    let params = json!({
        "name": "work",
        "arguments": {"unlisted": [null]},
        "_meta": {"example.com/trace": "t1"},
        "future": "kept",
    });
    assert_eq!(passthrough.request("tools/call", &params).result(), &result);
    assert_holds(
        world.fake().received("tools/call").last().unwrap().params(),
        &params,
    );
}

/// The gateway may add members of its own to an object, but not change or drop any.
#[track_caller]
fn assert_holds(actual: &Value, expected: &Value) {
    match expected.as_object() {
        Some(members) => {
            for (key, value) in members {
                assert!(actual.get(key).is_some(), "{key} is missing from {actual}");
                assert_holds(&actual[key], value);
            }
        }
        None => assert_eq!(actual, expected),
    }
}

#[test]
fn twenty_megabytes_pass_and_a_message_past_the_limit_fails_alone() {
    const LARGE: usize = 20_000_000;
    const LIMIT: usize = 64 << 20;
    let fake = Fake::tools(["take"])
        .with(Item::tool("large").steps([Step::Big(LARGE)]))
        .with(Item::tool("too_large").steps([Step::Big(LIMIT)]))
        .with(Item::tool("bystander").steps([Step::Hold("end".into())]));
    let world = World::with_server(fake);
    let mut serve = world.serve_with(["--passthrough", "fake"]);
    serve.begin(1, "tools/call", json!({"name": "bystander"}));
    let data = |bytes| format!(r#"{{"data":"{}"}}"#, filler(bytes));

    claim("promise:relay.large-messages");
    assert!(serve.call("large", "{}").text() == filler(LARGE));
    assert_eq!(serve.call("take", data(LARGE)).text(), "take");

    for refused in [
        serve.call("too_large", "{}"),
        serve.call("take", data(LIMIT)),
    ] {
        assert!(refused.error()["code"].is_i64(), "{refused:?}");
        assert!(
            refused.error()["message"]
                .as_str()
                .unwrap()
                .contains("64 MiB"),
            "{refused:?}"
        );
    }
    let body = format!(
        r#"{{"server":"fake","tool":"take","args":{}}}"#,
        data(LIMIT)
    );
    let refused = world
        .http()
        .post("/v1/call", body)
        .assert_status(413)
        .json();
    assert!(
        refused["error"].as_str().unwrap().contains("64 MiB"),
        "{refused}"
    );

    world.fake().release("end");
    assert_eq!(serve.response(1).text(), "bystander");
    let mut taken = world.fake().received("tools/call");
    taken.retain(|call| call.params()["name"] == "take");
    assert_eq!(taken.len(), 1);
    assert!(taken[0].params()["arguments"]["data"] == filler(LARGE));
}

#[test]
fn overlapping_calls_with_equal_ids_and_tokens_each_get_their_own_replies() {
    let steps = [
        Step::Hold("all-in-flight".into()),
        Step::Progress {
            progress: 1,
            total: None,
            message: Some("for {who}".into()),
        },
        Step::Hold("{who}".into()),
        Step::Text("to {who}".into()),
    ];
    let world = World::with_server(Fake::tool("work", steps).with(Item::tool("quick")));
    world.set("mcp.passthrough", json!(["fake"]));
    let mut callers = [
        ("a", world.mcp()),
        ("b", world.mcp()),
        ("c", world.serve()),
        ("d", world.serve()),
    ];
    // If calls go nowhere this fails at once, where the wait below would take its whole deadline.
    assert_eq!(callers[0].1.call("quick", "{}").text(), "quick");

    claim("promise:relay.ids-do-not-cross");
    for (who, caller) in &mut callers {
        let params =
            json!({"name": "work", "arguments": {"who": who}, "_meta": {"progressToken": 7}});
        caller.begin(1, "tools/call", params);
    }
    world.fake().wait_for(1 + callers.len(), "tools/call");
    assert_eq!(world.fake().pids().len(), 1);
    world.fake().release("all-in-flight");

    for (who, caller) in callers.iter_mut().rev() {
        world.fake().release(who);
        assert_eq!(caller.response(1).text(), format!("to {who}"));
        let progress = caller.drain("notifications/progress");
        let progress: Vec<_> = progress.iter().map(|note| note.params()).collect();
        assert_eq!(
            progress,
            [&json!({"progressToken": 7, "progress": 1, "message": format!("for {who}")})]
        );
    }
}
