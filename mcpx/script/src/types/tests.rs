use oxc::allocator::Allocator;
use oxc::parser::Parser;
use oxc::span::SourceType;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

fn declared(name: &str, definition: &Value) -> String {
    let definition = serde_json::from_str(&definition.to_string()).unwrap();
    let tools = vec![Tool {
        name,
        definition: &definition,
    }];
    interface(
        &[Namespace {
            name: "ns",
            description: Some(name),
            tools,
        }],
        Spellings::All,
    )
}

/// All that follows `Promise<`, on one line.
fn result(schema: Value) -> String {
    let text = declared("t", &json!({ "outputSchema": schema }));
    let words = text.split_once("Promise<").unwrap().1.split_whitespace();
    Vec::from_iter(words).join(" ").replace(">; }; }", "")
}

#[test]
fn each_keyword_has_its_type() {
    let number = json!({"type": "integer"});
    for (schema, expected) in [
        (json!({"type": ["string", "null"]}), "string | null"),
        (json!({"enum": ["a", 1, null]}), r#""a" | 1 | null"#),
        (
            json!({"items": {"type": ["string", "number"]}}),
            "(string | number)[]",
        ),
        (
            json!({"prefixItems": [number, true], "minItems": 1, "items": false}),
            "[number, unknown?]",
        ),
        (
            json!({"additionalProperties": number}),
            "{ [key: string]: number }",
        ),
        (
            json!({"properties": {"a-b": number}, "required": ["c"]}),
            r#"{ "a-b"?: number; c: unknown; }"#,
        ),
        (json!({"oneOf": [number, {"const": true}]}), "number | true"),
        (
            json!({"allOf": [number, {"enum": [1, 2]}]}),
            "(number & (1 | 2))",
        ),
        (json!({"type": "string", "nullable": true}), "string | null"),
        (
            json!({"$ref": "https://elsewhere.example/schema"}),
            "unknown",
        ),
    ] {
        assert_eq!(result(schema), expected);
    }
}

#[test]
fn recursion_is_named_and_a_bare_cycle_is_cut() {
    let node = json!({"properties": {"next": {"$ref": "#/$defs/Node"}}});
    assert_eq!(
        result(json!({"$ref": "#/$defs/Node", "$defs": {"Node": node}})),
        "Node_1 type Node_1 = { next?: Node_1; };"
    );
    let defs = json!({"A": {"$ref": "#/$defs/B"}, "B": {"$ref": "#/$defs/A"}});
    assert_eq!(
        result(json!({"$ref": "#/$defs/A", "$defs": defs})),
        "A_1 type B_1 = unknown; type A_1 = B_1;"
    );
}

#[test]
fn references_that_double_at_each_step_stay_small() {
    let step = |n: usize| json!({"$ref": format!("#/$defs/D{}", n + 1)});
    let defs = (0..200).map(|n| {
        (
            format!("D{n}"),
            json!({"properties": {"l": step(n), "r": step(n)}}),
        )
    });
    let text = result(json!({"$ref": "#/$defs/D0", "$defs": Value::from_iter(defs)}));
    assert!(text.len() < 20_000 && text.contains("D199_1"), "{text}");
}

fn any_schema() -> impl Strategy<Value = Value> {
    let text = r"(\*/|\n|\r|\u{2028}|new|[\\`'\x22$a-c.#/~-]){0,5}";
    let words = "string|integer|object|array|null|#|#/properties/a|#/anyOf/0";
    let keys = "type|enum|const|items|prefixItems|properties|required|additionalProperties|anyOf\
                |allOf|\\$ref|description|default|nullable|a";
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        text.prop_map(Value::from),
        words.prop_map(Value::from),
    ];
    leaf.prop_recursive(5, 40, 4, move |inner| {
        let key = prop_oneof![4 => keys, 1 => text];
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            3 => prop::collection::vec((key, inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(mcpx_fuzz::seeded())]

    #[test]
    fn any_name_and_schema_parse(name in r"(\*/|\n|new|[\x22a2.-]){0,3}", schema in any_schema()) {
        let text = declared(&name, &json!({"inputSchema": schema, "outputSchema": schema}));
        let arena = Allocator::default();
        let parsed = Parser::new(&arena, &text, SourceType::ts()).parse();
        prop_assert!(parsed.diagnostics.is_empty(), "{text}\n{:?}", parsed.diagnostics);
    }
}
