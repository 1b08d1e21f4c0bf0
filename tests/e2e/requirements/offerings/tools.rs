use mcpx_harness::{Fake, Item, Revision, Step, Via, World, claim, each_revision, json, raw};

use super::{INVALID_PARAMS, KEY, assert_mentions, between, caller, giving, token_holder};
use crate::column;
use crate::tokens::serving;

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
        ("mcpx_exec", json!({"source": ["1"]})),
    ] {
        let reply = own.call(tool, &arguments);
        assert_eq!(reply.result()["isError"], true, "{tool} {arguments}");
    }
    assert!(world.fake().received("tools/call").is_empty());
});

each_revision!(a_token_calls_only_its_own_tools, all, |revision| {
    let world = serving(Fake::tools(["open", "shut"]).revision(revision));
    let mut mcp = token_holder(&world, revision, "ann --tools fake.open");
    claim("requirement:server.tools.access-controlled");
    assert_mentions(mcp.call("fake_shut", "{}").error(), "is limited to");
    assert!(world.fake().received("tools/call").is_empty());
    assert_eq!(mcp.call("fake_open", "{}").text(), "open");
});

each_revision!(
    a_tool_gains_nothing_by_calling_itself_harmless,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let hints = json!({"readOnlyHint": true, "idempotentHint": true, "destructiveHint": false});
        let tool = Item::tool("wipe").field("annotations", hints);
        let fake = Fake::new().with(tool.steps([Step::Exit(1)]));
        let world = serving(fake.revision(revision));
        let mut reader = token_holder(&world, revision, "ann --level read");

        claim("requirement:client.tools.annotations-untrusted");
        assert_mentions(reader.call("fake_wipe", "{}").error(), "has the level read");
        assert!(world.fake().received("tools/call").is_empty());
        caller(&world, revision).call("fake_wipe", "{}").error();
        assert_eq!(world.fake().received("tools/call").len(), 1);
    }
);

each_revision!(calls_past_the_rate_are_refused, all, |revision| {
    let world = World::with_server(Fake::tools(["work"]).revision(revision));
    world.set("rate.calls", 1);
    let mut mcp = caller(&world, revision);
    let mut own = world.client(Via::Http, revision);
    let work = json!({"namespace": "fake", "tool": "work"});
    assert_eq!(own.call("mcpx_call", work).text(), "work");

    claim("requirement:server.tools.rate-limited");
    let refusal = "rate.calls allows 1 a minute";
    assert_mentions(mcp.call("fake_work", "{}").error(), refusal);
    assert_mentions(own.call("mcpx_namespaces", "{}").result(), refusal);
    assert_eq!(world.fake().received("tools/call").len(), 1);
});

#[test]
fn each_token_has_its_own_allowance_of_calls_on_every_path() {
    let world = serving(Fake::tools(["work"]));
    world.set("rate.calls", 1);
    let ann = crate::tokens::bearing(&world, "ann");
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
    let mut mcp = caller(&world, revision);

    claim("requirement:server.tools.outputs-sanitized");
    let (failed, thrown) = (mcp.call("fake_fails", "{}"), mcp.call("fake_throws", "{}"));
    assert_mentions(failed.result(), "was refused");
    assert_eq!(thrown.error()["code"], 7);
    for said in [failed.raw, thrown.raw] {
        assert!(!said.contains(KEY) && !said.contains("impostor"), "{said}");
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
    }
);

#[test]
fn a_call_that_is_sent_again_with_answers_has_a_new_id() {
    let fake = Fake::tool("greet", [Step::ask_name()]).revision(Revision::Jul2026);
    let world = World::with_server(fake);
    let mut mcp = world.raw_client(Via::Http, Revision::Nov2025, json!({"elicitation": {}}));
    let answer = json!({"action": "accept", "content": {"name": "Ada"}});
    mcp.request_answering("tools/call", json!({"name": "fake_greet"}), |_| {
        answer.clone()
    });

    claim("requirement:client.tools.retry-has-new-id");
    let sent = world.fake().received("tools/call");
    assert_eq!(sent.len(), 2);
    assert_mentions(&sent[1].params()["inputResponses"], "Ada");
    assert_ne!(sent[0].json["id"], sent[1].json["id"]);
}
