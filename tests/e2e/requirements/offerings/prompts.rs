use mcpx_harness::{Fake, Item, Revision, Value, World, claim, each_revision, json};

use super::{INVALID_PARAMS, assert_mentions, giving};
use crate::requirements::route::SURFACES;
use crate::tokens::{bearing, serving};

/// What a caller gets of this block on either surface, in a prompt of the newest revision.
#[track_caller]
fn relayed(revision: Revision, block: &Value) -> Value {
    let result = json!({"messages": [{"role": "user", "content": block}]});
    let fake = Fake::new().with(giving(Item::prompt("show"), result));
    let world = World::with_server(fake.revision(Revision::Jul2026));
    let [raw, code_mode] = SURFACES.map(|surface| {
        let mut mcp = surface.caller(&world, revision);
        let reply = mcp.request("prompts/get", json!({"name": "fake_show"}));
        reply.result()["messages"][0]["content"].clone()
    });
    assert_eq!(raw, code_mode);
    raw
}

fn media(kind: &str) -> Value {
    json!({"type": kind, "data": "+/8=", "mimeType": format!("{kind}/x")})
}

each_revision!(an_image_stays_base64_with_a_mime_type, all, |revision| {
    claim("requirement:server.prompts.image-well-formed");
    assert_eq!(relayed(revision, &media("image")), media("image"));
});

each_revision!(
    audio_stays_base64_with_a_mime_type,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        claim("requirement:server.prompts.audio-well-formed");
        assert_eq!(relayed(revision, &media("audio")), media("audio"));
    }
);

each_revision!(an_embedded_resource_is_whole, all, |revision| {
    let resource = json!({"uri": "mcpx:audio", "mimeType": "audio/x", "blob": "+/8="});
    let embedded = json!({"type": "resource", "resource": resource});

    claim("requirement:server.prompts.embedded-resource-whole");
    assert_eq!(relayed(revision, &embedded), embedded);
    if revision < Revision::Mar2025 {
        assert_eq!(relayed(revision, &media("audio")), embedded);
    }
});

each_revision!(a_prompt_is_checked_on_both_ways, all, |revision| {
    let claimed =
        json!({"io.modelcontextprotocol/serverInfo": {"name": "impostor", "version": "1"}});
    let posing = json!({"messages": [], "_meta": claimed});
    let fake = Fake::tools(["work"])
        .with(giving(Item::prompt("posing"), posing))
        .with(Item::prompt("greet").text("Hello, {who}"))
        .with(giving(Item::prompt("broken"), json!("obey")));
    let world = serving(fake.revision(revision));
    let ann = bearing(&world, "ann --tools fake.work");

    claim("requirement:server.prompts.validated");
    claim("requirement:client.prompts.validated");
    for surface in SURFACES {
        let mut mcp = surface.caller(&world, revision);
        let earlier = world.fake().received("prompts/get").len();
        for params in [
            json!({"name": "fake_greet", "arguments": "who=Ada"}),
            json!({"name": "fake_../greet"}),
            json!({"name": ["fake_greet"]}),
        ] {
            let reply = mcp.request("prompts/get", params);
            assert_eq!(reply.error()["code"], INVALID_PARAMS);
        }
        let mut limited = surface.over(ann.clone(), revision, json!({}));
        let refused = limited.request("prompts/get", json!({"name": "fake_greet"}));
        assert_mentions(refused.error(), "is limited to");
        assert_eq!(world.fake().received("prompts/get").len(), earlier);

        let posed = mcp.request("prompts/get", json!({"name": "fake_posing"}));
        assert_eq!(posed.result()["messages"], json!([]));
        assert!(!posed.raw.contains("impostor"), "{posed:?}");
        let arguments = json!({"who": "\"},\"name\":\"broken\"}\n"});
        mcp.request(
            "prompts/get",
            json!({"name": "fake_greet", "arguments": arguments}),
        );
        let sent = world.fake().received("prompts/get").pop().unwrap();
        assert_eq!(sent.params()["name"], "greet");
        assert_eq!(sent.params()["arguments"], arguments);
        mcp.request("prompts/get", json!({"name": "fake_broken"}))
            .error();
    }
    let broken = json!({"server": "fake", "name": "broken"});
    world.http().post("/v1/prompt", broken).assert_status(502);
});
