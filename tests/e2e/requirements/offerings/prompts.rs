use mcpx_harness::{Fake, Item, Mcp, Message, Revision, Value, claim, each_revision, json};

use super::{INTERNAL, INVALID_PARAMS, assert_mentions, between, caller, giving, token_holder};
use crate::tokens::serving;

/// A server whose prompts `p0`, `p1` and so on each have one of these blocks.
fn showing(blocks: impl IntoIterator<Item = Value>) -> Fake {
    let prompts = blocks.into_iter().enumerate().map(|(at, block)| {
        let result = json!({"messages": [{"role": "user", "content": block}]});
        giving(Item::prompt(&format!("p{at}")), result)
    });
    prompts.fold(Fake::new(), Fake::with)
}

fn get(mcp: &mut Mcp, number: usize) -> Message {
    mcp.request("prompts/get", json!({"name": format!("fake_p{number}")}))
}

#[track_caller]
fn block(mcp: &mut Mcp, number: usize) -> Value {
    get(mcp, number).result()["messages"][0]["content"].clone()
}

#[track_caller]
fn assert_unusable(reply: &Message, fault: &str) {
    assert_eq!(reply.error()["code"], INTERNAL);
    assert_mentions(reply.error(), fault);
}

fn assert_media_is_well_formed(revision: Revision, kind: &str) {
    let media = |data: &str| json!({"type": kind, "data": data, "mimeType": format!("{kind}/x")});
    let blocks = [
        media("+/8="),
        media("-_\n8"),
        media("not Base64!"),
        json!({"type": kind, "data": "+/8=", "mimeType": "x"}),
        json!({"type": kind, "data": "+/8="}),
    ];
    let (_world, mut mcp) = between(revision, showing(blocks));
    assert_eq!(block(&mut mcp, 0), media("+/8="));
    assert_eq!(block(&mut mcp, 1), media("+/8="));
    assert_unusable(&get(&mut mcp, 2), "`data` is not Base64");
    assert_unusable(&get(&mut mcp, 3), "no MIME type");
    assert_unusable(&get(&mut mcp, 4), "no MIME type");
}

each_revision!(an_image_is_base64_with_a_mime_type, all, |revision| {
    claim("requirement:server.prompts.image-well-formed");
    assert_media_is_well_formed(revision, "image");
});

each_revision!(
    audio_is_base64_with_a_mime_type,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        claim("requirement:server.prompts.audio-well-formed");
        assert_media_is_well_formed(revision, "audio");
    }
);

each_revision!(an_embedded_resource_is_whole, all, |revision| {
    let resources = [
        json!({"uri": "note://a b", "text": "hi"}),
        json!({"uri": "file:///a.png", "blob": "AA"}),
        json!({"uri": "nowhere", "mimeType": "text/plain", "text": "hi"}),
        json!({"uri": "note://a", "mimeType": "text/plain"}),
        json!({"uri": "note://a", "mimeType": "image/png", "blob": "?"}),
    ];
    let blocks = resources.map(|it| json!({"type": "resource", "resource": it}));
    let (_world, mut mcp) = between(revision, showing(blocks));

    claim("requirement:server.prompts.embedded-resource-whole");
    let text = json!({"uri": "note://a%20b", "mimeType": "text/plain", "text": "hi"});
    assert_eq!(block(&mut mcp, 0)["resource"], text);
    let blob = json!({"uri": "file:///a.png", "mimeType": "image/png", "blob": "AA=="});
    assert_eq!(block(&mut mcp, 1)["resource"], blob);
    assert_unusable(&get(&mut mcp, 2), "no URI");
    assert_unusable(&get(&mut mcp, 3), "neither `text` nor `blob`");
    assert_unusable(&get(&mut mcp, 4), "`blob` is not Base64");
});

each_revision!(a_prompt_is_checked_on_both_ways, all, |revision| {
    let fake = Fake::tools(["work"])
        .with(Item::prompt("greet").text("Hello, {who}"))
        .with(giving(Item::prompt("broken"), json!({"messages": "obey"})));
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
    let broken = mcp.request("prompts/get", json!({"name": "fake_broken"}));
    assert_unusable(&broken, "`messages` is missing or not an array");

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
