//! A recipe's parameters: `// @param count:number = 10 How many to take`.

use mcpx_api::RecipeParam as Param;
use mcpx_wire::Json;
use serde_json::{Deserializer, Value, json};

use crate::holes::literal_end;

pub(super) const MAX_PARAMS: usize = 100;
const TYPES: [&str; 7] = [
    "string", "number", "integer", "boolean", "array", "object", "any",
];

/// A fault in the declaration of a parameter, or in its value.
#[derive(Debug, thiserror::Error)]
pub enum ParamError {
    #[error("`{0}` is declared twice")]
    Duplicate(String),
    #[error("a recipe may have at most {MAX_PARAMS} parameters")]
    TooMany,
    #[error("`{0}` has the unknown type `{1}`; use {known}, or one of them with []", known = TYPES.join(", "))]
    UnknownType(String, String),
    #[error("the default of `{0}` is not JSON")]
    DefaultNotJson(String),
    #[error("the default of {0}")]
    Default(#[source] Box<Self>),
    #[error("`{name}` must be of type {kind}, and {value} is not")]
    WrongType {
        name: String,
        kind: String,
        value: String,
    },
    #[error("`{name}` is not one of its parameters; it has {known}")]
    Undeclared { name: String, known: String },
    #[error("{}", mcpx_wire::too_large())]
    TooLarge,
}

/// Reads a declaration. `rest` is what follows the colon.
pub(super) fn parse(name: &str, rest: &str) -> Result<Param, ParamError> {
    let (kind, rest) = rest.split_at(rest.find([' ', '\t', '=']).unwrap_or(rest.len()));
    if !TYPES.contains(&kind.strip_suffix("[]").unwrap_or(kind)) {
        return Err(ParamError::UnknownType(name.to_owned(), kind.to_owned()));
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
        let default = default.ok_or_else(|| ParamError::DefaultNotJson(name.to_owned()))?;
        check(&param, &default).map_err(|cause| ParamError::Default(cause.into()))?;
        (param.default, rest) = (Some(default), &text[values.byte_offset()..]);
    }
    let description = rest.trim_start_matches([' ', '\t', '-', '/']);
    param.description = description.to_owned();
    Ok(param)
}

pub(super) fn check(param: &Param, value: &Json) -> Result<(), ParamError> {
    if serde_json::from_str(value.get()).is_ok_and(|parsed| fits(&parsed, &param.kind)) {
        return Ok(());
    }
    Err(ParamError::WrongType {
        name: param.name.clone(),
        kind: param.kind.clone(),
        value: value.get().chars().take(60).collect(),
    })
}

fn fits(value: &Value, kind: &str) -> bool {
    match (kind, kind.strip_suffix("[]"), value) {
        (_, Some(item), Value::Array(items)) => items.iter().all(|one| fits(one, item)),
        ("integer", _, Value::Number(number)) => number.as_f64().map(f64::fract) == Some(0.0),
        ("string", _, Value::String(_))
        | ("number", _, Value::Number(_))
        | ("boolean", _, Value::Bool(_))
        | ("array", _, Value::Array(_))
        | ("object", _, Value::Object(_))
        | ("any", ..) => true,
        _ => false,
    }
}

/// The JSON Schema of an object of values for these parameters.
pub fn schema(params: &[Param]) -> Value {
    fn of(kind: &str) -> Value {
        match kind.strip_suffix("[]") {
            Some(item) => json!({ "type": "array", "items": of(item) }),
            None if kind == "any" => json!({}),
            None => json!({ "type": kind }),
        }
    }
    let properties = params.iter().map(|param| (&param.name, of(&param.kind)));
    json!({ "type": "object", "properties": properties.collect::<Value>() })
}

/// JSON as code on one line. An integer that a number would round becomes a bigint.
pub(super) fn code(value: &Json) -> String {
    let (mut code, mut rest) = (String::new(), value.get());
    while let Some(first) = rest.bytes().next() {
        let in_number = |c: char| c.is_ascii_digit() || "+-.eE".contains(c);
        let (token, after) = rest.split_at(match first {
            b'"' => literal_end(rest.as_bytes(), 0),
            b'-' | b'0'..=b'9' => rest.find(|c| !in_number(c)).unwrap_or(rest.len()),
            _ => 1,
        });
        let digits = token.trim_start_matches('-');
        let is_rounded = digits.bytes().all(|byte| byte.is_ascii_digit())
            && !digits.parse::<u64>().is_ok_and(|whole| whole < 1 << 53);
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
    code.replace('\u{2028}', r"\u2028")
        .replace('\u{2029}', r"\u2029")
}
