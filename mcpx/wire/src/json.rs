//! JSON that is relayed as the text it arrived in, so that no number or unknown field changes.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::blocking;

/// Any JSON value, unparsed.
pub type Json = Box<RawValue>;

/// # Panics
///
/// If `value` is a map whose keys are not strings.
pub fn to_json(value: &(impl Serialize + ?Sized)) -> Json {
    serde_json::value::to_raw_value(value).expect("the value has a JSON form")
}

/// A whole number that JavaScript can hold, however it is spelt: some peers write 42 as `42.0`.
pub fn whole_number(json: &RawValue) -> Option<i64> {
    const LARGEST: f64 = ((1_u64 << 53) - 1) as f64;
    let number: f64 = json.get().parse().ok()?;
    (number.fract() == 0.0 && number.abs() <= LARGEST).then_some(number as i64)
}

/// A string's text, read lossily since JavaScript servers cut strings inside a surrogate pair.
pub(crate) fn text_of(json: &RawValue) -> Option<String> {
    let quoted = json.get();
    let text = quoted.strip_prefix('"')?.strip_suffix('"')?;
    blocking::if_large(text.len(), || {
        if !text.contains('\\') {
            return Some(text.to_owned());
        }
        let bytes: serde_bytes::ByteBuf = serde_json::from_str(quoted).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    })
}

type Members = IndexMap<String, Json, foldhash::fast::RandomState>;

/// Up to this many members, comparing keys is quicker than hashing one.
const FEW_MEMBERS: usize = 8;

/// A JSON object with one level opened. Its members keep their order and their text.
///
/// Clones share the members until one is edited, since a call hands its payloads on many times.
#[derive(Clone, Debug, Default)]
pub struct Object(Option<Arc<Members>>);

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let members = Members::deserialize(deserializer)?;
        Ok(Self((!members.is_empty()).then(|| Arc::new(members))))
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        blocking::if_large(self.size(), || serializer.collect_map(self.members()))
    }
}

impl Object {
    pub fn new() -> Self {
        Self::default()
    }

    /// Parses the top level of `json`, or gives `None` if it is not an object.
    pub fn open(json: &RawValue) -> Option<Self> {
        blocking::if_large(json.get().len(), || serde_json::from_str(json.get()).ok())
    }

    /// The bytes of its members' text.
    pub fn size(&self) -> usize {
        self.members().map(|(_, json)| json.get().len()).sum()
    }

    fn members(&self) -> indexmap::map::Iter<'_, String, Json> {
        self.0.as_deref().map(Members::iter).unwrap_or_default()
    }

    /// The members, copied first if a clone shares them.
    fn members_mut(&mut self) -> &mut Members {
        let shared = self.0.as_ref().filter(|all| Arc::strong_count(all) > 1);
        let size = shared.map_or(0, |_| self.size());
        let members = self.0.get_or_insert_default();
        blocking::if_large(size, || Arc::make_mut(members))
    }

    pub fn raw(&self, key: &str) -> Option<&RawValue> {
        let members = self.0.as_deref()?;
        if members.len() > FEW_MEMBERS {
            return members.get(key).map(AsRef::as_ref);
        }
        let found = members.iter().find(|(own, _)| *own == key);
        found.map(|(_, json)| &**json)
    }

    /// Parses a member, or gives `None` if it is absent or is no `T`.
    pub fn get<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Option<T> {
        let text = self.raw(key)?.get();
        blocking::if_large(text.len(), || serde_json::from_str(text).ok())
    }

    /// A member, if it is a string.
    pub fn text(&self, key: &str) -> Option<String> {
        text_of(self.raw(key)?)
    }

    pub fn set(&mut self, key: &str, value: &(impl Serialize + ?Sized)) {
        self.members_mut().insert(key.to_owned(), to_json(value));
    }

    #[must_use]
    pub fn with(mut self, key: &str, value: &(impl Serialize + ?Sized)) -> Self {
        self.set(key, value);
        self
    }

    /// As `with`, and without a copy, which for a large value would hold up the daemon's thread.
    #[must_use]
    pub fn with_raw(mut self, key: &str, json: Json) -> Self {
        self.members_mut().insert(key.to_owned(), json);
        self
    }

    /// Edits a member, if it is an object.
    #[must_use]
    pub fn map(self, key: &str, edit: impl FnOnce(Self) -> Self) -> Self {
        match self.get(key) {
            Some(member) => self.with(key, &edit(member)),
            None => self,
        }
    }

    /// Edits each member that is an object.
    #[must_use]
    pub fn map_members(self, edit: impl Fn(Self) -> Self) -> Self {
        let keys: Vec<_> = self.keys().cloned().collect();
        keys.iter().fold(self, |object, key| object.map(key, &edit))
    }

    /// Edits each item of a member, if it is an array of objects.
    #[must_use]
    pub fn map_each(self, key: &str, edit: impl FnMut(Self) -> Self) -> Self {
        match self.get::<Vec<Self>>(key) {
            Some(items) => self.with(key, &items.into_iter().map(edit).collect::<Vec<_>>()),
            None => self,
        }
    }

    pub fn take(&mut self, key: &str) -> Option<Json> {
        self.raw(key)?;
        self.members_mut().shift_remove(key)
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.members().map(|(key, _)| key)
    }

    pub fn is_empty(&self) -> bool {
        self.members().len() == 0
    }
}

/// Whether a value can be a request's id or a progress token.
pub fn is_string_or_number(json: &RawValue) -> bool {
    json.get()
        .starts_with(|first| matches!(first, '"' | '-' | '0'..='9'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn an_object_of_any_size_acts_as_a_map_and_no_edit_reaches_a_clone(
            edits in prop::collection::vec(("[a-p]", prop::option::of(".{0,3}")), 0..60),
        ) {
            let (mut object, mut model) = (Object::new(), IndexMap::new());
            for (key, value) in edits {
                let (clone, before) = (object.clone(), to_json(&model));
                prop_assert_eq!(object.text(&key), model.get(&key).cloned());
                match value {
                    Some(value) => {
                        object.set(&key, &value);
                        model.insert(key, value);
                    }
                    None => _ = (object.take(&key), model.shift_remove(&key)),
                }
                prop_assert_eq!(to_json(&object).to_string(), to_json(&model).to_string());
                prop_assert_eq!(to_json(&clone).to_string(), before.to_string());
            }
        }
    }
}
