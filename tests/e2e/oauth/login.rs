use std::net::TcpListener;

use mcpx_harness::{
    Fake, MockServer, Revision, Transport, World, claim, consent, contains, json, visit,
};

use super::{RUN_LOGIN, assert_fails, assert_works, guarded, logged_in, sent, status};
use crate::column;

const DOCUMENT: &str = "https://client.example/mcpx.json";

/// The browser hands its URL to the test, which visits it.
fn log_in_by_browser(world: &World, browser: &str) {
    let login = world
        .mcpx(["auth", "login", "fake"])
        .env("BROWSER", browser);
    let mut login = login.spawn();
    let printed = login.login_url();
    // This comes once the browser has run, since it then fails.
    login.wait_for_stderr("Paste");
    assert_eq!(world.read("opened").trim(), printed);
    let page = visit(&consent(&printed)).assert_status(200).text();
    assert!(page.contains("logged in"), "{page}");
    assert_eq!(login.stdout(), "Logged in to fake.\n");
}

#[test]
fn a_user_logs_in_with_or_without_a_browser_and_steps_up() {
    let world = guarded(json!({"scope": "see", "toolScopes": {"write": "edit"}}));

    claim("promise:oauth.login");
    assert_fails(&world, "read", RUN_LOGIN);

    log_in_by_browser(&world, "echo %s >opened; false");
    assert_works(&world, "read");
    assert_fails(
        &world,
        "write",
        &format!("needs more scope (edit): {RUN_LOGIN}"),
    );
    assert_eq!(status(&world)["missingScopes"], json!(["edit"]));

    world.log_in("fake");
    assert_works(&world, "write");
    assert_eq!(sent(&world, "authorize", "scope"), ["see", "see edit"]);
    assert_eq!(world.fake().received("tools/call").len(), 2);
    // The first was registered for `see` alone.
    assert_eq!(
        sent(&world, "authorize", "client_id"),
        ["client-0001", "client-0002"]
    );

    let metadata = json!({"client_id_metadata_document_supported": true});
    (world.fake()).change_oauth(json!({"metadata": metadata, "clients": {DOCUMENT: {}}}));
    world.set(
        "mcpServers.fake.auth",
        json!({"type": "oauth", "clientMetadataUrl": DOCUMENT}),
    );
    world.log_in("fake");
    assert_works(&world, "read");
    assert_eq!(sent(&world, "token", "client_id").last().unwrap(), DOCUMENT);
}

#[test]
fn no_browser_opens_none_and_needs_a_paste() {
    let world = guarded(json!({}));
    let login = world.login("fake").assert();
    login.code(1).stderr(contains("no address was pasted"));

    let noisy = |address| format!("\u{feff}\r\n\r\n  '{address}'\r");
    world.login("fake").spawn().paste(noisy).success();
    assert!(!world.work_dir().join("opened").exists());
    assert_works(&world, "read");
}

#[test]
fn a_stray_visit_does_not_end_a_login_whose_browser_stays_silent() {
    let world = guarded(json!({}));
    let mut login = world
        .mcpx(["auth", "login", "fake"])
        .env("BROWSER", "false:true")
        .spawn();
    login.close_stdin();
    let answer = consent(&login.login_url());
    visit(&answer.replace("state=", "state=x")).assert_status(400);
    visit(&answer).assert_status(200);
    login.finish().success();
}

#[test]
fn a_client_that_is_registered_already_has_its_own_port_and_scopes() {
    let clients = json!({"mine": {"secret": "a secret: 100%"}});
    let world = guarded(json!({"clients": clients, "metadata": {"registration_endpoint": null}}));
    (world.login("fake").assert().code(1)).stderr(contains("set `auth.clientId`"));

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    world.set(
        "mcpServers.fake.auth",
        json!({"type": "oauth", "clientId": "mine", "clientSecret": "${SECRET}",
               "redirectPort": port, "scopes": ["a", "b"]}),
    );
    let login = || world.login("fake").env("SECRET", "a secret: 100%");
    (login().assert().code(1)).stderr(contains(format!("cannot listen on port {port}")));
    drop(taken);
    login().spawn().paste(|it| it).success();

    assert_eq!(sent(&world, "authorize", "scope"), ["a b"]);
    assert_eq!(
        sent(&world, "token", "redirect_uri"),
        [format!("http://127.0.0.1:{port}/callback")]
    );
}

#[test]
fn a_login_that_reuses_its_client_says_how_to_get_a_new_one() {
    let world = logged_in(json!({}));
    let login = world.login("fake").spawn().paste(|it| it).success();
    let said = String::from_utf8_lossy(&login.get_output().stderr).into_owned();
    // Something else may have taken its port meanwhile.
    let is_reused = sent(&world, "authorize", "client_id")[1] == "client-0001";
    assert_eq!(
        said.contains("run `mcpx auth logout fake`"),
        is_reused,
        "{said}"
    );
}

#[test]
fn a_registration_may_be_answered_with_an_id_alone() {
    let registrar =
        MockServer::start(|_| format!("201 Created\r\n\r\n{}", json!({"client_id": "bare"})));
    let metadata = json!({"registration_endpoint": registrar.url});
    let world = logged_in(json!({"clients": {"bare": {}}, "metadata": metadata}));
    assert_works(&world, "read");
    assert_eq!(sent(&world, "token", "client_id"), ["bare"]);
}

