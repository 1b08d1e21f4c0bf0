//! What a server over HTTP gets from the gateway.

use mcpx_harness::{Fake, Item, Revision, Step, Transport, Value, Via, World};
use mcpx_harness::{claim, contains, each_revision, json, wait_until};

use crate::client::passing_through;
use crate::client::stub::{answer, mcp_stub, refusal};

fn accepts(head: &Value, kind: &str) -> bool {
    let accepted = head["headers"]["accept"].as_str().unwrap_or_default();
    accepted.split(',').any(|it| it.trim() == kind)
}

each_revision!(
    each_message_is_a_post_of_its_own,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let servers = [("events", Transport::Http), ("json", Transport::HttpJson)];
        let fake = |transport| Fake::tools(["work"]).revision(revision).over(transport);
        let world = World::with_servers(servers.map(|(name, transport)| (name, fake(transport))));
        let mut mcp = world.raw_client(Via::Http, Revision::Mar2025, json!({}));
        for (name, _) in servers {
            let params = json!({"name": format!("{name}_work")});
            let ids = [1, 2].map(|count| format!("{name}-{count}"));
            let call =
                |id| json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
            claim("requirement:client.http.reads-json-and-events");
            claim("requirement:client.http.post-each-message");
            claim("requirement:client.http.one-message-body");
            claim("requirement:client.http.accept-both");
            mcp.send(&json!(ids.each_ref().map(call)).to_string());

            for id in ids {
                assert_eq!(mcp.response(id).text(), "work");
            }
            let server = world.upstream(name);
            let mut sent = server.heads();
            sent.retain(|head| head["verb"] != "GET" || !head["method"].is_null());

            assert!(
                sent.iter()
                    .all(|it| it["verb"] == "POST" && it["path"] == "/mcp"),
                "{sent:?}"
            );
            assert_eq!(server.headers("tools/call").len(), 2);
            assert!(
                server
                    .messages()
                    .iter()
                    .all(|it| it.json["jsonrpc"] == "2.0")
            );
            for head in &sent {
                assert!(
                    accepts(head, "application/json") && accepts(head, "text/event-stream"),
                    "{head}"
                );
            }
        }
    }
);

each_revision!(
    every_kind_of_request_names_the_session_and_the_revision,
    [Mar2025, Jun2025, Nov2025],
    |revision| {
        let (method, params) = ("ping".to_owned(), None);
        let fake = Fake::tool("work", [Step::Request { method, params }]).revision(revision);
        let world = World::with_server(fake.over(Transport::Http));
        world.set("mcpServers.fake.protocol", "legacy");
        claim("requirement:client.http.session-echoed");
        claim("requirement:client.http.version-header");
        claim("requirement:client.http.get-accepts-events");
        assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "work\n");
        let has_got = |verb| !world.fake().headers(verb).is_empty();
        wait_until("the stream", || has_got("GET"));
        world.mcpx(["restart", "--lazy"]).assert().success();
        wait_until("the goodbye", || has_got("DELETE"));
        let later = world.fake().heads().split_off(1);

        let session = format!("session-{}-1", world.fake().pids()[0]);
        for head in &later {
            assert_eq!(head["headers"]["mcp-session-id"], session, "{head}");
        }
        for head in &later {
            assert_eq!(
                head["headers"]["mcp-protocol-version"],
                revision.as_str(),
                "{head}"
            );
        }
        for head in later.iter().filter(|head| head["verb"] == "GET") {
            assert!(accepts(head, "text/event-stream"), "{head}");
        }
    }
);

each_revision!(
    a_forgotten_session_is_replaced,
    [Mar2025, Jun2025, Nov2025],
    |revision| {
        let fake = Fake::tool("forget", [Step::ForgetSessions])
            .with(Item::tool("work"))
            .script(|script| script.no_get_stream = true);
        let world = passing_through(fake.revision(revision).over(Transport::Http));
        let mut mcp = world.mcp();
        assert_eq!(mcp.list("tools/list", "tools").len(), 2);
        claim("requirement:client.http.new-session-after-404");
        mcp.call("forget", "{}").text();

        assert_eq!(mcp.call("work", "{}").text(), "work");
        let handshakes = world.fake().headers("initialize");
        let named = handshakes.iter().map(|it| it.get("mcp-session-id"));
        assert_eq!(Vec::from_iter(named), [None, None]);
    }
);

#[test]
fn a_session_id_is_shown_to_nobody_else() {
    const SESSION: &str = "4f9c1d7e-session-id";
    let elsewhere = mcp_stub(|_, _, _| None);
    let moved = format!("307 Moved\r\nlocation: {}\r\n\r\n", elsewhere.url);
    let stub = mcp_stub(move |method, count, body| match (method, count) {
        ("initialize", _) => {
            let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}});
            Some(answer(body, hello).replacen("id: s", &format!("id: {SESSION}"), 1))
        }
        ("tools/call", 1) => {
            let error = json!({"code": 1, "message": format!("{SESSION} is busy")});
            Some(refusal(200, body, error))
        }
        ("tools/call", _) => Some(moved.clone()),
        _ => None,
    });
    let world = World::new();
    world.set("mcpServers.far.url", &*stub.url);
    let call = || world.mcpx(["call", "far.work"]).assert().code(1);

    claim("requirement:client.http.session-kept-secret");
    call().stderr(contains("${Mcp-Session-Id} is busy"));
    call().stderr(contains("another origin"));
    assert!(stub.heads().last().unwrap().contains(SESSION));
    assert_eq!(elsewhere.heads(), [""; 0]);
    for command in ["log", "status"] {
        assert!(!world.mcpx([command, "--json"]).stdout().contains(SESSION));
    }
}

#[test]
fn over_the_older_transport_messages_go_where_the_server_said() {
    let fake = Fake::tools(["work"]).revision(Revision::Nov2024);
    let world = World::with_server(fake.over(Transport::Sse));
    world.set("mcpServers.fake.type", "sse");
    claim("requirement:client.http.sse-posts-to-endpoint");
    assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "work\n");

    let endpoint = format!("/messages?session=session-{}-1", world.fake().pids()[0]);
    for head in world.fake().heads().split_off(1) {
        assert_eq!([&head["verb"], &head["path"]], ["POST", &*endpoint]);
    }
}
