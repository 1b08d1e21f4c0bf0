//! The handshake, and keeping to what it settled.

use mcpx_harness::{Event, Fake, Item, Mcp, Revision, Step, TaskSupport, Value, Via, World};
use mcpx_harness::{claim, contains, each_revision, json, raw, wait_until};

use super::{CALL, PROGRESS, in_order, introduction, soon_received, transcript};
use crate::client::passing_through;

each_revision!(
    a_server_is_greeted_before_anything_else,
    legacy,
    |revision| {
        let world = passing_through(Fake::tool("work", [Step::progress(1)]).revision(revision));
        let mut mcp = in_order(&world, Revision::Jul2026);
        let call = json!({"name": "work", "_meta": {"progressToken": 1}});

        claim("requirement:client.lifecycle.base-protocol");
        claim("requirement:client.lifecycle.handshake-first");
        claim("requirement:client.lifecycle.introduces-itself");
        claim("requirement:client.lifecycle.offers-own-version");
        claim("requirement:client.lifecycle.initialized");
        let (before, reply) = transcript(&mut mcp, call);
        let mut messages = world.fake().messages();
        // A client of both eras may first ask which one the server has.
        messages.retain(|it| it.json["method"] != "server/discover");

        assert_eq!(reply.text(), "work");
        assert_eq!(before[0].json["method"], PROGRESS);
        assert_eq!(messages[0].json["method"], "initialize");
        let hello = messages[0].params();
        assert!(hello["protocolVersion"].is_string() && hello["capabilities"].is_object());
        assert_eq!(hello["clientInfo"]["name"], "mcpx");
        assert!(hello["clientInfo"]["version"].is_string());
        assert_eq!(hello["protocolVersion"], "2025-11-25");
        assert_eq!(messages[1].json["method"], "notifications/initialized");
    }
);

each_revision!(
    a_caller_is_greeted_before_anything_else,
    legacy,
    |revision| {
        let world = passing_through(Fake::tools(["old"]));
        let mut mcp = Mcp::over_sse(world.http(), "/mcp");
        world.add_server("fake", Fake::tools(["work"]).through_shell(r#""$@""#));
        world.mcpx(["refresh"]).stdout();
        let client = json!({"name": "host", "version": "1"});
        let hello =
            |version| json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client});

        claim("requirement:server.lifecycle.other-version");
        let near = format!("{}-draft", revision.as_str());
        let offer =
            Mcp::over_http(world.http(), "/mcp").request("initialize", hello(near.as_str()));
        assert_eq!(offer.result()["protocolVersion"], "2025-11-25");

        claim("requirement:server.lifecycle.handshake-first");
        claim("requirement:server.lifecycle.introduces-itself");
        claim("requirement:server.lifecycle.same-version");
        mcp.begin(1, "initialize", hello(revision.as_str()));
        let first = mcp.receive();

        assert_eq!(first.json["id"], 1, "{first:?}");
        let result = first.result();
        assert_eq!(result["serverInfo"]["name"], "mcpx");
        assert!(result["serverInfo"]["version"].is_string());
        assert!(result["capabilities"]["tools"].is_object());
        assert_eq!(result["protocolVersion"], revision.as_str());
        claim("requirement:server.lifecycle.base-protocol");
        mcp.notify("notifications/initialized", "{}");
        assert_eq!(mcp.call("work", "{}").text(), "work");
        assert_eq!(mcp.request("no/such", "{}").error()["code"], -32601);
    }
);

each_revision!(
    a_caller_gets_only_what_was_negotiated,
    [Jun2025, Nov2025],
    |revision| {
        let list = json!({"content": [], "structuredContent": [1]});
        let fake = Fake::tool("list", [Step::Result(raw(list))]);
        let world = passing_through(fake.revision(Revision::Jul2026));
        let mut mcp = in_order(&world, revision);

        claim("requirement:server.lifecycle.keeps-to-version");
        let expected = json!({"content": [], "structuredContent": {"result": [1]}});
        assert_eq!(mcp.call("list", "{}").result(), &expected);
        assert_eq!(
            mcp.request("subscriptions/listen", "{}").error()["code"],
            -32601
        );
        let has_tasks = mcp.request("tasks/list", "{}").json.get("result").is_some();
        assert_eq!(has_tasks, revision == Revision::Nov2025);
    }
);

