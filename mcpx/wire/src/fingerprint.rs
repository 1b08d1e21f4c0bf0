//! Compares JSON texts by their values, without building those in memory.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::blocking;

/// A hash that is equal for equal JSON values, whatever their spacing, escapes and order of keys.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Fingerprint(u64);

impl Fingerprint {
    /// The fingerprint of JSON text, or `None` if it is not JSON.
    pub(crate) fn of_json(text: &str) -> Option<Self> {
        blocking::if_large(text.len(), || serde_json::from_str(text).ok())
    }

    pub(crate) fn of_string(text: &str) -> Self {
        Self::of("string", text)
    }

    fn of(kind: &str, value: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        (kind, value).hash(&mut hasher);
        Self(hasher.finish())
    }
}

impl<'de> Deserialize<'de> for Fingerprint {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Reader)
    }
}

struct Reader;

impl<'de> Visitor<'de> for Reader {
    type Value = Fingerprint;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("any JSON")
    }

    fn visit_unit<E>(self) -> Result<Fingerprint, E> {
        Ok(Fingerprint::of("null", ()))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Fingerprint, E> {
        Ok(Fingerprint::of("boolean", value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Fingerprint, E> {
        Ok(Fingerprint::of("integer", i128::from(value)))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Fingerprint, E> {
        Ok(Fingerprint::of("integer", i128::from(value)))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Fingerprint, E> {
        Ok(Fingerprint::of("number", value.to_bits()))
    }

    fn visit_str<E>(self, value: &str) -> Result<Fingerprint, E> {
        Ok(Fingerprint::of_string(value))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Fingerprint, A::Error> {
        let mut all = Fingerprint::of("array", ());
        while let Some(item) = items.next_element::<Fingerprint>()? {
            all = Fingerprint::of("item", (all, item));
        }
        Ok(all)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Fingerprint, A::Error> {
        let mut sum = 0_u64;
        while let Some(member) = members.next_entry::<Fingerprint, Fingerprint>()? {
            sum = sum.wrapping_add(Fingerprint::of("member", member).0);
        }
        Ok(Fingerprint::of("object", sum))
    }
}

#[cfg(test)]
mod tests {
    use super::Fingerprint;

    #[test]
    fn only_the_value_counts() {
        let same = |left, right| Fingerprint::of_json(left) == Fingerprint::of_json(right);
        assert!(same(
            r#"{"a":[1,"é"],"b":null}"#,
            r#"{ "b": null, "a": [1, "\u00e9"] }"#
        ));
        assert!(!same("[1,2]", "[2,1]"));
        assert!(!same(r#"{"a":1,"b":2}"#, r#"{"a":2,"b":1}"#));
        assert!(!same("[[1],2]", "[1,[2]]"));
        assert!(!same("1", r#""1""#));
    }
}
