//! Which client a login acts as.

use mcpx_harness::{claim, contains, each_revision, json};

use super::{guarded, log_in_and_call, paths};
use crate::oauth::{assert_is_refused, sent};

/// Only ever an id: nobody fetches it.
const DOCUMENT: &str = "https://client.example/mcpx.json";

each_revision!(
    a_client_is_the_configured_one_or_a_document_or_a_new_one,
    [Jul2026],
    |revision| {
        let metadata = json!({"client_id_metadata_document_supported": true});
        let clients = json!({"mine": {}, DOCUMENT: {}});
        let world = guarded(revision, json!({"metadata": metadata, "clients": clients}));
        let auth = json!({"type": "oauth", "clientId": "mine", "clientMetadataUrl": DOCUMENT});
        claim("requirement:client.oauth.client-id-obtained");
        world.set("mcpServers.fake.auth", auth).log_in("fake");
        (world.set("mcpServers.fake.auth.clientId", json!(null))).log_in("fake");
        world.fake().change_oauth(json!({"metadata": {}}));
        log_in_and_call(&world);
        assert_eq!(
            sent(&world, "authorize", "client_id"),
            ["mine", DOCUMENT, "client-0001"]
        );
    }
);

each_revision!(
    only_an_https_url_with_a_path_serves_as_a_client_id,
    [Nov2025, Jul2026],
    |revision| {
        let metadata = json!({"client_id_metadata_document_supported": true});
        let world = guarded(
            revision,
            json!({"metadata": metadata, "clients": {DOCUMENT: {}}}),
        );
        let name = |url| {
            world.set(
                "mcpServers.fake.auth",
                json!({"type": "oauth", "clientMetadataUrl": url}),
            )
        };
        claim("requirement:client.oauth.document-url");
        for url in [
            "http://client.example/mcpx.json",
            "https://client.example",
            "https://client.example/",
            "https://client.example?path=/mcpx.json",
            "https://client.example/a/../mcpx.json",
            "https://client.example/mcpx.json#part",
            "https://ann@client.example/mcpx.json",
        ] {
            (name(url).login("fake").assert().code(2))
                .stderr(contains("an https:// URL with a path"));
        }
        log_in_and_call(name(DOCUMENT));
        assert_eq!(sent(&world, "authorize", "client_id"), [DOCUMENT]);
    }
);

each_revision!(
    a_client_registers_as_native_and_reports_a_refusal,
    [Jul2026],
    |revision| {
        let world = guarded(
            revision,
            json!({"registrationError": "invalid_redirect_uri"}),
        );
        claim("requirement:client.oauth.registration-refused");
        claim("requirement:client.oauth.application-type");
        assert_is_refused(&world, "invalid_redirect_uri");
        (world.fake()).change_oauth(json!({"registrationError": null}));
        log_in_and_call(&world);
        assert_eq!(sent(&world, "register", "application_type"), ["native"; 2]);
    }
);

each_revision!(
    the_redirect_address_is_one_that_was_registered,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = guarded(revision, json!({}));
        claim("requirement:client.oauth.redirect-registered");
        world.log_in("fake");
        // The next login cannot have the port that the first client was registered with.
        let first = sent(&world, "authorize", "redirect_uri").remove(0);
        let _taken = std::net::TcpListener::bind(first.split('/').nth(2).unwrap());
        log_in_and_call(&world);
        let used = sent(&world, "authorize", "redirect_uri");
        let alone = Vec::from_iter(used.iter().map(|it| json!([it]).to_string()));
        assert_eq!(sent(&world, "register", "redirect_uris"), alone);
    }
);

// The second issuer would take all that the first one gave.
each_revision!(
    a_new_issuer_gets_a_new_client_and_nothing_of_the_old_ones,
    [Jul2026],
    |revision| {
        let world = guarded(revision, json!({}));
        world.log_in("fake");
        world.fake().change_oauth(json!({"tenant": "second"}));
        claim("requirement:client.oauth.registers-again");
        claim("requirement:client.oauth.state-per-issuer");
        log_in_and_call(&world);
        assert_eq!(
            paths(&world, "/register"),
            ["/oauth/main/register", "/oauth/second/register"]
        );
        assert_eq!(
            sent(&world, "token", "client_secret"),
            ["client-secret-0001", "client-secret-0002"]
        );
        assert_eq!(sent(&world, "token", "refresh_token"), [""; 2]);
        let call = world.fake().headers("tools/call").remove(0);
        assert_eq!(call["authorization"], "Bearer access-token-0002");
    }
);

each_revision!(
    a_configured_client_is_not_taken_to_another_issuer,
    [Jul2026],
    |revision| {
        let world = guarded(
            revision,
            json!({"clients": {"mine": {"secret": "shared-secret"}}}),
        );
        let auth = json!({"type": "oauth", "clientId": "mine", "clientSecret": "shared-secret"});
        log_in_and_call(world.set("mcpServers.fake.auth", auth));
        world.fake().change_oauth(json!({"tenant": "second"}));
        claim("requirement:client.oauth.credentials-bound");
        assert_is_refused(&world, "its credentials belong to");
        assert_eq!(paths(&world, "/second/"), [""; 0]);
    }
);