each_revision!(
    a_caller_is_asked_only_for_what_it_has_declared,
    [Jun2025, Nov2025],
    |revision| {
        let message = json!({"role": "user", "content": {"type": "text", "text": "Hello."}});
        let pushed = Step::Request {
            method: "sampling/createMessage".into(),
            params: Some(raw(json!({"messages": [message], "maxTokens": 9}))),
        };
        let world = World::with_servers([("pushy", Fake::tool("think", [pushed]))]);

        claim("requirement:server.lifecycle.keeps-to-capabilities");
        // The instance is started for a caller that has a model, so only the gateway can refuse.
        let mut able = world.raw_client(Via::Sse, revision, json!({"sampling": {}}));
        able.begin(1, CALL, json!({"name": "pushy_think"}));
        let mut heard = std::iter::repeat_with(|| able.receive());
        let question = heard.find(|it| it.json.get("id").is_some()).unwrap();
        assert_eq!(question.json["method"], "sampling/createMessage");
        able.refuse(&question, -1);
        able.response(1);
        let mut unable = world.raw_client(Via::Sse, revision, json!({}));
        unable.begin(1, CALL, json!({"name": "pushy_think"}));
        while let Some(method) = unable.receive().json["method"].as_str() {
            assert!(method.starts_with("notifications/"), "{method}");
        }
    }
);

fn declaring_little(revision: Revision) -> World {
    let declared = json!({"tools": {}, "prompts": {}, "resources": {"subscribe": false}});
    let fake = Fake::tools(["work"])
        .with(Item::prompt("trip"))
        .with(Item::resource("note://a"))
        .script(|script| script.capabilities = declared.as_object().cloned());
    passing_through(fake.revision(revision))
}

each_revision!(
    a_server_gets_only_what_was_negotiated,
    [Jun2025, Nov2025],
    |revision| {
        let world = declaring_little(revision);
        let mut modern = in_order(&world, Revision::Jul2026);
        modern.log_level("debug");
        let call = json!({"name": "work", "task": {}, "inputResponses": {}});

        claim("requirement:client.lifecycle.keeps-to-version");
        assert_eq!(modern.request(CALL, call).text(), "work");

        let sent = world.fake().received(CALL);
        assert_eq!(sent[0].params(), &json!({"name": "work", "arguments": {}}));
        assert!(world.fake().received("logging/setLevel").is_empty());
    }
);

each_revision!(
    a_server_is_asked_for_nothing_that_it_has_not_declared,
    [Jun2025, Nov2025],
    |revision| {
        let world = declaring_little(revision);
        let bare = world.add_server("bare", Fake::tools(["work"]).revision(revision));
        let mut mcp = world.raw_client(Via::Http, revision, json!({}));
        let note = json!({"uri": "mcpx://fake/note://a"});
        mcp.request("resources/read", &note).result();

        claim("requirement:client.lifecycle.keeps-to-capabilities");
        let reference = json!({"type": "ref/prompt", "name": "fake_trip"});
        let params = json!({"ref": reference, "argument": {"name": "city", "value": ""}});
        let suggested = mcp.request("completion/complete", params);
        assert_eq!(suggested.result()["completion"]["values"], json!([]));
        let refused = mcp.request("resources/subscribe", &note);
        assert_eq!(refused.error()["code"], -32601);
        let unknown = mcp.request("resources/read", json!({"uri": "mcpx://bare/note://a"}));
        assert_eq!(unknown.error()["code"], -32002);
        for method in ["completion/complete", "resources/subscribe"] {
            assert!(world.fake().received(method).is_empty(), "{method}");
        }
        assert!(bare.received("resources/read").is_empty());
    }
);

#[test]
fn a_task_is_not_cancelled_at_a_server_that_does_not_declare_that() {
    let declared = json!({"tools": {}, "tasks": {"requests": {"tools": {"call": {}}}}});
    let slow = Item::tool("slow").task(TaskSupport::Required);
    let fake = Fake::tools(["work"]).with(slow.steps([Step::Hang]));
    let fake = fake.script(|script| script.capabilities = declared.as_object().cloned());
    let world = passing_through(fake);
    let mut mcp = in_order(&world, Revision::Nov2025);
    mcp.begin(1, CALL, json!({"name": "slow"}));
    world.fake().wait_for(1, "tasks/get");

    claim("requirement:client.lifecycle.keeps-to-capabilities");
    mcp.cancel(1);
    assert!(soon_received(&world, &mut mcp, "tasks/cancel").is_empty());
}

