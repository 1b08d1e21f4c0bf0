//! The HTTP headers that mirror a 2026-07-28 request's body, for sender and receiver alike.

use std::borrow::Cow;
use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Json, Object, to_json, whole_number};

pub const VERSION: &str = "mcp-protocol-version";
pub const METHOD: &str = "mcp-method";
pub const NAME: &str = "mcp-name";

const ANNOTATION: &str = "x-mcp-header";
const SENTINEL: (&str, &str) = ("=?base64?", "?=");
/// The keywords of a schema that hold data.
const DATA: [&str; 4] = ["const", "default", "enum", "examples"];
/// Those that hold schemas by name, where a name may look like a keyword.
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

/// `None` for a value that holds invalid characters or bad Base64.
pub fn decode(value: &[u8]) -> Option<String> {
    let (open, close) = SENTINEL;
    let text = str::from_utf8(value)
        .ok()
        .filter(|text| text.is_ascii())?
        .trim();
    match text
        .strip_prefix(open)
        .and_then(|rest| rest.strip_suffix(close))
    {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => Some(text.to_owned()),
    }
}

/// A tool parameter that `x-mcp-header` marks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mirrored {
    /// `Mcp-Param-` and the annotation's value.
    pub header: String,
    path: Vec<String>,
}

impl Mirrored {
    /// The marked parameters of a tool's definition, or why the definition is invalid.
    pub fn of(tool: &Object) -> Result<Vec<Self>, String> {
        let schema = tool.raw("inputSchema").map_or("", RawValue::get);
        if !schema.contains(ANNOTATION) {
            return Ok(Vec::new());
        }
        let schema: Value = serde_json::from_str(schema).map_err(|error| error.to_string())?;
        let mut found = Vec::new();
        collect(&schema, Some(Vec::new()), &mut found)?;
        let mut seen = HashSet::new();
        match found.iter().find(|m| !seen.insert(m.header.to_lowercase())) {
            Some(repeated) => Err(format!("two parameters are sent as {}", repeated.header)),
            None => Ok(found),
        }
    }

    /// The text to mirror, before encoding. `None` if the argument is absent, null or no primitive.
    pub fn value(&self, arguments: &Object) -> Option<String> {
        let (last, parents) = self.path.split_last()?;
        let holder = holder_at(parents, arguments)?;
        if let Some(number) = whole_number(holder.raw(last)?) {
            return Some(number.to_string());
        }
        let literal = holder.raw(last)?.get();
        let is_literal = literal.starts_with(|first| matches!(first, 't' | 'f' | '-' | '0'..='9'));
        holder
            .text(last)
            .or_else(|| is_literal.then(|| literal.to_owned()))
    }

    /// Why no header may hold the argument: it is a number that JavaScript would round.
    pub fn range_fault(&self, arguments: &Object) -> Option<String> {
        let (last, parents) = self.path.split_last()?;
        let number: f64 = holder_at(parents, arguments)?
            .raw(last)?
            .get()
            .parse()
            .ok()?;
        (number.abs() >= 2_f64.powi(53)).then(|| {
            let (path, header) = (self.path.join("."), &self.header);
            format!("`{path}` is sent as {header}, so its size must be below 2^53")
        })
    }
}

fn holder_at<'a>(path: &[String], arguments: &'a Object) -> Option<Cow<'a, Object>> {
    let descend = |holder: Cow<'a, Object>, key: &String| holder.get(key).map(Cow::Owned);
    path.iter().try_fold(Cow::Borrowed(arguments), descend)
}

/// A client on HTTP would leave out the whole tool for one bad mark, so such a tool gets none.
pub(crate) fn without_invalid_marks(tool: Object) -> Object {
    let schema = tool.raw("inputSchema");
    match schema
        .filter(|_| Mirrored::of(&tool).is_err())
        .map(unmarked)
    {
        Some(schema) => tool.with("inputSchema", &schema),
        None => tool,
    }
}

