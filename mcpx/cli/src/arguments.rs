//! Turns the words after a tool's name into its arguments.

use std::collections::{BTreeMap, HashSet};
use std::io;

use mcpx_script::reference::Resolver;
use mcpx_wire::{Json, MAX_MESSAGE_BYTES, Object, strip_bom, to_json};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::input;

/// Parses one JSON object, `-` for one on stdin, or `key=value` pairs, which alone need `schema`.
pub(crate) fn parse(
    words: &[String],
    schema: impl FnOnce() -> Result<Value>,
) -> Result<Option<Object>> {
    let not_object =
        |error| Error::usage(format!("the arguments must be one JSON object: {error}"));
    let object = |text: &str| serde_json::from_str(strip_bom(text)).map_err(not_object);
    match words {
        [] => Ok(None),
        [dash] if dash == "-" => object(&read_stdin()?).map(Some),
        [text] if text.trim_start().starts_with(['{', '[']) => object(text).map(Some),
        _ => {
            let pairs: Result<Vec<_>> = words.iter().map(|word| split_pair(word)).collect();
            typed(&pairs?, &schema()?).map(Some)
        }
    }
}

pub(crate) fn split_pair(word: &str) -> Result<(&str, &str)> {
    let pair = word.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.ok_or_else(|| Error::usage(format!("`{word}` is not KEY=VALUE")))
}

fn read_stdin() -> Result<String> {
    let bytes =
        input::read_up_to(io::stdin(), MAX_MESSAGE_BYTES).map_err(Error::cannot("read stdin"))?;
    let bytes = bytes.ok_or_else(|| Error::failure(mcpx_wire::too_large().to_string()))?;
    String::from_utf8(bytes).map_err(|error| Error::usage(format!("stdin is not UTF-8: {error}")))
}

#[derive(Debug, thiserror::Error)]
enum Mismatch {
    #[error("it is given more than once")]
    Repeated,
    #[error("`{text}` is not of type {expected}")]
    Type { text: String, expected: String },
}

/// The pairs as an object, with each value of the type that the schema gives its key.
pub(crate) fn typed(pairs: &[(&str, &str)], root: &Value) -> Result<Object> {
    let mut texts = BTreeMap::<&str, Vec<&str>>::new();
    for (key, text) in pairs {
        texts.entry(key).or_default().push(text);
    }
    let (resolver, mut object) = (Resolver::new(root), Object::new());
    for (key, _) in pairs {
        let Some(texts) = texts.remove(key) else {
            continue;
        };
        let schema = root["properties"].get(key);
        let schema = Alternatives::of(schema.unwrap_or(&root["additionalProperties"]), &resolver);
        let whole = match texts[..] {
            [text] => schema.convert(text),
            _ => Err(Mismatch::Repeated),
        };
        // An array is either one JSON array, or one item for each time that its key is given.
        let value = whole.or_else(|cause| {
            let items = schema.items().filter(|_| !texts[0].starts_with('['));
            let items = Alternatives::of(items.ok_or(cause)?, &resolver);
            let values: Result<Vec<_>, _> = texts.iter().map(|text| items.convert(text)).collect();
            values.map(|values| to_json(&values))
        });
        let value = value.map_err(|cause| Error::usage(format!("argument `{key}`: {cause}")))?;
        object.set(key, &value);
    }
    Ok(object)
}

/// A schema, and every schema that it reaches by `$ref`, `anyOf`, `oneOf` or `allOf`.
struct Alternatives<'a>(Vec<&'a Value>);

impl<'a> Alternatives<'a> {
    fn of(schema: &'a Value, resolver: &Resolver<'a, Value>) -> Self {
        let (mut all, mut next) = (vec![schema], 0);
        // A reference may lead back to itself.
        let mut visited = HashSet::from([std::ptr::from_ref(schema)]);
        while let Some(&schema) = all.get(next) {
            let reference = schema["$ref"].as_str();
            let target = reference.and_then(|text| resolver.root.pointer(&resolver.pointer(text)?));
            let members = ["anyOf", "oneOf", "allOf"].map(|key| schema[key].as_array());
            let found = members.into_iter().flatten().flatten();
            let found = target.into_iter().chain(found);
            all.extend(found.filter(|schema| visited.insert(std::ptr::from_ref(*schema))));
            next += 1;
        }
        Self(all)
    }

