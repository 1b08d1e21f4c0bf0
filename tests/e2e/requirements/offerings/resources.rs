use mcpx_harness::{Fake, Item, Mcp, Message, Revision, World, claim, each_revision, json};

use super::{INTERNAL, INVALID_PARAMS, assert_mentions, between, caller, giving};
use crate::column;

const MODERN: Revision = Revision::Jul2026;

fn read(mcp: &mut Mcp, uri: &str) -> Message {
    mcp.request("resources/read", json!({"uri": uri}))
}

each_revision!(what_is_no_uri_reaches_no_server, all, |revision| {
    let fake = Fake::new()
        .with(Item::template("note://{id}"))
        .with(Item::template("memo-{id}"))
        .with(Item::resource("odd name"));
    let (world, mut mcp) = between(revision, fake);

    claim("requirement:server.resources.uris-validated");
    for uri in [
        "no scheme",
        "mcpx://fake/",
        "1:a",
        "mcpx://fake/note://a\r\nb",
    ] {
        let reply = read(&mut mcp, uri);
        assert_eq!(reply.error()["code"], INVALID_PARAMS);
        assert_mentions(reply.error(), "is no URI");
    }
    assert!(world.fake().received("resources/read").is_empty());
    for uri in ["note://a", "memo-1", "odd name"] {
        assert_eq!(read(&mut mcp, uri).result()["contents"][0]["uri"], uri);
    }
});

each_revision!(a_blob_is_base64, all, |revision| {
    let blob = |uri, blob| {
        let result = json!({"contents": [{"uri": uri, "blob": blob}]});
        giving(Item::resource(uri), result)
    };
    let fake = Fake::new()
        .with(blob("bin://loose", "data:image/png;base64,AP\r\n8"))
        .with(blob("bin://bytes", "\u{0}\u{ff}"));
    let (world, mut mcp) = between(revision, fake);

    claim("requirement:server.resources.binary-encoded");
    assert_eq!(
        read(&mut mcp, "bin://loose").result()["contents"][0]["blob"],
        "AP8="
    );
    assert_eq!(read(&mut mcp, "bin://bytes").error()["code"], INTERNAL);
    let artifact = json!({"name": "a.bin", "base64": "AP8="});
    let artifact = world.http().post("/v1/artifacts", artifact).ok();
    let own = read(&mut mcp, artifact["uri"].as_str().unwrap());
    assert_eq!(own.result()["contents"][0]["blob"], "AP8=");
});

each_revision!(
    the_gateways_own_uris_are_valid_whatever_they_hold,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        let own = ["http://[::1]/a?b#c", "note://é 100%", "note://a%20b"];
        let fake = own
            .map(Item::resource)
            .into_iter()
            .fold(Fake::new(), Fake::with);
        let (world, mut mcp) = between(revision, fake);

        claim("requirement:server.resources.scheme-is-rfc-3986");
        let offered = [
            "mcpx://fake/http://%5B::1%5D/a?b#c",
            "mcpx://fake/note://%C3%A9%20100%25",
            "mcpx://fake/note://a%20b",
        ];
        let listed = mcp.list("resources/list", "resources");
        assert_eq!(column(&listed.into(), "uri"), json!(offered));
        for (uri, own) in offered.into_iter().zip(own) {
            let part = json!({"uri": uri, "text": own});
            assert_eq!(read(&mut mcp, uri).result()["contents"], json!([part]));
        }
        let relayed = world
            .http()
            .post("/v1/resource", json!({"uri": offered[1]}));
        assert_eq!(relayed.ok()["result"]["contents"][0]["text"], own[1]);
    }
);

#[test]
fn a_missing_resource_is_invalid_params_whoever_lacks_it() {
    let notes = || Fake::new().with(Item::resource("note://a"));
    let world = World::with_servers([
        ("old", notes()),
        ("new", notes().revision(MODERN)),
        ("none", Fake::tools(["work"])),
    ]);
    let mut mcp = caller(&world, MODERN);

    read(&mut mcp, "mcpx://old/note://a").result();
    claim("requirement:server.resources.missing-is-invalid-params");
    for uri in [
        "mcpx://old/note://b",
        "mcpx://new/note://b",
        "mcpx://none/note://b",
        "mcpx://nobody/note://a",
        "mcpx-artifact://0",
        "skill://mcpx/nothing.md",
    ] {
        assert_eq!(read(&mut mcp, uri).error()["code"], INVALID_PARAMS, "{uri}");
    }
}

#[test]
fn only_a_resource_that_exists_may_have_no_contents() {
    let fake = Fake::new()
        .with(giving(
            Item::resource("note://blank"),
            json!({"contents": []}),
        ))
        .with(giving(
            Item::template("note://{id}"),
            json!({"contents": []}),
        ));
    let world = World::with_server(fake);
    let mut mcp = caller(&world, MODERN);

    claim("requirement:server.resources.missing-is-not-empty");
    assert_eq!(
        read(&mut mcp, "note://gone").error()["code"],
        INVALID_PARAMS
    );
    assert_eq!(
        read(&mut mcp, "note://blank").result()["contents"],
        json!([])
    );
}

#[test]
fn a_file_uri_that_climbs_reaches_no_server() {
    let fake = Fake::new().with(Item::template("file:///docs/{path}"));
    let (world, mut mcp) = between(MODERN, fake);

    claim("requirement:server.resources.no-traversal");
    for uri in [
        "file:///docs/../key",
        "mcpx://fake/file:///docs/%2e%2E%2Fkey",
        "FILE:///docs/..\\key",
        "file:///docs/..",
    ] {
        assert_mentions(read(&mut mcp, uri).error(), "has `..` in its path");
    }
    let climbing = json!({"server": "fake", "uri": "file:///docs/../key"});
    world
        .http()
        .post("/v1/resource", climbing)
        .assert_status(400);
    assert!(world.fake().received("resources/read").is_empty());
    read(&mut mcp, "file:///docs/a..b").result();
}
