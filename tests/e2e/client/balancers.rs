//! What stands between the gateway and a server: a load balancer, or a SOCKS proxy.

use std::io::{Read, Write};
use std::net::TcpStream;

use mcpx_harness::{MockRequest, MockServer, World, contains, json};

use super::stub::{answer, mcp_stub, refusal, status};
use super::world_at;

/// A server whose answer to `initialize` has these headers, and which fails every call.
fn setting(headers: String) -> MockServer {
    mcp_stub(move |method, _, body| match method {
        "initialize" => {
            let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}});
            Some(answer(body, hello).replacen("\r\n", &format!("\r\n{headers}"), 1))
        }
        "tools/list" => {
            let schema = json!({"properties": {"zone": {"enum": ["Europe/London"]}}});
            let tools = json!({"tools": [{"name": "work", "inputSchema": schema}]});
            Some(answer(body, tools))
        }
        "tools/call" => Some(refusal(
            200,
            body,
            json!({"code": 1, "message": "at node-0123456789"}),
        )),
        _ => None,
    })
}

fn cookies_of_call(server: &MockServer) -> Vec<String> {
    let is_call = |request: &MockRequest| request.json()["method"] == "tools/call";
    let call = server.requests().into_iter().rfind(is_call).unwrap();
    let mut cookies: Vec<_> = call
        .header("cookie")
        .split("; ")
        .map(str::to_owned)
        .collect();
    cookies.sort();
    cookies
}

#[test]
fn cookies_go_back_beside_the_configured_ones_and_are_masked() {
    let cookies = [
        "lb=node-0123456789",
        "old=new",
        "far=1; Path=/other",
        "gone=1; Max-Age=0",
    ];
    let server = setting(
        cookies
            .map(|cookie| format!("set-cookie: {cookie}\r\n"))
            .concat(),
    );
    let world = world_at(json!({"url": server.url, "headers": {"Cookie": "own=1; old=old"}}));
    let call = world.mcpx(["call", "far.work"]).assert();
    call.code(1).stderr(contains("at ${Cookie}"));
    assert_eq!(
        cookies_of_call(&server),
        ["lb=node-0123456789", "old=new", "own=1"]
    );
}

#[test]
fn a_cookie_does_not_rewrite_a_listing() {
    let server = setting("set-cookie: tz=Europe/London\r\n".to_owned());
    let world = world_at(json!({"url": server.url}));
    let listed = world.mcpx(["ls", "far", "--json"]).stdout();
    assert!(listed.contains("Europe/London"), "{listed}");
}

#[test]
fn a_connection_keeps_32_cookies_and_shares_none() {
    let server = setting(
        (0..33)
            .map(|number| format!("set-cookie: c{number}=1\r\n"))
            .collect(),
    );
    let other = setting(String::new());
    let world = world_at(json!({"url": server.url}));
    world.set("mcpServers.other.url", &*other.url);
    for tool in ["far.work", "other.work"] {
        world.mcpx(["call", tool]).assert().code(1);
    }
    assert_eq!(cookies_of_call(&server).len(), 32);
    assert_eq!(cookies_of_call(&other), [""]);
}

/// Plays a SOCKS5 proxy's opening. It connects nowhere: the mock itself answers what follows.
fn accept_socks(mut socket: TcpStream) -> TcpStream {
    let read = |mut socket: &TcpStream, count: u8| {
        let mut bytes = vec![0; count.into()];
        socket.read_exact(&mut bytes).map(|()| bytes)
    };
    let mut greet = || {
        read(&socket, read(&socket, 2)?[1])?;
        socket.write_all(&[5, 0])?;
        let name_and_port = read(&socket, read(&socket, 5)?[4] + 2)?;
        assert!(name_and_port.starts_with(b"far.invalid"));
        socket.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])
    };
    // A client that gives up a connection early leaves an empty request.
    let _ = greet();
    socket
}

#[test]
fn a_server_is_reached_through_a_socks_proxy() {
    let proxy = MockServer::start_wrapped(accept_socks, |request| {
        let (body, text) = (request.json(), json!({"type": "text", "text": "tunnelled"}));
        let all = json!({
            "protocolVersion": "2025-11-25", "capabilities": {"tools": {}},
            "tools": [{"name": "work"}], "content": [text],
        });
        if body["id"].is_null() {
            status(202)
        } else {
            answer(&body, all)
        }
    });
    let world = World::new();
    world.set("mcpServers.far.url", "http://far.invalid/mcp");
    let address = proxy.url.replace("http", "socks5h");
    let call = world.mcpx(["call", "far.work"]);
    let call = call.env_remove("HTTP_PROXY").env_remove("http_proxy");
    let call = call.env("ALL_PROXY", &address).env("all_proxy", &address);
    assert_eq!(call.stdout(), "tunnelled\n");
}
