//! Checks the values of a form against the flat subset of JSON Schema that elicitation allows.

use jsonschema::{PatternOptions, Validator};
use mcpx_wire::blocking;
use serde_json::{Map, Value, json};

/// The keywords of a field that are checked. Any other is left to its server.
const KEYWORDS: &str = "type const enum oneOf anyOf minimum maximum exclusiveMinimum \
    exclusiveMaximum minLength maxLength pattern format minItems maxItems items";
const FORMATS: [&str; 4] = ["email", "uri", "date", "date-time"];

/// The first field at fault.
#[derive(Debug, thiserror::Error)]
pub(super) enum FormError {
    #[error("`{0}` is required")]
    Missing(String),
    #[error("`{name}` must match the form, which has {constraint}")]
    Wrong { name: String, constraint: Value },
}

pub(super) fn check(schema: &Value, values: &Map<String, Value>) -> Result<(), FormError> {
    let required = schema["required"].as_array().into_iter().flatten();
    if let Some(name) = required
        .filter_map(Value::as_str)
        .find(|name| !values.contains_key(*name))
    {
        return Err(FormError::Missing(name.to_owned()));
    }
    for (name, value) in values {
        let field = schema["properties"]
            .get(name)
            .unwrap_or(&schema["additionalProperties"]);
        if let Some(constraint) = broken_constraint(field, value) {
            let name = name.clone();
            return Err(FormError::Wrong { name, constraint });
        }
    }
    Ok(())
}

/// The first keyword of a field that a value does not satisfy, as a schema.
///
/// Each keyword is compiled alone, so that one which is itself invalid turns off no other.
pub(super) fn broken_constraint(field: &Value, value: &Value) -> Option<Value> {
    if field == false {
        return Some(json!("no such field"));
    }
    let mut constraints =
        KEYWORDS
            .split(' ')
            .filter_map(|keyword| match (keyword, field.get(keyword)?) {
                ("format", format) if !FORMATS.iter().any(|known| format == known) => None,
                // It lists choices, of which two may be the same.
                ("oneOf", choices) => Some(json!({ "anyOf": choices })),
                (_, limit) => Some(json!({ keyword: limit })),
            });
    constraints.find(|constraint| {
        // The crate is built with no resolver, so no reference reaches a file or the network.
        let options = jsonschema::draft202012::options().should_validate_formats(true);
        let refuses = |validator: Validator| !validator.is_valid(value);
        let linear = options
            .clone()
            .with_pattern_options(PatternOptions::regex());
        // A pattern with look-around needs the engine that backtracks, which can be slow.
        linear.build(constraint).map_or_else(
            |_| blocking::run(|| options.build(constraint).is_ok_and(refuses)),
            refuses,
        )
    })
}
