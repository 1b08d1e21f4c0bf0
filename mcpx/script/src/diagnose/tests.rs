use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

/// Each call as it would be written, with `?` before one that is guarded.
fn calls(source: &str) -> String {
    let outline = walk::outline(source);
    assert_eq!(outline.syntax_errors, []);
    let calls = outline.calls.iter().map(|call| {
        let tool = call.tool.as_deref().unwrap_or("*");
        let mark = if call.is_guarded { "?" } else { "" };
        mark.to_owned() + &written(&call.namespace, tool, &call.argument, source)
    });
    Vec::from_iter(calls).join(" ")
}

/// The messages, with `!` before those of certain faults, and the mended argument.
fn checked(argument: &str, schema: &Value) -> (String, String) {
    let source = format!("tools.a.b({argument})");
    let (faults, mended) = check(&walk::outline(&source).calls[0].argument, schema);
    let mark = |fault: &Fault| if fault.is_certain { "!" } else { "" };
    let messages = faults.iter().map(|it| mark(it).to_owned() + &it.message);
    (
        Vec::from_iter(messages).join(" | "),
        mended.written(&source),
    )
}

#[test]
fn a_reference_is_followed_in_each_form_that_the_declarations_follow() {
    for reference in ["#/$defs/a b", "#/$defs/a%20b", "#count"] {
        let schema = json!({
            "properties": {"n": {"$ref": reference}},
            "$defs": {"a b": {"$anchor": "count", "type": "number"}},
        });
        let (faults, _) = checked("{n: '1'}", &schema);
        assert_eq!(faults, "!`n` must be a number, not a string", "{reference}");
    }
}

#[test]
fn calls_are_found_through_aliases_and_never_in_what_only_looks_like_one() {
    for (source, found) in [
        (
            "return await tools.a['b-c']({x: 1})",
            r#"tools.a["b-c"]({ x: 1 })"#,
        ),
        (
            "call('a.b.c', {}); call('a', 'b')",
            r#"tools.a["b.c"]({}) tools.a.b()"#,
        ),
        ("const f = () => b(); const {a: {b}} = tools", "tools.a.b()"),
        (
            "const t = (globalThis as any).tools, n = 'b'; t.a[n]()",
            "tools.a.b()",
        ),
        (
            "declare const tools: any; tools.a[x]()",
            r#"tools.a["*"]()"#,
        ),
        ("const o = {x: 1}; tools.a.b(o)", "tools.a.b({ x: 1 })"),
        ("const o = {x: 1}; o.y = 2; tools.a.b(o)", "tools.a.b(o)"),
        ("let t = tools; t = other; t.a.b()", ""),
        ("function f(tools, call) { tools.a.b(); call('a.b') }", ""),
        (
            "'tools.a.b()'; /* tools.a.b() */ x.tools.a.b(); tools.a.toString()",
            "",
        ),
    ] {
        assert_eq!(calls(source), found, "{source}");
    }
}

#[test]
fn a_call_whose_failure_the_script_expects_is_guarded() {
    for source in [
        "try { await tools.a.b() } catch {}",
        "tools.a.b().then(f).catch(g)",
        "Promise.allSettled([tools.a.b()])",
        "tools.a?.b()",
        "if ('a' in tools) tools.a.b()",
        "tools.a && tools.a.b()",
        "tools.a.b(); tools.a = mock",
        "if (!('a' in tools)) return; tools.a.b()",
        "const has = Object.keys(tools).includes('a'); has && tools.a.b()",
        "const p = tools.a.b(); try { await p } catch {}",
        "async function f() { await tools.a.b() } const g = () => f(); g().catch(log)",
        "await safe(() => tools.a.b()); function safe(f) { try { return f() } catch {} }",
        "import { retry } from './lib'; retry(() => tools.a.b())",
    ] {
        assert_eq!(calls(source), "?tools.a.b()", "{source}");
    }
    for source in [
        "try {} catch { tools.a.b() }",
        "const text = await tools.a.b(); try { JSON.parse(text) } catch {}",
        "function f() { tools.a.b() } f(); try { g() } catch {}",
        "const twice = f => [f(), f()]; twice(() => tools.a.b())",
        "tools.a.b(); if (!('a' in tools)) return",
    ] {
        assert_eq!(calls(source), "tools.a.b()", "{source}");
    }
    assert_eq!(
        calls("if (tools.a.b()) tools.a.b()"),
        "tools.a.b() tools.a.b()"
    );
}

