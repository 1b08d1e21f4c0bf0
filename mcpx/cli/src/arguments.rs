//! Turns the words after a tool's name into its arguments.

use std::fs::File;
use std::io::{self, Read};

use indexmap::IndexMap;
use mcpx_script::reference::Resolver;
use mcpx_wire::{Json, MAX_MESSAGE_BYTES, Object, strip_bom, to_json};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::input;
use crate::schema::{Schema, type_of};

const MAX_KEY_PARTS: usize = 32;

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
        [dash] if dash == "-" => object(&read_file(dash)?).map(Some),
        [text] if text.trim_start().starts_with(['{', '[']) => object(text).map(Some),
        _ if words.iter().filter(|word| reads_stdin(word)).count() > 1 => {
            Err(Error::usage("only one argument can read stdin"))
        }
        _ => {
            let pairs = words.iter().map(|word| Pair::parse(word, read_file));
            let pairs = pairs.collect::<Result<Vec<_>>>()?;
            build(&pairs, &schema()?).map(Some)
        }
    }
}

pub(crate) fn split_pair(word: &str) -> Result<(&str, &str)> {
    let pair = word.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.ok_or_else(|| Error::usage(format!("`{word}` is not KEY=VALUE")))
}

/// An object with one member, typed by the schema. Neither its name nor its text has any syntax.
pub(crate) fn typed(name: &str, text: &str, root: &Value) -> Result<Object> {
    let pair = Pair {
        key: name,
        parts: vec![name.to_owned()],
        value: Given::Text(text.to_owned()),
    };
    build(&[pair], root)
}

/// The sign and the text that give this value after a key.
pub(crate) fn spell(value: &Value, schema: &Schema<'_>) -> (&'static str, String) {
    let json = value.to_string();
    let text = value.as_str().unwrap_or(&json);
    let read_back = Given::Text(text.to_owned()).convert(schema);
    let is_plain = !text.starts_with(['@', '{', '[']);
    match read_back {
        Ok(same) if is_plain && same.get() == json => ("=", text.to_owned()),
        _ => (":=", json),
    }
}

fn reads_stdin(word: &str) -> bool {
    word.split_once('=').is_some_and(|(_, text)| text == "@-")
}

/// The text of a file, or of stdin if the path is `-`.
fn read_file(path: &str) -> Result<String> {
    if path == "-" {
        return read_text(io::stdin(), "stdin");
    }
    let file = File::open(path).map_err(|error| {
        Error::usage(format!(
            "cannot read {path}: {error}; for text that begins with @, write @@{path}"
        ))
    })?;
    read_text(file, path)
}

fn read_text(source: impl Read, name: &str) -> Result<String> {
    let bytes = input::read_up_to(source, MAX_MESSAGE_BYTES);
    let bytes = bytes.map_err(Error::cannot(&format!("read {name}")))?;
    let bytes = bytes.ok_or_else(|| Error::failure(mcpx_wire::too_large().to_string()))?;
    String::from_utf8(bytes).map_err(|error| Error::usage(format!("{name} is not UTF-8: {error}")))
}

#[derive(Debug, thiserror::Error)]
enum Mismatch {
    #[error("it is given more than once")]
    Repeated,
    #[error("`{text}` is not of type {expected}")]
    Type { text: String, expected: String },
    #[error("the file's content is not of type {0}")]
    FileType(String),
    #[error("what follows := is not JSON: {0}")]
    NotJson(serde_json::Error),
    #[error("`{name}` is of type {expected}, and no object; give all of it, as {name}:=JSON")]
    NoMembers { name: String, expected: String },
    #[error("its key has more than {MAX_KEY_PARTS} parts")]
    TooDeep,
}

impl Mismatch {
    fn at(self, key: &str) -> Error {
        Error::usage(format!("argument `{key}`: {self}"))
    }
}

/// One word of the form `KEY=TEXT`, `KEY=@FILE`, `KEY:=JSON` or `KEY:=@FILE`.
pub(crate) struct Pair<'a> {
    key: &'a str,
    /// The key, split at each dot that has no backslash before it.
    parts: Vec<String>,
    value: Given,
}

enum Given {
    Text(String),
    File(String),
    Json(Json),
}

