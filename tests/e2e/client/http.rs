use std::sync::Mutex;

use mcpx_harness::{
    Fake, Item, MockServer, Revision, Step, Transport, Value, World, claim, contains, json,
};

use super::stub::events;
use super::world_at;

#[test]
fn odd_but_valid_event_framing_is_read() {
    claim("promise:protocol.sse-framing");
    for transport in [Transport::Http, Transport::Sse] {
        let fake = Fake::tool("work", [Step::Echo]).over(transport);
        let world = World::with_server(fake.script(|script| script.odd_framing = true));
        let arguments = json!({"a": ["é: \n", {"b": 1}]});
        let echoed = world.mcpx(["call", "fake.work", &arguments.to_string()]);
        assert_eq!(echoed.json(), arguments);
        assert!(!world.mcpx(["log", "--json"]).stdout().contains("skipped"));
    }
}

#[test]
fn a_lost_session_costs_one_handshake_and_one_retry_and_nothing_is_replayed() {
    let fake = Fake::tool("forget", [Step::ForgetSessions])
        .with(Item::tool("work"))
        .with(Item::tool("missing").steps([Step::HttpStatus(404)]))
        .with(Item::tool("broken").steps([Step::HttpStatus(502)]))
        .script(|script| script.no_get_stream = true);
    let world = World::with_server(fake.over(Transport::HttpJson));
    let counts = || ["initialize", "tools/call"].map(|it| world.fake().headers(it).len());

    world.mcpx(["call", "fake.forget"]).assert().success();

    claim("promise:protocol.lost-session");
    assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "work\n");
    assert_eq!(counts(), [2, 3]);

    let broken = world.mcpx(["call", "fake.broken"]);
    broken.assert().code(1).stderr(contains("502"));
    assert_eq!(counts(), [2, 4]);

    let missing = world.mcpx(["call", "fake.missing"]);
    missing.assert().code(1).stderr(contains("session"));
    assert_eq!(counts(), [3, 6]);
}

#[test]
fn a_session_is_named_with_its_revision_and_ended_when_the_server_is_stopped() {
    let fake = Fake::tools(["work"]).revision(Revision::Jun2025);
    let world = World::with_server(fake.over(Transport::Http));
    world.mcpx(["call", "fake.work"]).assert().success();
    world.mcpx(["restart", "--lazy"]).assert().success();
    let [call, goodbye] = ["tools/call", "DELETE"].map(|it| world.fake().headers(it).remove(0));
    assert_eq!(call["mcp-protocol-version"], "2025-06-18");
    assert_eq!(call["mcp-session-id"], goodbye["mcp-session-id"]);
}

#[test]
fn a_broken_stream_is_resumed_from_its_last_event() {
    let call = Mutex::new(Value::Null);
    let stub = MockServer::start(move |request| {
        let body = request.json();
        let head = &request.head;
        let answer = |id: &Value, result| {
            events(&format!(
                "data: {}\n\n",
                json!({"jsonrpc": "2.0", "id": id, "result": result})
            ))
        };
        let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}});
        match body["method"].as_str() {
            Some("initialize") => answer(&body["id"], hello),
            Some("tools/list") => answer(&body["id"], json!({"tools": [{"name": "work"}]})),
            Some("tools/call") => {
                *call.lock().unwrap() = body["id"].clone();
                events("id: seven\nretry: 1\ndata:\n\n")
            }
            Some("notifications/initialized") => "202 Accepted\r\n\r\n".to_owned(),
            None if head.contains("last-event-id: seven") => answer(
                &call.lock().unwrap(),
                json!({"content": [{"type": "text", "text": "late"}]}),
            ),
            _ => "405 No\r\n\r\n".to_owned(),
        }
    });
    let world = world_at(json!({"url": stub.url}));
    assert_eq!(world.mcpx(["call", "far.work"]).stdout(), "late\n");
}

#[test]
fn headers_stay_with_their_origin() {
    let elsewhere = MockServer::start(|_| "500 No\r\n\r\n");
    let redirect = format!("307 Moved\r\nlocation: {}\r\n\r\n", elsewhere.url);
    let endpoint = events(&format!("event: endpoint\ndata: {}\n\n", elsewhere.url));
    for (kind, response) in [("http", redirect), ("sse", endpoint)] {
        let stub = MockServer::start(move |_| response.clone());
        let world =
            world_at(json!({"type": kind, "url": stub.url, "headers": {"X-Key": "s3cret"}}));
        let run = world.mcpx(["ls", "far"]);
        run.assert().code(1).stderr(contains("another origin"));
        assert!(stub.heads()[0].contains("x-key: s3cret"));
    }
    assert_eq!(elsewhere.heads(), [""; 0]);
}

