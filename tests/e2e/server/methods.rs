//! Each request, at each revision that has it.

use mcpx_harness::{Fake, Item, Level, Mcp, Revision, Step, Via, World, each_revision, json};

use super::{listed, passing_through, reaches_the_fake, tool_names};

each_revision!(
    the_handshake_declares_what_the_revision_has,
    legacy,
    |revision| {
        let world = World::new();
        let answer = Mcp::over_http(world.http(), "/mcp").initialize(revision.as_str(), json!({}));
        let result = answer.result();
        assert_eq!(result["protocolVersion"], revision.as_str());
        assert_eq!(result["serverInfo"]["name"], "mcpx");
        let declared = |name| result["capabilities"].get(name).is_some();
        assert!(declared("tools") && declared("logging"));
        assert_eq!(declared("completions"), revision >= Revision::Mar2025);
        assert_eq!(declared("extensions"), revision >= Revision::Nov2025);
    }
);

#[test]
fn a_handshake_for_another_revision_is_offered_the_newest_that_has_one() {
    let world = World::new();
    for asked in ["1999-01-01", "2026-07-28"] {
        let answer = Mcp::over_http(world.http(), "/mcp").initialize(asked, json!({}));
        assert_eq!(answer.result()["protocolVersion"], "2025-11-25");
    }
}

each_revision!(a_ping_is_answered, legacy, |revision| {
    let world = World::new();
    let answer = world.client(Via::Http, revision).request("ping", "{}");
    assert_eq!(answer.result(), &json!({}));
});

each_revision!(tools_are_listed_and_called, all, |revision| {
    let world = passing_through(Fake::new().with(Item::tool("say").text("{word}")));
    let mut mcp = world.client(Via::Http, revision);
    assert_eq!(tool_names(&mut mcp), json!(["say"]));
    assert_eq!(mcp.call("say", json!({"word": "hi"})).text(), "hi");
});

each_revision!(prompts_are_listed_got_and_completed, all, |revision| {
    let prompt = Item::prompt("trip").text("to {city}");
    let world = World::with_server(Fake::new().with(prompt.completes("city", ["Oslo", "Rome"])));
    let mut mcp = world.client(Via::Http, revision);
    let names = listed(&mut mcp, "prompts/list", "prompts", "name");
    assert_eq!(names, json!(["fake_trip"]));

    let params = json!({"name": "fake_trip", "arguments": {"city": "Oslo"}});
    let got = mcp.request("prompts/get", params);
    assert_eq!(got.result()["messages"][0]["content"]["text"], "to Oslo");

    let reference = json!({"type": "ref/prompt", "name": "fake_trip"});
    let params = json!({"ref": reference, "argument": {"name": "city", "value": "R"}});
    let completed = mcp.request("completion/complete", params);
    assert_eq!(completed.result()["completion"]["values"], json!(["Rome"]));
});

each_revision!(
    resources_and_templates_are_listed_and_read,
    all,
    |revision| {
        let fake = Fake::new().with(Item::resource("note://one").text("first"));
        let world = passing_through(fake.with(Item::template("day://{n}")));
        let mut mcp = world.client(Via::Http, revision);
        let uris = listed(&mut mcp, "resources/list", "resources", "uri");
        assert_eq!(uris, json!(["note://one"]));
        let method = "resources/templates/list";
        let templates = listed(&mut mcp, method, "resourceTemplates", "uriTemplate");
        assert_eq!(templates, json!(["day://{n}"]));

        let read = mcp.request("resources/read", json!({"uri": "note://one"}));
        assert_eq!(read.result()["contents"][0]["text"], "first");
        let missing = mcp.request("resources/read", json!({"uri": "note://two"}));
        let code = if revision.is_modern() { -32602 } else { -32002 };
        assert_eq!(missing.error()["code"], code);
    }
);

