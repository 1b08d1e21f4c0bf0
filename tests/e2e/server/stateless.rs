//! 2026-07-28 over HTTP: discovery, the envelope, the headers and the statuses.

use mcpx_harness::{Fake, Http, Item, Revision, Step, Value, Via, World, claim, json, raw};

use super::{passing_through, reaches_the_fake};

const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";

pub(super) fn envelope() -> Value {
    json!({VERSION: "2026-07-28", CAPABILITIES: {}})
}

pub(super) fn headed(world: &World, method: &str) -> Http {
    let http = world.http().header("MCP-Protocol-Version", "2026-07-28");
    http.header("Mcp-Method", method)
}

/// The status, and the response's error or else its result.
fn post(http: &Http, method: &str, params: Value) -> (u16, Value) {
    let body = json!({"jsonrpc": "2.0", "id": 9, "method": method, "params": params});
    let response = http.post("/mcp", body);
    let (status, answer) = (response.status, response.json());
    assert_eq!(answer["id"], 9);
    (
        status,
        answer.get("error").unwrap_or(&answer["result"]).clone(),
    )
}

#[track_caller]
fn assert_refused((status, error): (u16, Value), expected: (u16, i64)) {
    assert_eq!(
        (status, error["code"].as_i64().unwrap_or(0)),
        expected,
        "{error}"
    );
}

#[test]
fn discovery_gives_the_revisions_and_the_capabilities() {
    let world = World::new();
    for via in [Via::Http, Via::Serve] {
        let answer = world
            .client(via, Revision::Jul2026)
            .request("server/discover", "{}");
        let result = answer.result();
        assert_eq!(result["supportedVersions"][0], "2026-07-28");
        assert_eq!(result["supportedVersions"][4], "2024-11-05");
        assert_eq!(result["capabilities"]["tools"]["listChanged"], true);
        assert_eq!(result["resultType"], "complete");
        assert_eq!(
            result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"],
            "mcpx"
        );
    }
}

#[test]
fn an_envelope_with_a_part_missing_or_wrong_is_refused() {
    let world = World::new();
    let mut loud = envelope();
    loud["io.modelcontextprotocol/logLevel"] = json!("loud");
    for meta in [
        json!({}),
        json!({VERSION: "2026-07-28"}),
        json!({CAPABILITIES: {}}),
        loud,
    ] {
        let answer = post(
            &headed(&world, "tools/list"),
            "tools/list",
            json!({"_meta": meta}),
        );
        assert_refused(answer, (400, -32602));
    }
}

#[test]
fn an_unknown_revision_is_told_which_are_known() {
    let world = World::new();
    let http = headed(&world, "tools/list");
    let params = json!({"_meta": {VERSION: "2099-01-01", CAPABILITIES: {}}});
    assert_refused(post(&http, "tools/list", params.clone()), (400, -32020));

    let (status, error) = post(
        &http.header("MCP-Protocol-Version", "2099-01-01"),
        "tools/list",
        params,
    );
    assert_eq!(error["data"]["requested"], "2099-01-01");
    assert_eq!(error["data"]["supported"][0], "2026-07-28");
    assert_refused((status, error), (400, -32022));
}

#[test]
fn a_method_that_the_revision_lacks_gives_404() {
    let world = World::new();
    for method in [
        "initialize",
        "ping",
        "logging/setLevel",
        "resources/subscribe",
        "absent",
    ] {
        let answer = post(
            &headed(&world, method),
            method,
            json!({"_meta": envelope()}),
        );
        assert_refused(answer, (404, -32601));
    }
}

#[test]
fn the_headers_only_mirror_the_body() {
    let world = passing_through(Fake::tools(["a", "b"]));
    let (modern, legacy) = (
        json!({"name": "a", "_meta": envelope()}),
        json!({"name": "a"}),
    );
    let bare = world.http();
    let unmirrored = post(&bare, "tools/call", legacy.clone());
    let dated = bare.header("MCP-Protocol-Version", "2026-07-28");

    claim("promise:protocol.headers-only-mirror");
    for (http, params) in [(&dated, &modern), (&bare, &legacy)] {
        let call = |method, name| {
            let http = http.header("Mcp-Method", method).header("Mcp-Name", name);
            post(&http, "tools/call", params.clone())
        };
        for name in ["a", "=?base64?YQ==?="] {
            assert_eq!(
                call("tools/call", name).1["content"],
                unmirrored.1["content"]
            );
        }
        for (method, name) in [
            ("tools/call", "b"),
            ("tools/list", "a"),
            ("Tools/Call", "a"),
        ] {
            assert_refused(call(method, name), (400, -32020));
        }
    }
    for partial in [dated.header("Mcp-Name", "a"), headed(&world, "tools/call")] {
        assert_refused(post(&partial, "tools/call", modern.clone()), (400, -32020));
    }
    let calls = world.fake().received("tools/call");
    assert_eq!(
        Vec::from_iter(calls.iter().map(|call| &call.params()["name"])),
        ["a"; 5]
    );
}

