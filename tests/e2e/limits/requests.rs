//! What a caller may send.

use mcpx_harness::{Fake, Item, Revision, Step, Via, World, json};

use super::{KIB, MIB, count, nested, refuses, with_adapter};

const TOO_DEEP: &str = "limit of 512 levels";

fn input(levels: usize) -> String {
    format!(r#"{{"input":{{"a":{}}}}}"#, nested(levels - 2))
}

#[test]
fn a_callers_message_may_nest_512_levels() {
    let world = with_adapter("cat");
    for via in [Via::Http, Via::Sse, Via::Serve] {
        let mut mcp = world.raw_client(via, Revision::Nov2025, json!({}));
        // The message and its `params` are two more.
        assert!(mcp.call("sh_run", input(510)).raw.contains(&nested(508)));
        let refusal = mcp.call("sh_run", input(511));
        assert!(refusal.error().to_string().contains(TOO_DEEP));
    }
}

#[test]
fn a_body_on_v1_may_nest_512_levels() {
    let world = with_adapter("cat");
    let call = |levels| world.mcpx(["call", "sh.run", &input(levels)]);
    assert!(call(511).stdout().contains(&nested(509)));
    refuses(call(512), 2, TOO_DEEP);
}

#[test]
fn the_arguments_of_a_scripts_call_may_nest_512_levels() {
    let world = with_adapter("cat");
    let call = |levels| {
        let source = "(await tools.sh.run(JSON.parse(process.env.ARGS))).stdout";
        let run = world.mcpx(["exec", source, "--env", "ARGS"]);
        run.env("ARGS", input(levels))
    };
    assert!(call(512).args(["--remote"]).stdout().contains(&nested(510)));
    refuses(call(513).args(["--remote"]), 1, TOO_DEEP);
    refuses(call(513), 1, TOO_DEEP);
}

#[test]
fn a_path_with_its_query_may_be_65534_bytes() {
    let world = World::new();
    let search = |bytes: usize| {
        let start = "/v1/search?q=";
        (world.http()).get(&format!("{start}{}", "x".repeat(bytes - start.len())))
    };
    search(65_534).assert_status(200);
    search(65_535).assert_status(414);
    let run = world.mcpx(["search", &"x".repeat(65_535)]).assert().code(1);
    run.stderr("mcpx: the request's path and query are over the limit of 65534 bytes\n");
}

#[test]
fn a_request_may_have_100_headers_and_400_kib_of_them() {
    let world = World::new();
    let http = world.http();
    // The client sends three of its own.
    let full = (3..100).fold(http.clone(), |http, it| http.header(&format!("x-{it}"), 1));
    (full.header("x-more", 1).get("/v1/health")).assert_status(431);
    full.get("/v1/health").assert_status(200);

    let with = |bytes| http.header("x-long", "x".repeat(bytes)).get("/v1/health");
    with(MIB).assert_status(431);
    with(400 * KIB).assert_status(200);
}

#[test]
fn a_call_past_the_most_in_flight_is_refused_until_one_ends() {
    let held = Fake::tool("held", [Step::Hold("go".into())]);
    let world = World::with_server(held.with(Item::tool("quick")));
    world.set("daemon.maxCalls", 2);
    let mut mcp = world.raw_client(Via::Http, Revision::Nov2025, json!({}));
    let quick = || (world.http()).post("/v1/call", json!({"server": "fake", "tool": "quick"}));

    mcp.begin(1, "tools/call", json!({"name": "fake_held"}));
    world.fake().wait_for(1, "tools/call");
    quick().assert_status(200);
    mcp.begin(2, "tools/call", json!({"name": "fake_held"}));
    world.fake().wait_for(3, "tools/call");
    quick().assert_status(429);
    let refusal = mcp.call("fake_quick", "{}");
    assert!(refusal.error().to_string().contains("daemon.maxCalls is 2"));

    world.fake().release("go");
    assert_eq!(mcp.response(1).text(), "held");
    quick().assert_status(200);
}

#[test]
fn a_listen_may_name_1000_resources() {
    let world = World::new();
    let listen = |resources| {
        let uris = Vec::from_iter((0..resources).map(|number| format!("note://{number}")));
        let filter = json!({"notifications": {"resourceSubscriptions": uris}});
        let mut mcp = world.client(Via::Http, Revision::Jul2026);
        mcp.begin(1, "subscriptions/listen", filter);
        mcp.receive()
    };
    assert!(listen(1001).error().to_string().contains("1000 resources"));
    let method = "notifications/subscriptions/acknowledged";
    assert_eq!(listen(1000).json["method"], method);
}

#[test]
fn a_page_of_a_list_holds_1000_items() {
    for tools in [1000, 1001] {
        let names = Vec::from_iter((0..tools).map(|number| format!("t{number}")));
        let world = World::with_server(Fake::tools(names.iter().map(String::as_str)));
        world.set("mcp.passthrough", "fake");
        let page = world.mcp().request("tools/list", "{}");
        assert_eq!(count(&page.result()["tools"]), 1000);
        assert_eq!(page.result()["nextCursor"].is_string(), tools > 1000);
    }
}

#[test]
fn a_key_may_be_repeated_as_often_as_a_command_line_allows() {
    let schema = json!({"type": "object", "properties": {"n": {"type": "array"}}});
    let tool = Item::tool("take").field("inputSchema", schema);
    let world = World::with_server(Fake::new().with(tool.steps([Step::Echo])));
    let call = world.mcpx(["call", "fake.take"]).args(vec!["n=1"; 20_000]);
    assert_eq!(count(&call.json()["n"]), 20_000);
}

#[test]
fn a_page_of_a_skills_directory_holds_100_items() {
    for items in [100, 101] {
        // `SKILL.md` is one more.
        let names = Vec::from_iter((1..items).map(|number| format!("{number}.md")));
        let files = names.iter().map(|name| (name.as_str(), ""));
        let fake = Fake::new().skill("s", files).script(|script| {
            let declared = json!({"extensions": {"io.modelcontextprotocol/skills": {}}});
            script.capabilities = declared.as_object().cloned();
        });
        let world = World::with_server(fake);
        let directory = json!({"uri": "mcpx://fake/skill://s"});
        let page = world.mcp().request("resources/directory/read", directory);
        assert_eq!(count(&page.result()["resources"]), 100);
        assert_eq!(page.result()["nextCursor"].is_string(), items > 100);
    }
}

#[test]
fn a_flood_of_completions_is_refused_by_default() {
    let world = World::with_server(Fake::new().with(Item::prompt("p").completes("a", ["x"])));
    let reference = json!({"type": "ref/prompt", "name": "fake_p"});
    let params = json!({"ref": reference, "argument": {"name": "a", "value": ""}});
    let batch = json!(Vec::from_iter((0..250).map(|id| {
        json!({"jsonrpc": "2.0", "id": id, "method": "completion/complete", "params": params})
    })));
    let http = world
        .http()
        .header("accept", "application/json, text/event-stream");
    let refusal = "rate.completions allows 6000 a minute";
    let first = (0..400).find(|_| http.post("/mcp", &batch).text().contains(refusal));
    assert!(
        first.is_some_and(|batches| batches * 250 >= 6000),
        "{first:?}"
    );
}