#[test]
fn templates_are_completed_over_mcp_and_v1() {
    let template = Item::template("day://{n}").completes("n", ["10", "20"]);
    let world = World::with_server(Fake::new().with(template));
    let reference = json!({"type": "ref/resource", "uri": "mcpx://fake/day://{n}"});
    let params = json!({"ref": reference, "argument": {"name": "n", "value": "2"}});
    let completed = world.mcp().request("completion/complete", params);
    assert_eq!(completed.result()["completion"]["values"], json!(["20"]));

    let body = json!({"server": "fake", "template": "day://{n}", "argument": "n", "value": "1"});
    let completed = world.http().post("/v1/complete", body).ok();
    assert_eq!(completed["values"], json!(["10"]));
    let neither = json!({"server": "fake", "argument": "n"});
    world
        .http()
        .post("/v1/complete", neither)
        .assert_status(400);
}

each_revision!(progress_comes_under_the_callers_token, all, |revision| {
    let step = Step::Progress {
        progress: 1,
        total: Some(2),
        message: None,
    };
    let world = passing_through(Fake::tool("work", [step]));
    let mut mcp = world.client(Via::Http, revision);
    mcp.request(
        "tools/call",
        json!({"name": "work", "_meta": {"progressToken": "t"}}),
    );
    let progress = Vec::from_iter(
        mcp.drain("notifications/progress")
            .iter()
            .map(|m| m.params().clone()),
    );
    assert_eq!(
        progress,
        [json!({"progressToken": "t", "progress": 1, "total": 2})]
    );
});

each_revision!(
    logs_come_from_the_level_that_was_asked_for,
    all,
    |revision| {
        let log = |level, data: &str| Step::Log {
            level,
            data: data.into(),
        };
        let steps = [log(Level::Info, "chatter"), log(Level::Error, "trouble")];
        let world = passing_through(Fake::tool("work", steps));
        let mut mcp = world.client(Via::Http, revision);
        let logs = |mcp: &mut Mcp| {
            mcp.call("work", "{}");
            let logs = mcp.drain("notifications/message");
            json!(Vec::from_iter(logs.iter().map(|log| &log.params()["data"])))
        };
        let unasked = if revision.is_modern() {
            json!([])
        } else {
            json!(["chatter", "trouble"])
        };
        assert_eq!(logs(&mut mcp), unasked);
        mcp.log_level("warning");
        assert_eq!(logs(&mut mcp), json!(["trouble"]));
    }
);

each_revision!(a_cancellation_reaches_the_server, all, |revision| {
    let world = passing_through(Fake::tool("stuck", [Step::Hang]).with(Item::tool("quick")));
    let mut mcp = world.client(Via::Sse, revision);
    assert_eq!(mcp.call("quick", "{}").text(), "quick");
    mcp.begin(1, "tools/call", json!({"name": "stuck"}));
    world.fake().wait_for(2, "tools/call");
    mcp.cancel(1);
    assert!(reaches_the_fake(&world, "notifications/cancelled"));
});

each_revision!(a_change_of_roots_reaches_the_server, legacy, |revision| {
    let world = passing_through(Fake::tools(["quick"]));
    let mut mcp = world.client_with(Via::Http, revision, json!({"roots": {"listChanged": true}}));
    assert_eq!(mcp.call("quick", "{}").text(), "quick");
    mcp.notify("notifications/roots/list_changed", "{}");
    assert!(reaches_the_fake(&world, "notifications/roots/list_changed"));
});

#[test]
fn a_long_list_comes_in_pages() {
    let names = Vec::from_iter((0..2001).map(|number| format!("t{number}")));
    let world = passing_through(Fake::tools(names.iter().map(String::as_str)));
    let mut mcp = world.mcp();
    let first = mcp.request("tools/list", "{}");
    assert_eq!(first.result()["tools"].as_array().unwrap().len(), 1000);
    assert_eq!(tool_names(&mut mcp), json!(names));
    let refused = mcp.request("tools/list", json!({"cursor": "made up"}));
    assert_eq!(refused.error()["code"], -32602);
}