#[test]
fn marked_arguments_must_be_mirrored_on_http_alone() {
    let properties = json!({"zone": {"type": "integer", "x-mcp-header": "Zone"}});
    let tool = Item::tool("go").field(
        "inputSchema",
        json!({"type": "object", "properties": properties}),
    );
    let world = passing_through(Fake::new().with(tool));
    let http = headed(&world, "tools/call").header("Mcp-Name", "go");
    let call = |header: Option<&str>, zone: Value| {
        let http = header.map_or(http.clone(), |value| http.header("Mcp-Param-Zone", value));
        let params = json!({"name": "go", "arguments": {"zone": zone}, "_meta": envelope()});
        post(&http, "tools/call", params)
    };
    for (header, zone) in [
        (Some("7"), json!(7)),
        (Some("7.0"), json!(7)),
        (None, json!(null)),
    ] {
        assert_eq!(call(header, zone).1["content"][0]["text"], "go");
    }
    for (header, zone) in [
        (Some("8"), json!(7)),
        (None, json!(7)),
        (Some("7"), json!(null)),
        (Some("=?base64?!?="), json!(7)),
    ] {
        assert_refused(call(header, zone), (400, -32020));
    }
    let mut stdio = world.client(Via::Serve, Revision::Jul2026);
    assert_eq!(stdio.call("go", json!({"zone": 7})).text(), "go");
}

#[test]
fn a_missing_capability_gives_its_error_whole() {
    let data = json!({"requiredCapabilities": {"sampling": {}}, "hint": "declare it"});
    let error = json!({"code": -32021, "message": "I need a model", "data": data});
    let fake = Fake::tool("refuse", [Step::Error(raw(&error))])
        .with(Item::tool("think").steps([Step::ask_model()]))
        .revision(Revision::Jul2026);
    let world = passing_through(fake);
    let call = |name| {
        let http = headed(&world, "tools/call").header("Mcp-Name", name);
        post(
            &http,
            "tools/call",
            json!({"name": name, "_meta": envelope()}),
        )
    };

    claim("promise:protocol.missing-capability");
    assert_eq!(call("refuse"), (400, error));
    let (status, error) = call("think");
    assert_eq!(
        error["data"]["requiredCapabilities"],
        json!({"sampling": {}})
    );
    assert_refused((status, error), (400, -32021));

    let mut able = world.client_with(Via::Http, Revision::Jul2026, json!({"sampling": {}}));
    assert_eq!(
        able.call("think", "{}").result()["resultType"],
        "input_required"
    );
}

#[test]
fn closing_the_connection_cancels_the_request() {
    let stuck = Fake::tool("stuck", [Step::progress(1), Step::Hang]);
    let world = World::with_server(stuck.with(Item::tool("quick")));
    let mut mcp = world.client(Via::Http, Revision::Jul2026);
    let arguments = json!({"namespace": "fake", "tool": "stuck"});
    let call = json!({"name": "mcpx_call", "arguments": arguments, "_meta": {"progressToken": 1}});
    claim("requirement:server.http.hang-up-cancels");
    mcp.begin(1, "tools/call", call);
    assert_eq!(mcp.receive().json["method"], "notifications/progress");
    mcp.cancel(1);
    assert!(reaches_the_fake(&world, "notifications/cancelled"));
    let quick = json!({"namespace": "fake", "tool": "quick"});
    assert_eq!(mcp.call("mcpx_call", quick).text(), "quick");
}

#[test]
fn a_list_is_as_fresh_and_as_public_as_the_least_of_its_servers() {
    let hinting = |ttl_ms, scope: &str| {
        let fake = Fake::new()
            .with(Item::resource("note://a"))
            .revision(Revision::Jul2026);
        fake.script(|script| (script.ttl_ms, script.cache_scope) = (ttl_ms, Some(scope.into())))
    };
    let world = World::with_servers([
        ("long", hinting(9_000_000, "public")),
        ("short", hinting(600_000, "private")),
    ]);
    let hints = |servers: &str, method| {
        world.set("mcp.passthrough", servers);
        let mut mcp = world.client(Via::Http, Revision::Jul2026);
        let answer = mcp.request(method, json!({"uri": "note://a"}));
        let result = answer.result();
        (
            result["ttlMs"].as_u64().unwrap().div_ceil(600_000),
            result["cacheScope"].clone(),
        )
    };
    assert_eq!(hints("long", "resources/list"), (15, json!("public")));
    assert_eq!(hints("long", "resources/read"), (15, json!("public")));
    assert_eq!(hints("long,short", "resources/list"), (1, json!("private")));
}