#[test]
fn a_redirect_within_the_origin_is_followed_and_a_refusal_shows_no_secret() {
    let stub = MockServer::start(|request| {
        let error = json!({"jsonrpc": "2.0", "error": {"code": 1, "message": "bad s3cret-key"}});
        if request.head.starts_with("POST /moved") {
            format!("401 Unauthorized\r\n\r\n{error}")
        } else {
            "308 Moved\r\nlocation: /moved\r\n\r\n".to_owned()
        }
    });
    let headers = json!({"Authorization": "Bearer s3cret-key"});
    let world = world_at(json!({"url": stub.url, "headers": headers}));
    let run = world.mcpx(["call", "far.work"]);
    run.assert()
        .code(1)
        .stderr(contains("401 Unauthorized: bad ${Authorization}"));
    for command in ["log", "status"] {
        assert!(!world.mcpx([command, "--json"]).stdout().contains("s3cret"));
    }
}

#[test]
fn an_error_that_quotes_a_header_is_masked() {
    let error = mcpx_harness::raw(json!({"code": 1, "message": "bad s3cret-key"}));
    let world = World::with_server(Fake::tool("work", [Step::Error(error)]).over(Transport::Http));
    world.set("mcpServers.fake.headers.X-Key", "s3cret-key");
    let run = world.mcpx(["call", "fake.work"]);
    run.assert().code(1).stderr(contains("bad ${X-Key}"));
    assert!(!world.mcpx(["log", "--json"]).stdout().contains("s3cret"));
}

#[test]
fn a_remote_entry_that_cannot_be_used_says_why() {
    let stub = MockServer::start(|_| "500 No\r\n\r\n");
    let url = &stub.url;
    let world = World::new();
    for (entry, cause) in [
        (json!({"url": "ftp:x"}), "http:// or https://"),
        (json!({"url": url, "command": "x"}), "both"),
        (json!({"url": url, "type": "ws"}), "not `ws`"),
        (
            json!({"url": url, "headers": {"K": "a\r\nb: c"}}),
            "`headers.K`",
        ),
    ] {
        world.set("mcpServers.far", entry);
        world
            .mcpx(["ls", "far"])
            .assert()
            .code(1)
            .stderr(contains(cause));
    }
    assert_eq!(stub.heads(), [""; 0]);
}

#[test]
fn a_server_is_added_by_its_url() {
    let world = World::with_server(Fake::tools(["work"]).over(Transport::Http));
    let url = world.fake().url();
    let add = [
        "servers", "add", "one", "--url", &url, "--header", "X-Key=1",
    ];
    world.mcpx(add).assert().success();
    let two = json!({"name": "two", "url": url, "headers": {"X-Key": "2"}});
    world.http().post("/v1/servers", two).ok();
    let both = json!({"name": "three", "url": url, "command": "x"});
    world.http().post("/v1/servers", both).assert_status(400);

    for tool in ["one.work", "two.work"] {
        assert_eq!(world.mcpx(["call", tool]).stdout(), "work\n");
    }
    let calls = world.fake().headers("tools/call");
    let keys = calls.iter().map(|it| it.get("x-key").map(String::as_str));
    assert_eq!(Vec::from_iter(keys), [Some("1"), Some("2")]);
}

#[test]
fn marked_arguments_become_headers_and_a_tool_with_a_bad_mark_is_left_out() {
    let marked = |name, header: &str| {
        let region = json!({"type": "string", "x-mcp-header": header});
        let schema = json!({"type": "object", "properties": {"region": region}});
        Item::tool(name).field("inputSchema", schema)
    };
    let fake = Fake::new()
        .with(marked("good", "Region"))
        .with(marked("bad", "No Good"));
    let world = World::with_server(fake.revision(Revision::Jul2026).over(Transport::Http));
    assert_eq!(world.mcpx(["ls"]).stdout(), "fake  1 tool\n");
    world
        .mcpx(["call", "fake.good", "region=é"])
        .assert()
        .success();
    let headers = world.fake().headers("tools/call").remove(0);
    assert_eq!(headers["mcp-param-region"], "=?base64?w6k=?=");
    assert_eq!(headers["mcp-name"], "good");
}

#[test]
fn an_oversized_or_too_deep_answer_fails_its_call_alone() {
    let nested = format!(r#"{{"content":{}{}}}"#, "[".repeat(600), "]".repeat(600));
    let fake = Fake::tool("big", [Step::Big(65 << 20)])
        .with(Item::tool("deep").steps([Step::Result(mcpx_harness::raw(nested))]))
        .with(Item::tool("work"));
    for transport in [Transport::Http, Transport::HttpJson, Transport::Sse] {
        let world = World::with_server(fake.clone().over(transport));
        for (tool, cause) in [("fake.big", "64 MiB"), ("fake.deep", "512 levels")] {
            world
                .mcpx(["call", tool])
                .assert()
                .code(1)
                .stderr(contains(cause));
        }
        assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "work\n");
    }
}
