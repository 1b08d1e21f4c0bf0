use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use mcpx_harness::{ANY_PORT, Mcp, World, contains, json};

#[test]
fn tcp_is_off_until_a_port_is_set() {
    let world = World::new();
    assert_eq!(world.http().get("/v1/status").ok()["endpoint"], json!(null));
    world.mcpx(["stop"]).assert().success();

    world.start_daemon_with(world.mcpx(["daemon", "--port", "0"]));
    let status = world.http().get("/v1/status").ok();
    assert!(
        status["endpoint"]
            .as_str()
            .unwrap()
            .starts_with("http://127.0.0.1:")
    );
    assert_eq!(world.tcp().get("/v1/health").ok()["ok"], true);
}

/// Elsewhere, loopback has only one IPv4 address.
#[cfg(target_os = "linux")]
#[test]
fn the_daemon_listens_at_its_address() {
    let world = World::new();
    world.set("daemon.address", "127.0.0.2");
    world.start_daemon_with(world.mcpx(["daemon", "--port", "0"]));
    let status = world.http().get("/v1/status").ok();
    let (_, port) = status["endpoint"]
        .as_str()
        .unwrap()
        .rsplit_once(':')
        .unwrap();
    std::net::TcpStream::connect(format!("127.0.0.2:{port}")).unwrap();
}

#[test]
fn tcp_callers_need_the_owners_token() {
    let world = World::new();
    let tcp = world.set("daemon.port", ANY_PORT).tcp();
    let token = world.owner_token();

    for stranger in [
        tcp.clone(),
        tcp.bearer(&token[1..]),
        tcp.bearer(&"0".repeat(token.len())),
    ] {
        let refusal = stranger.get("/v1/status").assert_status(401);
        let challenge = refusal.header("www-authenticate").unwrap();
        assert!(challenge.starts_with("Bearer "), "{challenge}");
        stranger.post("/mcp", "{}").assert_status(401);
    }
    assert_eq!(tcp.bearer(&token).get("/v1/status").ok()["running"], true);
    Mcp::over_http(tcp.bearer(&token), "/mcp")
        .request("ping", "{}")
        .result();
}

#[test]
fn auth_mode_off_needs_no_token() {
    let world = World::new();
    let tcp = world
        .set("daemon.port", ANY_PORT)
        .set("auth.mode", "off")
        .tcp();
    assert_eq!(tcp.get("/v1/status").ok()["tokenFile"], json!(null));
}

#[test]
fn auth_mode_off_is_refused_beyond_loopback() {
    // With no port, nothing listens on that address even if the check is gone.
    World::new()
        .mcpx(["ls", "--auth-mode", "off", "--daemon-address", "0.0.0.0"])
        .assert()
        .code(2)
        .stderr(contains("only on a loopback address"));
}

#[test]
fn the_socket_the_token_and_the_store_are_private() {
    let world = World::new();
    let http = world.set("daemon.port", ANY_PORT).http();
    http.get("/v1/log").ok();
    let status = http.get("/v1/status").ok();

    let named = |key: &str| Path::new(status[key].as_str().unwrap()).to_owned();
    for path in [
        named("socket"),
        named("tokenFile"),
        world.state_dir().join("mcpx.db"),
    ] {
        assert_eq!(
            path.metadata().unwrap().permissions().mode() & 0o077,
            0,
            "{path:?}"
        );
    }
}

#[test]
fn a_port_in_use_is_named() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    World::new()
        .mcpx(["ls", "--port", &address.port().to_string()])
        .assert()
        .code(1)
        .stderr(contains(format!("cannot listen on {address}")));
}
