//! `subscriptions/listen`, in both roles.

use mcpx_harness::{Fake, Item, Mcp, Revision, Step, Value, Via, claim, json, wait_until};

use super::{SUBSCRIPTION, TOOLS_CHANGED};
use crate::client::{notify, passing_through};

const LISTEN: &str = "subscriptions/listen";
const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
const UPDATED: &str = "notifications/resources/updated";

/// The method, the URI and the subscription of the next message.
fn next(mcp: &mut Mcp) -> Value {
    let message = mcp.receive();
    let params = message.params();
    json!([
        message.json["method"],
        params["uri"],
        params["_meta"][SUBSCRIPTION]
    ])
}

#[test]
fn a_subscription_is_acknowledged_before_it_gets_what_it_asked_for() {
    let updated = |uri| {
        notify(
            UPDATED,
            json!({"uri": uri, "_meta": {SUBSCRIPTION: "the server's"}}),
        )
    };
    let changed = |list| notify(&format!("notifications/{list}/list_changed"), json!({}));
    // All this happens while the gateway is still setting the subscription up.
    let changes = [
        changed("tools"),
        changed("resources"),
        updated("note://b"),
        changed("prompts"),
        updated("note://a"),
    ];
    let fake = Fake::tool("change", [changed("tools")])
        .with(Item::resource("note://a"))
        .on("resources/subscribe", changes);
    for via in [Via::Http, Via::Serve] {
        let world = passing_through(fake.clone());
        let mut mcp = world.client(via, Revision::Jul2026);
        let filter = json!({
            "promptsListChanged": true,
            "toolsListChanged": false,
            "resourceSubscriptions": ["note://a"],
        });
        claim("requirement:server.subscriptions.acknowledged-first");
        claim("requirement:server.subscriptions.only-requested");
        claim("requirement:server.subscriptions.tagged");
        mcp.begin(7, LISTEN, json!({"notifications": filter}));

        assert_eq!(next(&mut mcp), json!([ACKNOWLEDGED, null, 7]));
        assert_eq!(
            next(&mut mcp),
            json!(["notifications/prompts/list_changed", null, 7])
        );
        assert_eq!(next(&mut mcp), json!([UPDATED, "note://a", 7]));

        mcp.begin(
            "7",
            LISTEN,
            json!({"notifications": {"toolsListChanged": true}}),
        );
        assert_eq!(next(&mut mcp), json!([ACKNOWLEDGED, null, "7"]));
        mcp.call("change", "{}").text();
        assert_eq!(next(&mut mcp), json!([TOOLS_CHANGED, null, "7"]));
    }
}

#[test]
fn subscriptions_hold_once_they_are_acknowledged_by_notifications() {
    let fake = Fake::tool("quit", [Step::Exit(0)]).with(Item::resource("note://a"));
    let world = passing_through(fake.revision(Revision::Jul2026));
    let mut mcp = world.mcp();
    mcp.begin(1, "resources/subscribe", json!({"uri": "note://a"}));
    wait_until("the server to be asked", || {
        let asked = world.fake().received(LISTEN);
        asked.iter().any(|it| it.raw.contains("note://a"))
    });
    // Its end fails a subscription that is still unconfirmed.
    mcp.call("quit", "{}");
    assert_eq!(mcp.response(1).result(), &json!({}));
}

#[test]
fn a_notification_under_the_id_of_no_subscription_is_not_relayed() {
    let stray = notify(
        UPDATED,
        json!({"uri": "note://a/stray", "_meta": {SUBSCRIPTION: 999}}),
    );
    let steps = [
        stray,
        Step::Updated("note://a".into()),
        Step::Show("end".into()),
    ];
    let fake = Fake::tool("update", steps)
        .with(Item::tool("end").hidden())
        .with(Item::resource("note://a"));
    let world = passing_through(fake.revision(Revision::Jul2026));
    let mut mcp = world.mcp();
    mcp.watch(["note://a"]);
    claim("requirement:client.subscriptions.correlated");
    mcp.call("update", "{}").text();

    assert_eq!(next(&mut mcp), json!([UPDATED, "note://a", null]));
}

#[test]
fn a_server_that_is_started_again_is_asked_for_the_same_subscriptions() {
    let fake = Fake::tool("crash", [Step::Exit(1)]).with(Item::resource("note://a"));
    let world = passing_through(fake.revision(Revision::Jul2026));
    let mut mcp = world.mcp();
    claim("requirement:client.subscriptions.renewed");
    mcp.watch(["note://a"]);
    assert!(!world.fake().received(LISTEN).is_empty());
    let filters = |count| {
        let listens = world.fake().wait_for(count, LISTEN);
        Vec::from_iter(
            listens
                .iter()
                .map(|it| it.params()["notifications"].clone()),
        )
    };
    let before = filters(2);
    mcp.call("crash", "{}");

    let after = filters(4).split_off(2);
    assert!(before.iter().all(|it| after.contains(it)), "{after:?}");
    assert_eq!(world.fake().pids().len(), 2);
}
