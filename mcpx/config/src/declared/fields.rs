//! The members of one object of a declaration, read with errors that point at them.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use jsonc_parser::ast::{ObjectProp, Value};

use crate::document::Document;
use crate::keys::Keys;
use crate::{Error, Timeout};

pub(super) struct Fields<'v, 'a> {
    pub(super) document: &'v Document<'a>,
    object: &'v Value<'a>,
    keys: Keys,
    members: Vec<&'v ObjectProp<'a>>,
}

impl<'v, 'a> Fields<'v, 'a> {
    pub(super) fn of(
        document: &'v Document<'a>,
        object: &'v Value<'a>,
        what: &str,
        keys: Keys,
    ) -> Result<Self, Error> {
        Ok(Self {
            document,
            object,
            keys,
            members: keys.given(document.members(object, what)?).collect(),
        })
    }

    pub(super) fn refuse_unknown(&self) -> Result<(), Error> {
        self.allow(&Vec::from_iter(self.keys.rows.iter().map(|key| key.name)))
    }

    pub(super) fn allow(&self, keys: &[&str]) -> Result<(), Error> {
        let mut members = self.members.iter().copied();
        match members.find(|it| !keys.contains(&it.name.as_str())) {
            Some(member) => {
                let (key, keys) = (member.name.as_str(), keys.join(", "));
                let cause = format!("unknown key `{key}`; the keys here are {keys}");
                Err(self.document.error(member, cause))
            }
            None => Ok(()),
        }
    }

    /// A null counts as absent.
    pub(super) fn get(&self, key: &str) -> Option<&'v Value<'a>> {
        let member = *self.members.iter().find(|it| it.name.as_str() == key)?;
        Some(&member.value).filter(|value| !matches!(value, Value::NullKeyword(_)))
    }

    pub(super) fn fault(&self, key: &str, cause: impl Display) -> Error {
        let at = self.get(key).unwrap_or(self.object);
        self.document.error(at, format!("`{key}` {cause}"))
    }

    /// As it is written.
    pub(super) fn literal(&self, key: &str) -> Result<Option<String>, Error> {
        let read = |value| self.document.scalar(value, &format!("`{key}`"));
        self.get(key).map(read).transpose()
    }

    pub(super) fn name(&self) -> Result<String, Error> {
        let name = self.literal("name")?.filter(|it| !it.trim().is_empty());
        name.ok_or_else(|| self.fault("name", "is missing"))
    }

    /// With its variables expanded. An empty one counts as absent.
    pub(super) fn text(&self, key: &str) -> Result<Option<String>, Error> {
        let text = self.get(key).map(|value| self.expanded(key, value));
        Ok(text.transpose()?.filter(|text| !text.is_empty()))
    }

    pub(super) fn required(&self, key: &str) -> Result<String, Error> {
        self.text(key)?.ok_or_else(|| self.fault(key, "is missing"))
    }

    pub(super) fn expanded(&self, key: &str, value: &Value<'_>) -> Result<String, Error> {
        let written = self.document.scalar(value, &format!("`{key}`"))?;
        (self.document.expander.expand(&written))
            .map_err(|cause| self.document.error(value, format!("`{key}`: {cause}")))
    }

    pub(super) fn switch(&self, key: &str) -> Result<bool, Error> {
        match self.get(key) {
            None => Ok(false),
            Some(Value::BooleanLit(flag)) => Ok(flag.value),
            Some(_) => Err(self.fault(key, "must be true or false")),
        }
    }

    pub(super) fn limit(&self, key: &str) -> Result<Option<Timeout>, Error> {
        let limit = self.text(key)?.map(|text| text.parse::<Timeout>());
        (limit.transpose()).map_err(|cause| self.fault(key, format!("is wrong: {cause}")))
    }

    pub(super) fn items(&self, key: &str) -> Result<&'v [Value<'a>], Error> {
        match self.get(key) {
            None => Ok(&[]),
            Some(Value::Array(array)) => Ok(&array.elements),
            Some(_) => Err(self.fault(key, "must be an array")),
        }
    }

    pub(super) fn texts(&self, key: &str) -> Result<Vec<String>, Error> {
        let items = self.items(key)?.iter();
        items.map(|item| self.expanded(key, item)).collect()
    }

    /// A string or an array of them, as it is written.
    pub(super) fn one_or_more(&self, key: &str) -> Result<Vec<String>, Error> {
        let items = match self.get(key) {
            Some(Value::Array(array)) => &array.elements[..],
            one => one.map_or(&[][..], std::slice::from_ref),
        };
        let what = format!("`{key}`");
        (items.iter().map(|it| self.document.scalar(it, &what))).collect()
    }

    /// Has the config read again when this file changes, and gives its stamp.
    pub(super) fn watch(&self, path: &Path) -> Option<u64> {
        self.document.lookup.watched.borrow_mut().add(path)
    }

    pub(super) fn pairs(&self, key: &str) -> Result<Vec<(String, String)>, Error> {
        let Some(object) = self.get(key) else {
            return Ok(Vec::new());
        };
        let pair = |member: &ObjectProp<'_>| {
            let name = member.name.as_str();
            let value = self.expanded(&format!("{key}.{name}"), &member.value)?;
            Ok((name.to_owned(), value))
        };
        let members = self.document.members(object, &format!("`{key}`"))?;
        members.iter().map(pair).collect()
    }

    /// A relative one starts at the file's own directory.
    pub(super) fn path(&self, written: &str) -> PathBuf {
        let folder = self.document.file.path.parent();
        let whole = folder.unwrap_or(Path::new("/")).join(written);
        whole.components().collect()
    }
}
