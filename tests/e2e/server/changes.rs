//! List changes and resource updates.

use mcpx_harness::{Fake, Item, Mcp, Message, Revision, Step, Via, World, each_revision, json};
use mcpx_harness::{Value, wait_until};

use super::{EVERY_WAY, passing_through, tool_names};

const TOOLS: &str = "notifications/tools/list_changed";
const PROMPTS: &str = "notifications/prompts/list_changed";
const RESOURCES: &str = "notifications/resources/list_changed";
const UPDATED: &str = "notifications/resources/updated";

/// `change` changes each list and then `note://a`. It goes on to make more changes, so that a
/// missing notification shows as a wrong one, and no test has to wait for it.
pub(super) fn changing() -> Fake {
    let updated = || Step::Updated("note://a".into());
    let items = ["tool", "prompt", "note://new"];
    let mut steps = Vec::from(items.map(|item| Step::Show(item.into())));
    steps.push(updated());
    steps.extend(items.map(|item| Step::Hide(item.into())));
    steps.extend([updated(), updated(), updated()]);
    Fake::tool("change", steps)
        .with(Item::tool("touch").steps([updated(), Step::Updated("note://b".into())]))
        .with(Item::tool("tool").hidden())
        .with(Item::prompt("prompt").hidden())
        .with(Item::resource("note://new").hidden())
        .with(Item::resource("note://a"))
        .with(Item::resource("note://b"))
}

fn next<const COUNT: usize>(mcp: &mut Mcp) -> [Message; COUNT] {
    [(); COUNT].map(|()| mcp.receive())
}

fn methods<const COUNT: usize>(mcp: &mut Mcp) -> [String; COUNT] {
    next(mcp).map(|message| message.json["method"].as_str().unwrap_or("none").to_owned())
}

each_revision!(
    an_initialized_caller_is_told_of_each_change,
    all,
    |revision| {
        let world = passing_through(changing());
        let mut mcp = world.client(Via::Http, revision);
        mcp.watch(["note://a"]);
        assert_eq!(mcp.call("change", "{}").text(), "change");
        assert_eq!(methods(&mut mcp), [TOOLS, PROMPTS, RESOURCES, UPDATED]);
    }
);

#[test]
fn code_mode_tells_of_no_tools_and_updates_come_under_the_callers_uri() {
    for via in EVERY_WAY {
        let world = World::with_server(changing());
        let mut mcp = world.client(via, Revision::Nov2025);
        mcp.watch(["mcpx://fake/note://a"]);
        mcp.call("mcpx_call", json!({"namespace": "fake", "tool": "change"}))
            .text();
        let [first, _, update] = next(&mut mcp);
        assert_eq!(first.json["method"], PROMPTS);
        assert_eq!(update.params()["uri"], "mcpx://fake/note://a");
    }
}

each_revision!(unsubscribing_ends_the_updates, legacy, |revision| {
    let world = passing_through(changing());
    let mut mcp = world.client(Via::Http, revision);
    mcp.watch(["note://a", "note://b"]);
    mcp.request("resources/unsubscribe", json!({"uri": "note://a"}))
        .result();
    assert_eq!(mcp.call("touch", "{}").text(), "touch");
    assert_eq!(mcp.wait_for(UPDATED).params()["uri"], "note://b");
});

#[test]
fn nothing_unsolicited_comes_before_the_handshake_has_ended() {
    let world = passing_through(changing());
    let mut mcp = Mcp::over_sse(world.http(), "/sse");
    mcp.initialize("2025-11-25", json!({}));
    mcp.watch(["note://a"]);
    assert_eq!(mcp.call("change", "{}").text(), "change");
    assert_eq!(methods(&mut mcp), [UPDATED; 4]);
}

#[test]
fn a_change_of_the_config_is_a_change_of_the_lists() {
    for revision in [Revision::Nov2025, Revision::Jul2026] {
        let world = World::with_server(Fake::tools(["a"]));
        let mut mcp = world.raw_client(Via::Serve, revision, json!({}));
        mcp.watch([]);
        // The answer shows that the handshake has ended before the edit.
        assert_eq!(tool_names(&mut mcp), json!(["fake_a"]));
        world.add_server("more", Fake::tools(["b"]));
        assert_eq!(tool_names(&mut mcp), json!(["fake_a", "more_b"]));
        assert_eq!(methods(&mut mcp), [TOOLS, PROMPTS, RESOURCES]);
    }
}

