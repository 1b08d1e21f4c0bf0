//! The keys of `_meta`, and icons.

use mcpx_harness::{Fake, Item, Revision, Step, Value, Via};
use mcpx_harness::{claim, each_revision, gap, json, raw};

use super::{CALL, LOG};
use crate::client::{notify, passing_through};

const PARENT: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";

/// Sends this `_meta` both ways. Gives what the server got, and what the caller got in a log
/// message and in the result.
fn relayed(revision: Revision, meta: &Value) -> [Value; 3] {
    let steps = [
        notify(LOG, json!({"level": "error", "data": 1, "_meta": meta})),
        Step::Result(raw(
            json!({"content": [{"type": "text", "text": "done"}], "_meta": meta}),
        )),
    ];
    let world = passing_through(Fake::tool("work", steps).revision(revision));
    let mut mcp = world.client(Via::Http, revision);
    mcp.log_level("info");
    let reply = mcp.request(CALL, json!({"name": "work", "_meta": meta}));
    assert_eq!(reply.text(), "done");
    let (sent, logged) = (world.fake().received(CALL), mcp.drain(LOG));
    [sent[0].params(), logged[0].params(), reply.result()].map(|it| it["_meta"].clone())
}

each_revision!(
    any_value_may_stand_at_a_reserved_key,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        let meta = json!({
            "io.modelcontextprotocol/future": [null],
            "dev.mcp/future": 1.5,
            "mcp.dev/future": "",
        });
        let [sent, _, result] = relayed(revision, &meta);
        for (key, value) in meta.as_object().unwrap() {
            claim("requirement:server.meta.reserved-values");
            assert_eq!(&sent[key], value);
            claim("requirement:client.meta.reserved-values");
            assert_eq!(&result[key], value);
        }
    }
);

#[test]
fn trace_context_passes_only_in_its_w3c_format() {
    let good = json!({"traceparent": PARENT, "tracestate": "a=1, b@c=2", "baggage": "user=ada;p"});
    let bad = json!({"traceparent": PARENT.to_uppercase(), "tracestate": "A", "baggage": "a=b c"});
    for (meta, is_kept) in [(good, true), (bad, false)] {
        let [sent, logged, result] = relayed(Revision::Jul2026, &meta);
        for (key, value) in meta.as_object().unwrap() {
            let expected = is_kept.then_some(value);
            claim("requirement:client.meta.trace-context");
            assert_eq!(sent.get(key), expected);
            claim("requirement:server.meta.trace-context");
            assert_eq!([logged.get(key), result.get(key)], [expected; 2]);
        }
    }
}

fn ill_named() -> [Value; 3] {
    relayed(Revision::Nov2025, &json!({"_own": 1, "1st.example/key": 2}))
}

#[test]
fn a_servers_ill_named_key_does_not_reach_a_caller() {
    gap("meta.names-to-callers", ill_named, |[.., result]| {
        assert_eq!(*result, Value::Null);
    });
}

#[test]
fn a_callers_ill_named_key_does_not_reach_a_server() {
    gap("meta.names-to-servers", ill_named, |[sent, ..]| {
        assert_eq!(*sent, Value::Null);
    });
}

each_revision!(
    an_icon_with_an_unsafe_address_is_dropped,
    [Nov2025, Jul2026],
    |revision| {
        let icons =
            |sources: &[&str]| Value::from_iter(sources.iter().map(|it| json!({"src": it})));
        let sources = [
            "https://example.invalid/a.png",
            "data:image/png;base64,AA==",
            "JavaScript:alert(1)",
            "file:///a.png",
            "ws://example.invalid",
            "http://example.invalid/a.png",
            "//example.invalid/a.png",
        ];
        let (all, safe) = (icons(&sources), icons(&sources[..2]));
        let link = json!({"type": "resource_link", "uri": "note://a", "name": "a", "icons": all});
        let linking = Step::Result(raw(json!({"content": [link]})));
        let items = [
            Item::tool("work").steps([linking]),
            Item::prompt("trip"),
            Item::resource("note://a"),
        ];
        let items = items.into_iter().map(|it| it.field("icons", all.clone()));
        let world = passing_through(items.fold(Fake::new(), Fake::with).revision(revision));
        let mut mcp = world.client(Via::Http, revision);

        claim("requirement:client.icons.unsafe-schemes");
        for list in ["tools", "prompts", "resources"] {
            let listed = Value::from(mcp.list(&format!("{list}/list"), list));
            assert_eq!(listed[0]["icons"], safe, "{list}");
        }
        assert_eq!(mcp.call("work", "{}").result()["content"][0]["icons"], safe);
    }
);
