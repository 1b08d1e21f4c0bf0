//! A recipe's parameters: `// @param count:number = 10 How many to take`.

use mcpx_api::RecipeParam as Param;
use mcpx_wire::Json;
use serde_json::{Deserializer, Value, json};

use super::holes::{is_word, literal_end};

const TYPES: [&str; 7] = [
    "string", "number", "integer", "boolean", "array", "object", "any",
];

/// The name that the text after `@param` declares. `None` for JSDoc's `@param x the width`.
pub(super) fn declared_name(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.split_once(':')?;
    let name = name.trim();
    let is_name = name.bytes().all(is_word) && name.starts_with(|it: char| !it.is_ascii_digit());
    is_name.then_some((name, rest.trim()))
}

/// `rest` is what follows the colon.
pub(super) fn parse(name: &str, rest: &str) -> Result<Param, String> {
    let (kind, rest) = rest.split_at(rest.find([' ', '\t', '=']).unwrap_or(rest.len()));
    if !TYPES.contains(&kind.strip_suffix("[]").unwrap_or(kind)) {
        let known = TYPES.join(", ");
        return Err(format!(
            "`{name}` has the unknown type `{kind}`; use {known}, or one of them with []"
        ));
    }
    let mut param = Param {
        name: name.to_owned(),
        kind: kind.to_owned(),
        ..Param::default()
    };
    let mut rest = rest.trim();
    if let Some(text) = rest.strip_prefix('=') {
        let mut values = Deserializer::from_str(text).into_iter::<Json>();
        let default = values.next().and_then(Result::ok);
        let default = default.ok_or_else(|| format!("the default of `{name}` is not JSON"))?;
        check(&param, &default).map_err(|cause| format!("the default of {cause}"))?;
        (param.default, rest) = (Some(default), &text[values.byte_offset()..]);
    }
    let description = rest.trim_start_matches([' ', '\t', '-', '/']);
    param.description = description.to_owned();
    Ok(param)
}

pub(super) fn check(param: &Param, value: &Json) -> Result<(), String> {
    let Param { name, kind, .. } = param;
    let parsed = serde_json::from_str(value.get()).map_err(|it| format!("`{name}`: {it}"))?;
    if fits(&parsed, kind) {
        return Ok(());
    }
    let shown = String::from_iter(value.get().chars().take(60));
    Err(format!(
        "`{name}` must be of type {kind}, and {shown} is not"
    ))
}

fn fits(value: &Value, kind: &str) -> bool {
    match (kind, kind.strip_suffix("[]"), value) {
        (_, Some(item), Value::Array(items)) => items.iter().all(|it| fits(it, item)),
        ("integer", _, Value::Number(it)) => it.as_f64().is_some_and(|it| it.fract() == 0.0),
        ("string", _, Value::String(_))
        | ("number", _, Value::Number(_))
        | ("boolean", _, Value::Bool(_))
        | ("array", _, Value::Array(_))
        | ("object", _, Value::Object(_))
        | ("any", ..) => true,
        _ => false,
    }
}

/// The JSON Schema of an object of values for these.
pub fn schema(params: &[Param]) -> Value {
    fn of(kind: &str) -> Value {
        match kind.strip_suffix("[]") {
            Some(item) => json!({ "type": "array", "items": of(item) }),
            None if kind == "any" => json!({}),
            None => json!({ "type": kind }),
        }
    }
    let properties = Value::from_iter(params.iter().map(|it| (it.name.clone(), of(&it.kind))));
    json!({ "type": "object", "properties": properties })
}

/// JSON as code on one line. An integer that a number would round becomes a bigint.
pub(super) fn code(value: &Json) -> String {
    let (mut code, mut rest) = (String::new(), value.get());
    while let Some(first) = rest.bytes().next() {
        let in_number = |it: char| it.is_ascii_digit() || "+-.eE".contains(it);
        let (token, after) = rest.split_at(match first {
            b'"' => literal_end(rest.as_bytes(), 0),
            b'-' | b'0'..=b'9' => rest.find(|it| !in_number(it)).unwrap_or(rest.len()),
            _ => 1,
        });
        let digits = token.trim_start_matches('-');
        let is_rounded = digits.bytes().all(|it| it.is_ascii_digit())
            && !digits.parse::<u64>().is_ok_and(|it| it < 1 << 53);
        // In code, that key would set the object's prototype.
        let is_prototype = after.trim_start().starts_with(':')
            && serde_json::from_str::<String>(token).is_ok_and(|key| key == "__proto__");
        code += match first {
            b'\n' | b'\r' => " ",
            _ if is_prototype => r#"["__proto__"]"#,
            _ => token,
        };
        code.extend(is_rounded.then_some('n'));
        rest = after;
    }
    (code.replace('\u{2028}', r"\u2028")).replace('\u{2029}', r"\u2029")
}