    fn types(&self) -> Vec<&'a str> {
        self.0.iter().copied().flat_map(types_in).collect()
    }

    /// The schema of the items, if an array is allowed.
    fn items(&self) -> Option<&'a Value> {
        let is_array = |schema: &&&Value| types_in(schema).contains(&"array");
        Some(&self.0.iter().find(is_array)?["items"])
    }

    /// The text as JSON where the schema allows that, and otherwise as a string.
    fn convert(&self, text: &str) -> Result<Json, Mismatch> {
        let types = self.types();
        let allows = |name: &str| types.is_empty() || types.contains(&name);
        let fits = |json: &Json| match type_of(json.get()) {
            "string" => false,
            "integer" => allows("integer") || allows("number"),
            name => allows(name),
        };
        match serde_json::from_str(text).ok().filter(fits) {
            Some(json) => Ok(json),
            None if allows("string") => Ok(to_json(text)),
            None => Err(Mismatch::Type {
                text: text.to_owned(),
                expected: types.join(" or "),
            }),
        }
    }
}

/// The types that a schema allows by its own keywords.
fn types_in(schema: &Value) -> Vec<&str> {
    let type_of_value = |value: &Value| type_of(&value.to_string());
    match (&schema["type"], &schema["enum"]) {
        (Value::String(name), _) => vec![name],
        (Value::Array(names), _) => names.iter().filter_map(Value::as_str).collect(),
        (_, Value::Array(values)) => values.iter().map(type_of_value).collect(),
        _ => schema.get("const").map(type_of_value).into_iter().collect(),
    }
}

/// The JSON Schema type of valid JSON text.
fn type_of(json: &str) -> &'static str {
    match json.as_bytes()[0] {
        b'"' => "string",
        b'{' => "object",
        b'[' => "array",
        b't' | b'f' => "boolean",
        b'n' => "null",
        _ if json.parse().is_ok_and(|n: f64| n.fract() == 0.0) => "integer",
        _ => "number",
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    /// The value of `x` when it is given once for each of `texts`.
    fn x(schema: Value, texts: &[&str]) -> Result<String> {
        let root = json!({
            "properties": { "x": schema },
            "$defs": { "count": { "type": "integer" }, "a b": { "$anchor": "text", "type": "string" },
                "loop": { "$ref": "#/$defs/loop" } },
        });
        let pairs: Vec<_> = texts.iter().map(|text| ("x", *text)).collect();
        Ok(typed(&pairs, &root)?.raw("x").unwrap().get().to_owned())
    }

    #[test]
    fn unions_references_and_arrays_decide_the_type() {
        let strings = json!({ "type": "array", "items": { "type": "string" } });
        for (schema, texts, expected) in [
            (
                json!({ "anyOf": [{ "type": "string" }, { "type": "null" }] }),
                &["12"][..],
                r#""12""#,
            ),
            (json!({ "type": ["integer", "null"] }), &["null"], "null"),
            (json!({ "$ref": "#/$defs/count" }), &["12"], "12"),
            (json!({ "$ref": "#/$defs/loop" }), &["12"], "12"),
            (json!({ "$ref": "#/$defs/a%20b" }), &["12"], r#""12""#),
            (json!({ "$ref": "#text" }), &["12"], r#""12""#),
            (json!({ "enum": ["1", "2"] }), &["1"], r#""1""#),
            (json!(true), &["007"], r#""007""#),
            (strings.clone(), &["1"], r#"["1"]"#),
            (strings.clone(), &["a", "b"], r#"["a","b"]"#),
            (strings, &[r#"["a"]"#], r#"["a"]"#),
        ] {
            assert_eq!(x(schema, texts).unwrap(), expected);
        }
    }

    #[test]
    fn text_that_fits_no_type_is_refused() {
        for (name, texts) in [
            ("integer", &["1.5"][..]),
            ("boolean", &["yes"]),
            ("array", &["[1,"]),
            ("string", &["a", "b"]),
        ] {
            assert!(
                x(json!({ "type": name }), texts)
                    .unwrap_err()
                    .to_string()
                    .contains("`x`")
            );
        }
    }

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn strings_and_numbers_arrive_as_typed(text in r#"[ 0-9a"\\=é{}\n]{0,9}|true|null"#, number in r"-?[1-9][0-9]{0,30}(\.[0-9]{1,5})?") {
            prop_assert_eq!(x(json!({ "type": "string" }), &[&text]).unwrap(), json!(text).to_string());
            prop_assert_eq!(x(json!({ "type": "number" }), &[&number]).unwrap(), number);
        }
    }
}
