//! The keys of `_meta`, and icons.

use mcpx_harness::{Fake, Item, Revision, Step, Value, Via};
use mcpx_harness::{claim, each_revision, json, raw};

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

        claim("requirement:server.meta.reserved-values");
        claim("requirement:client.meta.reserved-values");
        let [sent, _, result] = relayed(revision, &meta);
        for (key, value) in meta.as_object().unwrap() {
            assert_eq!(&sent[key], value);
            assert_eq!(&result[key], value);
        }
    }
);

#[test]
fn trace_context_passes_as_written_and_none_is_made_up() {
    let sound = json!({"traceparent": PARENT, "tracestate": "a=1, b@c=2", "baggage": "user=ada;p"});
    let odd = json!({"traceparent": PARENT.to_uppercase(), "baggage": "a=b c"});
    for meta in [sound, odd] {
        claim("requirement:client.meta.trace-context");
        claim("requirement:server.meta.trace-context");
        let [sent, logged, result] = relayed(Revision::Jul2026, &meta);
        for key in ["traceparent", "tracestate", "baggage"] {
            assert_eq!(sent.get(key), meta.get(key));
            assert_eq!([logged.get(key), result.get(key)], [meta.get(key); 2]);
        }
    }
}

/// Requires some keys beside a peer's `_own`, and each of them to be well formed.
#[track_caller]
fn assert_well_named(meta: &Value) {
    let is_word = |word: &str, inner: &str| {
        let is_plain = |it: char| it.is_ascii_alphanumeric();
        let has_ends = word.starts_with(is_plain) && word.ends_with(is_plain);
        has_ends && word.chars().all(|it| is_plain(it) || inner.contains(it))
    };
    let is_label = |label: &str| label.starts_with(char::is_alphabetic) && is_word(label, "-");
    assert_eq!(meta["_own"], 1);
    let keys = meta.as_object().unwrap().keys();
    let added = Vec::from_iter(keys.filter(|key| *key != "_own"));
    assert!(!added.is_empty(), "{meta}");
    for key in added {
        let is_valid = match key.split_once('/') {
            Some((prefix, name)) => prefix.split('.').all(is_label) && is_word(name, "-_."),
            None => is_word(key, "-_."),
        };
        assert!(is_valid, "{key}");
    }
}

each_revision!(
    the_keys_that_the_gateway_adds_are_well_named,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        let own = json!({"_own": 1});
        // A legacy caller gets this schema in `_meta`.
        let tool = Item::tool("work").field("outputSchema", json!({"type": "array"}));
        let result = json!({"content": [], "structuredContent": [], "_meta": own});
        let tool = tool.field("_meta", own).steps([Step::Result(raw(result))]);
        let world = passing_through(Fake::new().with(tool).revision(revision));
        let mut mcp = world.client(Via::Http, revision);
        let call = json!({"name": "work", "_meta": {"_own": 1, "progressToken": 1}});

        claim("requirement:client.meta.key-names");
        claim("requirement:server.meta.key-names");
        let reply = mcp.request(CALL, call);
        assert_eq!(reply.result()["_meta"]["_own"], 1);

        assert_well_named(&world.fake().received(CALL)[0].params()["_meta"]);
        match revision.is_modern() {
            true => assert_well_named(&reply.result()["_meta"]),
            false => assert_well_named(&mcp.list("tools/list", "tools")[0]["_meta"]),
        }
    }
);

#[test]
fn icons_pass_whatever_their_address() {
    let icons = json!([{"src": "http://example.invalid/a.png"}, {"src": "file:///a.png"}]);
    let world = passing_through(Fake::new().with(Item::tool("work").field("icons", icons.clone())));
    assert_eq!(world.mcp().list("tools/list", "tools")[0]["icons"], icons);
}
