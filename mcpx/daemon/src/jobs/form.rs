//! Checks the values of a form against the flat subset of JSON Schema that elicitation allows.

use serde_json::{Map, Value, json};

/// Names the first field at fault.
pub(super) fn check(schema: &Value, values: &Map<String, Value>) -> Result<(), String> {
    let mut required = items(&schema["required"]).filter_map(Value::as_str);
    if let Some(name) = required.find(|name| !values.contains_key(*name)) {
        return Err(format!("`{name}` is required"));
    }
    for (name, value) in values {
        let field = schema["properties"]
            .get(name)
            .unwrap_or(&schema["additionalProperties"]);
        check_value(field, value).map_err(|wanted| format!("`{name}` must {wanted}"))?;
    }
    Ok(())
}

pub(super) fn fits(field: &Value, value: &Value) -> bool {
    check_value(field, value).is_ok()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The error reads on from "must".
fn check_value(field: &Value, value: &Value) -> Result<(), String> {
    if field == false {
        return Err("be left out".to_owned());
    }
    let types = items(&field["type"])
        .chain([&field["type"]])
        .filter_map(Value::as_str);
    let types = Vec::from_iter(types);
    if !types.is_empty() && !types.iter().any(|name| has_type(value, name)) {
        return Err(format!("be of type {}", types.join(" or ")));
    }
    if field.get("const").is_some_and(|only| only != value) {
        return Err(format!("be {}", field["const"]));
    }
    if field["enum"]
        .as_array()
        .is_some_and(|choices| !choices.contains(value))
    {
        return Err(format!("be one of {}", field["enum"]));
    }
    for options in [&field["oneOf"], &field["anyOf"]] {
        let verdicts = Vec::from_iter(items(options).map(|option| check_value(option, value)));
        if !verdicts.is_empty() && verdicts.iter().all(Result::is_err) {
            return Err(Vec::from_iter(verdicts.into_iter().filter_map(Result::err)).join(", or "));
        }
    }
    match value {
        Value::Number(number) => {
            let number = number.as_f64().unwrap_or_default();
            check_bounds(field, ["minimum", "maximum"], number, "be", "")?;
            match ["exclusiveMinimum", "exclusiveMaximum"].map(|key| field[key].as_f64()) {
                [Some(low), _] if number <= low => Err(format!("be above {low}")),
                [_, Some(high)] if number >= high => Err(format!("be below {high}")),
                _ => Ok(()),
            }
        }
        Value::String(text) => check_text(field, text),
        Value::Array(list) => {
            check_bounds(
                field,
                ["minItems", "maxItems"],
                list.len() as f64,
                "have",
                " items",
            )?;
            let each = list
                .iter()
                .try_for_each(|item| check_value(&field["items"], item));
            each.map_err(|wanted| {
                format!("have items that each {wanted}").replacen("each be", "are", 1)
            })
        }
        _ => Ok(()),
    }
}

fn has_type(value: &Value, name: &str) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => {
            let is_whole = number.as_f64().is_some_and(|number| number.fract() == 0.0);
            name == "number" || (name == "integer" && is_whole)
        }
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}

fn check_bounds(
    field: &Value,
    keys: [&str; 2],
    size: f64,
    verb: &str,
    unit: &str,
) -> Result<(), String> {
    match keys.map(|key| field[key].as_f64()) {
        [Some(least), _] if size < least => Err(format!("{verb} at least {least}{unit}")),
        [_, Some(most)] if size > most => Err(format!("{verb} at most {most}{unit}")),
        _ => Ok(()),
    }
}

/// A pattern that is no regular expression is left to its server.
fn matches(pattern: &str, text: &str) -> bool {
    match regex_lite::Regex::new(pattern) {
        Ok(pattern) => pattern.is_match(text),
        // This engine has look-around too, and gives up on a pattern that backtracks too much.
        Err(_) => mcpx_wire::blocking::run(|| {
            let validator = jsonschema::draft202012::new(&json!({ "pattern": pattern })).ok();
            validator.is_none_or(|it| it.is_valid(&json!(text)))
        }),
    }
}

fn check_text(field: &Value, text: &str) -> Result<(), String> {
    let length = text.chars().count() as f64;
    check_bounds(
        field,
        ["minLength", "maxLength"],
        length,
        "have",
        " characters",
    )?;
    if let Some(pattern) = field["pattern"].as_str()
        && !matches(pattern, text)
    {
        return Err(format!("match {pattern}"));
    }
    let has_parts = |separator, is_first: fn(&str) -> bool| {
        let parts = text
            .split_once(separator)
            .filter(|_| !text.contains(char::is_whitespace));
        parts.is_some_and(|(first, rest): (&str, &str)| is_first(first) && !rest.is_empty())
    };
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || "+-.".contains(it))
    };
    let (fits, wanted) = match field["format"].as_str() {
        Some("email") => (has_parts('@', |user| !user.is_empty()), "an email address"),
        Some("uri") => (has_parts(':', is_scheme), "a URI"),
        Some("date") => (
            text.len() == 10 && text.parse::<jiff::civil::Date>().is_ok(),
            "a date such as 2030-01-31",
        ),
        Some("date-time") => (
            text.parse::<jiff::Timestamp>().is_ok(),
            "a time such as 2030-01-31T12:00:00Z",
        ),
        _ => return Ok(()),
    };
    if fits {
        Ok(())
    } else {
        Err(format!("be {wanted}"))
    }
}
