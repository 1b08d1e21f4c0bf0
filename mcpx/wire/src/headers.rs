//! The HTTP headers that mirror a 2026-07-28 request's body, for sender and receiver alike.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::json::{Object, whole_number};
use crate::value::{items, members, one_or_more};

pub const VERSION: &str = "mcp-protocol-version";
pub const METHOD: &str = "mcp-method";
pub const NAME: &str = "mcp-name";

const ANNOTATION: &str = "x-mcp-header";
const SENTINEL: (&str, &str) = ("=?base64?", "?=");
/// The keywords of a schema that hold data.
const DATA: [&str; 4] = ["const", "default", "enum", "examples"];
/// The keywords that hold schemas by name, where a name may look like a keyword.
const NAMED_SCHEMAS: [&str; 6] = [
    "$defs",
    "definitions",
    "dependencies",
    "dependentSchemas",
    "patternProperties",
    "properties",
];

/// What `Mcp-Name` mirrors in a request of this method.
pub fn name_of(method: &str, params: &Object) -> Option<String> {
    params.text(match method {
        "tools/call" | "prompts/get" => "name",
        "resources/read" => "uri",
        "tasks/get" | "tasks/update" | "tasks/cancel" => "taskId",
        _ => return None,
    })
}

/// `text` as a header value, whatever it holds.
pub fn encode(text: &str) -> String {
    let (open, close) = SENTINEL;
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.trim() == text;
    if is_plain && !(text.starts_with(open) && text.ends_with(close)) {
        return text.to_owned();
    }
    format!("{open}{}{close}", BASE64_STANDARD.encode(text))
}

/// Decodes a header value, or gives `None` if it holds invalid characters or bad Base64.
pub fn decode(value: &[u8]) -> Option<String> {
    let (open, close) = SENTINEL;
    let text = str::from_utf8(value).ok().filter(|text| text.is_ascii())?;
    let text = text.trim();
    let opened = text.strip_prefix(open);
    match opened.and_then(|rest| rest.strip_suffix(close)) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => Some(text.to_owned()),
    }
}

/// Whether HTTP allows this text as the name of a header.
pub fn is_name(text: &str) -> bool {
    let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    !text.is_empty() && text.bytes().all(is_token)
}

/// Why a tool's `x-mcp-header` annotations are invalid. A value is that of an annotation.
#[derive(Debug, thiserror::Error)]
pub enum MirrorError {
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("two parameters are sent as {0}")]
    Repeated(String),
    #[error("{ANNOTATION} {0} is no header name")]
    InvalidName(Value),
    #[error("{ANNOTATION} {0} is not on a string, integer or boolean")]
    NotPrimitive(Value),
    #[error("{ANNOTATION} {0} is not on a plain property")]
    NotPlain(Value),
}

/// A tool parameter that `x-mcp-header` marks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeaderParam {
    /// `Mcp-Param-` and the annotation's value.
    pub header: String,
    path: Vec<String>,
}

impl HeaderParam {
    /// The marked parameters of a tool's definition, or why the definition is invalid.
    pub fn of(tool: &Object) -> Result<Vec<Self>, MirrorError> {
        let schema = tool.raw("inputSchema").map_or("", RawValue::get);
        if !schema.contains(ANNOTATION) {
            return Ok(Vec::new());
        }
        let schema: Value = serde_json::from_str(schema)?;
        let mut found = Vec::new();
        collect(&schema, Some(Vec::new()), &mut found)?;
        let mut seen = HashSet::new();
        match found.iter().find(|m| !seen.insert(m.header.to_lowercase())) {
            Some(repeated) => Err(MirrorError::Repeated(repeated.header.clone())),
            None => Ok(found),
        }
    }

    /// The text to mirror, before encoding. `None` if the argument is absent, null or no primitive.
    pub fn value(&self, arguments: &Object) -> Option<String> {
        let (last, parents) = self.path.split_last()?;
        let member = |holder: Object, key: &String| holder.get::<Object>(key);
        let holder = parents.iter().try_fold(arguments.clone(), member)?;
        if let Some(number) = whole_number(holder.raw(last)?) {
            return Some(number.to_string());
        }
        let literal = holder.raw(last)?.get();
        let is_literal = literal.starts_with(|first| matches!(first, 't' | 'f' | '-' | '0'..='9'));
        let literal = is_literal.then(|| literal.to_owned());
        literal.or_else(|| holder.text(last))
    }
}

