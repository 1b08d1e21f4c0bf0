//! Reads YAML as JSON. `Value`'s own reader refuses huge integers, and knows no merge keys.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

const MERGE_KEY: &str = "<<";

pub(super) fn parse(text: &str) -> Result<Value, serde_yaml_ng::Error> {
    serde_yaml_ng::from_str(text).map(|Node(value)| value)
}

struct Node(Value);

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Reader).map(Self)
    }
}

struct Reader;

macro_rules! scalars {
    ($($visit:ident: $kind:ty $(as $nearest:ty)?,)*) => {$(
        fn $visit<E: Error>(self, value: $kind) -> Result<Value, E> {
            Ok(Value::from(value $(as $nearest)?))
        }
    )*};
}

impl<'de> Visitor<'de> for Reader {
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
        while let Some(Node(item)) = from.next_element()? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut from: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some((key, Node(value))) = from.next_entry::<String, Node>()? {
            members.insert(key, value);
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
