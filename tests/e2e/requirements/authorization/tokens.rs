//! How a login's tokens are sent and kept.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use mcpx_harness::{Fake, Transport, Value, World, claim, each_revision, json, wait_until};

use super::{guarded, log_in_and_call, paths};
use crate::oauth::{RUN_LOGIN, assert_fails, assert_works, files_in, login_file, sent};

/// It is in the login's file alone, which is private.
#[track_caller]
fn assert_is_kept_private(world: &World, secret: &str) {
    let mut files = [world.state_dir(), world.cache_dir()]
        .map(files_in)
        .concat();
    files.retain(|file| {
        String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).contains(secret)
    });
    assert_eq!(files, [login_file(world)]);
    for path in [&*files[0], files[0].parent().unwrap()] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
}

each_revision!(
    a_token_goes_in_the_header_of_every_request_and_nowhere_else,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = guarded(revision, json!({}));
        world.log_in("fake");
        let before = world.fake().heads().len();
        claim("requirement:client.oauth.bearer-header");
        claim("requirement:client.oauth.token-on-every-request");
        claim("requirement:client.oauth.token-not-in-query");
        assert_works(&world, "read");
        if !revision.is_modern() {
            let has_come = |verb: &str| {
                world.fake().heads()[before..]
                    .iter()
                    .any(|it| it["verb"] == verb)
            };
            wait_until("the session's stream to open", || has_come("GET"));
            world.mcpx(["stop"]).stdout();
            wait_until("the session to end", || has_come("DELETE"));
        }

        let call = world.fake().headers("tools/call").remove(0);
        assert_eq!(call["authorization"], "Bearer access-token-0001");
        for head in &world.fake().heads()[before..] {
            assert_eq!(
                head["headers"]["authorization"], call["authorization"],
                "{head}"
            );
        }
        assert_eq!(paths(&world, "access-token"), [""; 0]);
    }
);

each_revision!(
    a_token_is_kept_in_one_private_file,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = guarded(revision, json!({}));
        claim("requirement:client.oauth.token-storage");
        log_in_and_call(&world);
        assert_is_kept_private(&world, "access-token-0001");
    }
);

each_revision!(
    a_token_goes_to_no_other_server,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = guarded(revision, json!({}));
        let other = Fake::tools(["read"]).revision(revision).oauth(json!({}));
        let other = world.add_server("other", other);
        log_in_and_call(&world);
        claim("requirement:client.oauth.only-the-servers-tokens");
        world.mcpx(["call", "other.read"]).assert().code(1);
        assert_fails(
            world.set("mcpServers.fake.url", other.url()),
            "read",
            RUN_LOGIN,
        );
        let asked = other.headers("POST");
        assert!(!asked.is_empty());
        assert!(asked.iter().all(|it| !it.contains_key("authorization")));
    }
);

each_revision!(
    a_refresh_token_is_shown_only_to_the_endpoint_that_gave_it,
    [Jul2026],
    |revision| {
        let world = guarded(revision, json!({}));
        let other = world.add_server("other", Fake::new().over(Transport::Http));
        log_in_and_call(&world);
        claim("requirement:client.oauth.refresh-token-confidential");
        (world.fake()).change_oauth(json!({"expire": "access", "tokenRedirect": other.url()}));
        assert_fails(&world, "read", "redirects to another origin");
        assert_eq!(other.headers("POST").len(), 0);
        // The issuer's error quotes the request.
        world.fake().change_oauth(json!({"tokenStatus": 503}));
        assert_fails(&world, "read", "${refresh_token}");
        assert_is_kept_private(&world, "refresh-token-0001");
        let holds_it = |head: &Value| head.to_string().contains("refresh-token-0001");
        for head in world.fake().heads().into_iter().filter(holds_it) {
            assert_eq!(head["path"], "/oauth/main/token");
        }
    }
);

each_revision!(
    a_login_with_no_refresh_token_works_and_then_asks_for_another,
    [Jul2026],
    |revision| {
        let world = guarded(revision, json!({"tokenAnswer": {"refresh_token": null}}));
        claim("requirement:client.oauth.refresh-token-optional");
        log_in_and_call(&world);
        world.fake().change_oauth(json!({"expire": "access"}));
        assert_fails(&world, "read", RUN_LOGIN);
        assert_eq!(sent(&world, "token", "grant_type"), ["authorization_code"]);
    }
);
