//! Turns the words after a tool's name into its arguments.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Read};

use mcpx_wire::{Json, MAX_MESSAGE_BYTES, Object, to_json};
use serde_json::Value;

use crate::error::{Error, Result};

/// `schema` is asked for only if the words are `key=value` pairs.
pub(crate) fn parse(
    words: &[String],
    schema: impl FnOnce() -> Result<Value>,
) -> Result<Option<Json>> {
    let object = |text: &str| {
        let object: Object =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
                Error::usage(format!("the arguments must be one JSON object: {error}"))
            })?;
        Ok(Some(to_json(&object)))
    };
    match words {
        [] => Ok(None),
        [dash] if dash == "-" => object(&read_stdin()?),
        [text] if text.trim_start().starts_with(['{', '[']) => object(text),
        _ => {
            let pairs = words
                .iter()
                .map(|word| split_pair(word))
                .collect::<Result<Vec<_>>>()?;
            typed(&pairs, &schema()?).map(|object| Some(to_json(&object)))
        }
    }
}

pub(crate) fn split_pair(word: &str) -> Result<(&str, &str)> {
    let pair = word.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.ok_or_else(|| Error::usage(format!("`{word}` is not KEY=VALUE")))
}

fn read_stdin() -> Result<String> {
    let mut bytes = Vec::new();
    let read = io::stdin()
        .take(MAX_MESSAGE_BYTES as u64 + 1)
        .read_to_end(&mut bytes);
    if read.map_err(Error::cannot("read stdin"))? > MAX_MESSAGE_BYTES {
        return Err(Error::failure(mcpx_wire::too_large()));
    }
    String::from_utf8(bytes).map_err(|error| Error::usage(format!("stdin is not UTF-8: {error}")))
}

pub(crate) fn typed(pairs: &[(&str, &str)], root: &Value) -> Result<Object> {
    let mut texts = BTreeMap::<&str, Vec<&str>>::new();
    for (key, text) in pairs {
        texts.entry(key).or_default().push(text);
    }
    let mut object = Object::new();
    for (key, _) in pairs {
        if object.raw(key).is_some() {
            continue;
        }
        let schema = Choices::of(
            root["properties"]
                .get(key)
                .unwrap_or(&root["additionalProperties"]),
            root,
        );
        let whole = match texts[key][..] {
            [text] => schema.convert(text),
            _ => Err("it is given more than once".to_owned()),
        };
        // An array is either one JSON array, or one item for each time that its key is given.
        let value = whole.or_else(|cause| {
            let items = schema
                .items(root)
                .filter(|_| !texts[key][0].starts_with('['))
                .ok_or(cause)?;
            let items = texts[key].iter().map(|text| items.convert(text));
            items
                .collect::<std::result::Result<Vec<_>, _>>()
                .map(|items| to_json(&items))
        });
        object.set(
            key,
            &value.map_err(|cause: String| Error::usage(format!("argument `{key}`: {cause}")))?,
        );
    }
    Ok(object)
}

/// A schema, and every schema that it refers to or unites.
struct Choices<'a>(Vec<&'a Value>);

impl<'a> Choices<'a> {
    fn of(schema: &'a Value, root: &'a Value) -> Self {
        let mut all = vec![schema];
        let mut seen = HashSet::from([std::ptr::from_ref(schema)]);
        let mut visited = 0;
        while let Some(&schema) = all.get(visited) {
            let target = schema["$ref"]
                .as_str()
                .and_then(|path| root.pointer(path.strip_prefix('#')?));
            let members = ["anyOf", "oneOf", "allOf"].map(|key| schema[key].as_array());
            for found in target
                .into_iter()
                .chain(members.into_iter().flatten().flatten())
            {
                // A reference may lead back to itself.
                if seen.insert(std::ptr::from_ref(found)) {
                    all.push(found);
                }
            }
            visited += 1;
        }
        Self(all)
    }

    fn types(&self) -> Vec<&'a str> {
        let types =
            |schema: &&'a Value| match (&schema["type"], &schema["enum"], schema.get("const")) {
                (Value::String(name), ..) => vec![name.as_str()],
                (Value::Array(names), ..) => names.iter().filter_map(Value::as_str).collect(),
                (_, Value::Array(values), _) => values
                    .iter()
                    .map(|value| type_of(&value.to_string()))
                    .collect(),
                (.., constant) => Vec::from_iter(constant.map(|value| type_of(&value.to_string()))),
            };
        self.0.iter().flat_map(types).collect()
    }

    fn items(&self, root: &'a Value) -> Option<Self> {
        let array = self
            .0
            .iter()
            .find(|schema| Self(vec![schema]).types().contains(&"array"))?;
        Some(Self::of(&array["items"], root))
    }

    /// The text as JSON where the schema allows that, and otherwise as a string.
    fn convert(&self, text: &str) -> std::result::Result<Json, String> {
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
            None => Err(format!("`{text}` is not of type {}", types.join(" or "))),
        }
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
        _ if json
            .parse::<f64>()
            .is_ok_and(|number| number.fract() == 0.0) =>
        {
            "integer"
        }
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
            "$defs": { "count": { "type": "integer" }, "loop": { "$ref": "#/$defs/loop" } },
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
                    .message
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