#[test]
fn scope_asks_for_more_than_the_server_suggests() {
    let world = guarded(json!({"resourceMetadata": {"scopes_supported": ["see"]}}));
    let login = world.login("fake").args(["--scope", "a b", "--scope", "c"]);
    login.spawn().paste(|it| it).success();
    assert_eq!(status(&world)["scopes"], json!(["see", "a", "b", "c"]));
}

#[test]
fn every_path_names_the_command_and_works_at_once_after_it() {
    let world = guarded(json!({}));
    world.set("mcpServers.view", json!({"aliasOf": "fake"}));
    for command in [
        &["ls"][..],
        &["ls", "view"],
        &["doctor"],
        &["exec", "await call('fake', 'read')"],
    ] {
        let output = world.mcpx(command).assert().get_output().clone();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(said.contains(RUN_LOGIN), "{command:?}: {said}");
    }
    let call = || (world.http()).post("/v1/call", json!({"server": "view", "tool": "read"}));
    assert!(call().assert_status(502).text().contains(RUN_LOGIN));
    let mut host = world.serve_with(["--raw"]).ready();
    let arguments = json!({"namespace": "fake", "tool": "read"});
    let answer = world.mcp().call("mcpx_call", arguments).json.to_string();
    assert!(answer.contains(RUN_LOGIN), "{answer}");

    world.log_in("view");
    let servers = world.mcpx(["status", "--json"]).json()["servers"].take();
    assert_eq!(column(&servers, "state"), json!(["stopped", "stopped"]));
    call().ok();
    host.wait_for("notifications/tools/list_changed");
    assert_eq!(host.call("fake_write", json!({})).text(), "write");
}

#[test]
fn a_login_serves_each_transport_and_era() {
    let fake = || Fake::tools(["read"]).oauth(json!({}));
    for fake in [
        fake().over(Transport::Sse),
        fake().revision(Revision::Jul2026),
    ] {
        let world = World::with_server(fake);
        assert_fails(&world, "read", RUN_LOGIN);
        world.log_in("fake");
        assert_works(&world, "read");
        world.fake().change_oauth(json!({"expire": "access"}));
        assert_works(&world, "read");
    }
}

#[test]
fn logout_revokes_the_tokens_and_hides_what_was_listed() {
    for is_stopped in [false, true] {
        let world = logged_in(json!({}));
        assert!(world.mcpx(["ls", "fake"]).stdout().contains("read"));
        if is_stopped {
            world.mcpx(["stop"]).stdout();
        }
        world.mcpx(["auth", "logout", "fake"]).stdout();

        assert_eq!(
            sent(&world, "revoke", "token"),
            ["refresh-token-0001", "access-token-0001"]
        );
        (world.mcpx(["ls", "fake"]).assert().code(1)).stderr(contains(RUN_LOGIN));
        assert_fails(&world, "read", RUN_LOGIN);
    }
}

#[test]
fn another_login_gets_its_own_lists_and_session() {
    let world = logged_in(json!({}));
    world.mcpx(["ls", "fake"]).stdout();
    world.log_in("fake");
    world.mcpx(["ls", "fake"]).stdout();
    for method in ["initialize", "tools/list"] {
        let last = world.fake().headers(method).pop().unwrap();
        assert_eq!(
            last["authorization"], "Bearer access-token-0002",
            "{method}"
        );
    }
}

#[test]
fn status_tells_of_one_server_or_of_all_and_starts_no_daemon() {
    let world = logged_in(json!({"scope": "see"}));
    let url = world.fake().url();
    world.add_server("program", Fake::new());
    world.set(
        "mcpServers.key",
        json!({"url": url, "auth": {"type": "bearer", "token": "t"}}),
    );
    world.set(
        "mcpServers.other",
        json!({"url": url, "auth": {"type": "oauth"}}),
    );

    let all = world.mcpx(["auth", "status", "--json"]).json();
    assert_eq!(column(&all, "server"), json!(["fake", "key", "other"]));
    assert_eq!(
        column(&all, "state"),
        json!(["loggedIn", "configured", "loggedOut"])
    );
    assert_eq!(status(&world), all[0]);
    let issuer = url.replace("/mcp", "/oauth/main");
    let line = world.mcpx(["auth", "status", "fake"]).stdout();
    assert_eq!(
        line,
        format!("fake  oauth  logged in  at {issuer}, for see\n")
    );
    (world.mcpx(["status", "--json"]).assert()).stdout(contains(r#""running":false"#));
}

#[test]
fn a_server_with_no_login_says_so() {
    let open = Fake::tools(["read"]).over(Transport::Http);
    let world = World::with_servers([("open", open), ("program", Fake::new())]);
    for (server, code, cause) in [
        ("open", 1, "asks for no login"),
        ("program", 2, "it is a program"),
        ("absent", 1, "`absent`"),
    ] {
        (world.login(server).assert().code(code)).stderr(contains(cause));
    }
}
