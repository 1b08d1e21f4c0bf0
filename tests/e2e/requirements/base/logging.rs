//! Log messages: when they are sent, where, and what they hold.

use mcpx_harness::{Fake, Item, Revision, Step, Via, World, claim, each_revision, json};

use super::{CALL, LOG, introduction};
use crate::client::{each, notify, passing_through};

/// It logs whatever level it has been told, or none.
fn logs(data: &str) -> Step {
    notify(LOG, json!({"level": "error", "data": data}))
}

each_revision!(
    a_log_message_holds_no_secret_of_its_server,
    all,
    |revision| {
        let world = passing_through(Fake::tool(
            "work",
            [logs(
                "eu-production-1 refused the-planted-api-key for a password",
            )],
        ));
        world.set(
            "mcpServers.fake.env",
            json!({"API_KEY": "the-planted-api-key", "REGION": "eu-production-1", "DB_PASSWORD": "password"}),
        );
        let mut mcp = world.client(Via::Http, revision);
        mcp.log_level("debug");

        claim("requirement:server.logging.nothing-sensitive");
        mcp.call("work", "{}").text();
        let heard = Vec::from_iter(mcp.drain(LOG).iter().map(|it| it.params().clone()));

        assert_eq!(
            heard,
            [
                json!({"level": "error", "data": "eu-production-1 refused ${API_KEY} for a password"})
            ]
        );
    }
);

each_revision!(logging_is_declared, all, |revision| {
    let world = World::new();

    claim("requirement:server.logging.declared");
    let declared = &introduction(&world, revision)["capabilities"];
    assert_eq!(declared["logging"], json!({}));
});

#[test]
fn a_stateless_callers_log_messages_belong_to_the_request_that_asked() {
    let fake = Fake::tool("grow", [logs("grew"), Step::Show("new".into())])
        .with(Item::tool("new").hidden());
    let world = passing_through(fake);
    let [mut listener, mut caller] = [(); 2].map(|()| world.client(Via::Http, Revision::Jul2026));
    listener.log_level("debug");
    listener.watch([]);

    claim("requirement:server.logging.own-stream-only");
    let asking = json!({"name": "grow", "_meta": {"io.modelcontextprotocol/logLevel": "debug"}});
    caller.request(CALL, asking).text();
    assert_eq!(each(&caller.drain(LOG), "data"), json!(["grew"]));
    listener.wait_for("notifications/tools/list_changed");
    assert!(listener.drain(LOG).is_empty());
}

#[test]
fn a_stateless_request_that_names_no_level_gets_no_log_message() {
    let world = passing_through(Fake::tool("work", [logs("said")]));
    let mut caller = world.client(Via::Http, Revision::Jul2026);

    claim("requirement:server.logging.only-when-asked");
    let asking = json!({"name": "work", "_meta": {"io.modelcontextprotocol/logLevel": "debug"}});
    caller.request(CALL, asking).text();
    assert_eq!(each(&caller.drain(LOG), "data"), json!(["said"]));
    caller.call("work", "{}").text();
    assert!(caller.drain(LOG).is_empty());
}
