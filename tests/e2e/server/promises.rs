//! Promises about what a caller sees of the servers.

use std::collections::HashSet;

use mcpx_harness::{Fake, Item, Level, Revision, Step, Value, Via, World, claim, json, raw};

use super::{passing_through, tool_names};
use crate::column;

#[test]
fn every_caller_works_with_every_server() {
    let audio = json!({"type": "audio", "data": "UklGRg==", "mimeType": "audio/wav"});
    let link = json!({"type": "resource_link", "uri": "note://linked", "name": "linked"});
    let rich = json!({"content": [audio, link], "structuredContent": {"count": 3}});
    let names = Revision::ALL.map(|revision| format!("r{}", revision.as_str().replace('-', "")));
    let world = World::with_servers(Revision::ALL.iter().zip(&names).map(|(revision, name)| {
        let fake = Fake::tool("rich", [Step::Result(raw(&rich))])
            .with(Item::tool("client").steps([Step::Client]))
            .with(Item::prompt("hello").text("hi"))
            .with(Item::resource("note://a").text("noted"));
        (name.as_str(), fake.revision(*revision))
    }));

    claim("promise:protocol.every-pair");
    for caller in Revision::ALL {
        let mut mcp = world.raw_client(Via::Http, caller, json!({}));
        assert_eq!(mcp.list("tools/list", "tools").len(), 10);
        for (server, name) in Revision::ALL.into_iter().zip(&names) {
            let seen = mcp.call(&format!("{name}_client"), "{}");
            assert!(seen.raw.contains(server.as_str()), "{seen:?}");
            assert_eq!(
                seen.result().get("resultType").is_some(),
                caller.is_modern()
            );
            let prompt = mcp.request("prompts/get", json!({"name": format!("{name}_hello")}));
            assert_eq!(prompt.result()["messages"][0]["content"]["text"], "hi");
            let read = mcp.request(
                "resources/read",
                json!({"uri": format!("mcpx://{name}/note://a")}),
            );
            assert_eq!(read.result()["contents"][0]["text"], "noted");
        }
        for name in &names[2..] {
            let content = mcp.call(&format!("{name}_rich"), "{}").result()["content"].clone();
            let kinds = match caller {
                Revision::Nov2024 => json!(["resource", "text", "text"]),
                Revision::Mar2025 => json!(["audio", "text", "text"]),
                _ => json!(["audio", "resource_link"]),
            };
            assert_eq!(column(&content, "type"), kinds);
            assert!(content[0].to_string().contains("UklGRg=="));
            assert!(content[1].to_string().contains("note://linked"));
            assert!(caller >= Revision::Jun2025 || content[2]["text"] == r#"{"count":3}"#);
        }
    }
}

#[test]
fn the_raw_surface_has_the_servers_tools_and_none_of_the_gateways() {
    let world = World::with_servers([
        ("a", Fake::tools(["x", "y"])),
        ("web-kit", Fake::tools(["z"])),
    ]);

    claim("promise:protocol.raw-surface");
    for via in super::EVERY_WAY {
        let mut mcp = world.raw_client(via, Revision::Nov2025, json!({}));
        assert_eq!(tool_names(&mut mcp), json!(["a_x", "a_y", "web_kit_z"]));
        assert_eq!(mcp.call("web_kit_z", "{}").text(), "z");
        assert_eq!(mcp.call("mcpx_namespaces", "{}").error()["code"], -32602);
    }
}

#[test]
fn raw_names_are_safe_distinct_and_lasting() {
    let long = "x".repeat(80);
    let own = ["a.b", "a_b", "a/b", "café", "c", &long, &format!("{long}y")].map(str::to_owned);
    let world = World::with_servers([("n_s", Fake::tools(own.iter().map(String::as_str)))]);
    let mut mcp = world.raw_client(Via::Http, Revision::Nov2025, json!({}));
    let mut reached = || {
        let names: Vec<String> = serde_json::from_value(tool_names(&mut mcp)).unwrap();
        assert_eq!(HashSet::<&String>::from_iter(&names).len(), names.len());
        Vec::from_iter(names.into_iter().map(|name| {
            let is_safe = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
            assert!(
                (1..=64).contains(&name.len()) && name.chars().all(is_safe),
                "{name}"
            );
            (mcp.call(&name, "{}").text().to_owned(), name)
        }))
    };

    claim("promise:protocol.safe-names");
    let before = reached();
    assert_eq!(
        Vec::from_iter(before.iter().map(|(tool, _)| tool.clone())),
        own
    );
    assert_eq!(before[1].1, "n_s_a_b");

    // It comes first in the config, and its `s_c` would be `n_s_c` too.
    world.add_server("n", Fake::tools(["s_c", "s_a.b"]));

    let after = reached();
    assert_eq!(after.len(), before.len() + 2);
    assert!(before.iter().all(|pair| after.contains(pair)), "{after:?}");
    assert!(after.iter().any(|(tool, _)| tool == "s_c"), "{after:?}");
}

#[test]
fn an_odd_schema_hides_no_other_tool() {
    let odd = Item::tool("odd").field("inputSchema", json!({"properties": {"x": true}}));
    let world = passing_through(Fake::tools(["before"]).with(odd).with(Item::tool("after")));

    claim("promise:protocol.odd-schema");
    for revision in Revision::ALL {
        let mut mcp = world.client(Via::Http, revision);
        let tools = Value::from(mcp.list("tools/list", "tools"));
        assert_eq!(column(&tools, "name"), json!(["before", "odd", "after"]));
        // A client that checks the list against an older schema would refuse all of it for `true`.
        let x = if revision.is_modern() {
            json!(true)
        } else {
            json!({})
        };
        assert_eq!(
            tools[1]["inputSchema"],
            json!({"type": "object", "properties": {"x": x}})
        );
        assert_eq!(mcp.call("odd", json!({"x": 1})).text(), "odd");
    }
}

#[test]
fn a_tool_that_is_added_appears_and_callers_are_told() {
    claim("promise:protocol.list-changed");
    for server in [Revision::Nov2025, Revision::Jul2026] {
        let fake = Fake::tool("grow", [Step::Show("new".into())]).with(Item::tool("new").hidden());
        let world = passing_through(fake.revision(server));
        let mut callers = [
            world.client(Via::Serve, Revision::Nov2024),
            world.client(Via::Http, Revision::Nov2025),
            world.client(Via::Http, Revision::Jul2026),
        ];
        for mcp in &mut callers {
            mcp.watch([]);
            assert_eq!(tool_names(mcp), json!(["grow"]));
        }
        assert_eq!(callers[0].call("grow", "{}").text(), "grow");
        for mcp in &mut callers {
            mcp.wait_for("notifications/tools/list_changed");
            assert_eq!(tool_names(mcp), json!(["grow", "new"]));
            assert_eq!(mcp.call("new", "{}").text(), "new");
        }
    }
}

#[test]
fn an_error_result_is_passed_on_whatever_the_output_schema() {
    let schema =
        json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    let content = json!([{"type": "text", "text": "no ink"}]);
    let bare = json!({"isError": true, "content": content});
    let unfitting =
        json!({"isError": true, "content": content, "structuredContent": {"n": "none"}});

    claim("promise:relay.error-results");
    for result in [bare, unfitting] {
        let tool = Item::tool("print").field("outputSchema", schema.clone());
        let world = World::with_server(Fake::new().with(tool.steps([Step::Result(raw(&result))])));
        let call = json!({"namespace": "fake", "tool": "print"});
        assert_eq!(world.mcp().call("mcpx_call", call).result(), &result);
        let mut mcp = world.raw_client(Via::Serve, Revision::Jun2025, json!({}));
        assert_eq!(mcp.call("fake_print", "{}").result(), &result);
        let call = json!({"server": "fake", "tool": "print"});
        assert_eq!(world.http().post("/v1/call", call).ok()["result"], result);
    }
}

#[test]
fn progress_and_logs_come_for_prompts_and_reads_too() {
    let steps = || {
        let progress = Step::progress(1);
        [
            progress,
            Step::Log {
                level: Level::Info,
                data: "working".into(),
            },
        ]
    };
    let fake = Fake::tool("x", steps())
        .with(Item::prompt("x").steps(steps()))
        .with(Item::resource("note://x").steps(steps()));
    let world = passing_through(fake);

    claim("promise:relay.every-request");
    for revision in [Revision::Nov2025, Revision::Jul2026] {
        let mut mcp = world.client(Via::Http, revision);
        mcp.log_level("info");
        for (method, key, value) in [
            ("tools/call", "name", "x"),
            ("prompts/get", "name", "x"),
            ("resources/read", "uri", "note://x"),
        ] {
            mcp.request(
                method,
                json!({key: value, "_meta": {"progressToken": method}}),
            )
            .result();
            let progress = mcp.drain("notifications/progress");
            assert_eq!(progress[0].params()["progressToken"], method);
            assert_eq!(
                mcp.drain("notifications/message")[0].params()["data"],
                "working"
            );
        }
    }
}

#[test]
fn a_raw_name_stays_with_its_tool_across_a_restart() {
    for is_listed in [true, false] {
        let world = World::with_servers([("n_s", Fake::tools(["c"]))]);
        let client = || world.raw_client(Via::Serve, Revision::Nov2025, json!({}));
        match is_listed {
            true => assert_eq!(tool_names(&mut client()), json!(["n_s_c"])),
            false => assert_eq!(client().call("n_s_c", "{}").text(), "c"),
        }
        world.mcpx(["stop"]).stdout();
        let rival = world.add_server("n", Fake::tools(["s_c"]));

        let mut mcp = client();
        assert_eq!(mcp.call("n_s_c", "{}").text(), "c");
        assert!(rival.pids().is_empty());
        let names = tool_names(&mut mcp);
        assert_eq!(names[1], "n_s_c");
        assert_eq!(mcp.call(names[0].as_str().unwrap(), "{}").text(), "s_c");
    }
}

#[test]
fn a_raw_name_stays_with_its_tool_when_a_server_comes_in_another_file() {
    let world = World::with_servers([("n_s", Fake::tools(["c"]))]);
    assert_eq!(world.serve_with(["--raw"]).call("n_s_c", "{}").text(), "c");
    world.mcpx(["stop"]).stdout();

    let mut config: Value = serde_json::from_str(&world.read(world.config_file())).unwrap();
    let first = config["mcpServers"]["n_s"].take();
    let rival = world.install("n", Fake::tools(["s_c"]));
    world.write(
        "other.json",
        json!({"mcpServers": {"n": rival, "n_s": first}}).to_string(),
    );

    let mut mcp = world.serve_with(["--raw", "--config", "other.json"]);
    assert_eq!(mcp.call("n_s_c", "{}").text(), "c");
}