each_revision!(
    a_server_that_picks_an_unknown_version_is_left,
    [Jun2025, Nov2025],
    |revision| {
        let world = World::with_server(Fake::tools(["work"]).revision(revision));
        let hello = json!({"protocolVersion": "2025-07-01", "capabilities": {"tools": {}}});
        let odd = Fake::tools(["work"]).on("initialize", [Step::Result(raw(hello))]);
        let odd = world.add_server("odd", odd.revision(revision));
        assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "work\n");

        claim("requirement:client.lifecycle.leaves-unknown-version");
        (world.mcpx(["call", "odd.work"]).assert().code(1)).stderr(contains("2025-07-01"));
        wait_until("the server's input to end", || {
            odd.events().contains(&Event::EndOfInput)
        });
        assert!(odd.received("notifications/initialized").is_empty());
        assert!(odd.received("tools/list").is_empty());
    }
);

#[test]
fn the_stateless_revision_is_spoken_whole_on_both_sides() {
    let steps = [Step::ask_roots(), Step::Show("new".into())];
    let fake = Fake::tool("work", steps).with(Item::tool("new").hidden());
    let world = passing_through(fake.revision(Revision::Jul2026));

    claim("requirement:server.discovery.answered");
    let found = introduction(&world, Revision::Jul2026);
    assert_eq!(found["supportedVersions"][0], "2026-07-28");
    assert!(found["capabilities"]["tools"].is_object());

    claim("requirement:server.versioning.unsupported");
    let mut mcp = in_order(&world, Revision::Jul2026);
    let future = json!({"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}});
    let refusal = mcp.request("tools/list", future);
    assert_eq!(refusal.error()["code"], -32022);
    let data = json!({"supported": found["supportedVersions"], "requested": "2099-01-01"});
    assert_eq!(refusal.error()["data"], data);

    // Each pattern in turn: a subscription, and a request with a second round.
    claim("requirement:server.lifecycle.base-protocol");
    claim("requirement:client.lifecycle.base-protocol");
    mcp.watch([]);
    let reply = mcp.request_answering(CALL, json!({"name": "work"}), |_| json!({"roots": []}));
    assert_eq!(reply.text(), r#"{"roots":[]}"#);
    mcp.wait_for("notifications/tools/list_changed");
    let counts = ["server/discover", "subscriptions/listen", CALL];
    assert_eq!(counts.map(|it| world.fake().received(it).len()), [1, 1, 2]);
}

/// The keys of `extensions`, each of which must be a prefix and a name.
#[track_caller]
fn assert_well_named(capabilities: &Value) {
    let names = Vec::from_iter(capabilities["extensions"].as_object().unwrap().keys());
    assert!(!names.is_empty());
    for name in names {
        let own = name.strip_prefix("io.modelcontextprotocol/");
        let is_word = |own: &str| !own.is_empty() && own.chars().all(|it| it.is_ascii_lowercase());
        assert!(own.is_some_and(is_word), "{name}");
    }
}

#[test]
fn extensions_are_well_named_and_used_only_where_both_sides_have_them() {
    let odd = json!({"tools": {}, "extensions": {"bare": {}}});
    let plain =
        Fake::tools(["work"]).script(|script| script.capabilities = odd.as_object().cloned());
    let world = passing_through(plain.revision(Revision::Jul2026));
    let tasked = Fake::new().with(Item::tool("work").task(TaskSupport::Required));
    world.add_server("tasked", tasked.revision(Revision::Jul2026));

    claim("requirement:server.versioning.extension-names");
    assert_well_named(&introduction(&world, Revision::Jul2026)["capabilities"]);

    let extensions = json!({"bare": {}, "io.modelcontextprotocol/tasks": {}});
    let mut able = world.client_with(
        Via::Http,
        Revision::Jul2026,
        json!({"extensions": extensions}),
    );
    world.set("tasks.after", "1h");
    claim("requirement:client.versioning.extension-fallback");
    claim("requirement:client.versioning.extension-names");
    assert_eq!(able.call("work", "{}").text(), "work");
    able.request("skills/list", "{}").result();
    assert!(world.fake().received("skills/list").is_empty());
    let sent = world.fake().received(CALL);
    assert_well_named(&sent[0].params()["_meta"]["io.modelcontextprotocol/clientCapabilities"]);

    claim("requirement:server.versioning.extension-fallback");
    let mut unable = world.raw_client(Via::Http, Revision::Jul2026, json!({}));
    assert_eq!(unable.call("tasked_work", "{}").text(), "work");
    assert_eq!(
        unable.request("tasks/get", json!({"taskId": "t"})).error()["code"],
        -32021
    );
}
