//! Client credentials, and tokens that are bound to a key.

use mcpx_harness::{Value, World, claim, contains, json, wait_until};

use super::{P256, assert_fails, assert_works, guarded, logged_in, sent, status};

const RSA: &str = include_str!("keys/rsa.pem");

fn act_as(world: &World, id: &str, key: &str, value: &str) {
    let auth = json!({"type": "oauth", "grant": "client_credentials", "clientId": id, key: value});
    world.set("mcpServers.fake.auth", auth);
}

fn clients() -> Value {
    json!({
        "secret": {"secret": "machine-secret"},
        "curve": {"publicKey": include_str!("keys/p256.public")},
        "rsa": {"publicKey": include_str!("keys/rsa.public")},
    })
}

#[test]
fn a_machine_gets_its_own_tokens_by_secret_and_by_signed_jwt() {
    let world =
        guarded(json!({"clients": clients(), "metadata": {"authorization_endpoint": null}}));
    let odd = format!("\u{feff}{}", RSA.replace('\n', "\r\n\r\n"));
    let file = world.config_file().with_file_name("key.pem");
    world.write(file, odd);

    claim("promise:oauth.client-credentials");
    for (id, key, value) in [
        ("secret", "clientSecret", "machine-secret"),
        ("curve", "privateKey", P256),
        ("rsa", "privateKeyFile", "key.pem"),
    ] {
        act_as(&world, id, key, value);
        assert_works(&world, "read");
        world.fake().change_oauth(json!({"expire": "access"}));
        assert_works(&world, "read");
    }
    assert_eq!(
        sent(&world, "token", "grant_type"),
        ["client_credentials"; 6]
    );

    for (id, key, value) in [
        ("secret", "clientSecret", "wrong-secret"),
        ("rsa", "privateKey", P256),
    ] {
        world.mcpx(["auth", "logout", "fake"]).stdout();
        act_as(&world, id, key, value);
        assert_fails(&world, "read", "invalid_client");
    }
}

#[test]
fn a_machine_steps_up_by_itself_and_posts_its_secret_where_it_must() {
    let metadata = json!({"token_endpoint_auth_methods_supported": ["client_secret_post"]});
    let world = guarded(
        json!({"clients": clients(), "metadata": metadata, "scope": "see", "toolScopes": {"write": "edit"}}),
    );
    act_as(&world, "secret", "clientSecret", "machine-secret");
    world.mcpx(["auth", "login", "fake"]).stdout();
    assert_eq!(status(&world)["scopes"], json!(["see"]));
    assert_works(&world, "write");
    assert_eq!(sent(&world, "token", "scope"), ["see", "see edit"]);
    assert_eq!(
        sent(&world, "token", "client_secret"),
        ["machine-secret"; 2]
    );
}

#[test]
fn calls_that_lack_different_scopes_at_once_each_get_theirs() {
    let scopes = json!({"read": "see", "write": "edit"});
    let world = guarded(json!({"clients": clients(), "toolScopes": scopes}));
    act_as(&world, "secret", "clientSecret", "machine-secret");
    world.mcpx(["ls", "fake"]).stdout();
    world.fake().change_oauth(json!({"tokenGate": "renew"}));
    let calls = ["fake.read", "fake.write"].map(|tool| world.mcpx(["call", tool]).spawn());
    wait_until("both to be refused", || {
        world.fake().headers("tools/call").len() == 2
    });
    world.fake().release("renew");
    assert_eq!(calls.map(|call| call.stdout()), ["read\n", "write\n"]);
}

#[test]
fn a_key_may_end_with_the_first_64_kib_of_its_file() {
    let world = guarded(json!({"clients": clients()}));
    let act_with = |name, bytes: usize| {
        let text = "\n".repeat(bytes - P256.trim().len()) + P256.trim();
        world.write(world.config_file().with_file_name(name), text);
        act_as(&world, "curve", "privateKeyFile", name);
    };
    act_with("past.pem", (64 << 10) + 1);
    assert_fails(&world, "read", "past.pem holds no");
    act_with("at.pem", 64 << 10);
    assert_works(&world, "read");
}

#[test]
fn a_key_that_cannot_be_used_is_named() {
    let world = guarded(json!({"clients": clients()}));
    act_as(&world, "curve", "privateKey", "no key");
    assert_fails(&world, "read", "`auth.privateKey` holds no");
    act_as(&world, "curve", "privateKeyFile", "absent.pem");
    assert_fails(&world, "read", "absent.pem: No such file");
}

#[test]
fn bound_tokens_work_through_new_nonces_renewals_and_restarts() {
    let world = logged_in(json!({"dpop": true, "nonce": "first", "clients": clients()}));

    claim("promise:oauth.dpop");
    assert_works(&world, "read");
    world.fake().change_oauth(json!({"nonce": "second"}));
    assert_works(&world, "read");
    world.mcpx(["stop"]).stdout();
    (world.fake()).change_oauth(json!({"nonce": "third", "expire": "access"}));
    assert_works(&world, "read");

    let last = world.fake().headers("tools/call").pop().unwrap();
    assert_eq!(last["authorization"], "DPoP access-token-0002");
    assert_eq!(world.fake().received("tools/call").len(), 3);
    assert_eq!(status(&world)["dpop"], true);

    act_as(&world, "curve", "privateKey", P256);
    assert_works(&world, "read");
}

#[test]
fn an_unbound_token_is_refused_where_the_config_wants_dpop() {
    let world = guarded(json!({}));
    world.set(
        "mcpServers.fake.auth",
        json!({"type": "oauth", "dpop": true}),
    );
    (world.login("fake").spawn().paste(|it| it).code(1)).stderr(contains("bound to no key"));
    assert_eq!(status(&world)["loggedIn"], false);
}
