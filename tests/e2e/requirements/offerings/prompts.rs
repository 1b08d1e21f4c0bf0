use mcpx_harness::{Fake, Item, Revision, Value, World, claim, each_revision, json};

use super::{INVALID_PARAMS, assert_mentions, caller, giving, token_holder};
use crate::tokens::serving;

/// What a caller gets of this block, in a prompt of the newest revision.
#[track_caller]
fn relayed(revision: Revision, block: &Value) -> Value {
    let result = json!({"messages": [{"role": "user", "content": block}]});
    let fake = Fake::new().with(giving(Item::prompt("show"), result));
    let world = World::with_server(fake.revision(Revision::Jul2026));
    let reply = caller(&world, revision).request("prompts/get", json!({"name": "fake_show"}));
    reply.result()["messages"][0]["content"].clone()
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
    let mut mcp = caller(&world, revision);
    let mut limited = token_holder(&world, revision, "ann --tools fake.work");

    claim("requirement:server.prompts.validated");
    for params in [
        json!({"name": "fake_greet", "arguments": "who=Ada"}),
        json!({"name": "fake_../greet"}),
        json!({"name": ["fake_greet"]}),
    ] {
        let reply = mcp.request("prompts/get", params);
        assert_eq!(reply.error()["code"], INVALID_PARAMS);
    }
    let refused = limited.request("prompts/get", json!({"name": "fake_greet"}));
    assert_mentions(refused.error(), "is limited to");
    let posed = mcp.request("prompts/get", json!({"name": "fake_posing"}));
    assert_eq!(posed.result()["messages"], json!([]));
    assert!(!posed.raw.contains("impostor"), "{posed:?}");

    claim("requirement:client.prompts.validated");
    let arguments = json!({"who": "\"},\"name\":\"broken\"}\n"});
    mcp.request(
        "prompts/get",
        json!({"name": "fake_greet", "arguments": arguments}),
    );
    let sent = world.fake().received("prompts/get");
    assert_eq!(sent.len(), 2);
    assert_eq!(sent[1].params()["name"], "greet");
    assert_eq!(sent[1].params()["arguments"], arguments);
    let broken = json!({"server": "fake", "name": "broken"});
    world.http().post("/v1/prompt", broken).assert_status(502);
});