fn unmarked(schema: &RawValue) -> Json {
    if !schema.get().contains(ANNOTATION) {
        return schema.to_owned();
    }
    if let Ok(schemas) = serde_json::from_str::<Vec<&RawValue>>(schema.get()) {
        return to_json(&Vec::from_iter(schemas.into_iter().map(unmarked)));
    }
    let Some(mut members) = Object::open(schema) else {
        return schema.to_owned();
    };
    members.take(ANNOTATION);
    edit_members(&members, |keyword, value| match Object::open(value) {
        _ if DATA.contains(&keyword) => value.to_owned(),
        Some(named) if NAMED_SCHEMAS.contains(&keyword) => {
            edit_members(&named, |_, schema| unmarked(schema))
        }
        _ => unmarked(value),
    })
}

fn edit_members(object: &Object, edit: impl Fn(&str, &RawValue) -> Json) -> Json {
    let members = (object.keys()).filter_map(|key| Some((key, object.raw(key)?)));
    to_json(&members.fold(Object::new(), |edited, (key, value)| {
        edited.with(key, &edit(key, value))
    }))
}

/// `path` is `None` once the way from the root has passed anything but `properties`.
fn collect<'a>(
    schema: &'a Value,
    path: Option<Vec<&'a str>>,
    found: &mut Vec<Mirrored>,
) -> Result<(), String> {
    if let Value::Array(schemas) = schema {
        return schemas
            .iter()
            .try_for_each(|schema| collect(schema, None, found));
    }
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match keyword.as_str() {
            ANNOTATION => found.push(mirrored(value, &schema["type"], path.clone())?),
            keyword if NAMED_SCHEMAS.contains(&keyword) => {
                let path = path.as_ref().filter(|_| keyword == "properties");
                for (name, named) in value.as_object().into_iter().flatten() {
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

fn mirrored(name: &Value, kind: &Value, path: Option<Vec<&str>>) -> Result<Mirrored, String> {
    let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    let token = name
        .as_str()
        .filter(|name| !name.is_empty() && name.bytes().all(is_token));
    let token = token.ok_or_else(|| format!("{ANNOTATION} {name} is no header name"))?;
    let kinds = kind
        .as_array()
        .map_or(std::slice::from_ref(kind), Vec::as_slice);
    let mut kinds = kinds.iter().filter(|kind| *kind != "null").peekable();
    let is_primitive =
        |kind: &Value| matches!(kind.as_str(), Some("string" | "integer" | "boolean"));
    if kinds.peek().is_none() || !kinds.all(is_primitive) {
        return Err(format!(
            "{ANNOTATION} {name} is not on a string, integer or boolean"
        ));
    }
    let path = path.filter(|path| !path.is_empty());
    let path = path.map(|path| path.into_iter().map(str::to_owned).collect());
    Ok(Mirrored {
        header: format!("Mcp-Param-{token}"),
        path: path.ok_or_else(|| format!("{ANNOTATION} {name} is not on a plain property"))?,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn marked(properties: Value) -> Result<Vec<Mirrored>, String> {
        Mirrored::of(&Object::new().with("inputSchema", &json!({ "properties": properties })))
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

    #[test]
    fn dropping_marks_keeps_data_and_names_that_look_like_one() {
        let tool = |mark: &str| {
            let kept = r#""x-mcp-header":{"const":{"x-mcp-header":1.10}}"#;
            let marked = format!(r#""a":{{"anyOf":[true,{{{mark}"type":"string"}}]}}"#);
            format!(r#"{{"inputSchema":{{"properties":{{{kept},{marked}}}}}}}"#)
        };
        let invalid = serde_json::from_str(&tool(r#""x-mcp-header":"A","#)).unwrap();
        assert_eq!(to_json(&without_invalid_marks(invalid)).get(), tool(""));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_survives_as_a_header(text in r"(=\?base64\?)?[a é\r\n\t]{0,6}(\?=)?") {
            let value = encode(&text);
            prop_assert!(value.bytes().all(|byte| matches!(byte, b' '..=b'~')));
            prop_assert_eq!(decode(value.as_bytes()), Some(text));
        }
    }
}
