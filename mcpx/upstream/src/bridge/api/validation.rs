//! Checks a call's arguments against the schemas that its tool shows.

use mcpx_wire::{Object, slow};
use serde_json::{Value, json};

use super::SCHEMAS;

/// Each argument is checked by itself, so that a faulty schema, of which real specs have many,
/// leaves only its own argument unchecked.
pub(super) fn check(tool: &Object, arguments: &Object) -> Result<(), String> {
    let input: Value = tool.get("inputSchema").unwrap_or_default();
    let fault = slow::run(|| (arguments.keys()).find_map(|name| fault_of(&input, name, arguments)));
    fault.filter(|_| SCHEMAS.is_enforced()).map_or(Ok(()), Err)
}

fn fault_of(input: &Value, name: &str, arguments: &Object) -> Option<String> {
    // A null counts as absent.
    let value = arguments.get::<Option<Value>>(name)??;
    let mut schema = json!({ "allOf": [input["properties"].get(name)?] });
    if let Some(definitions) = input
        .get("$defs")
        .filter(|_| schema.to_string().contains("\"$ref\""))
    {
        schema["$defs"] = definitions.clone();
    }
    allow_overlaps(&mut schema);
    let validator = jsonschema::draft202012::new(&schema).ok()?;
    let fault = validator.validate(&value).err()?;
    let (place, cause) = (fault.instance_path(), fault.masked());
    Some(format!(
        "argument `{name}{place}` does not fit its schema: {cause}"
    ))
}

/// Specs write `oneOf` for alternatives that overlap, and their APIs take a value that fits several.
fn allow_overlaps(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(allow_overlaps),
        Value::Object(members) => {
            if members.get("oneOf").is_some_and(Value::is_array) {
                let alternatives = members.remove("oneOf").unwrap_or_default();
                members.entry("anyOf").or_insert(alternatives);
            }
            members.values_mut().for_each(allow_overlaps);
        }
        _ => {}
    }
}
