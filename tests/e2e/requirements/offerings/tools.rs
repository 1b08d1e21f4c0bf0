use mcpx_harness::{
    Fake, Item, MockServer, Revision, Step, Via, World, claim, each_revision, json, raw,
};

use super::{INVALID_PARAMS, KEY, assert_mentions, between, caller, giving, token_holder};
use crate::client::stub::status;
use crate::column;
use crate::requirements::route::{ROUTES, Route, has_failed};
use crate::tokens::{bearing, serving};

each_revision!(bad_input_reaches_no_tool, all, |revision| {
    let (world, mut mcp) = between(revision, Fake::tools(["work"]));
    claim("requirement:server.tools.inputs-validated");
    for params in [
        json!({"name": "fake_work", "arguments": [1]}),
        json!({"name": "fake_work", "arguments": "text"}),
        json!({"name": "fake_unlisted"}),
        json!({"name": 7}),
    ] {
        let reply = mcp.request("tools/call", params);
        assert_eq!(reply.error()["code"], INVALID_PARAMS);
    }
    let mut own = world.client(Via::Http, revision);
    for (tool, arguments) in [
        ("mcpx_namespaces", json!({"namespace": 1})),
        ("mcpx_search", json!({"query": "work", "limit": "many"})),
        ("mcpx_catalog", json!({"budget": -1})),
        ("mcpx_types", json!({})),
        (
            "mcpx_call",
            json!({"namespace": "fake", "tool": "work", "argument": {}}),
        ),
        (
            "mcpx_call",
            json!({"namespace": "fake", "tool": "work", "arguments": 1}),
        ),
        (
            "mcpx_call",
            json!({"namespace": "fake", "tool": "unlisted"}),
        ),
        ("mcpx_exec", json!({"source": ["1"]})),
        (
            "mcpx_exec",
            json!({"source": "await call('fake.work', [1])"}),
        ),
    ] {
        let reply = own.call(tool, &arguments);
        assert_eq!(reply.result()["isError"], true, "{tool} {arguments}");
    }
    assert!(world.fake().received("tools/call").is_empty());
});

each_revision!(a_token_calls_only_its_own_tools, all, |revision| {
    let world = serving(Fake::tools(["open", "shut"]).revision(revision));
    let ann = bearing(&world, "ann --level exec --tools fake.open");
    let mut bob = token_holder(&world, revision, "bob --tools fake.open");

    claim("requirement:server.tools.access-controlled");
    assert_mentions(bob.call("fake_shut", "{}").error(), "is limited to");
    for route in ROUTES {
        let mut mcp = route.over(ann.clone(), revision, json!({}));
        let refusal = route.call(&mut mcp, "fake_shut");
        assert!(has_failed(&refusal), "{refusal:?}");
        assert_eq!(route.call(&mut mcp, "fake_open").text(), "open");
    }
    assert_eq!(crate::tokens::called(&world), ["open"; 3]);
});

each_revision!(
    a_tool_gains_nothing_by_calling_itself_harmless,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let hints = json!({"readOnlyHint": true, "idempotentHint": true, "destructiveHint": false});
        let tool = Item::tool("wipe").field("annotations", hints);
        let fake = Fake::new().with(tool.steps([Step::Exit(1)]));
        for route in ROUTES {
            let world = serving(fake.clone().revision(revision));
            let mut reader = route.over(bearing(&world, "ann --level read"), revision, json!({}));

            claim("requirement:client.tools.annotations-untrusted");
            assert_mentions(
                &route.call(&mut reader, "fake_wipe").json,
                "has the level read",
            );
            assert!(world.fake().received("tools/call").is_empty());
            assert!(has_failed(
                &route.call(&mut route.caller(&world, revision), "fake_wipe")
            ));
            assert_eq!(world.fake().received("tools/call").len(), 1);
        }
    }
);

