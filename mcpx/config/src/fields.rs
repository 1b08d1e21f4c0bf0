//! Reads the members of an object through its table of keys, with faults that point at them.

use jsonc_parser::ast::{ObjectProp, Value};

use crate::document::Document;
use crate::fault::{Fault, Result};
use crate::keys::{Keys, Shape};

type Reader<T> = fn(String) -> Option<T>;

/// The members of a server's entry, an adapter, an API or a credential. A null counts as absent.
pub(crate) struct Fields<'a> {
    pub(crate) document: &'a Document<'a>,
    object: &'a Value<'a>,
    keys: Keys,
    members: Vec<&'a ObjectProp<'a>>,
    /// What a message puts before a key's name, such as `auth.`.
    pub(crate) prefix: &'static str,
    /// The server that a message names after a key.
    pub(crate) server: Option<&'a str>,
}

impl<'a> Fields<'a> {
    pub(crate) fn of(
        document: &'a Document<'a>,
        object: &'a Value<'a>,
        what: &str,
        keys: Keys,
    ) -> Result<Self> {
        let members = keys.given(document.members(object, what)?).collect();
        Ok(Self {
            document,
            object,
            keys,
            members,
            prefix: "",
            server: None,
        })
    }

    pub(crate) fn refuse_unknown(&self) -> Result<()> {
        self.allow(&self.keys.names())
    }

    /// Refuses any member but these.
    pub(crate) fn allow(&self, keys: &[&str]) -> Result<()> {
        let is_unknown = |member: &&ObjectProp<'_>| !keys.contains(&member.name.as_str());
        let Some(member) = self.members.iter().copied().find(is_unknown) else {
            return Ok(());
        };
        let (key, known) = (member.name.as_str().to_owned(), keys.join(", "));
        let cause = Fault::UnknownKey { key, known };
        Err(self.document.error(member, cause))
    }

    /// The members that are not null, in the file's order.
    pub(crate) fn present(&self) -> impl Iterator<Item = &'a ObjectProp<'a>> {
        let members = self.members.iter().copied();
        members.filter(|member| !matches!(member.value, Value::NullKeyword(_)))
    }

    pub(crate) fn get(&self, key: &str) -> Option<&'a Value<'a>> {
        let member = self.present().find(|member| member.name.as_str() == key)?;
        Some(&member.value)
    }

    /// The key as a message names it.
    pub(crate) fn label(&self, key: &str) -> String {
        match self.server {
            Some(server) => format!("`{}{key}` of `{server}`", self.prefix),
            None => format!("`{}{key}`", self.prefix),
        }
    }

    /// Places a fault at the key's value or, if it has none, at the object.
    pub(crate) fn error(&self, key: &str, cause: Fault) -> Fault {
        let place = self.get(key).unwrap_or(self.object);
        self.document.error(place, cause)
    }

    pub(crate) fn rejected(&self, key: &str, problem: impl Into<String>) -> Fault {
        self.error(key, Fault::rejected(self.label(key), problem))
    }

    pub(crate) fn expected(&self, key: &str, expected: &str) -> Fault {
        self.error(key, Fault::expected(self.label(key), expected))
    }

    /// A scalar as it is written.
    pub(crate) fn literal(&self, key: &str) -> Result<Option<String>> {
        Ok(self.literals(key)?.pop())
    }

    /// The scalars of an array as they are written.
    pub(crate) fn literals(&self, key: &str) -> Result<Vec<String>> {
        let scalars = self.scalars(key)?;
        Ok(scalars.into_iter().map(|(_, text)| text).collect())
    }

    /// A scalar with its variables expanded. An empty one is absent, so `${NAME:-}` can omit it.
    pub(crate) fn text(&self, key: &str) -> Result<Option<String>> {
        Ok(self.texts(key)?.pop().filter(|text| !text.is_empty()))
    }

    /// The scalars of an array with their variables expanded.
    pub(crate) fn texts(&self, key: &str) -> Result<Vec<String>> {
        let expand = |(item, written): (_, String)| self.expand(key, item, &written);
        self.scalars(key)?.into_iter().map(expand).collect()
    }

    /// As `text`, converted by `read`, which gives `None` for what is not `wanted`.
    pub(crate) fn parsed<T>(&self, key: &str, wanted: &str, read: Reader<T>) -> Result<Option<T>> {
        let read = |text| read(text).ok_or_else(|| self.expected(key, wanted));
        self.text(key)?.map(read).transpose()
    }

    pub(crate) fn required(&self, key: &str) -> Result<String> {
        self.text(key)?
            .ok_or_else(|| self.rejected(key, "is missing"))
    }

    pub(crate) fn name(&self) -> Result<String> {
        let name = self.literal("name")?.filter(|name| !name.trim().is_empty());
        name.ok_or_else(|| self.rejected("name", "is missing"))
    }

    pub(crate) fn flag(&self, key: &str) -> Result<bool> {
        match self.get(key) {
            None => Ok(false),
            Some(Value::BooleanLit(flag)) => Ok(flag.value),
            Some(_) => Err(self.expected(key, "true or false")),
        }
    }

    pub(crate) fn items(&self, key: &str) -> Result<&'a [Value<'a>]> {
        match self.get(key) {
            None => Ok(&[]),
            Some(Value::Array(array)) => Ok(&array.elements),
            Some(_) => Err(self.expected(key, "an array")),
        }
    }

    /// The members of an object that is the key's value.
    pub(crate) fn members_of(&self, key: &str) -> Result<&'a [ObjectProp<'a>]> {
        let members = |object| self.document.members(object, &self.label(key));
        self.get(key).map_or(Ok(&[]), members)
    }

    /// The names and scalars of an object, with the variables of the scalars expanded.
    pub(crate) fn pairs(&self, key: &str) -> Result<Vec<(String, String)>> {
        let pair = |member: &ObjectProp<'_>| {
            let name = member.name.as_str();
            let key = format!("{key}.{name}");
            let written = self.document.scalar(&member.value, &self.label(&key))?;
            Ok((name.to_owned(), self.expand(&key, &member.value, &written)?))
        };
        self.members_of(key)?.iter().map(pair).collect()
    }

    /// The key's scalars, checked against the shape that its table gives it.
    fn scalars(&self, key: &str) -> Result<Vec<(&'a Value<'a>, String)>> {
        let shape = self.keys.find(key).map_or(Shape::Text, |key| key.shape);
        let read = |value| self.document.scalars(value, shape, &self.label(key));
        self.get(key).map_or(Ok(Vec::new()), read)
    }

    fn expand(&self, key: &str, at: &Value<'_>, written: &str) -> Result<String> {
        self.document.expander.expand(written).map_err(|source| {
            let what = self.label(key);
            let cause = match self.prefix {
                "" => Fault::within(what, source),
                _ => Fault::NoValue { what, source },
            };
            self.document.error(at, cause)
        })
    }
}
