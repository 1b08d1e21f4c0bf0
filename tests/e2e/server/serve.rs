//! The bridge on stdio.

use mcpx_harness::{Fake, Item, Revision, Signal, Step, Value, Via, World};
use mcpx_harness::{contains, json, signal, wait_until};

use super::{passing_through, tool_names};

#[test]
fn serve_answers_all_that_it_read_before_its_input_ended() {
    let world = World::with_server(Fake::tool("slow", [Step::DelayMs(20)]));
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "slow"}});

    let output = world
        .mcpx(["serve", "--passthrough", "fake"])
        .stdin(format!("oops\r\n\n{call}"))
        .stdout();

    let answers: Vec<Value> = output
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(answers.len(), 2, "{output}");
    assert_eq!(answers[0]["error"]["code"], -32700);
    assert_eq!(answers[1]["result"]["content"][0]["text"], "slow");
}

#[test]
fn pass_through_belongs_to_the_one_who_asked_for_it() {
    let world = World::with_server(Fake::tools(["work"]));
    let mut direct = world.serve_with(["--passthrough", "fake"]);
    assert_eq!(direct.list("tools/list", "tools")[0]["name"], "work");
    assert_eq!(
        world.serve().list("tools/list", "tools")[0]["name"],
        "mcpx_namespaces"
    );
}

#[test]
fn serve_fails_the_call_that_a_dead_daemon_held_and_carries_on() {
    let world = World::with_server(Fake::tool("stuck", [Step::Hang]).with(Item::tool("quick")));
    let mut serve = world.serve_with(["--passthrough", "fake"]);
    assert_eq!(serve.call("quick", "{}").text(), "quick");
    serve.begin(1, "tools/call", json!({"name": "stuck"}));
    world.fake().wait_for(2, "tools/call");

    let daemon = world.mcpx(["status", "--json"]).json()["pid"]
        .as_u64()
        .unwrap();
    signal(daemon as u32, Signal::KILL);

    assert_eq!(serve.response(1).error()["code"], -32603);
    wait_until("the daemon to end", || {
        !world.processes().contains(&(daemon as u32))
    });
    assert_eq!(serve.call("quick", "{}").text(), "quick");
}

#[test]
fn a_request_cancelled_at_once_gets_no_response() {
    let world = World::with_server(Fake::tool("slow", [Step::Hold("go".into())]));
    let mut serve = world.serve_with(["--passthrough", "fake"]);
    serve.begin("gone", "tools/call", json!({"name": "slow"}));
    serve.notify("notifications/cancelled", json!({"requestId": "gone"}));
    serve.request("ping", "{}");
    world.fake().release("go");
    assert!(!serve.into_process().stdout().contains("gone"));
}

#[test]
fn serve_exits_two_on_a_broken_config() {
    let world = World::new();
    world.write(".mcpx.json", "{");
    world
        .mcpx(["serve"])
        .assert()
        .code(2)
        .stdout("")
        .stderr(contains(".mcpx.json:1:"));
}

#[test]
fn serve_fails_at_once_on_an_unknown_server() {
    World::with_server(Fake::tools(["work"]))
        .mcpx(["serve", "--passthrough", "typo"])
        .assert()
        .code(1)
        .stdout("")
        .stderr(contains("unknown server `typo`"));
}

#[test]
fn serve_raw_offers_the_servers_tools() {
    let world = World::with_server(Fake::tools(["work"]));
    assert_eq!(
        tool_names(&mut world.serve_with(["--raw"])),
        json!(["fake_work"])
    );
}

#[test]
fn a_serve_that_is_killed_or_loses_its_input_leaves_no_call_running() {
    let world = passing_through(Fake::tool("stuck", [Step::Hang]));
    let [killed, abandoned] = [1, 2].map(|count| {
        let mut serve = world.serve();
        serve.begin(1, "tools/call", json!({"name": "stuck"}));
        world.fake().wait_for(count, "tools/call");
        serve.into_process()
    });

    signal(killed.id(), Signal::KILL);
    world.fake().wait_for(1, "notifications/cancelled");
    let said = abandoned.stdout();
    assert!(said.contains("the input of `mcpx serve` ended"), "{said}");
    assert_eq!(world.fake().wait_for(2, "notifications/cancelled").len(), 2);
}

#[test]
fn serve_speaks_both_eras_at_once() {
    let world = passing_through(Fake::tools(["work"]));
    let mut serve = world.serve();
    let modern = json!({"name": "work", "_meta": super::stateless::envelope()});
    assert_eq!(
        serve.request("tools/call", modern).result()["resultType"],
        "complete"
    );
    assert_eq!(serve.call("work", "{}").result().get("resultType"), None);
}

#[test]
fn serve_carries_the_hosts_subscriptions_to_the_next_daemon() {
    for revision in [Revision::Jun2025, Revision::Jul2026] {
        let world = passing_through(super::changes::changing());
        let mut serve = world.client(Via::Serve, revision);
        serve.watch(["note://b"]);

        world.mcpx(["stop"]).stdout();

        assert_eq!(serve.call("touch", "{}").text(), "touch");
        // The first of each is for what may have changed while no daemon ran.
        serve.wait_for("notifications/tools/list_changed");
        let updates = if revision.is_modern() { 2 } else { 1 };
        for _ in 0..updates {
            let update = serve.wait_for("notifications/resources/updated");
            assert_eq!(update.params()["uri"], "note://b");
        }
        assert!(
            serve
                .drain("notifications/subscriptions/acknowledged")
                .is_empty()
        );
    }
}
