//! The caching hints of 2026-07-28, given and heeded.

use mcpx_harness::{
    ANY_PORT, Fake, Item, Mcp, Revision, Step, Via, World, claim, json, raw, setup,
};

use super::{CALL, in_order};
use crate::client::passing_through;

const MODERN: Revision = Revision::Jul2026;
const READ: &str = "resources/read";

/// It calls all that it gives fresh for an hour.
fn lasting(fake: Fake, scope: &str) -> Fake {
    let fake = fake.revision(MODERN);
    fake.script(|script| (script.ttl_ms, script.cache_scope) = (3_600_000, Some(scope.into())))
}

#[test]
fn each_cacheable_result_has_hints_whatever_its_server_gave() {
    let odd =
        json!({"contents": [{"uri": "note://odd", "text": ""}], "ttlMs": -5, "cacheScope": "all"});
    let fake = Fake::new().with(Item::resource("note://a"));
    let world =
        passing_through(fake.with(Item::resource("note://odd").steps([Step::Result(raw(odd))])));
    let mut mcp = world.client(Via::Http, MODERN);
    let plain = [
        "server/discover",
        "tools/list",
        "prompts/list",
        "resources/list",
        "resources/templates/list",
    ];
    let reads = ["note://a", "note://odd"].map(|uri| (READ, json!({"uri": uri})));

    for (method, params) in plain
        .map(|method| (method, json!({})))
        .into_iter()
        .chain(reads)
    {
        claim("requirement:server.caching.hints");
        claim("requirement:server.caching.ttl-not-negative");
        let reply = mcp.request(method, params);
        assert!(reply.result().get("ttlMs").is_some(), "{reply:?}");
        assert_eq!(reply.result()["cacheScope"], "private", "{reply:?}");
        assert!(reply.result()["ttlMs"].is_u64(), "{reply:?}");
        assert_ne!(reply.result()["contents"], json!([]));
    }
}

#[test]
fn a_lists_pages_have_one_scope_though_its_servers_change_between_them() {
    let names = Vec::from_iter((0..1001).map(|at| format!("t{at}")));
    let world = passing_through(lasting(
        Fake::tools(names.iter().map(String::as_str)),
        "public",
    ));
    world.add_server("own", lasting(Fake::tools(["mine"]), "private"));
    let mut mcp = world.client(Via::Http, MODERN);

    claim("requirement:server.caching.one-scope-for-all-pages");
    let first = mcp.request("tools/list", "{}");
    let cursor = first.result().get("nextCursor").expect("a second page");
    world.set("mcp.passthrough", "fake,own");
    let second = mcp.request("tools/list", json!({"cursor": cursor}));

    assert_eq!(second.result()["tools"][1]["name"], "mine");
    assert_eq!(
        [first, second].map(|it| it.result()["cacheScope"].clone()),
        ["private"; 2]
    );
}

#[test]
fn what_a_server_calls_public_is_still_kept_from_a_limited_token() {
    let fake = Fake::tools(["open", "closed"]).with(Item::resource("note://a"));
    let world = passing_through(lasting(fake, "public"));
    world.set("daemon.port", ANY_PORT);
    let create = "auth token create ci --level call --tools fake.open".split(' ');
    let token = setup(|| world.mcpx(create).stdout());
    let limited = Mcp::over_http(world.tcp().bearer(token.trim()), "/mcp");
    let mut limited = limited.ready_at(MODERN, json!({}));

    claim("requirement:server.caching.public-only-if-shareable");
    let whole = world.client(Via::Http, MODERN).request("tools/list", "{}");
    let part = limited.request("tools/list", "{}");

    assert_eq!(whole.result()["cacheScope"], "public");
    assert_eq!(part.result()["cacheScope"], "private");
    claim("requirement:server.caching.scope-is-no-access-control");
    assert_eq!(
        crate::column(&part.result()["tools"], "name"),
        json!(["open"])
    );
    limited.call("closed", "{}").error();
    limited.request(READ, json!({"uri": "note://a"})).error();
    assert!(world.fake().received(CALL).is_empty() && world.fake().received(READ).is_empty());
}

#[test]
fn a_result_that_took_a_second_round_is_not_kept() {
    let fake = Fake::new().with(Item::resource("ask://roots").steps([Step::ask_roots()]));
    let world = passing_through(lasting(fake, "public"));
    let mut mcp = in_order(&world, Revision::Nov2025);

    claim("requirement:client.caching.no-retried-results");
    for root in ["file:///one", "file:///two"] {
        let roots = json!({"roots": [{"uri": root}]});
        let reply = mcp.request_answering(READ, json!({"uri": "ask://roots"}), |_| roots.clone());
        assert!(reply.result()["contents"].to_string().contains(root));
    }
}

#[test]
fn a_fresh_result_answers_no_other_request() {
    let fake = Fake::tools(["tool"])
        .with(Item::prompt("prompt"))
        .with(Item::template("note://{name}").text("{name}"));
    let world = passing_through(lasting(fake, "public"));
    let mut mcp = in_order(&world, Revision::Nov2025);

    claim("requirement:client.caching.same-request-only");
    for name in ["a", "b"] {
        let reply = mcp.request(READ, json!({"uri": format!("note://{name}")}));
        assert_eq!(reply.result()["contents"][0]["text"], name);
    }
    for (list, name) in [("tools", "tool"), ("prompts", "prompt")] {
        assert_eq!(mcp.list(&format!("{list}/list"), list)[0]["name"], name);
    }
}

#[test]
fn a_private_list_is_not_kept_for_another_login() {
    let world = World::with_server(lasting(Fake::tools(["work"]), "private").oauth(json!({})));

    claim("requirement:client.caching.private-to-its-login");
    for login in ["0001", "0002"] {
        world.log_in("fake");
        assert!(world.mcpx(["ls", "fake"]).stdout().contains("work"));
        let last = world.fake().headers("tools/list").pop().unwrap();
        assert_eq!(
            last["authorization"],
            format!("Bearer access-token-{login}")
        );
    }
}
