//! Servers of both eras that can ask their questions in only one. `full::official` has a real one.

use mcpx_harness::{Fake, Item, Revision, Step, World, contains, json, raw};

fn fastmcp() -> Fake {
    let work = Item::tool("work").field("_meta", json!({"fastmcp": {}}));
    Fake::new().with(work.steps([Step::Client]))
}

#[track_caller]
fn assert_speaks(world: &World, revision: &str) {
    assert_eq!(
        world.mcpx(["call", "fake.work"]).json()["revision"],
        revision
    );
}

#[test]
fn fastmcp_gets_a_handshake_before_any_call_and_from_then_on() {
    let world = World::with_server(fastmcp().dual_era());
    assert_speaks(&world, "2025-11-25");
    world.mcpx(["stop"]).stdout();
    assert_speaks(&world, "2025-11-25");
    assert_eq!(world.fake().received("server/discover").len(), 1);
    assert_eq!(world.fake().received("tools/call").len(), 2);
}

#[test]
fn one_that_refuses_the_handshake_stays_modern() {
    let world = World::with_server(fastmcp().revision(Revision::Jul2026));
    assert_speaks(&world, "2026-07-28");
    assert_speaks(&world, "2026-07-28");
    assert_eq!(world.fake().received("initialize").len(), 1);
}

#[test]
fn a_tool_that_asks_in_rounds_takes_its_server_back() {
    let error = json!({"code": -32602, "message": "Tool 'ask' returned an InputRequiredResult"});
    let ask = Item::tool("ask").steps([Step::Error(raw(error))]);
    let world = World::with_server(fastmcp().with(ask).dual_era());
    world.mcpx(["call", "fake.ask"]).assert().code(1);
    assert_eq!(world.fake().received("tools/call").len(), 2);
    assert_speaks(&world, "2026-07-28");
}

#[test]
fn a_call_that_could_not_push_its_question_is_not_repeated_but_the_next_can() {
    let said = "this transport context has no back-channel for server-initiated requests.";
    let error = Step::Error(raw(json!({"code": -32600, "message": said})));
    for failure in [error, Step::ToolError(said.to_owned())] {
        let fake = Fake::tool("work", [Step::Client]).with(Item::tool("ask").steps([failure]));
        let world = World::with_server(fake.dual_era());
        let call = world.mcpx(["call", "fake.ask"]).assert();
        call.code(1).stderr(contains("repeat it if that is safe"));
        assert_eq!(world.fake().received("tools/call").len(), 1);
        assert_speaks(&world, "2025-11-25");
    }
}
