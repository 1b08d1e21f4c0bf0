use crate::arguments;

#[test]
fn any_pairs_are_typed_by_any_schema_or_refused() {
    let sample = r##"{"words":["a=1","b=x","b=y","c={\"d\":1}","e=null","f=[1]"],"additionalProperties":{"enum":[1,null,[1]]},"properties":{
        "a":{"anyOf":[{"$ref":"#/properties/a"},{"type":["integer","null"]},{"const":1.5}]},"b":{"type":"array","items":{"type":"string"}},"c":true}}"##;
    mcpx_fuzz::json(&[sample], |schema| {
        let words = schema["words"].as_array().into_iter().flatten();
        let pairs = words.filter_map(|word| arguments::split_pair(word.as_str()?).ok());
        let pairs: Vec<_> = pairs.collect();
        if let Ok(typed) = arguments::typed(&pairs, schema) {
            assert!(pairs.iter().all(|(key, _)| typed.raw(key).is_some()));
        }
    });
}