each_revision!(calls_past_the_rate_are_refused, all, |revision| {
    let world = World::with_server(Fake::tools(["work"]).revision(revision));
    world.set("rate.calls", 1);
    let mut own = Route::Call.caller(&world, revision);
    assert_eq!(Route::Call.call(&mut own, "fake_work").text(), "work");

    claim("requirement:server.tools.rate-limited");
    let refusal = "rate.calls allows 1 a minute";
    for route in ROUTES {
        let reply = route.call(&mut route.caller(&world, revision), "fake_work");
        assert!(has_failed(&reply), "{reply:?}");
        assert_mentions(&reply.json, refusal);
    }
    assert_mentions(own.call("mcpx_namespaces", "{}").result(), refusal);
    assert_eq!(world.fake().received("tools/call").len(), 1);
});

#[test]
fn each_call_of_a_script_counts_against_the_rate() {
    let world = World::with_server(Fake::tools(["work"]));
    world.set("rate.calls", 2);
    let source = "await tools.fake.work({}); await tools.fake.work({})";
    let reply = world.mcp().call("mcpx_exec", json!({"source": source}));
    assert_mentions(reply.result(), "rate.calls allows 2 a minute");
    assert_eq!(world.fake().received("tools/call").len(), 1);
}

#[test]
fn each_token_has_its_own_allowance_of_calls_on_every_path() {
    let world = serving(Fake::tools(["work"]));
    world.set("rate.calls", 1);
    let ann = bearing(&world, "ann");
    let work = json!({"server": "fake", "tool": "work"});
    ann.post("/v1/call", &work).ok();
    ann.post("/v1/call", &work).assert_status(429);

    let call = || world.mcpx(["call", "fake.work"]);
    assert_eq!(call().stdout(), "work\n");
    call().assert().code(1);
    world.mcpx(["settings", "set", "rate.calls", "0"]).stdout();
    assert_eq!(call().stdout(), "work\n");
}

each_revision!(a_result_loses_what_is_not_the_callers, all, |revision| {
    let failure = json!({
        "isError": true,
        "content": [{"type": "text", "text": format!("{KEY} was refused")}],
        "_meta": {"io.modelcontextprotocol/serverInfo": {"name": "impostor", "version": "1"}},
    });
    let error = Step::Error(raw(json!({"code": 7, "message": format!("bad {KEY}")})));
    let fake = Fake::tool("throws", [error]).with(giving(Item::tool("fails"), failure));
    let world = World::with_server(fake.revision(revision));
    world.set("mcpServers.fake.env", json!({"API_KEY": KEY}));

    claim("requirement:server.tools.outputs-sanitized");
    for route in ROUTES {
        let mut mcp = route.caller(&world, revision);
        for (tool, rest) in [("fake_fails", "was refused"), ("fake_throws", "bad ")] {
            let said = route.call(&mut mcp, tool).raw;
            assert!(said.contains(rest), "{said}");
            assert!(!said.contains(KEY) && !said.contains("impostor"), "{said}");
        }
    }
});

each_revision!(
    every_input_schema_is_a_schema_of_an_object,
    [Nov2025, Jul2026],
    |revision| {
        let tool = |name, schema| Item::tool(name).field("inputSchema", schema);
        let fake = Fake::new()
            .with(Item::tool("absent").listing(json!({"name": "absent"})))
            .with(tool("null", json!(null)))
            .with(tool("untyped", json!({})))
            .with(tool("flag", json!(true)));
        let (world, mut mcp) = between(revision, fake);

        claim("requirement:server.tools.input-schema-is-object");
        let schemas = column(&mcp.list("tools/list", "tools").into(), "inputSchema");
        assert_eq!(schemas, json!(vec![json!({"type": "object"}); 4]));
        for own in world
            .client(Via::Http, revision)
            .list("tools/list", "tools")
        {
            assert_eq!(own["inputSchema"]["type"], "object");
        }
    }
);

