//! What a task touches on its way through a surface.

use mcpx_harness::Revision::{Jul2026, Nov2025};
use mcpx_harness::{Fake, Item, Level, Step, TaskSupport, Via, World, json};

#[test]
fn a_call_as_a_task_starts_no_other_server() {
    let able = Fake::new().with(Item::tool("work").task(TaskSupport::Optional));
    let world = World::with_servers([("a", able.revision(Nov2025)), ("b", Fake::tools(["x"]))]);
    let mut mcp = world.raw_client(Via::Http, Nov2025, json!({}));
    let created = mcp.request("tools/call", json!({"name": "a_work", "task": {}}));
    assert_eq!(created.result()["task"]["status"], "working");
    assert!(world.upstream("b").pids().is_empty());
}

#[test]
fn progress_and_logs_name_their_task() {
    let progress = Step::progress(1);
    let log = Step::Log {
        level: Level::Info,
        data: "working".into(),
    };
    let steps = [Step::Hold("go".into()), progress, log];
    let world = World::with_server(Fake::tool("work", steps));
    let mut mcp = world.client(Via::Serve, Nov2025);
    let arguments = json!({"namespace": "fake", "tool": "work"});
    let call = json!({"name": "mcpx_call", "arguments": arguments, "task": {}, "_meta": {"progressToken": 1}});
    let id = mcp.request("tools/call", call).result()["task"]["taskId"].clone();

    world.fake().release("go");
    for method in ["notifications/progress", "notifications/message"] {
        let meta = mcp.wait_for(method).params()["_meta"].clone();
        assert_eq!(meta["io.modelcontextprotocol/related-task"]["taskId"], id);
    }
}

#[test]
fn the_raw_surface_waits_for_a_servers_task_whatever_is_passed_through() {
    let tool = Item::tool("work").task(TaskSupport::Required);
    let world = World::with_server(Fake::new().revision(Jul2026).with(tool));
    world.set("mcp.passthrough", "fake");
    let mut mcp = world.raw_client(Via::Http, Jul2026, json!({}));
    assert_eq!(mcp.call("fake_work", "{}").text(), "work");
}
