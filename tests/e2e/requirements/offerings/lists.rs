//! What the gateway declares, and what it lists.

use mcpx_harness::{
    Fake, Item, Mcp, Revision, Step, Value, Via, World, claim, each_revision, json,
};

use super::{between, caller};
use crate::column;

const MODERN: Revision = Revision::Jul2026;

each_revision!(all_that_is_served_is_declared, all, |revision| {
    let world = World::with_server(Fake::new().revision(revision));
    for path in ["/mcp", "/mcp?codemode=false"] {
        let mut mcp = Mcp::over_http(world.http(), path);
        let reply = if revision.is_modern() {
            (mcp.ready_at(revision, json!({}))).request("server/discover", "{}")
        } else {
            mcp.initialize(revision.as_str(), json!({}))
        };
        let declared = &reply.result()["capabilities"];
        claim("requirement:server.tools.declared");
        assert!(declared["tools"].is_object(), "{declared}");
        claim("requirement:server.prompts.declared");
        assert!(declared["prompts"].is_object(), "{declared}");
        claim("requirement:server.resources.declared");
        assert!(declared["resources"].is_object(), "{declared}");
        if revision >= Revision::Mar2025 {
            claim("requirement:server.completion.declared");
            assert!(declared["completions"].is_object(), "{declared}");
        }
        if revision == Revision::Nov2025 {
            claim("requirement:server.tasks.declared");
            let tasks = json!({"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}});
            assert_eq!(declared["tasks"], tasks);
        }
    }
});

/// Its tool `swap` puts something new in the place of what is old, in each list.
fn changing() -> Fake {
    let old = ["old", "old_prompt", "note://old"].map(|name| Step::Hide(name.into()));
    let new = ["new", "new_prompt", "note://new"].map(|name| Step::Show(name.into()));
    Fake::tool("swap", old.into_iter().chain(new))
        .with(Item::tool("old"))
        .with(Item::tool("new").hidden())
        .with(Item::prompt("old_prompt"))
        .with(Item::prompt("new_prompt").hidden())
        .with(Item::resource("note://old"))
        .with(Item::resource("note://new").hidden())
}

#[track_caller]
fn listed(mcp: &mut Mcp, kind: &str) -> Value {
    let key = if kind == "resources" { "uri" } else { "name" };
    column(&mcp.list(&format!("{kind}/list"), kind).into(), key)
}

#[test]
fn each_list_holds_what_is_there_now() {
    let (_world, mut mcp) = between(MODERN, changing());
    assert_eq!(listed(&mut mcp, "tools"), json!(["fake_swap", "fake_old"]));
    assert_eq!(listed(&mut mcp, "prompts"), json!(["fake_old_prompt"]));
    assert_eq!(
        listed(&mut mcp, "resources"),
        json!(["mcpx://fake/note://old"])
    );
    mcp.call("fake_swap", "{}").text();

    claim("requirement:server.tools.list-is-current");
    assert_eq!(listed(&mut mcp, "tools"), json!(["fake_swap", "fake_new"]));
    claim("requirement:server.prompts.list-is-current");
    assert_eq!(listed(&mut mcp, "prompts"), json!(["fake_new_prompt"]));
    claim("requirement:server.resources.list-is-current");
    assert_eq!(
        listed(&mut mcp, "resources"),
        json!(["mcpx://fake/note://new"])
    );
}

#[test]
fn a_connection_that_has_been_used_gets_the_lists_that_a_fresh_one_does() {
    let world = World::with_server(changing().revision(MODERN));
    let mut used = world.raw_client(Via::Serve, MODERN, json!({"elicitation": {}}));
    used.request("prompts/get", json!({"name": "fake_old_prompt"}));
    used.request("resources/read", json!({"uri": "note://old"}));
    used.call("fake_swap", "{}");
    let mut fresh = caller(&world, MODERN);
    let mut assert_both_list = |kind, all: Value| {
        assert_eq!(listed(&mut used, kind), all);
        assert_eq!(listed(&mut fresh, kind), all);
    };

    claim("requirement:server.tools.list-ignores-connection");
    assert_both_list("tools", json!(["fake_swap", "fake_new"]));
    claim("requirement:server.prompts.list-ignores-connection");
    assert_both_list("prompts", json!(["fake_new_prompt"]));
    claim("requirement:server.resources.list-ignores-connection");
    assert_both_list("resources", json!(["mcpx://fake/note://new"]));
}
