use mcpx_harness::{Fake, Step, Transport, World, contains, json, raw};

/// A server that gives empty pages, and then `$2` in place of page number `$1`.
const PAGER: &str = r#"
while read -r line; do
  id=${line#*\"id\":}; id=${id%%,*}
  case $line in
    *'"initialize"'*) answer='"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}' ;;
    *'"tools/list"'*) answer='"result":{"tools":[],"nextCursor":"'$id'"}'; [ "$id" -gt "$1" ] && answer=$2 ;;
    *) continue ;;
  esac
  echo '{"jsonrpc":"2.0","id":'$id,$answer'}'
done"#;

fn fails_with(pages: &str, last: &str, cause: &str) {
    let world = World::new();
    let args = json!([world.write("pager", PAGER), pages, last]);
    let entry = json!({"command": "sh", "args": args, "protocol": "legacy"});
    let listed = world.set("mcpServers.pager", entry).mcpx(["ls", "pager"]);
    listed.assert().code(1).stderr(contains(cause));
}

#[test]
fn a_list_that_goes_on_and_on_is_given_up() {
    fails_with("2010", r#""result":{"tools":[]}"#, "past 2000 pages");
}

#[test]
fn a_list_that_fails_halfway_is_not_taken_for_whole() {
    fails_with("2", r#""error":{"code":-32601,"message":"lost"}"#, "lost");
}

#[test]
fn a_legacy_servers_own_error_code_has_no_call_sent_again() {
    let error = raw(json!({"code": -32020, "message": "its own"}));
    let world = World::with_server(Fake::tool("pay", [Step::Error(error)]).over(Transport::Http));
    world.mcpx(["call", "fake.pay"]).assert().code(1);
    assert_eq!(world.fake().received("tools/call").len(), 1);
}
