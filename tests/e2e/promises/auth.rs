use mcpx_harness::{ANY_PORT, Fake, Mcp, World, claim, json};

#[test]
fn a_foreign_origin_or_host_is_refused_on_every_surface() {
    let world = World::with_server(Fake::tools(["work"]));
    world.set("daemon.port", ANY_PORT).set("auth.mode", "off");
    let tcp = world.tcp();
    let port = tcp.host().rsplit(':').next().unwrap();
    let session = Mcp::over_http(tcp.clone(), "/mcp").ready();
    let call = json!({"server": "fake", "tool": "work"});
    let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});

    claim("promise:auth.browsers");
    for (header, value) in [
        ("Origin", "https://foreign.example".to_owned()),
        ("Origin", format!("http://localhost.foreign.example:{port}")),
        ("Origin", "null".to_owned()),
        ("Host", format!("foreign.example:{port}")),
        ("Host", format!("127.0.0.1.foreign.example:{port}")),
    ] {
        let browser = session.http().header(header, &value);
        let statuses = [
            browser.get("/v1/status").status,
            browser.post("/v1/call", &call).status,
            browser.post("/mcp", &ping).status,
        ];
        assert_eq!(statuses, [403; 3], "{header}: {value}");
    }
    assert!(world.fake().received("tools/call").is_empty());

    for host in [tcp.host(), &format!("localhost:{port}")] {
        let answer = tcp.header("Host", host).post("/v1/call", &call).ok();
        assert_eq!(answer["result"]["content"][0]["text"], "work");
    }
}
