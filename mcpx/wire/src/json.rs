//! JSON that is relayed as the text it arrived in, so that no number or unknown field changes.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize, Serializer};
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

/// A JSON object with one level opened. Its members keep their order and their text.
#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct Object(IndexMap<String, Json>);

impl Clone for Object {
    fn clone(&self) -> Self {
        blocking::if_large(self.size(), || Self(self.0.clone()))
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        blocking::if_large(self.size(), || self.0.serialize(serializer))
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
        self.0.values().map(|json| json.get().len()).sum()
    }

    pub fn raw(&self, key: &str) -> Option<&RawValue> {
        self.0.get(key).map(AsRef::as_ref)
    }

    /// Parses a member, or gives `None` if it is absent or is no `T`.
    pub fn get<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Option<T> {
        let text = self.raw(key)?.get();
        blocking::if_large(text.len(), || serde_json::from_str(text).ok())
    }

    /// A string member, read lossily since JavaScript servers cut strings inside a surrogate pair.
    pub fn text(&self, key: &str) -> Option<String> {
        self.raw(key).filter(|json| json.get().starts_with('"'))?;
        let bytes: serde_bytes::ByteBuf = self.get(key)?;
        blocking::if_large(bytes.len(), || {
            Some(String::from_utf8_lossy(&bytes).into_owned())
        })
    }

    pub fn set(&mut self, key: &str, value: &(impl Serialize + ?Sized)) {
        self.0.insert(key.to_owned(), to_json(value));
    }

    #[must_use]
    pub fn with(mut self, key: &str, value: &(impl Serialize + ?Sized)) -> Self {
        self.set(key, value);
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
        self.0.shift_remove(key)
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Whether a value can be a request's id or a progress token.
pub fn is_string_or_number(json: &RawValue) -> bool {
    json.get()
        .starts_with(|first| matches!(first, '"' | '-' | '0'..='9'))
}
