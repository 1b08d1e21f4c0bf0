//! Code mode and pass-through.

use mcpx_harness::{Fake, Item, Message, Revision, Step, Value, Via, World, json, raw};

use super::{listed, passing_through};
use crate::column;

fn text_as_json(answer: &Message) -> Value {
    serde_json::from_str(answer.text()).unwrap()
}

#[test]
fn code_mode_lists_its_own_tools_and_starts_no_server() {
    let world = World::with_server(Fake::tools(["work"]));
    let names = listed(&mut world.mcp(), "tools/list", "tools", "name");
    assert_eq!(
        names,
        json!([
            "mcpx_namespaces",
            "mcpx_search",
            "mcpx_catalog",
            "mcpx_types",
            "mcpx_call_readonly",
            "mcpx_call",
            "mcpx_exec",
            "mcpx_run",
            "mcpx_artifact"
        ])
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
fn mcpx_search_gives_signatures() {
    let world = World::with_server(Fake::tools(["put", "get_a", "get_b"]));
    let query = json!({"query": "get", "limit": 1});
    let found = world.mcp().call("mcpx_search", query);
    assert!(
        found.text().starts_with("fake.get_a()\nmcpx_types"),
        "{found:?}"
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
fn pass_through_gives_the_servers_instructions() {
    let fake = Fake::tools(["work"]).script(|script| script.instructions = Some("Be kind.".into()));
    let world = passing_through(fake);
    let greeting =
        mcpx_harness::Mcp::over_http(world.http(), "/mcp").initialize("2025-11-25", json!({}));
    assert_eq!(greeting.result()["instructions"], "Be kind.");
    let discovered = world
        .client(Via::Http, Revision::Jul2026)
        .request("server/discover", "{}");
    assert_eq!(discovered.result()["instructions"], "Be kind.");
}

#[test]
fn the_code_mode_list_is_small_however_many_tools_there_are() {
    /// Tokenizers get three to four bytes of such JSON into a token.
    const BYTES_PER_TOKEN: usize = 3;
    let names = Vec::from_iter((0..100).map(|number| format!("tool{number}")));
    let world = World::new();
    let entry = world.install("fake", Fake::tools(names.iter().map(String::as_str)));
    let list_with = |count: usize| {
        let servers =
            Value::from_iter((0..count).map(|number| (format!("s{number}"), entry.clone())));
        world.write(
            world.config_file(),
            json!({"mcpServers": servers}).to_string(),
        );
        let mut mcp = world.mcp();
        let namespaces = text_as_json(&mcp.call("mcpx_namespaces", "{}"));
        assert_eq!(
            column(&namespaces["namespaces"], "tools"),
            json!(vec![100; count])
        );
        mcp.request("tools/list", "{}").result().to_string()
    };
    let list = list_with(1);
    assert_eq!(list_with(50), list);
    assert!(
        list.contains("mcpx_call") && list.len() < 1500 * BYTES_PER_TOKEN,
        "{list}"
    );
}