/// Finds the annotations. `path` is `None` once it has passed anything but `properties`.
fn collect<'a>(
    schema: &'a Value,
    path: Option<Vec<&'a str>>,
    found: &mut Vec<HeaderParam>,
) -> Result<(), MirrorError> {
    for item in items(schema) {
        collect(item, None, found)?;
    }
    for (keyword, value) in members(schema) {
        match keyword.as_str() {
            ANNOTATION => found.push(mirrored(value, &schema["type"], path.clone())?),
            keyword if NAMED_SCHEMAS.contains(&keyword) => {
                let path = path.as_ref().filter(|_| keyword == "properties");
                for (name, named) in members(value) {
                    let path = path.map(|path| [path, &[name.as_str()][..]].concat());
                    collect(named, path, found)?;
                }
            }
            keyword if DATA.contains(&keyword) => {}
            _ => collect(value, None, found)?,
        }
    }
    Ok(())
}

fn mirrored(
    name: &Value,
    kind: &Value,
    path: Option<Vec<&str>>,
) -> Result<HeaderParam, MirrorError> {
    let token = name.as_str().filter(|name| is_name(name));
    let token = token.ok_or_else(|| MirrorError::InvalidName(name.clone()))?;
    let kinds = one_or_more(kind).iter();
    let mut kinds = kinds.filter(|kind| *kind != "null").peekable();
    let is_primitive =
        |kind: &Value| matches!(kind.as_str(), Some("string" | "integer" | "boolean"));
    if kinds.peek().is_none() || !kinds.all(is_primitive) {
        return Err(MirrorError::NotPrimitive(name.clone()));
    }
    let path = path.filter(|path| !path.is_empty());
    let path = path.map(|path| path.into_iter().map(str::to_owned).collect());
    Ok(HeaderParam {
        header: format!("Mcp-Param-{token}"),
        path: path.ok_or_else(|| MirrorError::NotPlain(name.clone()))?,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn marked(properties: Value) -> Result<Vec<HeaderParam>, MirrorError> {
        HeaderParam::of(&Object::new().with("inputSchema", &json!({ "properties": properties })))
    }

    #[test]
    fn a_marked_parameter_is_found_at_its_path() {
        let inner = json!({ "id": { "type": "integer", ANNOTATION: "Id" } });
        let found = marked(json!({ "a": { "properties": inner } })).unwrap();
        assert_eq!(found[0].header, "Mcp-Param-Id");
        let value = |a: Value| found[0].value(&Object::new().with("a", &a));
        assert_eq!(value(json!({ "id": -7 })).as_deref(), Some("-7"));
        assert_eq!(value(json!({ "id": 1e2 })).as_deref(), Some("100"));
        assert_eq!(value(json!({ "id": null })), None);
    }

    #[test]
    fn a_schema_with_a_mark_may_nest_127_levels() {
        // The schema, its `properties` and the parameter are three more.
        for (levels, is_read) in [(124, true), (125, false)] {
            let deep = (0..levels).fold(Value::Null, |inner, _| json!([inner]));
            let parameter = json!({ "type": "string", ANNOTATION: "A", "default": deep });
            assert_eq!(marked(json!({ "a": parameter })).is_ok(), is_read);
        }
    }

    #[test]
    fn an_invalid_annotation_is_refused() {
        let string = |name: &str| json!({ "type": "string", ANNOTATION: name });
        for properties in [
            json!({ "a": string("") }),
            json!({ "a": string("a b") }),
            json!({ "a": string("X"), "b": string("x") }),
            json!({ "a": { "type": "number", ANNOTATION: "X" } }),
            json!({ "a": { "items": string("X") } }),
            json!({ "a": { "anyOf": [{ "properties": { "b": string("X") } }] } }),
            json!({ "a": { "$defs": { "default": string("X") } } }),
        ] {
            assert!(marked(properties.clone()).is_err(), "{properties}");
        }
    }

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn any_text_survives_as_a_header(text in r"(=\?base64\?)?[a é\r\n\t]{0,6}(\?=)?") {
            let value = encode(&text);
            prop_assert!(value.bytes().all(|byte| matches!(byte, b' '..=b'~')));
            prop_assert_eq!(decode(value.as_bytes()), Some(text));
        }
    }
}
