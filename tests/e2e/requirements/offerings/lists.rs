//! What the gateway declares, and what it lists.

use mcpx_harness::{
    Fake, Item, Mcp, Revision, Step, Value, Via, World, claim, each_revision, json,
};

use crate::column;
use crate::requirements::route::{Route, SURFACES};

const MODERN: Revision = Revision::Jul2026;

each_revision!(all_that_is_served_is_declared, all, |revision| {
    let world = World::with_server(Fake::new().revision(revision));
    for path in ["/mcp", "/mcp?codemode=false"] {
        let mut mcp = Mcp::over_http(world.http(), path);

        claim("requirement:server.tools.declared");
        claim("requirement:server.prompts.declared");
        claim("requirement:server.resources.declared");
        if revision >= Revision::Mar2025 {
            claim("requirement:server.completion.declared");
        }
        if revision == Revision::Nov2025 {
            claim("requirement:server.tasks.declared");
        }
        let reply = if revision.is_modern() {
            (mcp.ready_at(revision, json!({}))).request("server/discover", "{}")
        } else {
            mcp.initialize(revision.as_str(), json!({}))
        };
        let declared = &reply.result()["capabilities"];
        assert!(declared["tools"].is_object(), "{declared}");
        assert!(declared["prompts"].is_object(), "{declared}");
        assert!(declared["resources"].is_object(), "{declared}");
        if revision >= Revision::Mar2025 {
            assert!(declared["completions"].is_object(), "{declared}");
        }
        if revision == Revision::Nov2025 {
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

/// The tools of `fake` that a caller can use. Code mode has a tool that lists them.
#[track_caller]
fn tools_of(route: Route, mcp: &mut Mcp) -> Value {
    let names = listed(mcp, "tools");
    if route == Route::Raw {
        return names;
    }
    assert!(names.as_array().unwrap().contains(&json!("mcpx_call")));
    let found = mcp.call("mcpx_namespaces", json!({"namespace": "fake"}));
    let found: Value = found.text().parse().unwrap();
    let tools = found["tools"].as_array().unwrap().iter();
    tools
        .map(|it| format!("fake_{}", it["name"].as_str().unwrap()))
        .collect()
}

#[test]
fn each_list_holds_what_is_there_now() {
    for route in SURFACES {
        let world = World::with_server(changing().revision(MODERN));
        let mut mcp = route.caller(&world, MODERN);

        claim("requirement:server.tools.list-is-current");
        claim("requirement:server.prompts.list-is-current");
        claim("requirement:server.resources.list-is-current");
        for age in ["old", "new"] {
            assert_eq!(
                tools_of(route, &mut mcp),
                json!(["fake_swap", format!("fake_{age}")])
            );
            assert_eq!(
                listed(&mut mcp, "prompts"),
                json!([format!("fake_{age}_prompt")])
            );
            assert_eq!(
                listed(&mut mcp, "resources"),
                json!([format!("mcpx://fake/note://{age}")])
            );
            route.call(&mut mcp, "fake_swap").text();
        }
    }
}

#[test]
fn a_connection_that_has_been_used_gets_the_lists_that_a_fresh_one_does() {
    for route in SURFACES {
        let world = World::with_server(changing().revision(MODERN));
        let mut used = match route {
            Route::Raw => world.raw_client(Via::Serve, MODERN, json!({"elicitation": {}})),
            _ => world.client_with(Via::Serve, MODERN, json!({"elicitation": {}})),
        };
        used.request("prompts/get", json!({"name": "fake_old_prompt"}));
        used.request("resources/read", json!({"uri": "note://old"}));
        route.call(&mut used, "fake_swap");

        claim("requirement:server.tools.list-ignores-connection");
        claim("requirement:server.prompts.list-ignores-connection");
        claim("requirement:server.resources.list-ignores-connection");
        for mcp in [&mut used, &mut route.caller(&world, MODERN)] {
            assert_eq!(tools_of(route, mcp), json!(["fake_swap", "fake_new"]));
            assert_eq!(listed(mcp, "prompts"), json!(["fake_new_prompt"]));
            assert_eq!(listed(mcp, "resources"), json!(["mcpx://fake/note://new"]));
        }
    }
}
