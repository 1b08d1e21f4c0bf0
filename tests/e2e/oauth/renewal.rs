use std::fs;
use std::os::unix::fs::PermissionsExt;

use mcpx_harness::{World, claim, json, wait_until};

use super::{RUN_LOGIN, assert_fails, assert_works, logged_in, login_file, sent, status};

fn redeemed(world: &World) -> Vec<String> {
    let mut tokens = sent(world, "token", "refresh_token");
    tokens.retain(|token| !token.is_empty());
    tokens
}

#[test]
fn twelve_calls_through_two_daemons_redeem_a_refresh_token_once() {
    let world = logged_in(json!({}));
    let second = world.write("second.json", world.read(world.config_file()));
    let configs = [world.config_file(), second];
    let call =
        |index: usize| (world.mcpx(["call", "fake.read"])).env("MCPX_CONFIG", &configs[index % 2]);
    let first = json!({"server": "fake", "tool": "read"}).to_string();
    // With its list at hand, an instance has nothing to send but the calls.
    for config in &configs {
        (world
            .mcpx(["request", "POST", "/v1/call", &first])
            .env("MCPX_CONFIG", config))
        .stdout();
        (world.mcpx(["refresh"]).env("MCPX_CONFIG", config)).stdout();
    }

    claim("promise:oauth.one-refresh");
    (world.fake()).change_oauth(json!({"expire": "access", "tokenGate": "renew"}));
    let calls = Vec::from_iter((0..12).map(|index| call(index).spawn()));
    wait_until("all twelve to be refused", || {
        world.fake().headers("tools/call").len() == 14
    });
    world.fake().release("renew");

    for call in calls {
        assert_eq!(call.stdout(), "read\n");
    }
    assert_eq!(redeemed(&world), ["refresh-token-0001"]);
    assert_eq!(world.fake().received("tools/call").len(), 14);
}

#[test]
fn a_login_outlives_the_daemon_in_a_private_file_and_stays_with_its_issuer() {
    let world = logged_in(json!({}));
    assert_works(&world, "read");

    claim("promise:oauth.survives-restart");
    world.mcpx(["stop"]).stdout();
    assert_works(&world, "read");
    assert_eq!(redeemed(&world), [""; 0]);

    world.mcpx(["stop"]).stdout();
    world.fake().change_oauth(json!({"expire": "access"}));
    assert_works(&world, "read");
    assert_eq!(
        sent(&world, "token", "client_secret"),
        ["client-secret-0001"; 2]
    );

    let file = login_file(&world);
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(&*file), mode(file.parent().unwrap())], [0o600, 0o700]);

    // The old issuer is gone, and the new one would have taken its tokens.
    (world.fake()).change_oauth(json!({"expire": "access", "tenant": "second"}));
    assert_fails(&world, "read", "/oauth/main answered with HTTP 404");
    world.log_in("fake");
    assert_works(&world, "read");
    assert_eq!(
        sent(&world, "authorize", "client_id"),
        ["client-0001", "client-0002"]
    );
}

#[test]
fn a_token_is_renewed_when_its_time_is_up_and_before_it_is_refused() {
    let world = logged_in(json!({"tokenAnswer": {"expires_in": 0.001}}));
    world.fake().change_oauth(json!({"tokenAnswer": {}}));
    assert_works(&world, "read");
    let first = &world.fake().headers("server/discover")[0];
    assert_eq!(first["authorization"], "Bearer access-token-0002");
}

#[test]
fn a_caller_that_gives_up_loses_no_refresh_token() {
    let world = logged_in(json!({}));
    assert_works(&world, "read");
    (world.fake()).change_oauth(json!({"expire": "access", "tokenGate": "renew"}));
    let impatient = world.mcpx(["call", "fake.read", "--pool-call-timeout", "300ms"]);
    impatient.assert().code(124);
    world.fake().release("renew");
    assert_works(&world, "read");
    assert_eq!(redeemed(&world), ["refresh-token-0001"]);
}

#[test]
fn an_outage_of_the_issuer_keeps_the_login_and_its_refusal_ends_it() {
    let world = logged_in(json!({}));
    (world.fake()).change_oauth(json!({"expire": "access", "tokenStatus": 503}));
    assert_fails(&world, "read", "HTTP 503");
    world.fake().change_oauth(json!({"tokenStatus": null}));
    assert_works(&world, "read");

    world.fake().change_oauth(json!({"expire": "access"}));
    world.fake().change_oauth(json!({"expire": "refresh"}));
    assert_fails(&world, "read", RUN_LOGIN);
    assert_eq!(status(&world)["state"], "loggedOut");
}

#[test]
fn a_token_that_cannot_be_renewed_expires() {
    let world = logged_in(json!({"tokenAnswer": {"expires_in": 0.001, "refresh_token": null}}));
    assert_eq!(status(&world)["state"], "expired");
    assert_fails(&world, "read", RUN_LOGIN);
}

#[test]
fn a_token_that_cannot_be_renewed_outlives_a_passing_refusal() {
    let world = logged_in(json!({"tokenAnswer": {"refresh_token": null}}));
    assert_works(&world, "read");
    world.fake().change_oauth(json!({"refusesTokens": true}));
    assert_fails(&world, "read", RUN_LOGIN);
    world.fake().change_oauth(json!({"refusesTokens": false}));
    assert_works(&world, "read");
}

#[test]
fn a_server_that_takes_no_token_costs_one_renewal() {
    let world = logged_in(json!({}));
    world.fake().change_oauth(json!({"refusesTokens": true}));
    assert_fails(&world, "read", "refuses its token");
    assert_eq!(redeemed(&world).len(), 1);
}

#[test]
fn a_call_that_is_refused_with_no_challenge_is_not_sent_again() {
    let world = logged_in(json!({}));
    assert_works(&world, "read");
    (world.fake()).change_oauth(json!({"expire": "access", "noChallenge": true}));
    assert_fails(&world, "write", "HTTP 401");
    assert_eq!(world.fake().headers("tools/call").len(), 2);
    assert_works(&world, "write");
}
