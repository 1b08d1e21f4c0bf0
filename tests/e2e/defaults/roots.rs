//! A server that asks for roots as it starts, and keeps them.

use mcpx_harness::Revision::Nov2025;
use mcpx_harness::{Mcp, Value, Via, World, json};

use super::checkout;

/// As the official filesystem server does. Its tool gives its pid and the last answer that it got.
const SERVER: &str = r#"
    say() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
    roots=null
    while read -r line; do
        id=${line#*\"id\":}
        id="\"id\":${id%%[,\}]*}"
        case $line in
        *'"initialize"'*) say "$id"',"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}' ;;
        *'"notifications/initialized"'* | *list_changed*) say '"id":"r","method":"roots/list"' ;;
        *'"id":"r"'*) roots=$line ;;
        *'"tools/list"'*) say "$id"',"result":{"tools":[{"name":"roots"}]}' ;;
        *'"tools/call"'*) say "$id"',"result":{"content":[],"structuredContent":{"pid":'$$',"told":'"$roots"'}}' ;;
        esac
    done"#;

fn world() -> World {
    let world = World::new();
    let script = world.write(world.root().join("server.sh"), SERVER);
    world.set(
        "mcpServers.files",
        json!({"command": "sh", "args": [script], "protocol": "legacy"}),
    );
    world
}

fn uris(report: &Value) -> Value {
    crate::column(&report["told"]["result"]["roots"], "uri")
}

/// Calls the tool, and names this root whenever the host is asked.
fn call_as(host: &mut Mcp, root: &str) -> Value {
    host.begin("call", "tools/call", json!({"name": "files_roots"}));
    loop {
        match host.receive() {
            answer if answer.is_response() => return answer.result()["structuredContent"].clone(),
            request if request.json["method"] == "roots/list" => {
                host.answer(&request, json!({"roots": [{"uri": root}]}))
            }
            _ => {}
        }
    }
}

#[test]
fn each_command_has_its_own_worktree_for_its_root() {
    let world = world();
    let (a, b) = (checkout(&world, "a"), checkout(&world, "b c"));
    let reports = [&a, &b, &a.join("src")]
        .map(|it| world.mcpx(["call", "files.roots"]).current_dir(it).json());
    let uri = |name| json!([format!("file://{}/{name}", world.work_dir().display())]);
    assert_eq!(
        reports.each_ref().map(uris),
        [uri("a"), uri("b%20c"), uri("a")]
    );
    assert_eq!(reports[0]["pid"], reports[2]["pid"]);
}

#[test]
fn callers_that_start_the_server_together_each_have_their_own_root() {
    let world = world();
    world.start_daemon();
    let tops = ["a", "b", "c"].map(|name| checkout(&world, name));
    let calls = tops
        .each_ref()
        .map(|top| world.mcpx(["call", "files.roots"]).current_dir(top).spawn());
    for (top, call) in tops.iter().zip(calls) {
        assert_eq!(
            uris(&call.json()),
            json!([format!("file://{}", top.display())])
        );
    }
}

#[test]
fn a_host_is_asked_for_its_roots_and_they_serve_no_other() {
    let world = world();
    let capabilities = json!({"roots": {"listChanged": true}});
    let mut hosts =
        [Via::Serve, Via::Http].map(|via| world.raw_client(via, Nov2025, capabilities.clone()));
    for (host, root) in hosts.iter_mut().zip(["file:///ann", "file:///bob"]) {
        assert_eq!(uris(&call_as(host, root)), json!([root]));
    }
    let of_command = world.mcpx(["call", "files.roots"]).json();
    assert_eq!(
        uris(&of_command),
        json!([format!("file://{}", world.work_dir().display())])
    );
}

#[test]
fn a_hosts_new_roots_reach_its_instance_which_ends_with_its_session() {
    let world = world();
    let mut host = world.raw_client(Via::Serve, Nov2025, json!({"roots": {"listChanged": true}}));
    let first = call_as(&mut host, "file:///old");
    host.notify("notifications/roots/list_changed", "{}");
    let request = host.wait_for("roots/list");
    host.answer(&request, json!({"roots": [{"uri": "file:///new"}]}));
    let second = call_as(&mut host, "file:///new");
    assert_eq!(
        (uris(&second), &second["pid"]),
        (json!(["file:///new"]), &first["pid"])
    );

    host.into_process().stdout();
    let pid = first["pid"].as_u64().unwrap() as u32;
    mcpx_harness::wait_until("its instance to end", || !world.processes().contains(&pid));
}

#[test]
fn home_and_what_holds_it_are_no_root() {
    let world = world();
    for directory in [world.home(), "/".into()] {
        let found = world
            .mcpx(["call", "files.roots"])
            .current_dir(directory)
            .json();
        assert_eq!(uris(&found), json!([]));
    }
}

#[test]
fn a_request_that_may_be_either_of_two_callers_is_given_neithers_roots() {
    use mcpx_harness::{Fake, Step};
    let world = World::with_server(Fake::tool(
        "ask",
        [Step::Hold("{gate}".into()), Step::ask_roots()],
    ));
    let (a, b) = (checkout(&world, "a"), checkout(&world, "b"));
    let call = |top, gate| world.mcpx(["call", "fake.ask", gate]).current_dir(top);
    let first = call(&a, "gate=a").spawn();
    world.fake().wait_for(1, "tools/call");
    world.fake().release("b");
    assert!(!super::said(call(&b, "gate=b")).contains("file://"));

    assert!(
        call(&b, "gate=b")
            .stdout()
            .contains(&format!("{}\"", b.display()))
    );
    world.fake().release("a");
    assert!(first.stdout().contains(&format!("{}\"", a.display())));
}

#[test]
fn a_server_that_was_refused_its_roots_as_it_started_is_started_again() {
    let world = world();
    let mut host = world.raw_client(Via::Serve, Nov2025, json!({"roots": {}}));
    host.begin("list", "tools/list", "{}");
    let request = host.wait_for("roots/list");
    host.refuse(&request, -32603);
    host.response("list");
    assert_eq!(
        uris(&call_as(&mut host, "file:///ann")),
        json!(["file:///ann"])
    );
}

#[test]
fn an_idle_hosts_instance_gives_way_at_max() {
    let world = world();
    world.set("mcpServers.files.mcpx.max", 1);
    let mut host = world.raw_client(Via::Serve, Nov2025, json!({"roots": {}}));
    call_as(&mut host, "file:///ann");
    let found = world.mcpx(["call", "files.roots"]).json();
    assert_eq!(
        uris(&found),
        json!([format!("file://{}", world.work_dir().display())])
    );
}

#[test]
fn a_server_can_be_kept_from_roots() {
    let world = world();
    world.set("mcpServers.files.mcpx.roots", false);
    assert_eq!(
        world.mcpx(["call", "files.roots"]).json()["told"]["error"]["code"],
        -32601
    );
}
