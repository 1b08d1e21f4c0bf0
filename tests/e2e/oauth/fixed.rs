//! The kinds of `auth` that need no login, and faults in any.

use mcpx_harness::{Fake, Transport, World, contains, json};

use super::{assert_fails, guarded, logged_in, status};

#[test]
fn each_fixed_kind_is_sent_with_every_request() {
    let bearer = json!({"type": "bearer", "token": "${KEY}\n"});
    let basic = json!({"type": "basic", "username": "me", "password": "${KEY}"});
    let header = json!({"type": "header", "name": "X-Key", "value": "is ${KEY}"});
    for (transport, auth, name, value) in [
        (Transport::Http, bearer, "authorization", "Bearer abc"),
        (Transport::Sse, basic, "authorization", "Basic bWU6YWJj"),
        (Transport::Http, header, "x-key", "is abc"),
    ] {
        let world = World::with_server(Fake::tools(["read"]).over(transport));
        world.set("mcpServers.fake.auth", auth);
        world.set("mcpServers.fake.headers", json!({name: "replaced"}));
        world.mcpx(["call", "fake.read"]).env("KEY", "abc").stdout();
        for headers in ["GET", "POST"]
            .iter()
            .flat_map(|verb| world.fake().headers(verb))
        {
            assert_eq!(headers[name], value);
        }
    }
}

#[test]
fn a_fixed_token_that_is_refused_leads_to_no_login() {
    let world = guarded(json!({}));
    world.set(
        "mcpServers.fake.auth",
        json!({"type": "bearer", "token": "wrong"}),
    );
    assert_fails(&world, "read", "answered with HTTP 401");
    (world.login("fake").assert().code(2)).stderr(contains("of the type bearer"));
}

#[test]
fn an_authorization_in_headers_is_not_replaced_by_a_login() {
    let world = logged_in(json!({}));
    world.set(
        "mcpServers.fake.headers",
        json!({"Authorization": "Bearer wrong"}),
    );
    assert_fails(&world, "read", "answered with HTTP 401");
    assert_eq!(status(&world)["state"], "configured");
    (world.login("fake").assert().code(2)).stderr(contains("`headers` hold `Authorization`"));
}

#[test]
fn a_fault_in_auth_is_pointed_at_and_fails_its_server_alone() {
    let faults = [
        (r#"{"CLIENT_ID": "x"}"#, "1: `auth.type` must be"),
        (r#""oauth""#, "1: `auth` must be an object"),
        (r#"{"type": "bearer"}"#, "1: `auth.token` is missing"),
        (
            r#"{"type": "bearer", "token": "a\nb"}"#,
            "29: `auth.token` must be one line",
        ),
        (
            r#"{"type": "bearer", "token": "${NONE}"}"#,
            "29: `auth.token` has no value: the variable `NONE`",
        ),
        (
            r#"{"type": "oauth", "token": "x"}"#,
            "28: `auth.token` is unknown",
        ),
        (
            r#"{"type": "oauth", "redirectPort": 0}"#,
            "35: `auth.redirectPort` must be a port",
        ),
        (
            r#"{"type": "oauth", "clientSecret": "x"}"#,
            "1: `auth.clientId` is missing",
        ),
        (
            r#"{"type": "oauth", "grant": "client_credentials"}"#,
            "28: `auth.grant` needs",
        ),
    ];
    let world = World::with_server(Fake::tools(["read"]));
    let entries = faults.iter().enumerate().map(|(index, (auth, _))| {
        format!(
            "\"s{index}\": {{\"url\": \"{}\", \"auth\":\n{auth}}},",
            "http://127.0.0.1:1/"
        )
    });
    world.write_trusted(
        ".mcpx.json",
        format!("{{\"mcpServers\": {{{}}}}}", String::from_iter(entries)),
    );

    let listing = world.mcpx(["ls", "--json"]).stdout();
    for (index, (_, fault)) in faults.iter().enumerate() {
        let fault = format!(".mcpx.json:{}:{fault}", index + 2);
        assert!(listing.contains(&fault), "{fault} in {listing}");
    }
    super::assert_works(&world, "read");
}
