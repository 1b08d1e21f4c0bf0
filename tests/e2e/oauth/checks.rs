//! What a login refuses.

use mcpx_harness::{Fake, Transport, contains, json};

use super::{RUN_LOGIN, assert_fails, assert_is_refused, assert_works, guarded, logged_in};
use super::{login_file, sent, status};

#[track_caller]
fn assert_paste_is_refused(edit: fn(String) -> String, cause: &str) {
    let world = guarded(json!({}));
    (world.login("fake").spawn().paste(edit).code(1)).stderr(contains(cause));
    assert_eq!(sent(&world, "token", "code"), [""; 0]);
}

#[test]
fn an_answer_with_another_state_is_not_redeemed() {
    assert_paste_is_refused(|it| it.replace("state=", "state=x"), "`state` differs");
}

#[test]
fn an_answer_from_another_issuer_or_from_none_is_not_redeemed() {
    let cause = "does not name its issuer";
    assert_paste_is_refused(|it| it + "%2F", cause);
    assert_paste_is_refused(|it| it.replace("iss=", "x="), cause);
    assert_paste_is_refused(|it| it + "x&error=unbelieved", cause);
}

#[test]
fn a_paste_that_is_no_answer_is_told_what_one_looks_like() {
    assert_paste_is_refused(|_| "abc".to_owned(), "begins with http://127.0.0.1:");
}

#[test]
fn a_users_refusal_is_reported() {
    assert_paste_is_refused(|it| it + "&error=access_denied", "refused: access_denied");
}

#[test]
fn metadata_may_name_no_endpoint_without_tls() {
    let world = guarded(json!({}));
    for (key, url) in [
        ("token_endpoint", "http://issuer.invalid/token"),
        ("authorization_endpoint", "http://issuer.invalid/authorize"),
        ("authorization_endpoint", "file:///nowhere"),
    ] {
        world.fake().change_oauth(json!({"metadata": {key: url}}));
        assert_is_refused(&world, "does not use HTTPS");
    }
}

#[test]
fn metadata_must_be_the_issuers_and_the_servers_own() {
    let world = guarded(json!({}));
    let elsewhere = world.fake().url().replace("/mcp", "/elsewhere");
    (world.fake()).change_oauth(json!({"metadata": {"issuer": elsewhere}}));
    assert_is_refused(&world, "issuer mismatch");
    (world.fake())
        .change_oauth(json!({"metadata": {}, "resourceMetadata": {"resource": elsewhere}}));
    assert_is_refused(&world, "resource mismatch");
}

#[test]
fn an_issuer_must_support_pkce() {
    for methods in [json!(null), json!(["plain"])] {
        let world = guarded(json!({"metadata": {"code_challenge_methods_supported": methods}}));
        assert_is_refused(&world, "PKCE");
    }
}

#[test]
fn metadata_may_be_a_mebibyte() {
    let world = guarded(json!({"metadata": {"padding": "x".repeat(1 << 20)}}));
    assert_is_refused(&world, "over 1 MiB");
}

#[test]
fn a_configured_client_stays_with_its_first_issuer_until_told_otherwise() {
    let world = guarded(json!({"clients": {"mine": {"secret": "shared-secret"}}}));
    let auth = json!({"type": "oauth", "clientId": "mine", "clientSecret": "shared-secret"});
    world.set("mcpServers.fake.auth", auth).log_in("fake");

    world.fake().change_oauth(json!({"tenant": "second"}));
    assert_is_refused(&world, "set `auth.issuer`");

    let issuer = world.fake().url().replace("/mcp", "/oauth/second");
    world
        .set("mcpServers.fake.auth.issuer", issuer)
        .log_in("fake");
    assert_works(&world, "read");
}

#[test]
fn a_token_is_not_sent_once_the_url_has_changed() {
    let world = logged_in(json!({}));
    let other = world.install("other", Fake::tools(["read"]).over(Transport::Http));
    world.set("mcpServers.fake", other);
    assert_works(&world, "read");
    let headers = world.upstream("other").headers("POST");
    assert!(headers.iter().all(|it| !it.contains_key("authorization")));
}

#[test]
fn a_refresh_token_follows_no_redirect_to_another_origin() {
    let world = logged_in(json!({}));
    let other = world.add_server("other", Fake::new().over(Transport::Http));
    (world.fake()).change_oauth(json!({"expire": "access", "tokenRedirect": other.url()}));
    assert_fails(&world, "read", "redirects to another origin");
    assert_eq!(other.headers("POST").len(), 0);
}

#[test]
fn a_file_that_cannot_be_read_is_left_alone_until_logout() {
    let world = logged_in(json!({}));
    let file = login_file(&world);
    let text = world.read(&file);
    world.write(&file, format!("\u{feff}\r\n{text}\r\n\r\n"));
    assert_works(&world, "read");

    let newer = text.replace(r#""version":1"#, r#""version":2"#);
    for (text, cause) in [
        (&text[..40], "is damaged"),
        (&newer[..], "from a newer mcpx"),
    ] {
        world.write(&file, text);
        assert_fails(&world, "read", &format!("{cause}; `mcpx auth logout fake`"));
        assert_eq!(status(&world)["state"], "failed");
        assert_eq!(world.read(&file), text);
    }
    world.mcpx(["auth", "logout", "fake"]).stdout();
    assert_fails(&world, "read", RUN_LOGIN);
}
