use mcpx_harness::{Fake, Item, Mcp, Message, Step, Value, World, json, raw};

use crate::column;

fn text_as_json(answer: &Message) -> Value {
    serde_json::from_str(answer.text()).unwrap()
}

fn listed(mcp: &mut Mcp, method: &str, member: &str, key: &str) -> Value {
    column(&mcp.list(method, member).into(), key)
}

fn ping() -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": "ping"})
}

#[test]
fn initialize_offers_the_revision_that_mcpx_speaks() {
    let world = World::new();
    for asked in ["2025-11-25", "1999-01-01"] {
        let answer = Mcp::over_http(world.http(), "/mcp").initialize(asked, json!({}));
        assert_eq!(answer.result()["protocolVersion"], "2025-11-25");
        assert_eq!(answer.result()["serverInfo"]["name"], "mcpx");
        assert_eq!(
            answer.result()["capabilities"]["tools"]["listChanged"],
            true
        );
    }
}

#[test]
fn ping_is_answered_even_without_a_session() {
    let answer = World::new().http().post("/mcp", ping()).ok();
    assert_eq!(answer, json!({"jsonrpc": "2.0", "id": 1, "result": {}}));
}

#[test]
fn code_mode_lists_its_own_tools_and_starts_no_server() {
    let world = World::with_server(Fake::tools(["work"]));
    let names = listed(&mut world.mcp(), "tools/list", "tools", "name");
    assert_eq!(
        names,
        json!(["mcpx_namespaces", "mcpx_search", "mcpx_call"])
    );
    assert!(world.fake().pids().is_empty());
}

#[test]
fn mcpx_namespaces_lists_namespaces_or_the_tools_of_one() {
    let world = World::with_server(Fake::tools(["a", "b"]));
    let mut mcp = world.mcp();
    assert_eq!(
        text_as_json(&mcp.call("mcpx_namespaces", "{}"))["namespaces"][0]["tools"],
        2
    );
    let tools = text_as_json(&mcp.call("mcpx_namespaces", json!({"namespace": "fake"})));
    assert_eq!(column(&tools["tools"], "name"), json!(["a", "b"]));
}

#[test]
fn mcpx_search_gives_tools_with_their_schemas() {
    let world = World::with_server(Fake::tools(["put", "get_a", "get_b"]));
    let found = text_as_json(
        &world
            .mcp()
            .call("mcpx_search", json!({"query": "get", "limit": 1})),
    );
    assert_eq!(
        found["tools"],
        json!([{"namespace": "fake", "name": "get_a", "inputSchema": {"type": "object"}}])
    );
}

#[test]
fn mcpx_call_gives_the_result_and_tells_a_model_its_mistakes() {
    let world = World::with_server(Fake::new().with(Item::tool("say").text("{word}")));
    let mut mcp = world.mcp();
    let call = json!({"namespace": "fake", "tool": "say", "arguments": {"word": "hi"}});
    assert_eq!(mcp.call("mcpx_call", call).text(), "hi");

    for (arguments, cause) in [
        (json!({"namespace": "fake", "tool": "shout"}), "known: say"),
        (json!({"tool": "say"}), "`namespace`"),
    ] {
        let answer = mcp.call("mcpx_call", arguments);
        assert_eq!(answer.result()["isError"], true);
        assert!(answer.raw.contains(cause), "{answer:?}");
    }
}

#[test]
fn prompts_are_named_by_namespace() {
    let world = World::with_servers([
        ("a", Fake::new().with(Item::prompt("x").text("from a"))),
        ("a_b", Fake::new().with(Item::prompt("y").text("from a_b"))),
    ]);
    let mut mcp = world.mcp();
    assert_eq!(
        listed(&mut mcp, "prompts/list", "prompts", "name"),
        json!(["a_x", "a_b_y"])
    );
    let prompt = mcp.request("prompts/get", json!({"name": "a_b_y"}));
    assert_eq!(
        prompt.result()["messages"][0]["content"]["text"],
        "from a_b"
    );
}

#[test]
fn resources_are_named_by_namespace_and_found_by_their_own_uris_too() {
    let world = World::with_servers([
        (
            "a",
            Fake::new().with(Item::resource("note://one").text("first")),
        ),
        (
            "b",
            Fake::new().with(Item::template("day://{n}").text("day {n}")),
        ),
    ]);
    let mut mcp = world.mcp();
    assert_eq!(
        listed(&mut mcp, "resources/list", "resources", "uri"),
        json!(["mcpx://a/note://one"])
    );
    let templates = listed(
        &mut mcp,
        "resources/templates/list",
        "resourceTemplates",
        "uriTemplate",
    );
    assert_eq!(templates, json!(["mcpx://b/day://{n}"]));

    for (uri, text) in [
        ("mcpx://b/day://2", "day 2"),
        ("day://3", "day 3"),
        ("note://one", "first"),
    ] {
        let read = mcp.request("resources/read", json!({"uri": uri}));
        let part = &read.result()["contents"][0];
        assert_eq!([&part["uri"], &part["text"]], [uri, text]);
    }
    assert_eq!(
        mcp.request("resources/read", json!({"uri": "other://x"}))
            .error()["code"],
        -32002
    );
}

