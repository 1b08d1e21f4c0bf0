//! What goes through the pipes, in both roles.

use mcpx_harness::{Fake, Item, Revision, Step, Via, World, claim, each_revision, json, raw};

use super::{CANCELLED, parse};
use crate::client::passing_through;
use crate::client::stub::mcp_stub;

const TEXT: &str = "é 世界 😀\nsecond line";

each_revision!(serve_writes_only_whole_messages, all, |revision| {
    let spreading = mcp_stub(|method, _, body| {
        let result = json!({"content": [{"type": "text", "text": TEXT}]});
        let answer = json!({"jsonrpc": "2.0", "id": body["id"], "result": result});
        let lines = format!("{answer:#}").replace('\n', "\r\n");
        (method == "tools/call").then(|| format!("200 OK\r\n\r\n{lines}"))
    });
    let log =
        br#"{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"error","data":""#;
    let noise = [
        Step::Stdout("a banner".into()),
        Step::Stderr("a complaint".into()),
        Step::StdoutBytes([&log[..], b"\xff\"}}\n"].concat()),
    ];
    let world = World::with_server(Fake::tool("work", noise));
    world.set("mcpServers.far.url", &*spreading.url);
    let mut mcp = world.raw_client(Via::Serve, revision, json!({}));
    mcp.log_level("debug");

    claim("requirement:server.stdio.one-line");
    claim("requirement:server.transports.utf8");
    claim("requirement:server.stdio.only-messages");
    assert_eq!(mcp.call("far_work", "{}").text(), TEXT);
    // From here on, the daemon has a warning to give.
    world.write(world.config_file(), "{ broken");
    assert_eq!(mcp.call("fake_work", "{}").text(), "work");
    let output = mcp.into_process().finish().success();

    let stdout = str::from_utf8(&output.get_output().stdout).expect("stdout is UTF-8");
    assert!(stdout.contains("é 世界 😀"), "{stdout}");

    assert!(stdout.ends_with('\n') && !stdout.contains('\r'), "{stdout}");
    for message in stdout.lines().map(parse) {
        let kinds = ["method", "result", "error"].map(|key| message.get(key));
        assert_eq!(kinds.iter().flatten().count(), 1, "{message}");
        assert_eq!(message["jsonrpc"], "2.0");
    }
});

each_revision!(a_server_is_written_only_whole_messages, all, |revision| {
    let world = passing_through(Fake::tools(["work"]).revision(revision));
    let mut mcp = world.mcp();
    let arguments = json!({"lines": [TEXT, {"a": 1}]});
    let spread = format!("{arguments:#}").replace('\n', "\r\n");
    claim("requirement:client.stdio.only-messages");
    claim("requirement:client.stdio.one-line");
    claim("requirement:client.transports.utf8");
    assert_eq!(mcp.call("work", spread).text(), "work");
    let call = br#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"work","arguments":{"a":""#;
    for junk in [b"not JSON\n".to_vec(), [&call[..], b"\xff\"}}}"].concat()] {
        assert_eq!(mcp.http().send("POST", "/mcp", junk).response().status, 400);
    }

    let messages = world.fake().messages();
    for message in &messages {
        assert_eq!(message.json["jsonrpc"], "2.0");
        assert!(message.json["method"].is_string(), "{message:?}");
    }
    assert!(messages.iter().all(|it| !it.raw.contains('\r')));
    let calls = world.fake().received("tools/call");
    assert_eq!(calls.len(), 1);
    assert_eq!(calls[0].params()["arguments"], arguments);
});

#[test]
fn a_request_and_its_cancellation_cross_both_pipes() {
    let fake = Fake::tool("stuck", [Step::progress(1), Step::Hang]).with(Item::tool("quick"));
    let world = passing_through(fake.revision(Revision::Jul2026));
    let mut mcp = world.client(Via::Serve, Revision::Jul2026);
    let stuck = json!({"name": "stuck", "_meta": {"progressToken": "p"}});
    mcp.begin(1, "tools/call", stuck);

    claim("requirement:server.transports.directions");
    claim("requirement:client.transports.directions");
    assert_eq!(mcp.receive().params()["progressToken"], "p");
    claim("requirement:client.stdio.cancels-by-notification");
    mcp.cancel(1);
    let cancelled = (0..20).find_map(|_| {
        assert_eq!(mcp.call("quick", "{}").text(), "quick");
        world.fake().received(CANCELLED).pop()
    });
    let cancelled = cancelled.expect("the server hears of the cancellation");

    let call = world.fake().received("tools/call").remove(0);
    assert_eq!(cancelled.params()["requestId"], call.json["id"]);
    assert_eq!(cancelled.json.get("id"), None);
}

#[test]
fn any_refusal_of_the_probe_leads_to_a_handshake() {
    let mirror = || Fake::tool("work", [Step::Client]);
    let world = World::with_server(mirror().revision(Revision::Jul2026));
    let codes = [("a", -32601), ("b", -32602), ("c", -32000), ("d", 7)];
    for (name, code) in codes {
        let refusal = Step::Error(raw(json!({"code": code, "message": "what?"})));
        world.add_server(name, mirror().on("server/discover", [refusal]));
    }
    let spoken = |name| world.mcpx(["call", &format!("{name}.work")]).json()["revision"].clone();

    claim("requirement:client.stdio.fallback-on-any-error");
    for (name, _) in codes {
        assert_eq!(spoken(name), "2025-11-25");
        assert_eq!(world.upstream(name).received("server/discover").len(), 1);
    }
    assert_eq!(spoken("fake"), "2026-07-28");
}
