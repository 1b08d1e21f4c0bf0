use super::form;

#[test]
fn any_values_are_checked_against_any_form() {
    let sample = r#"{"values":{"a":"x@y","b":2,"c":["x"],"d":"2030-01-31","e":"2030-01-31T12:00:00Z","f":"a:b"},"required":["a"],"additionalProperties":{"format":"uri"},
        "properties":{"a":{"type":"string","format":"email","pattern":"^(x+|z){1,3}@","minLength":1},"b":{"type":["integer"],"maximum":3,"exclusiveMinimum":0},
        "c":{"type":"array","maxItems":9999,"items":{"enum":["y","x"],"anyOf":[{"const":"x"}]}},"d":{"format":"date"},"e":{"format":"date-time"}}}"#;
    mcpx_fuzz::json(&[sample], |schema| {
        let values = schema["values"].as_object();
        let _ = values.map(|values| form::check(schema, values));
    });
}
