//! Checks a call's arguments against the schemas that its tool shows.

use mcpx_wire::{Object, blocking};
use serde_json::{Value, json};

use super::SCHEMAS;
use crate::tool::ArgumentError;

/// Validates the arguments. Each is checked by itself, so that a faulty schema, of which real specs
/// have many, leaves only its own argument unchecked.
pub(super) fn check(tool: &Object, arguments: &Object) -> Result<(), ArgumentError> {
    let input: Value = tool.get("inputSchema").unwrap_or_default();
    let mut names = arguments.keys();
    let fault = blocking::run(|| names.find_map(|name| fault_of(&input, name, arguments)));
    fault.filter(|_| SCHEMAS.is_enforced()).map_or(Ok(()), Err)
}

fn fault_of(input: &Value, name: &str, arguments: &Object) -> Option<ArgumentError> {
    // A null counts as absent.
    let value = arguments.get::<Option<Value>>(name)??;
    let mut schema = json!({ "allOf": [input["properties"].get(name)?] });
    if let Some(definitions) = input.get("$defs")
        && schema.to_string().contains("\"$ref\"")
    {
        schema["$defs"] = definitions.clone();
    }
    // The crate is built with no resolver, so no reference reaches a file or the network.
    let validator = jsonschema::draft202012::new(&schema).ok()?;
    let fault = validator.validate(&value).err()?;
    let path = format!("{name}{}", fault.instance_path());
    let problem = format!("does not fit its schema: {}", fault.masked());
    Some(ArgumentError::invalid(&path, problem))
}
