//! The header `X-Mcpx-Debug`, which brings back the debug events of a request.

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_harness::{Fake, Response, World, json};

use crate::tokens::{bearing, serving};

fn lines_of(response: &Response) -> String {
    let encoded = response.header("x-mcpx-debug").expect("it has the header");
    String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap()
}

#[test]
fn only_the_owner_who_asks_gets_the_events() {
    let world = serving(Fake::tools(["get"]));
    let (http, call) = (world.http(), json!({"server": "fake", "tool": "get"}));
    let traced = http.header("x-mcpx-debug", 1);
    let first = lines_of(&traced.post("/v1/call", &call).assert_status(200));
    let config = world.config_file().display().to_string();
    for part in [
        &*config,
        "instance{server=\"fake\"",
        "handshake",
        "the call ended",
    ] {
        assert!(first.contains(part), "{part} is not in {first}");
    }
    let second = lines_of(&traced.post("/v1/call", &call));
    assert!(
        second.contains("instance") && !second.contains("handshake"),
        "{second}"
    );

    assert_eq!(http.post("/v1/call", &call).header("x-mcpx-debug"), None);
    let admin = bearing(&world, "admin --level admin").header("x-mcpx-debug", 1);
    let response = admin.post("/v1/call", &call).assert_status(200);
    assert_eq!(response.header("x-mcpx-debug"), None);
}

#[test]
fn an_error_has_the_events_too_and_they_hold_no_secret() {
    let (world, secret) = (World::new(), "sesame-4711-open");
    let leak = "echo refused $API_KEY >&2; exit 1";
    let server = json!({"command": "sh", "args": ["-c", leak], "env": {"API_KEY": secret}});
    world.write(
        world.config_file(),
        json!({"mcpServers": {"leaky": server}}).to_string(),
    );
    let call = json!({"server": "leaky", "tool": "get", "args": {"key": "an-argument"}});
    let response = world
        .http()
        .header("x-mcpx-debug", 1)
        .post("/v1/call", call);
    let lines = lines_of(&response.assert_status(502));
    assert!(lines.contains("the handshake failed"), "{lines}");
    assert!(
        !lines.contains(secret) && !lines.contains("an-argument"),
        "{lines}"
    );
}

#[test]
fn the_events_are_bounded() {
    let world = World::with_server(Fake::tools(["get"]));
    let script = json!({"source": "for (let i = 0; i < 200; i++) await tools.fake.get()"});
    let lines = lines_of(
        &world
            .http()
            .header("x-mcpx-debug", 1)
            .post("/v1/exec", script),
    );
    assert!(lines.len() <= 16 << 10);
    assert!(lines.ends_with("(later events are left out)\n"), "{lines}");
}
