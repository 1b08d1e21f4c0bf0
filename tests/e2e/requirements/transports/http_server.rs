//! The gateway's two HTTP transports, as a caller sees them.

use std::io::{BufRead, BufReader};

use mcpx_harness::{
    ANY_PORT, Fake, Item, Mcp, Response, Revision, Step, Value, Via, World, claim, each_revision,
    gap, json,
};

use super::{CANCELLED, TOOLS_CHANGED, VERSION, messages_of, parse, post, request};
use crate::client::passing_through;

const EVENTS: Option<&str> = Some("text/event-stream");

fn cancellation() -> Value {
    json!({"jsonrpc": "2.0", "method": CANCELLED, "params": {"requestId": "none"}})
}

/// Posts a call of one of the fake's tools, in code mode.
#[track_caller]
fn call(mcp: &Mcp, revision: Revision, tool: &str) -> Response {
    let arguments = json!({"namespace": "fake", "tool": tool});
    let params =
        json!({"name": "mcpx_call", "arguments": arguments, "_meta": {"progressToken": 1}});
    post(mcp.http(), revision, "tools/call", params).assert_status(200)
}

each_revision!(
    one_path_answers_with_json_or_with_events,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let fake = Fake::tool("report", [Step::progress(1)]).with(Item::tool("plain"));
        let world = World::with_server(fake);
        let mcp = world.client(Via::Http, revision);

        claim("requirement:server.http.json-or-events");
        claim("requirement:server.http.one-endpoint");
        let streamed = call(&mcp, revision, "report");
        assert_eq!(streamed.header("Content-Type"), EVENTS);
        let answer = messages_of(streamed).last().unwrap();
        assert_eq!(answer["result"]["content"][0]["text"], "report");
        let plain = call(&mcp, revision, "plain");
        assert_eq!(plain.header("Content-Type"), Some("application/json"));
        assert_eq!(plain.json()["result"]["content"][0]["text"], "plain");
        let expected = if revision.is_modern() { 405 } else { 200 };
        assert_eq!(mcp.http().get("/mcp").status, expected);
    }
);

each_revision!(
    only_what_is_no_request_gets_202,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let fake = Fake::tool("ask", [Step::ask_roots()]).with(Item::tool("plain"));
        let world = World::with_server(fake);
        let mcp = world.client_with(Via::Http, revision, json!({"roots": {}}));
        let http = mcp.http();

        claim("requirement:server.http.accepted-202");
        assert_eq!(
            http.post("/mcp", cancellation()).assert_status(202).text(),
            ""
        );
        let plain = call(&mcp, revision, "plain").json();
        assert_eq!(plain["result"]["content"][0]["text"], "plain");
        if !revision.is_modern() {
            let mut asking = messages_of(call(&mcp, revision, "ask"));
            let id = asking.next().unwrap()["id"].clone();
            let answer = json!({"jsonrpc": "2.0", "id": id, "result": {"roots": []}});
            assert_eq!(http.post("/mcp", answer).assert_status(202).text(), "");
            assert!(asking.last().unwrap()["result"].is_object());
        }
    }
);

each_revision!(
    a_notification_or_response_that_cannot_be_taken_gets_400,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = World::new();
        let mut mcp = world.client(Via::Http, revision);
        mcp.request("tools/list", "{}").result();
        let notification = json!({"jsonrpc": "2.0", "method": CANCELLED, "params": 1});
        let response = json!({"jsonrpc": "1.0", "id": "q", "result": {}});

        claim("requirement:server.http.refused-input-status");
        for body in [
            json!([notification]),
            json!([response]),
            notification,
            response,
        ] {
            assert_eq!(mcp.http().post("/mcp", &body).status, 400, "{body}");
        }
        let future = mcp.http().header("MCP-Protocol-Version", "2099-01-01");
        for body in [
            cancellation(),
            json!({"jsonrpc": "2.0", "id": "q", "result": {}}),
        ] {
            assert_eq!(future.post("/mcp", &body).status, 400, "{body}");
        }
    }
);

#[test]
fn a_stream_can_be_resumed() {
    let stream = || {
        let world = World::with_server(Fake::tool("report", [Step::progress(1)]));
        let mcp = world.mcp();
        let streamed = call(&mcp, Revision::Nov2025, "report");
        assert_eq!(streamed.header("Content-Type"), EVENTS);
        streamed.text()
    };
    // A caller can ask for the rest of a stream only by the id of an event.
    gap("http.no-resumption", stream, |text| {
        assert!(text.lines().any(|it| it.starts_with("id:")))
    });
}

each_revision!(
    a_foreign_origin_is_refused_whatever_it_asks,
    all,
    |revision| {
        let world = World::new();
        world.set("daemon.port", ANY_PORT);
        let tcp = world.tcp().bearer(&world.owner_token());
        let local = tcp.header("Origin", "http://localhost:3000");
        let mut mcp = match revision {
            Revision::Nov2024 => Mcp::over_sse(local, "/sse"),
            _ => Mcp::over_http(local, "/mcp"),
        }
        .ready_at(revision, json!({}));
        mcp.request("tools/list", "{}").result();

        claim("requirement:server.http.origin-checked");
        claim("requirement:server.http.origin-403");
        for origin in [
            "https://pages.example",
            "http://localhost.pages.example",
            "null",
        ] {
            let http = mcp.http().header("Origin", origin);
            let listing = post(&http, revision, "tools/list", json!({}));
            let others = [http.get("/mcp"), http.get("/sse"), http.delete("/mcp")];
            assert_eq!(
                (listing.status, others.map(|it| it.status)),
                (403, [403; 3]),
                "{origin}"
            );
        }
    }
);

