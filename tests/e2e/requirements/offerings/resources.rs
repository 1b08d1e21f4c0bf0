use mcpx_harness::{Fake, Item, Mcp, Message, Revision, World, claim, each_revision, json};

use super::{INVALID_PARAMS, assert_mentions, giving};
use crate::column;
use crate::requirements::route::SURFACES;

const MODERN: Revision = Revision::Jul2026;

fn read(mcp: &mut Mcp, uri: &str) -> Message {
    mcp.request("resources/read", json!({"uri": uri}))
}

/// A caller on each surface.
fn callers(world: &World, revision: Revision) -> [Mcp; 2] {
    SURFACES.map(|surface| surface.caller(world, revision))
}

each_revision!(
    a_uri_that_leads_nowhere_reaches_no_server,
    all,
    |revision| {
        let fake = Fake::new().with(Item::template("note://{id}"));
        let world = World::with_server(fake.revision(revision));

        claim("requirement:server.resources.uris-validated");
        for mut mcp in callers(&world, revision) {
            for params in [json!({}), json!({"uri": ["note://a"]})] {
                let reply = mcp.request("resources/read", params);
                assert_eq!(reply.error()["code"], INVALID_PARAMS);
            }
            for uri in ["mcpx://nobody/note://a", "mcpx-artifact://../token"] {
                assert_mentions(read(&mut mcp, uri).error(), "unknown");
            }
            let sound = read(&mut mcp, "note://a");
            assert_eq!(sound.result()["contents"][0]["uri"], "note://a");
        }
        assert_eq!(
            world.fake().received("resources/read").len(),
            SURFACES.len()
        );
    }
);

#[test]
fn no_uri_makes_the_gateway_open_a_file() {
    let world = World::with_server(Fake::new().with(Item::resource("file:///docs/a")));
    let file = world.write("private.txt", "private-text");
    let climb = format!("{}{}", "/..".repeat(16), file.display());

    claim("requirement:server.resources.no-traversal");
    for mut mcp in callers(&world, MODERN) {
        let sound = read(&mut mcp, "file:///docs/a");
        assert_eq!(sound.result()["contents"][0]["uri"], "file:///docs/a");
        for lead in [
            "file://",
            "mcpx://fake/file:///docs",
            "skill://mcpx",
            "mcpx-artifact://0",
        ] {
            let reply = read(&mut mcp, &format!("{lead}{climb}"));
            assert_eq!(reply.error()["code"], INVALID_PARAMS);
            assert!(!reply.raw.contains("private-text"), "{reply:?}");
        }
    }
}

each_revision!(a_blob_is_base64, all, |revision| {
    let result = json!({"contents": [{"uri": "bin://a", "blob": "AP8="}]});
    let fake = Fake::new().with(giving(Item::resource("bin://a"), result));
    let world = World::with_server(fake.revision(revision));
    let artifact = json!({"name": "a.bin", "base64": "AP8="});
    let artifact = world.http().post("/v1/artifacts", artifact).ok();

    claim("requirement:server.resources.binary-encoded");
    for mut mcp in callers(&world, revision) {
        for uri in [artifact["uri"].as_str().unwrap(), "bin://a"] {
            assert_eq!(read(&mut mcp, uri).result()["contents"][0]["blob"], "AP8=");
        }
    }
});

each_revision!(
    a_servers_valid_uri_is_valid_inside_the_gateways,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        let spellings = [
            ("http://[::1]/a", "http://%5B::1%5D/a"),
            (
                "db://u@[FE80::a%25eth0]:5/%5Bb%5D",
                "db://u@%5BFE80::a%25eth0%5D:5/%5Bb%5D",
            ),
            ("note://%5Bdraft%5D/a?b#c", "note://%5Bdraft%5D/a?b#c"),
            ("urn:a:%5B::1%5D", "urn:a:%5B::1%5D"),
        ];
        let fake =
            (spellings.iter().map(|(own, _)| Item::resource(own))).fold(Fake::new(), Fake::with);
        let world = World::with_server(fake.revision(revision));
        let offered = spellings.map(|(_, inner)| format!("mcpx://fake/{inner}"));

        claim("requirement:server.resources.scheme-is-rfc-3986");
        for mut mcp in callers(&world, revision) {
            let listed = mcp.list("resources/list", "resources");
            assert_eq!(column(&listed.into(), "uri"), json!(offered));
            for (uri, (own, _)) in offered.iter().zip(spellings) {
                assert_eq!(read(&mut mcp, uri).result()["contents"][0]["uri"], *uri);
                let sent = world.fake().received("resources/read").pop().unwrap();
                assert_eq!(sent.params()["uri"], own);
            }
        }
    }
);

#[test]
fn an_ipv6_host_is_the_servers_own_again_on_every_path() {
    let (own, offered) = ("http://[::1]/a", "mcpx://fake/http://%5B::1%5D/a");
    let template = Item::template("http://[::1]/x/{city}").completes("city", ["Oslo"]);
    let world = World::with_server(
        Fake::new()
            .with(Item::resource(own).text("A"))
            .with(template),
    );
    assert!(world.mcpx(["resources", "fake"]).stdout().contains(offered));
    for uri in [offered, "mcpx://fake/http://%5b::1%5d/a"] {
        assert_eq!(world.mcpx(["resources", uri]).stdout().trim(), "A");
    }

    let mut mcp = world.mcp();
    mcp.watch([offered]);
    assert_eq!(
        world.fake().received("resources/subscribe")[0].params()["uri"],
        own
    );
    let listed = mcp.list("resources/templates/list", "resourceTemplates");
    assert_eq!(
        listed[0]["uriTemplate"],
        "mcpx://fake/http://%5B::1%5D/x/{city}"
    );
    let reference = json!({"type": "ref/resource", "uri": listed[0]["uriTemplate"]});
    let params = json!({"ref": reference, "argument": {"name": "city", "value": ""}});
    let reply = mcp.request("completion/complete", params);
    assert_eq!(reply.result()["completion"]["values"], json!(["Oslo"]));
}

#[test]
fn a_missing_resource_is_invalid_params_whoever_lacks_it() {
    let notes = || Fake::new().with(Item::resource("note://a"));
    let world = World::with_servers([
        ("old", notes()),
        ("new", notes().revision(MODERN)),
        ("none", Fake::tools(["work"])),
    ]);
    for mut mcp in callers(&world, MODERN) {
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
}

#[test]
fn what_is_missing_is_an_error_and_not_empty() {
    let blank = giving(Item::resource("note://blank"), json!({"contents": []}));
    let world = World::with_server(Fake::new().with(blank));

    claim("requirement:server.resources.missing-is-not-empty");
    for mut mcp in callers(&world, MODERN) {
        for uri in ["note://gone", "mcpx://nobody/note://a", "mcpx-artifact://0"] {
            assert_eq!(read(&mut mcp, uri).json.get("result"), None, "{uri}");
        }
        let blank = read(&mut mcp, "note://blank");
        assert_eq!(blank.result()["contents"], json!([]));
    }
}
