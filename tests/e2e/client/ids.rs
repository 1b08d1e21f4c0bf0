//! Servers that do not repeat a request's id as it was.

use mcpx_harness::{Fake, Item, Revision, Step, World, contains, json};

use super::oddities::edited;
use super::{caller, each, passing_through};

fn null_error() -> Step {
    let error = json!({"code": -32700, "message": "unreadable"});
    Step::Stdout(json!({"jsonrpc": "2.0", "id": null, "error": error}).to_string())
}

#[test]
fn an_id_or_a_token_that_comes_back_as_a_string_is_recognised() {
    let fake = Fake::tool("work", [Step::progress(1)]);
    let world = passing_through(edited(fake, r#"s/("(id|progressToken)":)([0-9]+)/\1"\3"/"#));
    let mut mcp = caller(&world, json!({}));
    let call = json!({"name": "work", "_meta": {"progressToken": "mine"}});
    assert_eq!(mcp.request("tools/call", call).text(), "work");
    let reports = mcp.drain("notifications/progress");
    assert_eq!(each(&reports, "progress"), json!([1]));
}

#[test]
fn an_error_with_a_null_id_fails_the_one_open_call() {
    for revision in [Revision::Nov2025, Revision::Jul2026] {
        let world = World::with_server(Fake::tool("work", [null_error()]).revision(revision));
        let call = world.mcpx(["call", "fake.work"]).assert();
        call.code(1).stderr(contains("unreadable"));
    }
}

#[test]
fn it_fails_neither_of_two_calls() {
    let held = Item::tool("held").steps([Step::Hold("gate".into())]);
    let world = World::with_server(Fake::tool("work", [null_error()]).with(held));
    let first = world.mcpx(["call", "fake.held"]).spawn();
    world.fake().wait_for(1, "tools/call");
    assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "work\n");
    world.fake().release("gate");
    assert_eq!(first.stdout(), "held\n");
}

#[test]
fn it_fails_no_request_if_it_may_be_about_a_notification() {
    let world = World::with_server(Fake::tools(["work"]).on("tools/list", [null_error()]));
    assert_eq!(world.mcpx(["call", "fake.work"]).stdout(), "work\n");
}
