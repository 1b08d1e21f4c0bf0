//! The keys of a server's entry that say how it is launched, reached and shown.

use mcpx_harness::{Fake, Step, Transport, World, contains, json};

#[test]
fn a_program_gets_the_variables_and_the_directory_of_its_entry() {
    let world = World::with_server(Fake::tool("who", [Step::Process]));
    let file = world.write("keys.env", "FILED=file");
    world.set("mcpServers.fake.env.OWN", "entry");
    world.set("mcpServers.fake.envFile", json!(file));
    world.set("mcpServers.fake.cwd", json!(world.home()));
    world.set("mcpServers.fake.mcpx.passEnv", json!(["PASS*"]));
    let report = world
        .mcpx(["call", "fake.who"])
        .env("PASSED", "caller")
        .json();
    assert_eq!(
        ["OWN", "FILED", "PASSED"].map(|name| report["env"][name].as_str()),
        ["entry", "file", "caller"].map(Some)
    );
    assert_eq!(report["cwd"], json!(world.home()));
}

#[test]
fn ls_shows_what_an_entry_offers_under_its_namespace() {
    let world = World::with_server(Fake::tools(["get_a", "get_key", "put_a"]));
    let block = json!({
        "namespace": "notes", "description": "My notes",
        "tools": ["get_*"], "excludeTools": ["*_key"],
    });
    world.set("mcpServers.fake.mcpx", block);
    world.set(
        "mcpServers.off",
        json!({"aliasOf": "fake", "disabled": true}),
    );
    world.set(
        "mcpServers.unused",
        json!({"aliasOf": "fake", "enabled": false}),
    );
    assert_eq!(world.mcpx(["ls"]).stdout(), "notes  1 tool  My notes\n");
}

#[test]
fn type_sse_opens_the_stream_first_and_sends_the_headers() {
    let world = World::with_server(Fake::tools(["work"]).over(Transport::Sse));
    world.set("mcpServers.fake.type", "sse");
    world.set("mcpServers.fake.headers.X-Team", "blue");
    assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "work\n");
    let first = world.fake().heads().remove(0);
    assert_eq!(
        [&first["verb"], &first["headers"]["x-team"]],
        ["GET", "blue"]
    );
}

#[test]
fn type_http_does_not_fall_back_to_the_older_transport() {
    let world = World::with_server(Fake::tools(["work"]).over(Transport::Sse));
    world.set("mcpServers.fake.type", "http");
    let refused = world.mcpx(["call", "fake.work"]).assert();
    refused.code(1).stderr(contains("HTTP 40"));
    assert!(world.fake().headers("GET").is_empty());
}
