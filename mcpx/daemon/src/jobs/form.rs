//! Checks the values of a form against the flat subset of JSON Schema that elicitation allows.

use jiff::Timestamp;
use jsonschema::{PatternOptions, Validator};
use mcpx_wire::blocking;
use mcpx_wire::value::items;
use serde_json::{Map, Value, json};

/// The keywords of a field that are checked. Any other is left to its server.
const KEYWORDS: &str = "type const enum oneOf anyOf minimum maximum exclusiveMinimum \
    exclusiveMaximum minLength maxLength pattern format minItems maxItems items";

/// The first field at fault.
#[derive(Debug, thiserror::Error)]
pub(super) enum FormError {
    #[error("`{0}` is required")]
    Missing(String),
    #[error("`{name}` must match the form, which has {constraint}")]
    Wrong { name: String, constraint: Value },
}

pub(super) fn check(schema: &Value, values: &Map<String, Value>) -> Result<(), FormError> {
    let mut names = items(&schema["required"]).filter_map(Value::as_str);
    if let Some(name) = names.find(|name| !values.contains_key(*name)) {
        return Err(FormError::Missing(name.to_owned()));
    }
    for (name, value) in values {
        let field = schema["properties"].get(name);
        let field = field.unwrap_or(&schema["additionalProperties"]);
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
    KEYWORDS.split(' ').find_map(|keyword| {
        let limit = field.get(keyword)?;
        let breaks = |field, value| broken_constraint(field, value).is_some();
        let is_broken = match (keyword, limit.as_str()) {
            // These list choices, of which two may be the same.
            ("oneOf" | "anyOf", _) => {
                let choices = limit.as_array().filter(|choices| !choices.is_empty())?;
                choices.iter().all(|choice| breaks(choice, value))
            }
            ("items", _) => value.as_array()?.iter().any(|item| breaks(limit, item)),
            // A person types these, so the letters of any script pass, and a time needs no seconds.
            ("format", Some("uri")) => refuses(&json!({ "format": "iri" }), value),
            ("format", Some("email")) => !is_email(value.as_str()?),
            ("format", Some("date-time")) => value.as_str()?.parse::<Timestamp>().is_err(),
            ("format", format) if format != Some("date") => false,
            _ => refuses(&json!({ keyword: limit }), value),
        };
        is_broken.then(|| json!({ keyword: limit }))
    })
}

fn is_email(text: &str) -> bool {
    let has_both = |(user, host): (&str, &str)| !user.is_empty() && !host.is_empty();
    text.split_once('@').is_some_and(has_both) && !text.contains(char::is_whitespace)
}

/// Whether a schema is valid and refuses a value.
fn refuses(schema: &Value, value: &Value) -> bool {
    // The crate is built with no resolver, so no reference reaches a file or the network.
    let options = || jsonschema::draft202012::options().should_validate_formats(true);
    let is_refused = |validator: Validator| !validator.is_valid(value);
    let linear = options().with_pattern_options(PatternOptions::regex());
    // A pattern with look-around needs the engine that backtracks, which can be slow.
    linear.build(schema).map_or_else(
        |_| blocking::run(|| options().build(schema).is_ok_and(is_refused)),
        is_refused,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_takes_what_a_person_types_and_an_odd_annotation_turns_off_no_check() {
        let format = |name| json!({ "format": name });
        for (field, fitting, wrong) in [
            (
                format("email"),
                json!("jörg@bücher.de"),
                json!("Ada <ada@example.org>"),
            ),
            (
                format("uri"),
                json!("https://example.org/Köln"),
                json!("example.org"),
            ),
            (
                format("date-time"),
                json!("2030-01-31 12:00Z"),
                json!("2030-01-31"),
            ),
            (format("date"), json!("2030-01-31"), json!("2030-02-31")),
            (
                json!({"oneOf": [{"const": "a", "title": null}]}),
                json!("a"),
                json!("z"),
            ),
            (
                json!({"items": {"enum": ["a"], "format": "uuid", "title": 1}}),
                json!(["a"]),
                json!(["z"]),
            ),
            (json!({"pattern": "^(?!z)"}), json!("a"), json!("z")),
        ] {
            assert_eq!(broken_constraint(&field, &fitting), None, "{field}");
            assert!(broken_constraint(&field, &wrong).is_some(), "{field}");
        }
    }
}
