//! The login by a code that is entered on another device.

use mcpx_harness::{Process, World, consent, contains, json, visit, wait_until};

use super::{assert_is_refused, assert_works, guarded, sent};

const GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";

/// Does what the login asks of its user, in either flow. `more` is added to a device's query.
fn attend(world: &World, login: &mut Process, more: &str) {
    let request = login.wait_for_stderr("To log in");
    let url = login.wait_for_stderr("http://");
    let Some((_, code)) = request.split_once("enter the code ") else {
        return login.write(consent(&url) + "\n");
    };
    wait_until("a poll", || !sent(world, "token", "grant_type").is_empty());
    visit(&format!(
        "{url}?user_code={}{more}",
        code.trim_end_matches(':')
    ))
    .ok();
}

#[test]
fn device_logs_in_by_a_code_and_the_login_is_renewed() {
    let world = guarded(json!({"device": true, "scope": "see"}));
    let mut login = world.login("fake").args(["--device"]).spawn();
    attend(&world, &mut login, "");
    login.finish().success();
    assert_eq!(sent(&world, "token", "grant_type")[0], GRANT);
    assert!(sent(&world, "register", "grant_types")[0].contains(GRANT));
    world.fake().change_oauth(json!({"expire": "access"}));
    assert_works(&world, "read");
}

#[test]
fn an_issuer_with_no_other_flow_needs_no_flag_and_no_pkce() {
    let metadata =
        json!({"authorization_endpoint": null, "code_challenge_methods_supported": null});
    let world = guarded(json!({"device": true, "metadata": metadata, "clients": {"tv": {}}}));
    let auth = json!({"type": "oauth", "clientId": "tv", "params": {"audience": "notes"}});
    let mut login = world
        .set("mcpServers.fake.auth", auth)
        .login("fake")
        .spawn();
    attend(&world, &mut login, "");
    login.finish().success();
    assert_eq!(sent(&world, "device", "audience"), ["notes"]);
    assert_works(&world, "read");
}

#[test]
fn a_refusal_ends_the_wait_and_shows_no_device_code() {
    let world = guarded(json!({"device": true}));
    let mut login = world.login("fake").args(["--device"]).spawn();
    attend(&world, &mut login, "&deny=1");
    let refusal = contains("access_denied: ${device_code}");
    login.finish().code(1).stderr(refusal);
}

#[test]
fn an_issuer_must_offer_it_and_over_tls() {
    let world = guarded(json!({}));
    let login = world.login("fake").args(["--device"]).assert();
    login.code(1).stderr(contains("offers no device flow"));
    let endpoint = "http://issuer.invalid/device";
    let metadata =
        json!({"authorization_endpoint": null, "device_authorization_endpoint": endpoint});
    world.fake().change_oauth(json!({"metadata": metadata}));
    assert_is_refused(&world, "does not use HTTPS");
}
