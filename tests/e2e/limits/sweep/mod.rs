//! The limits that take tens of mebibytes, or thousands of requests, to reach.

mod full;

use std::io::{BufRead, BufReader};

use mcpx_harness::{
    Fake, Item, Level, Revision, Step, Value, Via, World, json, raw, wait_for, wait_until,
};

use super::{MIB, call_api, count, numbered_site, refuses, with_pager};
use crate::client::stub::mcp_stub;

const MESSAGE: usize = 64 * MIB;
const TOO_LARGE: &str = "limit of 64";

/// `start`, and then a string that brings the JSON object to this length.
fn filled(start: &str, bytes: usize) -> String {
    let mut text = format!("{start}\"");
    text += &"x".repeat(bytes - text.len() - 2);
    text + "\"}"
}

#[test]
fn a_callers_message_may_be_64_mib() {
    let world = World::new();
    let ping = |bytes| filled(r#"{"jsonrpc":"2.0","id":1,"method":"ping","a":"#, bytes);
    for via in [Via::Http, Via::Serve] {
        let mut mcp = world.client(via, Revision::Nov2025);
        mcp.send(&ping(MESSAGE + 1));
        assert!(mcp.response(1).error().to_string().contains(TOO_LARGE));
        mcp.send(&ping(MESSAGE));
        assert_eq!(mcp.response(1).result(), &json!({}));
    }
}

#[test]
fn a_body_on_v1_may_be_64_mib() {
    let world = World::new();
    let post = |bytes| (world.http()).post("/v1/log", filled(r#"{"name":"#, bytes));
    assert!(
        post(MESSAGE + 1)
            .assert_status(413)
            .text()
            .contains(TOO_LARGE)
    );
    assert_eq!(post(MESSAGE).ok()["kind"], "outside");
}

#[test]
fn a_servers_message_may_be_64_mib() {
    let server = mcp_stub(|method, calls, request| {
        let result = json!({"content": [{"type": "text", "text": "whole"}]});
        let start = format!(
            r#"{{"jsonrpc":"2.0","id":{},"result":{result},"a":"#,
            request["id"]
        );
        let bytes = MESSAGE + usize::from(calls == 1);
        (method == "tools/call").then(|| format!("200 OK\r\n\r\n{}", filled(&start, bytes)))
    });
    let world = World::new();
    world.set("mcpServers.far.url", server.url);
    refuses(world.mcpx(["call", "far.work"]), 1, TOO_LARGE);
    assert_eq!(world.mcpx(["call", "far.work"]).stdout(), "whole\n");
}

#[test]
fn the_least_recently_used_of_4097_sessions_ends() {
    let world = World::new();
    let (first, second, http) = (world.mcp(), world.mcp(), world.http());
    let client = json!({"name": "c", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
    let http = http.header("Accept", "application/json, text/event-stream");
    let open = || drop(http.post("/mcp", &hello).ok());
    let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});

    (2..4096).for_each(|_| open());
    first.http().post("/mcp", &ping).assert_status(200);
    open();
    second.http().post("/mcp", &ping).assert_status(404);
    first.http().post("/mcp", &ping).assert_status(200);
}

#[test]
fn of_1001_subscriptions_at_once_one_is_refused() {
    let world = World::with_server(Fake::new().with(Item::template("note://{id}")));
    let mut mcp = world.serve();
    for id in 0..1001 {
        let uri = format!("mcpx://fake/note://{id}");
        mcp.begin(id, "resources/subscribe", json!({"uri": uri}));
    }
    let answers = (0..1001).map(|id| mcp.response(id));
    let refusals = Vec::from_iter(answers.filter(|it| it.json["error"].is_object()));
    assert_eq!(refusals.len(), 1);
    assert!(refusals[0].raw.contains("1000 resources"));
}

#[test]
fn a_daemon_holds_1024_open_questions() {
    let form = json!({"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}});
    let request = json!({"method": "elicitation/create", "params": form});
    let requests = Value::from_iter((0..1024).map(|key| (key.to_string(), request.clone())));
    let round = json!({"resultType": "input_required", "inputRequests": requests});
    let fake = Fake::tool("ask", [Step::Result(raw(round))]).revision(Revision::Jul2026);
    let world = World::with_server(fake);
    let (http, call) = (world.http(), json!({"server": "fake", "tool": "ask"}));
    http.post("/v1/tasks", &call).ok();
    let open = || count(&http.get("/v1/elicit").ok()["questions"]);
    wait_for("every question", || (open() == 1024).then_some(()));
    let refusal = http.post("/v1/call", &call).text();
    assert!(refusal.contains("1024 questions are open"), "{refusal}");
    assert_eq!(open(), 1024);
}

#[test]
fn a_caller_may_leave_1024_messages_unread() {
    let message = |number| Step::Log {
        level: Level::Error,
        data: format!("word {number}.{}", " ".repeat(2000)),
    };
    let world = World::with_server(Fake::tool("chat", (0..4000).map(message)));
    let mut mcp = world.raw_client(Via::Http, Revision::Nov2025, json!({}));
    mcp.log_level("error");
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "fake_chat"}});
    let unread = (mcp.http()).send("POST", "/mcp?codemode=false", call.to_string());
    wait_until("a message to go to the log", || {
        world.mcpx(["log"]).stdout().contains("word ")
    });
    let events = Vec::from_iter(unread.response().events().map(Result::unwrap));
    assert!(events[1023].contains("word 1023."), "{}", events[1023]);
    assert!(events.len() < 4000);
}

#[test]
fn a_reader_of_events_may_be_1024_behind() {
    let world = World::new();
    let http = world.http();
    let mut opening = String::new();
    (BufReader::new(http.get("/v1/events").body).read_line(&mut opening)).unwrap();
    let behind = http.header("Last-Event-ID", opening.trim().trim_start_matches("id: "));
    for (records, first) in [(1024, "call"), (1, "gap")] {
        for _ in 0..records {
            let call = json!({"server": "nobody", "tool": "t"});
            http.post("/v1/call", call).assert_status(404);
        }
        let event = behind.get("/v1/events").events().next().unwrap().unwrap();
        assert_eq!(
            serde_json::from_str::<Value>(&event).unwrap()["type"],
            first
        );
    }
}

#[test]
fn no_page_of_skills_is_asked_for_after_64_mib() {
    let world = with_pager(5);
    world.write("padding", " ".repeat(22 * MIB));
    let mut mcp = world.serve_with(["--passthrough", "pager"]);
    assert_eq!(mcp.list("skills/list", "skills").len(), 3);
    assert!(world.mcpx(["log"]).stdout().contains("or 64 MiB"));
}

#[test]
fn a_config_file_may_be_16_mib_and_a_file_to_import_64() {
    let world = World::new();
    let servers = r#"{"mcpServers":{"found":{"command":"true"}},"$schema":"#;
    world.write("big.json", filled(servers, 16 * MIB));
    let listed = world.mcpx(["config", "--config", "big.json"]).stdout();
    assert!(listed.contains("found"));

    let import = |bytes| {
        world.write("big.json", filled(servers, bytes));
        world.mcpx(["servers", "import", "big.json"])
    };
    refuses(import(64 * MIB + 1), 2, "larger than 64 MiB");
    assert!(import(64 * MIB).stdout().contains("added"));
}

#[test]
fn an_apis_response_may_be_16_mib() {
    let site = numbered_site(|bytes| format!("200 OK\r\n\r\n{}", "x".repeat(bytes)));
    let world = World::new();
    refuses(call_api(&world, &site, 16 * MIB + 1), 1, "limit of 16 MiB");
    let text = call_api(&world, &site, 16 * MIB).stdout();
    assert_eq!(text.trim_end().len(), 16 * MIB);
}

#[test]
fn text_that_its_escapes_make_too_long_for_a_message_is_read_as_bytes() {
    let world = World::new();
    // In JSON, each of these takes six bytes.
    world.write("controls.txt", vec![1; 12 * MIB]);
    let artifact = world
        .mcpx(["artifact", "put", "controls.txt", "--json"])
        .json();
    let read = world
        .mcp()
        .request("resources/read", json!({"uri": artifact["uri"]}));
    let blob = read.result()["contents"][0]["blob"].as_str();
    assert_eq!(blob.map(str::len), Some(16 * MIB));
}