impl<'a> Pair<'a> {
    /// `read` gives the content of a file.
    pub(crate) fn parse(word: &'a str, read: fn(&str) -> Result<String>) -> Result<Self> {
        let (written, text) = split_pair(word)?;
        let exact = written.strip_suffix(':').filter(|key| !key.is_empty());
        let key = exact.unwrap_or(written);
        let value = match text.strip_prefix('@') {
            Some(escaped) if escaped.starts_with('@') => Given::Text(escaped.to_owned()),
            None | Some("") => Given::Text(text.to_owned()),
            Some(path) => Given::File(read(path)?),
        };
        let value = match value {
            Given::Text(text) | Given::File(text) if exact.is_some() => {
                let json = serde_json::from_str(strip_bom(&text));
                Given::Json(json.map_err(|error| Mismatch::NotJson(error).at(key))?)
            }
            other => other,
        };
        // No word of a command line can hold a NUL.
        let marked = key.replace(r"\.", "\0");
        let parts = marked.split('.').map(|part| part.replace('\0', "."));
        let mut parts: Vec<_> = parts.collect();
        if parts.iter().any(String::is_empty) {
            parts = vec![parts.join(".")];
        }
        if parts.len() > MAX_KEY_PARTS {
            return Err(Mismatch::TooDeep.at(key));
        }
        Ok(Self { key, parts, value })
    }
}

impl Given {
    /// The value as JSON where the schema allows that, and otherwise as a string.
    fn convert(&self, schema: &Schema<'_>) -> Result<Json, Mismatch> {
        let text = match self {
            Self::Json(json) => return Ok(json.clone()),
            Self::File(text) if schema.allows("string") => return Ok(to_json(text)),
            Self::File(text) => strip_bom(text),
            Self::Text(text) => text,
        };
        let fits = |json: &Json| match type_of(json.get()) {
            "string" => false,
            "integer" => schema.allows("integer") || schema.allows("number"),
            name => schema.allows(name),
        };
        let expected = schema.types().join(" or ");
        match (serde_json::from_str(text).ok().filter(fits), self) {
            (Some(json), _) => Ok(json),
            _ if schema.allows("string") => Ok(to_json(text)),
            (None, Self::File(_)) => Err(Mismatch::FileType(expected)),
            (None, _) => Err(Mismatch::Type {
                text: text.to_owned(),
                expected,
            }),
        }
    }
}

/// A pair, with the parts of its key that are left below some object.
type Nested<'a> = (&'a Pair<'a>, &'a [String]);

/// The pairs as an object, with each value of the type that the schema gives its key.
pub(crate) fn build(pairs: &[Pair<'_>], root: &Value) -> Result<Object> {
    let resolver = Resolver::new(root);
    let pairs: Vec<_> = pairs.iter().map(|pair| (pair, &pair.parts[..])).collect();
    object_of(&pairs, &Schema::root(&resolver))
}

fn object_of(pairs: &[Nested<'_>], schema: &Schema<'_>) -> Result<Object> {
    let mut members = IndexMap::<String, Vec<Nested<'_>>>::new();
    for (pair, parts) in pairs {
        let length = name_length(parts, schema).map_err(|cause| cause.at(pair.key))?;
        let (name, rest) = parts.split_at(length);
        members
            .entry(name.join("."))
            .or_default()
            .push((pair, rest));
    }
    let mut object = Object::new();
    for (name, pairs) in members {
        let schema = schema.member(&name);
        match pairs.iter().find(|(_, rest)| rest.is_empty()) {
            None => object.set(&name, &object_of(&pairs, &schema)?),
            Some((pair, _)) => {
                let value = value_of(&pairs, &schema).map_err(|cause| cause.at(pair.key))?;
                object.set(&name, &value);
            }
        }
    }
    Ok(object)
}

/// How many parts of a key name one member. A dot belongs to a name that the schema lists, and to
/// one that could hold no object.
fn name_length(parts: &[String], schema: &Schema<'_>) -> Result<usize, Mismatch> {
    let name = |length: usize| parts[..length].join(".");
    let listed = (1..=parts.len()).rfind(|length| schema.lists(&name(*length)));
    let length = listed.unwrap_or(1);
    let member = schema.member(&name(length));
    match listed {
        _ if length == parts.len() || member.allows("object") => Ok(length),
        None => Ok(parts.len()),
        Some(_) => Err(Mismatch::NoMembers {
            name: name(length),
            expected: member.types().join(" or "),
        }),
    }
}

fn value_of(pairs: &[Nested<'_>], schema: &Schema<'_>) -> Result<Json, Mismatch> {
    let whole = match pairs {
        [(pair, _)] => pair.value.convert(schema),
        _ => Err(Mismatch::Repeated),
    };
    // An array is either one JSON array, or one item for each time that its key is given.
    whole.or_else(|cause| {
        let is_array = matches!(&pairs[0].0.value, Given::Text(text) if text.starts_with('['));
        let are_items = !is_array && pairs.iter().all(|(_, rest)| rest.is_empty());
        let items = schema.items().filter(|_| are_items).ok_or(cause)?;
        let values = pairs.iter().map(|(pair, _)| pair.value.convert(&items));
        Ok(to_json(&values.collect::<Result<Vec<_>, _>>()?))
    })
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
        let words: Vec<_> = texts.iter().map(|text| format!("x={text}")).collect();
        let object = parse(&words, || Ok(root))?.unwrap();
        Ok(object.raw("x").unwrap().get().to_owned())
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