each_revision!(
    a_session_has_a_printable_id_that_ends_with_it,
    [Mar2025, Jun2025, Nov2025],
    |revision| {
        let world = World::new();
        let client = json!({"name": "é \n", "version": "1"});
        let hello = json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": client});
        claim("requirement:server.http.session-id-visible");
        let greeting = post(&world.http(), revision, "initialize", hello);
        let id = greeting.header("Mcp-Session-Id").unwrap().to_owned();
        assert_eq!(greeting.ok()["result"]["serverInfo"]["name"], "mcpx");

        assert!(
            !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_graphic()),
            "{id}"
        );

        let http = world.http().header("Mcp-Session-Id", id);
        http.delete("/mcp").assert_status(200);
        claim("requirement:server.http.ended-session-404");
        let later = [
            post(&http, revision, "ping", json!({})),
            http.post("/mcp", cancellation()),
            http.get("/mcp"),
            http.delete("/mcp"),
        ];
        assert_eq!(later.map(|it| it.status), [404; 4]);
    }
);

each_revision!(
    an_unknown_revision_gets_400_whatever_it_asks,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = World::new();
        let mut mcp = world.client(Via::Http, revision);
        mcp.request("tools/list", "{}").result();
        for unknown in ["2099-01-01", "latest"] {
            let http = mcp.http().header("MCP-Protocol-Version", unknown);
            let mut body = request(revision, "tools/list", json!({}));
            if revision.is_modern() {
                body["params"]["_meta"][VERSION] = json!(unknown);
            }

            claim("requirement:server.http.unknown-version-400");
            let refusal = http.header("Mcp-Method", "tools/list").post("/mcp", body);
            let error = refusal.assert_status(400).json()["error"].take();
            if revision.is_modern() {
                assert_eq!(error["code"], -32022);
                assert_eq!(error["data"]["supported"].as_array().unwrap().len(), 5);
            }
            let others = [
                http.post("/mcp", cancellation()),
                http.get("/mcp"),
                http.delete("/mcp"),
            ];
            assert_eq!(others.map(|it| it.status), [400; 3]);
        }
    }
);

each_revision!(
    get_streams_share_the_notices_and_carry_no_response,
    [Mar2025, Jun2025, Nov2025],
    |revision| {
        let [first, last] = ["tool", "prompt"].map(|name| Step::Show(name.into()));
        let steps = [
            Step::Hold("go".into()),
            Step::Text("lost".into()),
            first,
            last,
        ];
        let fake = Fake::tool("change", steps)
            .with(Item::tool("tool").hidden())
            .with(Item::prompt("prompt").hidden());
        let world = passing_through(fake);
        let mut mcp = world.client(Via::Http, revision);
        let http = mcp.http().clone();
        claim("requirement:server.http.get-gives-events");
        let streams = [(); 2].map(|()| http.header("Accept", "text/event-stream").get("/mcp"));

        for stream in &streams {
            assert_eq!(
                (stream.status, stream.header("Content-Type")),
                (200, EVENTS)
            );
        }

        let change = request(revision, "tools/call", json!({"name": "change"}));
        claim("requirement:server.http.no-response-on-get");
        claim("requirement:server.http.one-stream-each");
        let lost = http.send("POST", "/mcp", change.to_string());
        world.fake().wait_for(1, "tools/call");
        drop(lost);
        world.fake().release("go");
        let [older, mut newer] = streams.map(messages_of);
        let is_last = |it: &Value| it["method"] == "notifications/prompts/list_changed";
        let mut told = Vec::from_iter(newer.by_ref().take_while(|it| !is_last(it)));
        mcp.call("tool", "{}").text();
        http.delete("/mcp").assert_status(200);
        told.extend(newer.chain(older));

        assert!(told.iter().all(|it| it["method"].is_string()), "{told:?}");
        assert_eq!(
            crate::column(&told.into(), "method"),
            json!([TOOLS_CHANGED])
        );
    }
);

#[test]
fn the_older_transport_says_where_to_post_and_answers_on_its_stream() {
    let world = World::new();
    let stream = world
        .http()
        .header("Accept", "text/event-stream")
        .get("/sse");
    assert_eq!(stream.header("Content-Type"), EVENTS);
    let mut lines = BufReader::new(stream.body).lines().map(Result::unwrap);
    let mut next = |field: &str| {
        lines
            .find_map(|it| Some(it.strip_prefix(field)?.to_owned()))
            .unwrap()
    };

    claim("requirement:server.http.sse-endpoint-event");
    assert_eq!(next("event: "), "endpoint");
    let endpoint = next("data: ");

    claim("requirement:server.http.sse-two-endpoints");
    let revision = Revision::Nov2024;
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": client});
    for (id, method, params, pointer) in [
        (1, "initialize", hello, "/result/serverInfo"),
        (2, "tools/list", json!({}), "/result/tools/0"),
    ] {
        let body = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        world.http().post(&endpoint, body).assert_status(202);
        assert_eq!(next("event: "), "message");
        assert!(parse(&next("data: ")).pointer(pointer).is_some());
    }
}
