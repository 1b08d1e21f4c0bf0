//! The ranges of error codes at 2026-07-28.

use mcpx_harness::{Fake, Item, Revision, Step, Value, Via, claim, gap, json, raw};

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

#[test]
fn a_stateless_caller_gets_no_retired_or_misleading_code() {
    let codes = [-32022, -32020, -32042, -32002];
    let world = passing_through(failing(&codes).with(Item::tool("crash").steps([Step::Exit(1)])));
    let mut mcp = world.client(Via::Http, Revision::Jul2026);
    assert_eq!(mcp.call("work", "{}").text(), "work");
    let mut relayed = |code: i64| mcp.call(&code.to_string(), "{}").error().clone();
    let internal = |code| {
        let message = format!("the session timed out ({code})");
        json!({"code": -32603, "message": message, "data": {"tray": 2}})
    };

    // Neither is about the caller's own version or headers.
    claim("requirement:server.errors.defined-meanings");
    let defined = [-32022, -32020];
    assert_eq!(defined.map(&mut relayed), defined.map(internal));
    claim("requirement:server.errors.no-retired-codes");
    assert_eq!(relayed(-32042)["code"], -32603);
    assert_eq!(relayed(-32002)["code"], -32602);

    claim("requirement:server.errors.no-new-legacy-codes");
    assert_eq!(mcp.call("none", "{}").error()["code"], -32602);
    assert_eq!(mcp.request("no/such", "{}").error()["code"], -32601);
    assert_eq!(mcp.call("crash", "{}").error()["code"], -32603);
}

fn relayed_reserved_code() -> Value {
    let world = passing_through(failing(&[-32050]));
    let mut mcp = world.client(Via::Http, Revision::Jul2026);
    mcp.call("-32050", "{}").error().clone()
}

#[test]
fn a_servers_own_error_passes_whole() {
    assert_eq!(relayed_reserved_code(), error(-32050));
}

#[test]
fn a_stateless_caller_gets_no_reserved_code_that_has_no_meaning() {
    gap(
        "errors.reserved-codes-relayed",
        relayed_reserved_code,
        |error| {
            assert_ne!(error["code"], -32050);
        },
    );
}

#[test]
fn a_code_of_the_legacy_range_means_nothing_to_the_gateway() {
    let codes = [-32000, -32001, -32019];
    let world = passing_through(failing(&codes).revision(Revision::Jul2026));
    let mut mcp = world.client(Via::Http, Revision::Jul2026);
    assert_eq!(mcp.call("work", "{}").text(), "work");

    // Some SDKs mean a closed connection by the first, and a timeout by the second.
    claim("requirement:client.errors.legacy-codes-opaque");
    for code in codes {
        assert_eq!(mcp.call(&code.to_string(), "{}").error(), &error(code));
    }
    world.mcpx(["call", "fake.-32001"]).assert().code(1);
    assert_eq!(world.fake().received(CALL).len(), 5);
    assert_eq!(world.fake().pids().len(), 1);
}
