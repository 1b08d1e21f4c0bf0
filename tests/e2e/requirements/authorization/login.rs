//! What a login asks for, and where.

use mcpx_harness::{claim, contains, each_revision, json};

use super::{at, guarded, log_in_and_call, paths};
use crate::oauth::{assert_fails, assert_is_refused, assert_works, sent};

each_revision!(
    a_public_and_a_confidential_client_each_redeem_a_code,
    [Mar2025],
    |revision| {
        let clients = json!({"public": {}, "private": {"secret": "shared-secret"}});
        let world = guarded(revision, json!({"clients": clients}));
        for (id, secret) in [("public", None), ("private", Some("shared-secret"))] {
            let auth = json!({"type": "oauth", "clientId": id, "clientSecret": secret});
            log_in_and_call(world.set("mcpServers.fake.auth", auth));
        }
        claim("requirement:client.oauth.both-client-kinds");
        assert_eq!(
            sent(&world, "token", "grant_type"),
            ["authorization_code"; 2]
        );
        let requests = world.fake().headers("oauth/token");
        let proved = requests.iter().map(|it| it.contains_key("authorization"));
        assert_eq!(Vec::from_iter(proved), [false, true]);
    }
);

each_revision!(
    each_login_has_its_own_state_and_verifier_and_comes_back_to_loopback,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = guarded(revision, json!({}));
        let forged = |address: String| address.replace("state=", "state=x");
        claim("requirement:client.oauth.safe-practice");
        (world.login("fake").spawn().paste(forged).code(1)).stderr(contains("`state` differs"));
        log_in_and_call(&world);
        assert_eq!(sent(&world, "token", "code"), ["authorization-code-0002"]);
        assert_eq!(sent(&world, "authorize", "response_type"), ["code"; 2]);
        let states = sent(&world, "authorize", "state");
        assert_ne!(states[0], states[1]);

        // The issuer has checked the verifier against the challenge.
        claim("requirement:client.oauth.pkce");
        let challenges = sent(&world, "authorize", "code_challenge");
        assert_ne!(challenges[0], challenges[1]);
        let verifier = sent(&world, "token", "code_verifier").remove(0);
        assert!((43..=128).contains(&verifier.len()), "{verifier}");
        assert_eq!(paths(&world, &verifier), [""; 0]);

        claim("requirement:client.oauth.redirect-local");
        for address in sent(&world, "authorize", "redirect_uri") {
            assert!(address.starts_with("http://127.0.0.1:"), "{address}");
        }
    }
);

each_revision!(
    an_issuer_must_declare_pkce_and_then_gets_s256,
    [Nov2025, Jul2026],
    |revision| {
        let key = "code_challenge_methods_supported";
        let world = guarded(revision, json!({"metadata": {key: null}}));
        claim("requirement:client.oauth.pkce-declared");
        assert_is_refused(&world, "supports PKCE");

        let openid = "/oauth/main/.well-known/openid-configuration";
        world.fake().change_oauth(json!({"metadataAt": [openid]}));
        claim("requirement:client.oauth.pkce-declared-by-openid");
        assert_is_refused(&world, "supports PKCE");

        (world.fake()).change_oauth(json!({"metadata": {key: ["plain", "S256"]}}));
        log_in_and_call(&world);
        claim("requirement:client.oauth.s256");
        assert_eq!(sent(&world, "authorize", "code_challenge_method"), ["S256"]);
    }
);

each_revision!(
    no_endpoint_is_used_without_tls_beyond_loopback,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = guarded(revision, json!({}));
        // The fake's own port, in a spelling that mcpx takes for another machine.
        let plain = at(&world, "/plain").replace("127.0.0.1", "[::ffff:127.0.0.1]");
        claim("requirement:client.oauth.https-endpoints");
        for key in [
            "authorization_endpoint",
            "token_endpoint",
            "registration_endpoint",
        ] {
            world.fake().change_oauth(json!({"metadata": {key: plain}}));
            assert_is_refused(&world, "does not use HTTPS");
        }
        world.fake().change_oauth(json!({"metadata": {}}));
        log_in_and_call(&world);
    }
);

each_revision!(
    every_request_for_a_token_names_the_server,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        // Nothing tells the client what to name, or that the issuer wants a name.
        let metadata = json!({"resource_indicators_supported": false});
        let settings = json!({"tenant": "", "resourceMetadataAt": [], "metadata": metadata});
        let world = guarded(revision, settings);
        let url = world.fake().url();
        (world.set("mcpServers.fake.url", format!("{url}?key=private#part"))).log_in("fake");
        world.fake().change_oauth(json!({"expire": "access"}));
        assert_works(&world, "read");
        let named = ["authorize", "token"].map(|endpoint| sent(&world, endpoint, "resource"));
        claim("requirement:client.oauth.resource-sent");
        assert_eq!(
            sent(&world, "token", "grant_type"),
            ["authorization_code", "refresh_token"]
        );
        assert!(named.concat().iter().all(|it| !it.is_empty()));
        claim("requirement:client.oauth.resource-unconditional");
        assert_eq!(named[0], [&*url]);
        claim("requirement:client.oauth.resource-canonical");
        assert_eq!(named[1], [&*url; 2]);

        let elsewhere = json!({"resource": at(&world, "/elsewhere")});
        (world.fake())
            .change_oauth(json!({"resourceMetadataAt": null, "resourceMetadata": elsewhere}));
        claim("requirement:client.oauth.resource-is-the-server");
        assert_is_refused(&world, "resource mismatch");
    }
);

each_revision!(
    the_scopes_of_a_challenge_are_asked_for_whatever_the_metadata_lists,
    [Nov2025, Jul2026],
    |revision| {
        let listed = json!({"scopes_supported": ["listed", "unneeded"]});
        let settings =
            json!({"scope": "listed unlisted", "metadata": listed, "resourceMetadata": listed});
        let world = guarded(revision, settings);
        log_in_and_call(&world);
        claim("requirement:client.oauth.scopes-unrelated");
        assert_eq!(sent(&world, "authorize", "scope"), ["listed unlisted"]);

        (world.fake()).change_oauth(json!({"toolScopes": {"read": "special"}}));
        claim("requirement:client.oauth.scopes-of-challenge");
        assert_fails(&world, "read", "more scope (special)");
        log_in_and_call(&world);
        assert_eq!(
            sent(&world, "authorize", "scope")[1],
            "listed unlisted special"
        );
    }
);
