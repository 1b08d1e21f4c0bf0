//! Bad input, which fails its own message and nothing else.

use mcpx_harness::{Fake, Item, Revision, Step, Via, World, filler, json, raw};

use super::{EVERY_WAY, passing_through, ping};

fn nested(depth: usize) -> String {
    format!(r#"{{"a":{}{}}}"#, "[".repeat(depth), "]".repeat(depth))
}

fn with_bystander(fake: Fake) -> World {
    let bystander = Item::tool("bystander").steps([Step::Hold("end".into())]);
    passing_through(fake.with(bystander).with(Item::tool("quick")))
}

#[test]
fn malformed_or_deep_json_from_a_caller_fails_alone() {
    for via in EVERY_WAY {
        let world = with_bystander(Fake::new());
        let mut mcp = world.client(via, Revision::Nov2025);
        mcp.begin(1, "tools/call", json!({"name": "bystander"}));

        mcp.send(r#"{"jsonrpc":"2.0","id":"#);
        assert_eq!(mcp.response(json!(null)).error()["code"], -32700);
        let deep = mcp.call("quick", nested(100_000));
        assert!(deep.error().to_string().contains("512 levels"), "{deep:?}");

        world.fake().release("end");
        assert_eq!(mcp.response(1).text(), "bystander");
    }
}

#[test]
fn an_oversized_message_over_http_fails_alone() {
    let world = with_bystander(Fake::new());
    let mut mcp = world.mcp();
    mcp.begin(1, "tools/call", json!({"name": "bystander"}));
    let refused = mcp.call("quick", format!(r#"{{"a":"{}"}}"#, filler(64 << 20)));
    assert!(
        refused.error().to_string().contains("64 MiB"),
        "{refused:?}"
    );
    world.fake().release("end");
    assert_eq!(mcp.response(1).text(), "bystander");
}

#[test]
fn malformed_or_deep_json_from_a_server_fails_alone() {
    let fake = Fake::tool("deep", [Step::Result(raw(nested(100_000)))])
        .with(Item::tool("odd").steps([Step::Result(raw("[1]"))]))
        .with(Item::tool("noisy").steps([Step::Stdout(r#"{"jsonrpc":"2.0","id":"#.into())]));
    let world = with_bystander(fake);
    let mut mcp = world.mcp();
    mcp.begin(1, "tools/call", json!({"name": "bystander"}));

    let deep = mcp.call("deep", "{}");
    assert!(deep.error().to_string().contains("512 levels"), "{deep:?}");
    assert_eq!(mcp.call("odd", "{}").error()["code"], -32603);
    assert_eq!(mcp.call("noisy", "{}").text(), "noisy");

    world.fake().release("end");
    assert_eq!(mcp.response(1).text(), "bystander");
}

#[test]
fn a_batch_has_a_limit() {
    let world = World::new();
    let http = world.http();
    http.post("/mcp", json!(vec![ping(); 1000]))
        .assert_status(200);
    let refusal = http
        .post("/mcp", json!(vec![ping(); 1001]))
        .assert_status(400);
    assert!(refusal.text().contains("1000 messages"));
}

#[test]
fn subscriptions_have_a_limit() {
    let world = World::new();
    let mut mcp = world.client(Via::Http, Revision::Jul2026);
    let uris = Vec::from_iter((0..1001).map(|number| format!("note://{number}")));
    mcp.begin(
        1,
        "subscriptions/listen",
        json!({"notifications": {"resourceSubscriptions": uris}}),
    );
    assert!(mcp.receive().error().to_string().contains("1000 resources"));
}

#[test]
fn a_list_of_skills_is_read_to_a_limit() {
    // Each page names a next one, up to well past the limit.
    let script = r#"
        while read -r line; do
            id=${line#*'"id":'}; id=${id%%,*}
            case $line in
            *'"initialize"'*) result='"protocolVersion":"2025-11-25","serverInfo":{"name":"s","version":"1"},"capabilities":{"extensions":{"io.modelcontextprotocol/skills":{}}}' ;;
            *'"skills/list"'*)
                page=$((page + 1))
                result='"skills":[{"uri":"skill://s'$page'/SKILL.md"}]'
                [ $page -lt 1100 ] && result=$result',"nextCursor":"'$page'"' ;;
            *) continue ;;
            esac
            echo '{"jsonrpc":"2.0","id":'$id',"result":{'$result'}}'
        done"#;
    let world = World::new();
    let path = world.write("server.sh", script);
    let server = json!({"command": "/bin/sh", "args": [path], "protocol": "legacy"});
    world.write(
        world.config_file(),
        json!({"mcpServers": {"s": server}}).to_string(),
    );
    let mut mcp = world.serve_with(["--passthrough", "s"]);
    assert_eq!(mcp.list("skills/list", "skills").len(), 1000);
}
