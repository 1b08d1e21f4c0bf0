use mcpx_script::reference::Resolver;
use mcpx_wire::Object;

use crate::arguments::{self, Pair};
use crate::schema::Schema;
use crate::tool_help;

const SAMPLE: &str = r##"{"words":["a=1","b=x","b=@y","c.d:={\"d\":1}","c.e\\.f=@@g","e=null","f=[1]","g.g.h=1"],
    "additionalProperties":{"enum":[1,null,[1],"@x","1"]},"required":["a","b","g","z"],"properties":{
    "a":{"anyOf":[{"$ref":"#/properties/a"},{"type":["integer","null"]},{"const":1.5}]},
    "b":{"type":"array","items":{"type":"string"}},"c":true,"g":{"type":"object","$ref":"#"}}}"##;

fn parse(word: &str) -> Option<Pair<'_>> {
    Pair::parse(word, |path| Ok(path.to_owned())).ok()
}

#[test]
fn any_pairs_are_typed_by_any_schema_or_refused() {
    mcpx_fuzz::json(&[SAMPLE], |schema| {
        let words = schema["words"].as_array().into_iter().flatten();
        let pairs: Vec<_> = words.filter_map(|word| parse(word.as_str()?)).collect();
        if let Ok(object) = arguments::build(&pairs, schema) {
            assert_eq!(object.is_empty(), pairs.is_empty());
        }
    });
}

#[test]
fn a_value_is_read_back_as_it_is_spelled() {
    let values = r#"[1,"1","@x","","null",null,[1],{"a":"b"},"two words",true]"#;
    mcpx_fuzz::json(&[values], |values| {
        let (any, root) = (serde_json::json!(true), serde_json::json!({}));
        let resolver = Resolver::new(&any);
        for value in values.as_array().into_iter().flatten() {
            let (sign, text) = arguments::spell(value, &Schema::root(&resolver));
            let word = format!("x{sign}{text}");
            let object = arguments::build(&[parse(&word).unwrap()], &root).unwrap();
            assert_eq!(object.raw("x").unwrap().get(), value.to_string());
        }
    });
}

#[test]
fn any_schema_has_a_help_with_an_example() {
    mcpx_fuzz::json(&[SAMPLE], |schema| {
        let help = tool_help::render("a.b", &Object::new().with("inputSchema", schema));
        assert!(help.contains("\nExample:\n  mcpx call a.b"), "{help}");
    });
}