#[test]
fn each_fault_is_named_and_mended() {
    let tagged = |tag, key: &str| json!({"type": "object", "properties": {"is": {"const": tag}, key: {"type": "number"}}, "required": ["is", key]});
    let schema = json!({
        "type": "object",
        "required": ["id"],
        "properties": {
            "id": {"type": "string"},
            "count": {"type": "integer", "maximum": 9},
            "order": {"enum": ["newest", "oldest"]},
            "tags": {"type": "array", "items": {"type": "string"}},
            "by": {"anyOf": [{"$ref": "#/$defs/user"}, {"type": "null"}]},
            "shape": {"oneOf": [tagged("dot", "x"), tagged("bar", "y")]},
        },
        "$defs": {"user": {"type": "object", "properties": {"name": {"type": "string"}}, "additionalProperties": false}},
    });
    for (argument, messages, mended) in [
        (
            "",
            "!the required argument `id` is missing",
            r#"{ id: "…" }"#,
        ),
        (
            "'x'",
            "!the argument must be an object, not a string",
            r#"{ id: "…" }"#,
        ),
        (
            "{id: 7}",
            "!`id` must be a string, not a number",
            r#"{ id: "7" }"#,
        ),
        (
            "{id, count: '3'}",
            "!`count` must be an integer, not a string",
            "{ id: id, count: 3 }",
        ),
        (
            "{id, count: 10}",
            "!`count` must be at most 9",
            "{ id: id, count: 9 }",
        ),
        (
            "{id, cuont: 1}",
            "unknown argument `cuont`; did you mean `count`?",
            "{ id: id, count: 1 }",
        ),
        (
            "{id, tags: 'a'}",
            "!`tags` must be an array, not a string",
            "{ id: id, tags: ['a'] }",
        ),
        (
            "{id, tags: [x, 1]}",
            "!`tags[1]` must be a string, not a number",
            r#"{ id: id, tags: [x, "1"] }"#,
        ),
        (
            "{id, order: 'old'}",
            r#"!`order` must be "newest" or "oldest", not "old""#,
            r#"{ id: id, order: "oldest" }"#,
        ),
        (
            "{id, by: {nam: 'a'}}",
            "!unknown argument `by.nam`; did you mean `name`?",
            "{ id: id, by: { name: 'a' } }",
        ),
        (
            "{id, by: 1}",
            "!`by` must be an object or null, not a number",
            "{ id: id, by: {} }",
        ),
        (
            "{id, shape: {is: 'bar'}}",
            "!the required argument `shape.y` is missing",
            "{ id: id, shape: { is: 'bar', y: 0 } }",
        ),
        (
            "{id: 1, ...rest, by: null, count: undefined}",
            "",
            "{ id: 1, ...rest, by: null }",
        ),
    ] {
        assert_eq!(
            checked(argument, &schema),
            (messages.to_owned(), mended.to_owned())
        );
    }
}

#[test]
fn the_worst_source_that_is_parsed_in_this_process_fits_its_stack() {
    for unit in ["[", "{", "!", "`${", "a=", "a=>", "[...", "{a:", "a?"] {
        outline(&unit.repeat(2048 / unit.len()));
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let keys = "type|properties|required|items|anyOf|allOf|enum|\\$ref|additionalProperties|a";
    let texts = "#|#/properties/a|a|string|object|array|integer";
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        (0..3).prop_map(Value::from),
        texts.prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((keys, inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(mcpx_fuzz::seeded())]

    #[test]
    fn any_schema_is_checked_and_an_unknown_value_always_fits(value in any_json(), schema in any_json()) {
        checked(&value.to_string(), &schema);
        prop_assert_eq!(checked("unknown", &schema).0, "");
    }
}
