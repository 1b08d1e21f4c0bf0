//! What a login asks for, and where.

use mcpx_harness::{Revision, claim, contains, each_revision, gap, json};

use super::{at, guarded, log_in_and_call, paths};
use crate::oauth::{assert_fails, assert_is_refused, assert_works, sent};

each_revision!(
    a_public_and_a_confidential_client_each_redeem_a_code,
    [Mar2025],
    |revision| {
        let clients = json!({"public": {}, "private": {"secret": "shared-secret"}});
        let world = guarded(revision, json!({"clients": clients}));
        claim("requirement:client.oauth.both-client-kinds");
        for (id, secret) in [("public", None), ("private", Some("shared-secret"))] {
            let auth = json!({"type": "oauth", "clientId": id, "clientSecret": secret});
            log_in_and_call(world.set("mcpServers.fake.auth", auth));
        }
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
    each_login_has_its_own_state,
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
    }
);

each_revision!(
    each_login_has_its_own_verifier_and_comes_back_to_loopback,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = guarded(revision, json!({}));
        claim("requirement:client.oauth.pkce");
        claim("requirement:client.oauth.redirect-local");
        // The issuer checks the verifier against the challenge.
        world.log_in("fake");
        log_in_and_call(&world);
        let challenges = sent(&world, "authorize", "code_challenge");
        assert_ne!(challenges[0], challenges[1]);
        let verifier = sent(&world, "token", "code_verifier").remove(0);
        assert!((43..=128).contains(&verifier.len()), "{verifier}");
        assert_eq!(paths(&world, &verifier), [""; 0]);

        for address in sent(&world, "authorize", "redirect_uri") {
            assert!(address.starts_with("http://127.0.0.1:"), "{address}");
        }
    }
);

const PKCE: &str = "code_challenge_methods_supported";

each_revision!(
    an_issuer_must_declare_pkce_however_it_is_found,
    [Nov2025, Jul2026],
    |revision| {
        let world = guarded(revision, json!({"tenant": "", "metadata": {PKCE: null}}));
        let assume = |is_assumed: bool| {
            let auth = json!({"type": "oauth", "assumePkce": is_assumed});
            world.set("mcpServers.fake.auth", auth)
        };
        claim("requirement:client.oauth.pkce-declared");
        assert_is_refused(&world, "supports PKCE");
        world.fake().change_oauth(json!({"resourceMetadataAt": []}));
        assert_is_refused(&world, "supports PKCE");
        assert_is_refused(assume(false), "supports PKCE");
        world.fake().change_oauth(json!({"metadataAt": []}));
        assert_is_refused(assume(false), "set `auth.assumePkce`");
        assert_eq!(paths(&world, "/register"), [""; 0]);

        (world.fake()).change_oauth(json!({"metadataAt": null, "metadata": {}}));
        log_in_and_call(&world);
    }
);

each_revision!(
    an_openid_provider_must_declare_pkce,
    [Nov2025, Jul2026],
    |revision| {
        let openid = "/oauth/main/.well-known/openid-configuration";
        let settings = json!({"metadataAt": [openid], "metadata": {PKCE: null}});
        let world = guarded(revision, settings);
        claim("requirement:client.oauth.pkce-declared-by-openid");
        assert_is_refused(&world, "supports PKCE");
        world.fake().change_oauth(json!({"metadata": {}}));
        log_in_and_call(&world);
    }
);

each_revision!(
    of_two_methods_s256_is_chosen,
    [Nov2025, Jul2026],
    |revision| {
        let world = guarded(revision, json!({"metadata": {PKCE: ["plain", "S256"]}}));
        claim("requirement:client.oauth.s256");
        log_in_and_call(&world);
        assert_eq!(sent(&world, "authorize", "code_challenge_method"), ["S256"]);
    }
);

#[test]
fn no_endpoint_is_used_without_tls_on_loopback_either() {
    let registrations = || {
        let world = guarded(Revision::Jul2026, json!({}));
        assert!(world.fake().url().starts_with("http://127.0.0.1:"));
        // With nothing to read, it ends where it would wait for the user.
        world.login("fake").assert().code(1);
        paths(&world, "/register")
    };
    gap("oauth.plain-http-on-loopback", registrations, |asked| {
        assert_eq!(*asked, [""; 0])
    });
}

each_revision!(
    no_endpoint_is_used_without_tls_beyond_loopback,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = guarded(revision, json!({}));
        // The fake's own port, in a spelling that mcpx takes for another machine.
        let plain = at(&world, "/plain").replace("127.0.0.1", "[::ffff:127.0.0.1]");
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
        claim("requirement:client.oauth.resource-sent");
        claim("requirement:client.oauth.resource-unconditional");
        claim("requirement:client.oauth.resource-canonical");
        (world.set("mcpServers.fake.url", format!("{url}?key=private#part"))).log_in("fake");
        world.fake().change_oauth(json!({"expire": "access"}));
        assert_works(&world, "read");
        let named = ["authorize", "token"].map(|endpoint| sent(&world, endpoint, "resource"));
        assert_eq!(
            sent(&world, "token", "grant_type"),
            ["authorization_code", "refresh_token"]
        );
        assert!(named.concat().iter().all(|it| !it.is_empty()));
        assert_eq!(named[0], [&*url]);
        assert_eq!(named[1], [&*url; 2]);
    }
);

each_revision!(
    no_token_is_asked_for_another_resource,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = guarded(revision, json!({}));
        let elsewhere = json!({"resource": at(&world, "/elsewhere")});
        (world.fake()).change_oauth(json!({"resourceMetadata": elsewhere}));
        claim("requirement:client.oauth.resource-is-the-server");
        assert_is_refused(&world, "resource mismatch");
        world.fake().change_oauth(json!({"resourceMetadata": {}}));
        log_in_and_call(&world);
        assert_eq!(sent(&world, "token", "resource"), [world.fake().url()]);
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
        claim("requirement:client.oauth.scopes-unrelated");
        claim("requirement:client.oauth.scopes-of-challenge");
        log_in_and_call(&world);
        assert_eq!(sent(&world, "authorize", "scope"), ["listed unlisted"]);

        (world.fake()).change_oauth(json!({"toolScopes": {"read": "special"}}));
        assert_fails(&world, "read", "more scope (special)");
        log_in_and_call(&world);
        assert_eq!(
            sent(&world, "authorize", "scope")[1],
            "listed unlisted special"
        );
    }
);
