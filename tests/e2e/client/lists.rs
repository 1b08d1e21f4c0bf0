use mcpx_harness::{Fake, Item, Mcp, Revision, Step, Value, Via, each_revision, json};

use super::{caller, each, passing_through};

const UPDATED: &str = "notifications/resources/updated";

fn fresh_for_a_minute(fake: Fake, revision: Revision) -> Fake {
    let fake = fake.revision(revision);
    fake.script(|script| script.ttl_ms = 60_000)
}

fn sizes(mcp: &mut Mcp) -> [usize; 3] {
    ["tools", "prompts", "resources"].map(|list| mcp.list(&format!("{list}/list"), list).len())
}

each_revision!(
    prompts_resources_and_completions_are_relayed,
    all,
    |revision| {
        let fake = Fake::new()
            .with(Item::prompt("advice").completes("topic", ["rust"]))
            .with(Item::resource("note://a"))
            .with(Item::template("note://{name}/b"));
        let world = passing_through(fake.revision(revision));
        let mut mcp = caller(&world, json!({}));
        let reference = json!({"type": "ref/prompt", "name": "advice"});
        let completion = json!({"ref": reference, "argument": {"name": "topic", "value": "r"}});
        for (method, params, pointer, expected) in [
            (
                "prompts/get",
                json!({"name": "advice"}),
                "/messages/0/content/text",
                "advice",
            ),
            (
                "resources/read",
                json!({"uri": "note://a"}),
                "/contents/0/text",
                "note://a",
            ),
            (
                "resources/templates/list",
                json!({}),
                "/resourceTemplates/0/name",
                "note://{name}/b",
            ),
            (
                "completion/complete",
                completion,
                "/completion/values/0",
                "rust",
            ),
        ] {
            let reply = mcp.request(method, params);
            assert_eq!(
                reply.result().pointer(pointer),
                Some(&json!(expected)),
                "{reply:?}"
            );
        }
    }
);

each_revision!(a_list_is_fetched_again_when_it_changes, all, |revision| {
    let fake = Fake::tool(
        "grow",
        ["t", "p", "note://r"].map(|name| Step::Show(name.into())),
    )
    .with(Item::tool("t").hidden())
    .with(Item::prompt("p").hidden())
    .with(Item::resource("note://r").hidden());
    let world = passing_through(fresh_for_a_minute(fake, revision));
    let mut mcp = caller(&world, json!({}));
    let before = sizes(&mut mcp);
    mcp.call("grow", "{}").result();
    assert_eq!(sizes(&mut mcp), before.map(|size| size + 1));
});

/// Its tool updates two resources, and then changes a list to show that it has finished.
fn updating() -> Fake {
    let updates = ["note://a", "note://b"].map(|uri| Step::Updated(uri.into()));
    let steps = updates.into_iter().chain([Step::Show("end".into())]);
    Fake::tool("update", steps)
        .with(Item::tool("end").hidden())
        .with(Item::tool("crash").steps([Step::Exit(1)]))
        .with(Item::resource("note://a"))
        .with(Item::resource("note://b"))
}

fn updates(mcp: &mut Mcp) -> Value {
    mcp.call("update", "{}").text();
    mcp.wait_for("notifications/tools/list_changed");
    each(&mcp.drain(UPDATED), "uri")
}

each_revision!(
    a_resource_is_watched_until_its_last_watcher_leaves,
    all,
    |revision| {
        let world = passing_through(updating().revision(revision));
        let [mut first, mut second] = [(); 2].map(|()| caller(&world, json!({})));
        first.watch(["note://a"]);
        second.watch(["note://a"]);
        first
            .request("resources/unsubscribe", json!({"uri": "note://a"}))
            .result();
        assert_eq!(updates(&mut second), json!(["note://a"]));

        second
            .request("resources/unsubscribe", json!({"uri": "note://a"}))
            .result();
        second
            .request("resources/subscribe", json!({"uri": "note://b"}))
            .result();
        if revision.is_modern() {
            let listens = world.fake().received("subscriptions/listen");
            let ended = world.fake().wait_for(1, "notifications/cancelled");
            assert_eq!(each(&ended, "requestId"), json!([listens[1].json["id"]]));
            assert_eq!(
                listens.len(),
                3,
                "one for the lists, and one for each resource"
            );
        } else {
            let uris = |method| each(&world.fake().received(method), "uri");
            assert_eq!(uris("resources/subscribe"), json!(["note://a", "note://b"]));
            assert_eq!(uris("resources/unsubscribe"), json!(["note://a"]));
        }
    }
);

each_revision!(
    a_watched_server_that_crashes_is_started_and_watched_again,
    [Nov2025, Jul2026],
    |revision| {
        let world = passing_through(updating().revision(revision));
        let mut mcp = caller(&world, json!({}));
        mcp.watch(["note://b"]);
        mcp.call("crash", "{}");
        mcpx_harness::wait_until("a new process", || world.fake().pids().len() == 2);
        assert_eq!(updates(&mut mcp), json!(["note://b"]));
    }
);

#[test]
fn a_list_is_kept_for_as_long_as_its_server_says() {
    for (ttl_ms, fetches) in [(0, 2), (60_000, 1)] {
        let fake = Fake::tools(["work"])
            .revision(Revision::Jul2026)
            .script(|script| {
                script.ttl_ms = ttl_ms;
            });
        let world = passing_through(fake);
        let mut mcp = world.client(Via::Http, Revision::Jul2026);
        mcp.request("tools/list", "{}");
        mcp.request("tools/list", "{}");
        assert_eq!(world.fake().received("tools/list").len(), fetches);
    }
}
