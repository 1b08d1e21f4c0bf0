//! The ranges of error codes at 2026-07-28.

use mcpx_harness::{Fake, Item, Revision, Step, Value, Via, World, claim, json, raw};

use super::CALL;
use crate::client::passing_through;

fn error(code: i64) -> Value {
    json!({"code": code, "message": "the session timed out", "data": {"tray": 2}})
}

/// It has `work`, and for each code a tool of that name that fails with it.
fn failing(codes: &[i64]) -> Fake {
    let tool = |code: &i64| Item::tool(&code.to_string()).steps([Step::Error(raw(error(*code)))]);
    codes
        .iter()
        .map(tool)
        .fold(Fake::tools(["work"]), Fake::with)
}

/// The error that a caller in code mode gets for a server's error of this code, after which it
/// is served as before.
fn relayed(world: &World, revision: Revision, code: i64) -> Value {
    let call = json!({"namespace": "fake", "tool": code.to_string()});
    let mut mcp = world.client(Via::Http, revision);
    let error = mcp.call("mcpx_call", call).error().clone();
    let work = json!({"namespace": "fake", "tool": "work"});
    assert_eq!(mcp.call("mcpx_call", work).text(), "work");
    error
}

fn internal(code: i64) -> Value {
    let message = format!("the session timed out ({code})");
    json!({"code": -32603, "message": message, "data": {"tray": 2}})
}

#[test]
fn a_stateless_caller_gets_no_defined_code_that_means_something_else() {
    // None is about the caller's own version, capabilities or headers.
    let codes = [-32022, -32021, -32020];
    let world = World::with_server(failing(&codes));
    claim("requirement:server.errors.defined-meanings");
    for code in codes {
        assert_eq!(relayed(&world, Revision::Jul2026, code), internal(code));
    }
}

#[test]
fn a_stateless_caller_gets_no_retired_code() {
    let world = World::with_server(failing(&[-32042, -32002]));
    claim("requirement:server.errors.no-retired-codes");
    assert_eq!(relayed(&world, Revision::Jul2026, -32042)["code"], -32603);
    assert_eq!(relayed(&world, Revision::Jul2026, -32002)["code"], -32602);
}

#[test]
fn a_stateless_caller_gets_no_reserved_code_that_has_no_meaning() {
    let world = World::with_server(failing(&[-32023, -32050, -32099, -32100]));
    claim("requirement:server.errors.no-undefined-codes");
    for code in [-32023, -32050, -32099] {
        assert_eq!(relayed(&world, Revision::Jul2026, code), internal(code));
        assert_eq!(relayed(&world, Revision::Nov2025, code), error(code));
    }
    assert_eq!(relayed(&world, Revision::Jul2026, -32100), error(-32100));
}

#[test]
fn the_gateways_own_failures_have_standard_codes() {
    let world = passing_through(Fake::tool("crash", [Step::Exit(1)]).with(Item::tool("work")));
    let mut mcp = world.client(Via::Http, Revision::Jul2026);
    claim("requirement:server.errors.no-new-legacy-codes");
    assert_eq!(mcp.call("none", "{}").error()["code"], -32602);
    assert_eq!(mcp.request("no/such", "{}").error()["code"], -32601);
    assert_eq!(mcp.call("work", "{}").text(), "work");
    assert_eq!(mcp.call("crash", "{}").error()["code"], -32603);
}

#[test]
fn a_code_of_the_legacy_range_means_nothing_to_the_gateway() {
    let codes = [-32000, -32001, -32019];
    let world = passing_through(failing(&codes).revision(Revision::Jul2026));
    let mut mcp = world.client(Via::Http, Revision::Jul2026);

    // Some SDKs mean a closed connection by the first, and a timeout by the second.
    claim("requirement:client.errors.legacy-codes-opaque");
    for code in codes {
        assert_eq!(mcp.call(&code.to_string(), "{}").error(), &error(code));
    }
    world.mcpx(["call", "fake.-32001"]).assert().code(1);
    assert_eq!(mcp.call("work", "{}").text(), "work");
    assert_eq!(world.fake().received(CALL).len(), 5);
    assert_eq!(world.fake().pids().len(), 1);
}
