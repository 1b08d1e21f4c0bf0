//! What is reached over HTTP: logins, APIs and the registry.

use std::io::Read;
use std::net::{Ipv4Addr, TcpListener};

use mcpx_harness::{MockServer, World, gap, json, json_response, wait_for};

use super::{outcome, text};
use crate::apis::with_api;
use crate::client::stub::status;

#[test]
fn a_servers_headers_go_with_the_requests_for_its_own_metadata() {
    let requests = || {
        let server = MockServer::start(|request| {
            status(if request.head.contains("/.well-known/") {
                404
            } else {
                401
            })
        });
        let world = World::new();
        let url = format!("{}/mcp", server.url);
        let entry = json!({"url": url, "headers": {"x-gate": "pass"}, "auth": {"type": "oauth"}});
        outcome(world.set("mcpServers.fake", entry).login("fake"));
        let mut heads = server.heads().into_iter();
        heads.find(|head| head.contains("/.well-known/")).unwrap()
    };
    gap("oauth.metadata-headers", requests, |head| {
        assert!(head.contains("x-gate"), "{head}")
    });
}

#[test]
fn an_api_takes_a_login_by_browser() {
    let listed = || {
        let flow = json!({"authorizationUrl": "/authorize", "tokenUrl": "/token", "scopes": {}});
        let spec = json!({
            "openapi": "3.0.3",
            "servers": [{"url": MockServer::start(|_| status(401)).url}],
            "paths": {"/a": {"get": {"security": [{"user": []}]}}},
            "components": {"securitySchemes": {"user": {"type": "oauth2", "flows": {"authorizationCode": flow}}}},
        });
        let auth = json!({"type": "oauth", "grant": "authorization_code", "clientId": "me"});
        with_api(&spec, json!({"auth": auth}))
            .mcpx(["ls", "--json"])
            .json()
    };
    gap("api.browser-login", listed, |rows| {
        assert_eq!(rows[0]["tools"], 1, "{rows}")
    });
}

#[test]
fn http_2_is_offered_to_a_server() {
    let hello = || {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("https://{}/mcp", listener.local_addr().unwrap());
        let world = World::new();
        let _listing = world.set("mcpServers.web.url", url).mcpx(["ls"]).spawn();
        let (mut client, _) = wait_for("a connection", || listener.accept().ok());
        client.set_nonblocking(false).unwrap();
        // The first record of TLS names the protocols on offer, each after its length.
        let mut head = [0; 5];
        client.read_exact(&mut head).unwrap();
        let mut hello = vec![0; u16::from_be_bytes([head[3], head[4]]).into()];
        client.read_exact(&mut hello).unwrap();
        text(&hello)
    };
    gap("upstream.http-2", hello, |hello| {
        assert!(hello.contains("\x02h2\x08http/1.1"))
    });
}

/// Adds a server whose one package is of this kind and transport.
#[track_caller]
fn assert_package_gap(finding: &str, kind: &str, transport: mcpx_harness::Value) {
    let add = || {
        let package = json!({"registryType": kind, "identifier": "notes", "version": "1.2", "transport": transport});
        let row = json!({"server": {"name": "io.x/notes", "packages": [package]}});
        let registry = MockServer::start(move |_| json_response(&row));
        let world = World::new();
        world.set("registry.url", &*registry.url);
        outcome(world.mcpx(["registry", "add", "io.x/notes"]))
    };
    gap(finding, add, |added| {
        assert!(added.status.success(), "{added:?}")
    });
}

#[test]
fn a_package_that_serves_http_is_added() {
    let transport = json!({"type": "streamable-http", "url": "http://127.0.0.1:8080/mcp"});
    assert_package_gap("registry.http-packages", "npm", transport);
}

#[test]
fn a_bundle_is_added() {
    assert_package_gap("registry.bundles", "mcpb", json!({"type": "stdio"}));
}

#[test]
fn a_server_is_reached_through_its_callers_proxy() {
    let requests = || {
        let world = World::new();
        // Only the stubs see these names, and they pass nothing on.
        ["first", "second"].map(|name| {
            let url = format!("http://{name}.invalid/mcp");
            world.set(&format!("mcpServers.{name}"), json!({"url": url}));
            let proxy = MockServer::start(|_| status(403));
            let call = world.mcpx(["call", &format!("{name}.work")]);
            outcome(
                call.env("HTTP_PROXY", &proxy.url)
                    .env("http_proxy", &proxy.url),
            );
            assert!(name != "first" || !proxy.heads().is_empty());
            proxy.heads()
        })
    };
    gap("upstream.daemons-proxy", requests, |[_, second]| {
        assert!(!second.is_empty())
    });
}

#[test]
fn try_looks_for_the_issuer_of_a_server_that_wants_a_login() {
    let requests = || {
        let server = MockServer::start(|_| "401 No\r\nwww-authenticate: Bearer\r\n\r\n");
        outcome(World::new().mcpx(["try", "--url", &server.url]));
        assert!(!server.heads().is_empty());
        server.heads()
    };
    gap("try.no-login", requests, |heads| {
        assert!(heads.iter().any(|head| head.contains("/.well-known/")));
    });
}
