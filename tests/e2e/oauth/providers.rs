//! The keys of `auth` that get round an issuer which departs from MCP.

use mcpx_harness::{MockServer, Value, World, contains, json};

use super::{assert_is_refused, assert_works, guarded, sent};

fn with_auth(world: &World, mut auth: Value) -> &World {
    auth["type"] = "oauth".into();
    world.set("mcpServers.fake.auth", auth)
}

/// Has the server name a tenant whose metadata is that of the issuer, and gives that issuer.
fn misname_issuer(world: &World) -> String {
    let at = |path| world.fake().url().replace("/mcp", path);
    world.fake().change_oauth(json!({
        "resourceMetadata": {"authorization_servers": [at("/oauth/common")]},
        "metadataAt": ["/.well-known/oauth-authorization-server/oauth/common"],
    }));
    at("/oauth/main")
}

#[test]
fn issuer_accepts_metadata_that_names_it_at_another_address() {
    let world = guarded(json!({}));
    let issuer = misname_issuer(&world);
    assert_is_refused(&world, "set `auth.issuer`");
    let other = json!({"issuer": format!("{issuer}x")});
    assert_is_refused(with_auth(&world, other), "issuer mismatch");
    with_auth(&world, json!({"issuer": issuer})).log_in("fake");
    assert_works(&world, "read");
}

#[test]
fn metadata_that_only_claims_the_issuer_gets_no_secret() {
    let (world, own) = (guarded(json!({})), MockServer::start(|_| "404 No\r\n\r\n"));
    misname_issuer(&world);
    let claim = json!({"metadata": {"issuer": own.url}});
    world.fake().change_oauth(claim);
    let auth = json!({
        "issuer": own.url, "grant": "client_credentials", "clientId": "ci", "clientSecret": "shared-secret",
    });
    assert_is_refused(
        with_auth(&world, auth),
        "`token_endpoint` is at another origin",
    );
    assert_eq!(sent(&world, "token", "grant_type"), [""; 0]);
}

#[test]
fn assume_pkce_vouches_for_metadata_that_is_silent_and_no_other() {
    let listing = |methods| json!({"metadata": {"code_challenge_methods_supported": methods}});
    let world = guarded(listing(json!(null)));
    assert_is_refused(&world, "set `auth.assumePkce`");
    with_auth(&world, json!({"assumePkce": true})).log_in("fake");
    assert_eq!(sent(&world, "authorize", "code_challenge_method"), ["S256"]);
    world.fake().change_oauth(listing(json!(["plain"])));
    assert_is_refused(&world, "supports PKCE");
}

#[test]
fn resource_false_leaves_it_out_of_every_request() {
    let world = guarded(json!({"ignoresResource": true}));
    with_auth(&world, json!({"resource": false})).log_in("fake");
    world.fake().change_oauth(json!({"expire": "access"}));
    assert_works(&world, "read");
    assert_eq!(sent(&world, "authorize", "resource"), [""]);
    assert_eq!(sent(&world, "token", "resource"), ["", ""]);
}

#[test]
fn params_go_with_the_authorization_request() {
    let world = guarded(json!({}));
    let params = json!({"access_type": "offline", "login_hint": "a&b=c"});
    with_auth(&world, json!({"params": params})).log_in("fake");
    assert_eq!(sent(&world, "authorize", "access_type"), ["offline"]);
    assert_eq!(sent(&world, "authorize", "login_hint"), ["a&b=c"]);
}

#[test]
fn a_machine_gets_a_token_for_each_set_of_params() {
    let world = guarded(json!({"clients": {"ci": {"secret": "shared-secret"}}}));
    let mut auth =
        json!({"grant": "client_credentials", "clientId": "ci", "clientSecret": "shared-secret"});
    for audience in ["a", "b"] {
        auth["params"] = json!({"audience": audience});
        assert_works(with_auth(&world, auth.clone()), "read");
    }
    assert_eq!(sent(&world, "token", "audience"), ["a", "b"]);
}

#[test]
fn redirect_uri_is_sent_as_written_and_registered_anew() {
    let world = guarded(json!({}));
    // Nobody visits these: the test pastes the address.
    for uri in ["https://app.invalid", "http://localhost/back"] {
        with_auth(&world, json!({"redirectUri": uri})).log_in("fake");
    }
    let uris = sent(&world, "token", "redirect_uri");
    assert_eq!(uris[0], "https://app.invalid");
    assert!(
        uris[1].starts_with("http://localhost:") && uris[1].ends_with("/back"),
        "{uris:?}"
    );
}

#[test]
fn an_issuers_refusal_names_the_key_for_it() {
    let world = guarded(json!({}));
    let login = world.login("fake").spawn();
    let refused = login.paste(|address| address + "&error=invalid_target");
    refused.code(1).stderr(contains("`auth.resource`"));
    let refusing = json!({"registrationError": "invalid_redirect_uri"});
    world.fake().change_oauth(refusing);
    assert_is_refused(&world, "`auth.redirectUri`");
}

#[test]
fn no_key_undoes_what_protects_a_login() {
    let world = guarded(json!({}));
    for (auth, cause) in [
        (json!({"params": {"state": "x"}}), "cannot set `state`"),
        (
            json!({"redirectUri": "http://app.invalid/"}),
            "`auth.redirectUri` must be",
        ),
        (
            json!({"redirectUri": "http://localhost/", "redirectPort": 1}),
            "cannot go with",
        ),
    ] {
        let login = with_auth(&world, auth).login("fake").assert();
        login.code(2).stderr(contains(cause));
    }
}

#[test]
fn a_login_keeps_no_connection_that_could_close_while_its_user_is_away() {
    let world = guarded(json!({}));
    world.log_in("fake");
    let heads = world.fake().heads();
    let of_login = |head: &&Value| head["method"] != "oauth/authorize";
    for head in heads.iter().filter(of_login) {
        assert_eq!(head["headers"]["connection"], "close", "{head}");
    }
}
