//! The roots that a server is told of.

use std::path::Path;

use mcpx_harness::Revision::Nov2025;
use mcpx_harness::{
    Fake, Message, Step, Value, World, claim, contains, each_revision, json, wait_until,
};

use super::{answers, asked, asked_of_all, asking, assert_declared, assert_delivered};

fn roots(uri: &str) -> Value {
    json!({"roots": [{"uri": "file:///first"}, {"uri": uri, "name": "Second"}]})
}

fn own_root(world: &World) -> Value {
    json!({"roots": [{"uri": format!("file://{}", world.work_dir().display()), "name": "work"}]})
}

/// The roots that the server is told of in a call from this directory.
fn told_from(world: &World, directory: &Path) -> Vec<Value> {
    let earlier = answers(world).len();
    let http = world.http().header("x-mcpx-cwd", directory.display());
    let call = json!({"server": "fake", "tool": "ask"});
    drop(http.post("/v1/call", call).text());
    let told = answers(world).split_off(earlier).into_iter();
    told.flat_map(|it| it["roots"].as_array().unwrap().clone())
        .collect()
}

each_revision!(no_root_climbs_out_of_its_directory, all, |revision| {
    let world = asking(revision, Step::ask_roots());
    let sound = roots("file:///a/..b/c../...");
    let mut mixed = sound.clone();
    let climbing = [
        "file:///a/../b",
        "file:///a/..",
        "file:///a/%2e%2E/b",
        "file:///a%2F..%2Fb",
        "file:///a\\..\\b",
        "file:///a/.\t./b",
        "file:///a/..?b",
    ];
    let listed = mixed["roots"].as_array_mut().unwrap();
    listed.extend(climbing.map(|uri| json!({"uri": uri})));

    claim("requirement:client.roots.no-traversal");
    let count = asked_of_all(&world, &mixed).len();
    assert_eq!(answers(&world), vec![sound; count]);
    let log = world.mcpx(["log"]).assert();
    log.stdout(contains("left out the root"));
    let own = told_from(&world, &world.work_dir().join("../home/../work"));
    assert_eq!(json!({"roots": own}), own_root(&world));
});

#[test]
fn a_server_that_asks_as_it_starts_gets_no_climbing_root() {
    // The call stays open, since its end would withdraw the question.
    let fake = Fake::tool("ask", [Step::Hang]).on("notifications/initialized", [Step::ask_roots()]);
    let world = World::with_server(fake.revision(Nov2025));
    let mut mcp = super::host(&world, Nov2025);
    mcp.begin(1, "tools/call", json!({"name": "fake_ask"}));
    let question = mcp.wait_for("roots/list");
    mcp.answer(&question, roots("file:///a/../b"));
    wait_until("the answer to reach the server", || {
        world.fake().messages().iter().any(Message::is_response)
    });
    assert_eq!(
        answers(&world),
        [json!({"roots": [{"uri": "file:///first"}]})]
    );
}

each_revision!(a_directory_that_is_gone_is_no_root, all, |revision| {
    let world = asking(revision, Step::ask_roots());
    let directory = world.root().join("passing");
    std::fs::create_dir(&directory).unwrap();
    assert_eq!(told_from(&world, &directory)[0]["name"], "passing");

    claim("requirement:client.roots.accessibility-watched");
    std::fs::remove_dir(&directory).unwrap();
    // The daemon keeps what it found under one spelling for a moment.
    assert_eq!(json!(told_from(&world, &directory.join(""))), json!([]));
    wait_until("the root to go", || {
        told_from(&world, &directory).is_empty()
    });
});

each_revision!(roots_are_declared, all, |revision| {
    let world = asking(revision, Step::ask_roots());
    claim("requirement:client.roots.declared");
    asked(&world, Nov2025, "fake_ask", &roots("file:///ann"));
    assert_declared(&world, revision, "roots");
});

each_revision!(
    a_server_gets_only_the_roots_of_whoever_calls,
    all,
    |revision| {
        let world = asking(revision, Step::ask_roots());

        claim("requirement:client.roots.access-controlled");
        for own in ["file:///ann", "file:///bob"].map(roots) {
            assert_delivered(&world, &own);
        }
        let earlier = answers(&world).len();
        world.mcpx(["call", "fake.ask"]).stdout();
        assert_eq!(answers(&world)[earlier..], [own_root(&world)]);
        // An older server keeps what it was told, so no two callers shared an instance.
        if !revision.is_modern() {
            assert_eq!(world.fake().pids().len(), earlier + 1);
        }
    }
);

each_revision!(a_server_gets_no_root_that_opens_too_much, all, |revision| {
    let world = asking(revision, Step::ask_roots());
    assert_eq!(told_from(&world, &world.work_dir()).len(), 1);

    claim("requirement:client.roots.only-permitted");
    for wide in [world.root().join("home"), world.root().to_owned()] {
        assert_eq!(json!(told_from(&world, &wide)), json!([]));
    }
    let kept = asking(revision, Step::ask_roots());
    kept.set("mcpServers.fake.mcpx", json!({"roots": false}));
    assert_eq!(json!(told_from(&kept, &kept.work_dir())), json!([]));
});

each_revision!(a_root_is_a_file_uri, all, |revision| {
    let world = asking(revision, Step::ask_roots());
    let directory = world.root().join("a b#c");
    std::fs::create_dir(&directory).unwrap();

    claim("requirement:client.roots.file-uri");
    assert_delivered(&world, &roots("file:///a%20b/c"));
    let uri = format!("file://{}/a%20b%23c", world.root().display());
    assert_eq!(told_from(&world, &directory)[0]["uri"], uri);
});
