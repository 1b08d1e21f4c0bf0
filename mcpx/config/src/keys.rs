//! The tables of keys through which servers, adapters and APIs are read, and their schema is made.
//!
//! A reader sees only the keys of its table, and each optional key and each choice is an entry of
//! the coverage ledger. So none can be added that no test needs.

use std::panic::Location;

use coverage_ledger_probe::{self as probe, Declaration};
use jsonc_parser::ast::{ObjectProp, Value};

use crate::kind::Kind;

/// The keys that one kind of object may have.
#[derive(Clone, Copy)]
pub(crate) struct Keys {
    /// What leads the names of their entries, such as `Server.mcpx`.
    pub(crate) owner: &'static str,
    pub(crate) rows: &'static [Key],
}

/// The type of a key's value, from which both the reader's checks and the JSON Schema follow.
#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Text,
    /// Text, for which an editor suggests these words.
    Suggested(&'static [&'static str]),
    /// A name in a script.
    Identifier,
    /// One of the key's choices.
    Choice,
    /// A port from 1.
    Port,
    /// A literal `true` or `false`.
    Flag,
    /// What a setting of this kind takes.
    Like(Kind),
    /// An array of strings.
    Texts,
    /// An array of strings, numbers and booleans.
    Words,
    /// A string, or an array of them.
    OneOrMore,
    /// An object whose values are strings, numbers and booleans.
    Pairs,
    /// An object with these keys.
    Block(&'static Keys),
    /// An object whose `type` says which keys it has.
    Credential,
    /// JSON that the key's own reader checks.
    Custom,
}

/// One key of an object.
#[derive(Clone, Copy)]
pub(crate) struct Key {
    pub(crate) name: &'static str,
    pub(crate) shape: Shape,
    pub(crate) about: &'static str,
    pub(crate) is_required: bool,
    /// The words that it takes, if those are few.
    pub(crate) choices: &'static [&'static str],
    default: Option<&'static str>,
    location: &'static Location<'static>,
}

impl Keys {
    pub(crate) fn find(self, name: &str) -> Option<&'static Key> {
        self.rows.iter().find(|key| key.name == name)
    }

    pub(crate) fn names(self) -> Vec<&'static str> {
        self.rows.iter().map(|key| key.name).collect()
    }

    /// The members of an object, less any that the ledger has switched off.
    pub(crate) fn given<'v, 'a>(
        self,
        members: &'v [ObjectProp<'a>],
    ) -> impl Iterator<Item = &'v ObjectProp<'a>> {
        members.iter().filter(move |member| {
            let key = self.find(member.name.as_str());
            !key.is_some_and(|key| key.is_dropped(self.owner, &member.value))
        })
    }

    pub(crate) fn declarations(self) -> impl Iterator<Item = Declaration> {
        self.rows.iter().flat_map(move |key| {
            let words = key.choices.iter().filter(move |word| key.is_choice(word));
            let field = (!key.is_required).then(|| key.declare("field", key.path(self.owner)));
            let values = words.map(move |word| key.declare_choice(self.owner, word));
            field.into_iter().chain(values)
        })
    }
}

impl Key {
    #[track_caller]
    pub(crate) const fn optional(name: &'static str, shape: Shape, about: &'static str) -> Self {
        Self {
            name,
            shape,
            about,
            is_required: false,
            choices: &[],
            default: None,
            location: Location::caller(),
        }
    }

    #[track_caller]
    pub(crate) const fn required(name: &'static str, shape: Shape, about: &'static str) -> Self {
        Self {
            is_required: true,
            ..Self::optional(name, shape, about)
        }
    }

    pub(crate) const fn one_of(self, choices: &'static [&'static str]) -> Self {
        Self { choices, ..self }
    }

    /// Names the choice that its absence means, which is therefore no entry.
    pub(crate) const fn by_default(self, word: &'static str) -> Self {
        let default = Some(word);
        Self { default, ..self }
    }

    pub(crate) fn declare_choice(&self, owner: &str, word: &str) -> Declaration {
        self.declare("value", self.path_of_choice(owner, word))
    }

    /// Reports that this word was chosen, and says whether the ledger has switched it off.
    pub(crate) fn is_choice_dropped(&self, owner: &str, word: &str) -> bool {
        probe::entry("value", &self.path_of_choice(owner, word)).is_dropped()
    }

    fn is_dropped(&self, owner: &str, value: &Value<'_>) -> bool {
        let is_field_dropped =
            || !self.is_required && probe::entry("field", &self.path(owner)).is_dropped();
        match value {
            Value::NullKeyword(_) => false,
            Value::StringLit(word) if self.is_choice(&word.value) => {
                is_field_dropped() || self.is_choice_dropped(owner, &word.value)
            }
            _ => is_field_dropped(),
        }
    }

    fn is_choice(&self, word: &str) -> bool {
        self.choices.contains(&word) && self.default != Some(word)
    }

    fn declare(&self, kind: &str, name: String) -> Declaration {
        let declared = Declaration::new(kind, name).help(self.about);
        declared.at(Some(self.location))
    }

    fn path(&self, owner: &str) -> String {
        format!("{owner}.{}", self.name)
    }

    fn path_of_choice(&self, owner: &str, word: &str) -> String {
        format!("{owner}.{}={word}", self.name)
    }
}
