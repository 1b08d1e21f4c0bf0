//! Servers on stdio whose messages are odd or broken.

use std::fs::File;
use std::time::SystemTime;

use mcpx_harness::{Fake, Item, Revision, Step, World, contains, json, raw};

use super::{caller, each, notify, passing_through};

/// Its output goes through this `sed` script.
pub fn edited(fake: Fake, script: &str) -> Fake {
    let each_line =
        format!(r#"while IFS= read -r l; do printf '%s\n' "$l" | sed -E '{script}'; done"#);
    fake.through_shell(&format!(r#""$@" | {each_line}"#))
}

#[test]
fn an_id_or_a_token_that_comes_back_as_a_float_is_recognised() {
    let progress = Step::progress(1);
    let fake = Fake::tool("work", [progress]);
    let world = passing_through(edited(fake, r#"s/"(id|progressToken)":[0-9]+/&.0/"#));
    let mut mcp = caller(&world, json!({}));
    let call = json!({"name": "work", "_meta": {"progressToken": "mine"}});
    assert_eq!(mcp.request("tools/call", call).text(), "work");
    assert_eq!(
        each(&mcp.drain("notifications/progress"), "progress"),
        json!([1])
    );
}

#[test]
fn an_answer_that_is_not_json_fails_its_call_and_no_other() {
    let fake = Fake::tools(["work"])
        .with(Item::tool("nan").text("UNDEFINED"))
        .with(Item::tool("torn").text("TORN"));
    let world = World::with_server(edited(fake, r#"s/"UNDEFINED"/NaN/; s/TORN.*//"#));
    for tool in ["fake.nan", "fake.torn"] {
        world
            .mcpx(["call", tool])
            .assert()
            .code(1)
            .stderr(contains("not JSON"));
    }
    assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "work\n");
    assert_eq!(world.fake().pids().len(), 1);
}

#[test]
fn a_result_of_an_unknown_type_is_not_taken_for_a_finished_one() {
    let result = Step::Result(raw(json!({"resultType": "deferred", "content": []})));
    let world = World::with_server(Fake::tool("work", [result]).revision(Revision::Jul2026));
    let call = world.mcpx(["call", "fake.work"]);
    call.assert()
        .code(1)
        .stderr(contains("unknown type `deferred`"));
}

#[test]
fn a_subscription_that_its_server_cancels_is_opened_again() {
    // The probe is request 1.
    let cancel = notify("notifications/cancelled", json!({"requestId": 2}));
    let world = World::with_server(Fake::tool("work", [cancel]).revision(Revision::Jul2026));
    world.mcpx(["call", "fake.work"]).assert().success();
    assert_eq!(
        world.fake().received("subscriptions/listen")[0].json["id"],
        2
    );
    world.fake().wait_for(2, "subscriptions/listen");
}

#[test]
fn a_server_that_closes_its_input_is_stopped() {
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}});
    let hello = json!({"jsonrpc": "2.0", "id": 1, "result": hello});
    let script = format!("read -r _; exec <&-; echo '{hello}'; exec sleep 600");
    let world = World::with_server(Fake::new().through_shell(&script));
    world.set("mcpServers.fake.protocol", "legacy");
    let call = world.mcpx(["call", "fake.work"]);
    call.assert().code(1).stderr(contains("closed its input"));
}

#[test]
fn replies_that_a_server_does_not_read_are_not_kept_without_end() {
    let ping = json!({"jsonrpc": "2.0", "id": "p", "method": "ping"});
    let script = format!("yes '{ping}' | head -n 20000");
    let world = World::with_server(Fake::new().through_shell(&script));
    world.set("mcpServers.fake.protocol", "legacy");
    world.mcpx(["call", "fake.work"]).assert().code(1);
    world
        .mcpx(["log", "--json"])
        .assert()
        .stdout(contains("yet to take 4096 others"));
}

#[test]
fn an_era_that_has_expired_is_deleted_when_another_is_kept() {
    let world = World::with_server(Fake::tools(["work"]));
    world.start_daemon();
    let [old, recent] = ["old", "recent"]
        .map(|name| world.write(world.state_dir().join(format!("eras/{name}.json")), "{}"));
    let file = File::options().write(true).open(&old).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    world.mcpx(["call", "fake.work"]).assert().success();
    assert_eq!([old.exists(), recent.exists()], [false, true]);
}
