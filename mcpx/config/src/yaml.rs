//! Reads YAML as JSON. `Value`'s own reader refuses huge integers, and knows no merge keys.

use std::cell::Cell;
use std::fmt;

use mcpx_wire::{Rule, rule};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// Refuses YAML whose aliases add too much to it.
pub(crate) const ALIAS_LIMIT: Rule = rule!("yaml.alias-limit");

const MERGE_KEY: &str = "<<";
/// The limit on what aliases add. Each is a copy, so a small text can stand for a huge value.
const MAX_ADDED_BYTES: usize = 16 << 20;
/// What a mapping counts for. It takes far more memory than its text.
const MAPPING_BYTES: usize = 16;
/// A depth far past the 128 levels that the library reads.
const SUSPECT_DEPTH: usize = 1024;

/// Why a text is no YAML that JSON can hold.
#[derive(Debug, thiserror::Error)]
#[error("{}", name_depth_limit(.0))]
pub struct YamlError(#[from] serde_yaml_ng::Error);

/// The value of one YAML document.
pub fn parse(text: &str) -> Result<Value, YamlError> {
    let is_too_deep =
        |cause: &serde_yaml_ng::Error| cause.to_string().starts_with("recursion limit");
    // The library scans all before it checks the depth, in time that grows with the depth squared.
    let early = suspect_start(text).and_then(|start| read(start).err());
    let outcome = early.filter(is_too_deep).map_or_else(|| read(text), Err);
    outcome.map_err(YamlError)
}

/// Rewords the error about depth. The libraries for JSON and YAML have the same words for it, and
/// give no figure.
pub fn name_depth_limit(cause: &dyn fmt::Display) -> String {
    let text = cause.to_string();
    text.replacen("recursion limit", "the limit of 128 levels is", 1)
}

/// The text up to where its brackets nest very deeply, though they may only be part of strings.
fn suspect_start(text: &str) -> Option<&str> {
    let mut depth = 0_usize;
    let end = text.bytes().position(|byte| {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > SUSPECT_DEPTH
    });
    Some(&text[..end?])
}

fn read(text: &str) -> Result<Value, serde_yaml_ng::Error> {
    let room = Cell::new(text.len() + MAX_ADDED_BYTES);
    Reader(&room).deserialize(serde_yaml_ng::Deserializer::from_str(text))
}

/// A visitor that builds a `Value`. It holds how many more bytes the value may take.
#[derive(Clone, Copy)]
struct Reader<'a>(&'a Cell<usize>);

impl Reader<'_> {
    fn spend<E: Error>(self, bytes: usize) -> Result<(), E> {
        if ALIAS_LIMIT.refuses(bytes > self.0.get()) {
            let limit = MAX_ADDED_BYTES >> 20;
            let cause = format!("its aliases add more than the limit of {limit} MiB");
            return Err(E::custom(cause));
        }
        self.0.set(self.0.get().saturating_sub(bytes));
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Value, D::Error> {
        let value = from.deserialize_any(self)?;
        self.spend(match &value {
            Value::String(text) => 1 + text.len(),
            Value::Object(map) => MAPPING_BYTES + map.keys().map(String::len).sum::<usize>(),
            _ => 1,
        })?;
        Ok(value)
    }
}

macro_rules! scalars {
    ($($visit:ident: $kind:ty $(as $nearest:ty)?,)*) => {$(
        fn $visit<E: Error>(self, value: $kind) -> Result<Value, E> {
            Ok(Value::from(value $(as $nearest)?))
        }
    )*};
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a value that JSON can hold")
    }

    scalars! {
        visit_bool: bool,
        visit_i64: i64,
        visit_u64: u64,
        visit_i128: i128 as f64,
        visit_u128: u128 as f64,
        visit_f64: f64,
        visit_str: &str,
    }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut from: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = from.next_element_seed(self)? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut from: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some(key) = from.next_key()? {
            members.insert(key, from.next_value_seed(self)?);
        }
        let sources = match members.remove(MERGE_KEY) {
            Some(Value::Array(sources)) => sources,
            source => Vec::from_iter(source),
        };
        for (key, value) in sources.iter().filter_map(Value::as_object).flatten() {
            members.entry(key).or_insert_with(|| value.clone());
        }
        Ok(members.into())
    }
}
