//! The members that JSON-RPC gives a message, picked out of its text with nothing copied.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// Unlike a derived struct, it tells a null from an absent member, takes the last of a repeated
/// key, and is never read from an array.
#[derive(Default)]
pub(crate) struct Members<'a> {
    pub(crate) jsonrpc: Option<&'a RawValue>,
    pub(crate) id: Option<&'a RawValue>,
    pub(crate) method: Option<&'a RawValue>,
    pub(crate) params: Option<&'a RawValue>,
    pub(crate) result: Option<&'a RawValue>,
    pub(crate) error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "lowercase")]
enum Key {
    Jsonrpc,
    Id,
    Method,
    Params,
    Result,
    Error,
    #[serde(other)]
    Other,
}

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a map")
    }

    fn visit_map<Map: MapAccess<'a>>(mut self, mut map: Map) -> Result<Self, Map::Error> {
        while let Some(key) = map.next_key()? {
            let member = match key {
                Key::Jsonrpc => &mut self.jsonrpc,
                Key::Id => &mut self.id,
                Key::Method => &mut self.method,
                Key::Params => &mut self.params,
                Key::Result => &mut self.result,
                Key::Error => &mut self.error,
                Key::Other => &mut None,
            };
            *member = Some(map.next_value()?);
        }
        Ok(self)
    }
}
