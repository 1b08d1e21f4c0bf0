use mcpx_harness::{Fake, Item, Mcp, Message, Revision, World, claim, each_revision, gap, json};

use super::{INVALID_PARAMS, assert_mentions, between, caller, giving};

const MODERN: Revision = Revision::Jul2026;

fn read(mcp: &mut Mcp, uri: &str) -> Message {
    mcp.request("resources/read", json!({"uri": uri}))
}

each_revision!(
    a_uri_that_leads_nowhere_reaches_no_server,
    all,
    |revision| {
        let (world, mut mcp) = between(revision, Fake::new().with(Item::template("note://{id}")));

        claim("requirement:server.resources.uris-validated");
        for params in [json!({}), json!({"uri": ["note://a"]})] {
            let reply = mcp.request("resources/read", params);
            assert_eq!(reply.error()["code"], INVALID_PARAMS);
        }
        for uri in ["mcpx://nobody/note://a", "mcpx-artifact://../token"] {
            assert_mentions(read(&mut mcp, uri).error(), "unknown");
        }
        assert!(world.fake().received("resources/read").is_empty());
        let sound = read(&mut mcp, "note://a");
        assert_eq!(sound.result()["contents"][0]["uri"], "note://a");
    }
);

each_revision!(a_blob_is_base64, all, |revision| {
    let result = json!({"contents": [{"uri": "bin://a", "blob": "AP8="}]});
    let fake = Fake::new().with(giving(Item::resource("bin://a"), result));
    let (world, mut mcp) = between(revision, fake);
    let artifact = json!({"name": "a.bin", "base64": "AP8="});
    let artifact = world.http().post("/v1/artifacts", artifact).ok();

    claim("requirement:server.resources.binary-encoded");
    for uri in [artifact["uri"].as_str().unwrap(), "bin://a"] {
        assert_eq!(read(&mut mcp, uri).result()["contents"][0]["blob"], "AP8=");
    }
});

#[test]
fn a_servers_valid_uri_is_valid_inside_the_gateways() {
    let listed = || {
        let (_world, mut mcp) = between(MODERN, Fake::new().with(Item::resource("http://[::1]/a")));
        mcp.list("resources/list", "resources").remove(0)
    };
    gap("resources.bracketed-hosts", listed, |resource| {
        assert_eq!(resource["uri"], "mcpx://fake/http://%5B::1%5D/a");
    });
}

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
fn what_is_missing_is_an_error_and_not_empty() {
    let blank = giving(Item::resource("note://blank"), json!({"contents": []}));
    let world = World::with_server(Fake::new().with(blank));
    let mut mcp = caller(&world, MODERN);

    claim("requirement:server.resources.missing-is-not-empty");
    for uri in ["note://gone", "mcpx://nobody/note://a", "mcpx-artifact://0"] {
        assert_eq!(read(&mut mcp, uri).json.get("result"), None, "{uri}");
    }
    let blank = read(&mut mcp, "note://blank");
    assert_eq!(blank.result()["contents"], json!([]));
}