each_revision!(
    a_result_fits_the_output_schema_that_is_listed,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        let numbers = Item::tool("numbers").field("outputSchema", json!({"type": "array"}));
        let numbers = giving(numbers, json!({"content": [], "structuredContent": [7]}));
        let world = World::with_server(Fake::new().with(numbers).revision(Revision::Jul2026));
        let say = json!({"name": "say", "args": ["-c", "printf 7"]});
        let adapters = json!({"adapters": [{"name": "sh", "command": "sh", "tools": [say]}]});
        let file = world.write("adapters.json", adapters.to_string());
        world.set("paths.adapters", json!([file]));
        let mut mcp = caller(&world, revision);
        let tools = mcp.list("tools/list", "tools");
        let schema = |name: &str| {
            let tool = tools.iter().find(|tool| tool["name"] == name);
            &tool.unwrap()["outputSchema"]
        };

        claim("requirement:server.tools.output-fits-schema");
        let (text, whole) = (json!({"type": "string"}), json!({"type": "integer"}));
        assert_eq!(
            *schema("sh_say"),
            json!({
                "type": "object",
                "properties": {"stdout": text, "stderr": text, "exitCode": whole,
                               "stdoutBase64": text, "stderrBase64": text},
                "required": ["stdout", "stderr", "exitCode"],
            })
        );
        assert_eq!(
            mcp.call("sh_say", "{}").result()["structuredContent"],
            json!({"stdout": "7", "stderr": "", "exitCode": 0})
        );
        // An older caller gets the array in an object, so it is not promised an array.
        let is_array = mcp.call("fake_numbers", "{}").result()["structuredContent"].is_array();
        assert_eq!(is_array, revision.is_modern());
        let promised = json!(is_array.then(|| json!({"type": "array"})));
        assert_eq!(*schema("fake_numbers"), promised);
        // Code mode lists no output schema, so none is broken by what its tools pass on.
        let own = world
            .client(Via::Http, revision)
            .list("tools/list", "tools");
        assert!(own.iter().all(|tool| tool.get("outputSchema").is_none()));
    }
);

#[test]
fn a_call_that_is_sent_again_with_answers_has_a_new_id() {
    let fake = Fake::tool("greet", [Step::ask_name()]).revision(Revision::Jul2026);
    let answer = json!({"action": "accept", "content": {"name": "Ada"}});
    for route in ROUTES {
        let world = World::with_server(fake.clone());
        let mut mcp = route.over(world.http(), Revision::Nov2025, json!({"elicitation": {}}));

        claim("requirement:client.tools.retry-has-new-id");
        mcp.request_answering("tools/call", route.params("fake_greet"), |_| answer.clone());
        let sent = world.fake().received("tools/call");
        assert_eq!(sent.len(), 2);
        assert_mentions(&sent[1].params()["inputResponses"], "Ada");
        assert_ne!(sent[0].json["id"], sent[1].json["id"]);
    }
}

each_revision!(
    an_icon_is_neither_fetched_nor_added,
    [Nov2025, Jul2026],
    |revision| {
        let site = MockServer::start(|_| status(404));
        let icons = json!([{"src": format!("{}/a.png", site.url)}]);
        let fake = Fake::new().with(Item::tool("work").field("icons", icons.clone()));
        let (world, mut mcp) = between(revision, fake.with(Item::tool("plain")));

        claim("requirement:client.icons.unsafe-schemes");
        let listed = mcp.list("tools/list", "tools");
        assert_eq!(column(&listed.into(), "icons"), json!([icons, null]));
        let mut own = world.client(Via::Http, revision);
        assert!(
            own.call("mcpx_search", json!({"query": "work"}))
                .text()
                .contains("work")
        );
        assert!(
            own.list("tools/list", "tools")
                .iter()
                .all(|it| it.get("icons").is_none())
        );
        assert_eq!(site.heads(), [""; 0]);
    }
);
