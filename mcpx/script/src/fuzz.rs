use mcpx_wire::Object;
use oxc::allocator::Allocator;
use oxc::parser::Parser;
use oxc::span::SourceType;

use crate::diagnose;
use crate::recipe::Recipe;
use crate::types::{self, Namespace, Spellings, Tool};

const TOOLS: &[&str] = &[
    r##"{"name":"a-b","description":"*/ a\nb","inputSchema":{"type":"object","required":["a","z"],"additionalProperties":false,"properties":{
        "a":{"type":["string","null"],"pattern":"^x","default":"x","maxLength":3},"b":{"enum":["x",1,null]},"c":{"$ref":"#/$defs/C"},
        "d":{"prefixItems":[true,{"const":-1}],"items":{"type":"integer","minimum":2},"minItems":1}},
        "$defs":{"C":{"anyOf":[{"$ref":"#/$defs/C"},{"$ref":"#"}],"allOf":[{"properties":{"e":{"type":"boolean","nullable":true}}}]}}},
        "outputSchema":{"oneOf":[{"patternProperties":{},"deprecated":true},{"items":[{"$ref":"#/oneOf/0"}],"additionalItems":false}]}}"##,
];

fn declared(name: &str, definition: &Object) -> String {
    let namespace = Namespace {
        name,
        description: Some(name),
        tools: vec![Tool { name, definition }],
    };
    types::interface(&[namespace], Spellings::All)
}

#[test]
fn any_tool_is_declared_in_typescript_that_parses() {
    mcpx_fuzz::text(TOOLS, |text| {
        let Ok(definition) = &serde_json::from_str::<Object>(text) else {
            return;
        };
        let name = &definition.text("name").unwrap_or_default();
        types::signature(name, definition);
        let text = declared(name, definition);
        let arena = Allocator::default();
        let parsed = Parser::new(&arena, &text, SourceType::ts()).parse();
        assert!(parsed.diagnostics.is_empty(), "{:?}", parsed.diagnostics);
    });
}

#[test]
fn a_call_is_checked_against_any_schema() {
    let source = "tools.a.b({a: 'xy', B: 1, c: {e: 'true', c: {}}, d: [f(), -1, 1.5], ...g}); tools.a.b({b: 'X', d: 3})";
    let calls = diagnose::outline(source).calls;
    mcpx_fuzz::json(TOOLS, |tool| {
        for call in &calls {
            let (_, mended) = diagnose::check(&call.argument, &tool["inputSchema"]);
            diagnose::written("a", "b", &mended, source);
        }
    });
}

#[test]
fn filling_any_recipe_moves_no_line() {
    let sample = "#!/bin/x\n/** About. */\n// @param n:any = {\"__proto__\": [9007199254740993]} What\n// @param s:string[]\n\
                  if (a) /['@n]/.test(@n); `${f(@s)} @n`\n@n.x / a++ - \"\\\"@s\" /* @n */\n";
    mcpx_fuzz::text(&[sample], |source| {
        assert_eq!(crate::holes::without_holes(source).len(), source.len());
        let values = Object::new().with("s", &["\n"]);
        if let Ok(Ok(script)) = Recipe::parse(source).map(|it| it.fill(&values)) {
            assert_eq!(script.matches('\n').count(), source.matches('\n').count());
        }
    });
}

/// It would take minutes, if each use copied the whole schema or searched all that are required.
#[test]
fn a_tool_may_have_many_required_references_to_itself() {
    let names = Vec::from_iter((0..20_000).map(|n| format!("p{n}")));
    let itself = |name| (name, serde_json::json!({"$ref": "#"}));
    let properties = serde_json::Value::from_iter(names.iter().map(itself));
    let schema = Object::new()
        .with("properties", &properties)
        .with("required", &names);
    let definition = &Object::new().with("inputSchema", &schema);
    assert!(!types::signature("t", definition).contains('?'));
    assert!(declared("t", definition).contains("p19999: Root_1;"));
}

#[test]
fn any_json_has_a_short_shape() {
    mcpx_fuzz::text(TOOLS, |text| {
        if let Some(json) = crate::value::json_in(text) {
            assert!(crate::shape_of(json).len() < 12_000);
        }
    });
}

#[test]
fn unfencing_leaves_a_part_of_any_source() {
    mcpx_fuzz::text(
        &["```ts\n`é`\n```", "\u{feff} ````\r\n```\n````\n"],
        |source| {
            assert!(source.contains(crate::unfenced(source)));
        },
    );
}

#[test]
fn the_parts_of_any_text_join_up() {
    mcpx_fuzz::text(&["a🦀é€b"], |text| {
        let part = |offset| &text[crate::value::part_of(text, offset, 3)];
        assert_eq!(
            String::from_iter((0..text.len()).step_by(3).map(part)),
            text
        );
    });
}
