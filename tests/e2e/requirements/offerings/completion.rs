use mcpx_harness::{Fake, Item, Mcp, Message, Value, World, claim, each_revision, json};

use super::{INVALID_PARAMS, KEY, assert_mentions};
use crate::requirements::route::{Route, SURFACES};
use crate::tokens::{bearing, serving};

const METHOD: &str = "completion/complete";

fn trips() -> Fake {
    Fake::tools(["work"])
        .with(Item::prompt("trip").completes("city", ["Oslo", KEY]))
        .with(Item::template("map://{city}").completes("city", ["Oslo"]))
}

fn of_prompt(name: &str) -> Value {
    json!({"type": "ref/prompt", "name": name})
}

fn complete(mcp: &mut Mcp, reference: &Value) -> Message {
    let argument = json!({"name": "city", "value": ""});
    mcp.request(METHOD, json!({"ref": reference, "argument": argument}))
}

each_revision!(bad_input_is_refused_and_not_sent_on, all, |revision| {
    let world = World::with_server(trips().revision(revision));
    let (trip, city) = (
        of_prompt("fake_trip"),
        json!({"name": "city", "value": "O"}),
    );

    claim("requirement:server.completion.inputs-validated");
    claim("requirement:client.completion.inputs-validated");
    for surface in SURFACES {
        let mut mcp = surface.caller(&world, revision);
        for params in [
            json!({"argument": city}),
            json!({"ref": {"type": "ref/tool", "name": "fake_work"}, "argument": city}),
            json!({"ref": of_prompt("fake_unlisted"), "argument": city}),
            json!({"ref": {"type": "ref/resource", "uri": "mcpx://nobody/a"}, "argument": city}),
            json!({"ref": trip}),
            json!({"ref": trip, "argument": {"name": 1, "value": "O"}}),
        ] {
            assert_eq!(mcp.request(METHOD, params).error()["code"], INVALID_PARAMS);
        }
        complete(&mut mcp, &trip).result();
    }
    let unlisted = json!({"server": "fake", "prompt": "unlisted", "argument": "city"});
    let refusal = world.http().post("/v1/complete", unlisted);
    refusal.assert_status(404);
    assert_eq!(world.fake().received(METHOD).len(), SURFACES.len());
});

each_revision!(completions_past_the_rate_are_refused, all, |revision| {
    let world = World::with_server(trips().revision(revision));
    world.set("rate.completions", 1);
    let trip = of_prompt("fake_trip");
    complete(&mut Route::Raw.caller(&world, revision), &trip).result();

    claim("requirement:server.completion.rate-limited");
    claim("requirement:client.completion.rate-limited");
    for surface in SURFACES {
        let refused = complete(&mut surface.caller(&world, revision), &trip);
        assert_mentions(refused.error(), "rate.completions allows 1 a minute");
    }
    let request = json!({"server": "fake", "prompt": "trip", "argument": "city"});
    world
        .http()
        .post("/v1/complete", request)
        .assert_status(429);
    assert_eq!(world.fake().received(METHOD).len(), 1);
});

each_revision!(suggestions_need_the_whole_server, all, |revision| {
    let world = serving(trips().revision(revision));
    let ann = bearing(&world, "ann --tools fake.work");
    let map = json!({"type": "ref/resource", "uri": "mcpx://fake/map://{city}"});
    let allowed = complete(&mut Route::Raw.caller(&world, revision), &map);
    assert_eq!(allowed.result()["completion"]["values"], json!(["Oslo"]));

    claim("requirement:server.completion.access-controlled");
    claim("requirement:client.completion.access-controlled");
    for surface in SURFACES {
        let mut limited = surface.over(ann.clone(), revision, json!({}));
        for reference in [&of_prompt("fake_trip"), &map] {
            assert_eq!(
                complete(&mut limited, reference).error()["code"],
                INVALID_PARAMS
            );
        }
    }
    assert_eq!(world.fake().received(METHOD).len(), 1);
});

each_revision!(completion_gives_no_secret_away, all, |revision| {
    let world = serving(trips().revision(revision));
    world.set("mcpServers.fake.env", json!({"API_KEY": KEY}));
    let ann = bearing(&world, "ann --tools fake.work");

    claim("requirement:server.completion.discloses-nothing");
    claim("requirement:client.completion.discloses-nothing");
    for surface in SURFACES {
        let mut limited = surface.over(ann.clone(), revision, json!({}));
        let [real, made_up] =
            ["fake_trip", "fake_trap"].map(|it| complete(&mut limited, &of_prompt(it)));
        assert_eq!(real.error(), made_up.error());
        let suggested = complete(
            &mut surface.caller(&world, revision),
            &of_prompt("fake_trip"),
        );
        assert_mentions(suggested.result(), "Oslo");
        assert!(!suggested.raw.contains(KEY), "{suggested:?}");
    }
    let request = json!({"server": "fake", "prompt": "trip", "argument": "city"});
    let suggested = world.http().post("/v1/complete", request).ok();
    assert_eq!(suggested["values"][0], "Oslo");
    assert!(!suggested.to_string().contains(KEY), "{suggested}");
    // Nothing was kept for the next caller.
    assert_eq!(world.fake().received(METHOD).len(), SURFACES.len() + 1);
});