#[test]
fn pass_through_offers_the_named_servers_under_their_own_names() {
    let server = |name: &str, own: &str| Fake::tools([own]).with(Item::tool("shared").text(name));
    let world = World::with_servers([
        ("a", server("a", "of_a")),
        ("b", server("b", "of_b")),
        ("c", server("c", "of_c")),
    ]);
    world.start_daemon_with(world.mcpx(["daemon", "--passthrough", "b,a"]));
    let mut mcp = world.mcp();

    assert_eq!(
        listed(&mut mcp, "tools/list", "tools", "name"),
        json!(["of_b", "shared", "of_a"])
    );
    assert_eq!(mcp.call("of_a", "{}").text(), "of_a");
    assert_eq!(mcp.call("shared", "{}").text(), "b");
    assert_eq!(mcp.call("of_c", "{}").error()["code"], -32602);
}

#[test]
fn a_servers_error_is_relayed_whole() {
    let error = json!({"code": -32099, "message": "no ink", "data": {"tray": 2}});
    let world = World::with_server(Fake::tool("print", [Step::Error(raw(&error))]));
    let answer = world
        .mcp()
        .call("mcpx_call", json!({"namespace": "fake", "tool": "print"}));
    assert_eq!(answer.error(), &error);
}

#[test]
fn progress_reaches_the_caller_under_its_own_token() {
    let step = Step::Progress {
        progress: 1,
        total: Some(2),
        message: None,
    };
    let world = World::with_server(Fake::tool("work", [step]));
    let mut mcp = world.mcp();
    let arguments = json!({"namespace": "fake", "tool": "work"});

    mcp.request(
        "tools/call",
        json!({"name": "mcpx_call", "arguments": arguments, "_meta": {"progressToken": "t"}}),
    );

    let progress = mcp.drain("notifications/progress");
    assert_eq!(
        progress[0].params(),
        &json!({"progressToken": "t", "progress": 1, "total": 2})
    );
}

#[test]
fn a_cancellation_reaches_the_server_under_its_id() {
    let world =
        World::with_server(Fake::tool("slow", [Step::Hold("go".into())]).with(Item::tool("quick")));
    let mut mcp = world.set("mcp.passthrough", "fake").mcp();
    assert_eq!(mcp.call("quick", "{}").text(), "quick");
    let slow =
        json!({"jsonrpc": "2.0", "id": "mine", "method": "tools/call", "params": {"name": "slow"}});
    let stream = mcp
        .http()
        .header("Accept", "text/event-stream")
        .post("/mcp", slow);
    let call = world.fake().wait_for(2, "tools/call").remove(1);

    mcp.notify("notifications/cancelled", json!({"requestId": "mine"}));
    world.fake().release("go");

    assert_eq!(stream.text(), "", "a cancelled request gets no response");
    mcp.call("quick", "{}");
    let cancelled = world.fake().received("notifications/cancelled");
    assert_eq!(cancelled[0].params()["requestId"], call.json["id"]);
}

#[test]
fn an_ended_session_gives_404() {
    let world = World::new();
    let mcp = world.mcp();
    mcp.http().delete("/mcp").assert_status(200);
    mcp.http().post("/mcp", ping()).assert_status(404);
}

#[test]
fn what_the_transport_does_not_offer_is_refused() {
    let world = World::new();
    let http = world.http();
    http.header("MCP-Protocol-Version", "1999-01-01")
        .post("/mcp", ping())
        .assert_status(400);
    http.post("/mcp?codemode=maybe", ping()).assert_status(400);
    http.header("MCP-Protocol-Version", "2026-07-28")
        .get("/mcp")
        .assert_status(405);
    assert_eq!(
        http.post("/mcp", "{").assert_status(400).json()["error"]["code"],
        -32700
    );
    assert_eq!(
        http.post("/mcp", "[]").assert_status(400).json()["error"]["code"],
        -32600
    );
    assert_eq!(world.mcp().request("absent", "{}").error()["code"], -32601);
}

#[test]
fn a_malformed_request_is_answered_under_its_id() {
    let world = World::new();
    for mut mcp in [world.mcp(), world.serve()] {
        mcp.begin(7, "tools/list", "[]");
        let answer = mcp.response(7);
        assert_eq!([&answer.json["id"], &answer.error()["code"]], [7, -32600]);
    }
}