#[test]
fn listening_starts_no_server() {
    let world = World::with_server(changing());
    for revision in [Revision::Nov2025, Revision::Jul2026] {
        world.client(Via::Http, revision).watch([]);
    }
    assert!(world.fake().pids().is_empty());
}

#[test]
fn a_listen_is_acknowledged_and_gets_only_what_it_asked_for_under_its_id() {
    let world = passing_through(changing());
    let mut mcp = world.client(Via::Http, Revision::Jul2026);
    let filter = json!({"promptsListChanged": true, "toolsListChanged": false, "other": true});
    mcp.begin(7, "subscriptions/listen", json!({"notifications": filter}));
    let first = mcp.receive();
    assert_eq!(
        first.json["method"],
        "notifications/subscriptions/acknowledged"
    );
    assert_eq!(
        first.params()["notifications"],
        json!({"promptsListChanged": true})
    );

    assert_eq!(mcp.call("change", "{}").text(), "change");

    for message in next::<2>(&mut mcp) {
        assert_eq!(message.json["method"], PROMPTS);
        assert_eq!(
            message.params()["_meta"]["io.modelcontextprotocol/subscriptionId"],
            7
        );
    }
}

#[test]
fn a_listen_ends_with_a_result_when_the_daemon_stops() {
    let world = World::new();
    let envelope = super::stateless::envelope();
    let params = json!({"notifications": {"promptsListChanged": true}, "_meta": envelope});
    let http = super::stateless::headed(&world, "subscriptions/listen");
    let body =
        json!({"jsonrpc": "2.0", "id": 7, "method": "subscriptions/listen", "params": params});
    let request = http
        .header("Accept", "text/event-stream")
        .send("POST", "/mcp", body.to_string());
    let stream = request.response();

    world.mcpx(["stop"]).stdout();

    let events = Vec::from_iter(stream.events().map(Result::unwrap));
    mcpx_harness::claim("requirement:server.cancellation.listen-torn-down");
    assert_eq!(events.len(), 3, "{events:?}");
    assert!(events[0].contains("acknowledged"), "{events:?}");
    let cancellation = r#""notifications/cancelled","params":{"requestId":7"#;
    assert!(events[1].contains(cancellation), "{events:?}");
    assert!(
        events[2].contains(r#""resultType":"complete""#),
        "{events:?}"
    );
}

#[test]
fn a_resource_with_two_names_is_updated_under_each() {
    let world = World::with_server(changing());
    let mut mcp = world.raw_client(Via::Serve, Revision::Nov2025, json!({}));
    mcp.watch(["mcpx://fake/note://a", "note://a", "note://b"]);
    mcp.call("fake_touch", "{}").result();
    for uri in ["mcpx://fake/note://a", "note://a", "note://b"] {
        assert_eq!(mcp.wait_for(UPDATED).params()["uri"], uri);
    }
}

#[test]
fn a_subscription_outlasts_the_absence_of_its_server() {
    let world = World::with_server(changing());
    let mut mcp = world.raw_client(Via::Serve, Revision::Nov2025, json!({}));
    mcp.watch(["mcpx://fake/note://a"]);
    let mut config: Value = serde_json::from_str(&world.read(world.config_file())).unwrap();
    for is_disabled in [true, false] {
        config["mcpServers"]["fake"]["disabled"] = json!(is_disabled);
        world.write(world.config_file(), config.to_string());
        mcp.request("ping", "{}");
        mcp.wait_for(RESOURCES);
    }
    mcp.watch(["mcpx://fake/note://b"]);
    mcp.call("fake_touch", "{}").result();
    assert_eq!(
        mcp.wait_for(UPDATED).params()["uri"],
        "mcpx://fake/note://a"
    );
}

#[test]
fn a_subscription_that_nobody_listens_to_lets_the_daemon_go_idle() {
    let world = passing_through(changing());
    let mut mcp = world.mcp();
    mcp.request("resources/subscribe", json!({"uri": "note://a"}))
        .result();
    world
        .mcpx(["settings", "set", "daemon.idleExit", "50ms"])
        .stdout();
    wait_until("the daemon to end", || world.processes().is_empty());
}
