//! How much the guard asks of an entry.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::format::kind_of;

/// From the least demanding to the most.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// A passing test exercised it
    Reached,
    /// A test fails with it switched off
    #[default]
    Proven,
    /// The same, and not only by a refusal, a stand-in, a timeout or a broad entry
    Strong,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The level of each kind. In a manifest it is one level, or a table of kinds and `default`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub struct Levels {
    pub default: Level,
    pub by_kind: BTreeMap<String, Level>,
}

impl Levels {
    /// The level of the entry with this id.
    pub fn of(&self, entry: &str) -> Level {
        let own = self.by_kind.get(kind_of(entry));
        own.copied().unwrap_or(self.default)
    }

    pub fn highest(&self) -> Level {
        self.by_kind
            .values()
            .copied()
            .fold(self.default, Level::max)
    }

    /// Raises each level that is below `least`.
    pub fn raise_to(&mut self, least: Level) {
        for level in self.by_kind.values_mut().chain([&mut self.default]) {
            *level = least.max(*level);
        }
    }
}

impl From<Level> for Levels {
    fn from(default: Level) -> Self {
        let by_kind = BTreeMap::new();
        Self { default, by_kind }
    }
}

impl TryFrom<serde_json::Value> for Levels {
    type Error = String;

    fn try_from(value: serde_json::Value) -> Result<Self, String> {
        let fault = |error: serde_json::Error| format!("`level`: {error}");
        if !value.is_object() {
            return Level::deserialize(value).map(Self::from).map_err(fault);
        }
        let mut by_kind = BTreeMap::<String, Level>::deserialize(value).map_err(fault)?;
        let default = by_kind.remove("default").unwrap_or_default();
        Ok(Self { default, by_kind })
    }
}

/// Such as `strong (promise: proven)`.
impl fmt::Display for Levels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let others = self.by_kind.iter();
        let others = others.filter(|(_, level)| **level != self.default);
        let others = Vec::from_iter(others.map(|(kind, level)| format!("{kind}: {level}")));
        match &others[..] {
            [] => write!(f, "{}", self.default),
            _ => write!(f, "{} ({})", self.default, others.join(", ")),
        }
    }
}
