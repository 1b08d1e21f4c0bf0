//! How a server's processes are divided among callers.

use crate::{Definition, Settings, setting};

/// Whether an instance takes several calls at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    Shared,
    Exclusive,
}

impl Sharing {
    /// In the order of the variants.
    pub(crate) const NAMES: &[&str] = &["shared", "exclusive"];

    pub(crate) fn named(name: &str) -> Option<Self> {
        let mut all = [Self::Shared, Self::Exclusive].into_iter();
        all.find(|sharing| Self::NAMES[*sharing as usize] == name)
    }
}

/// What callers must have in common to use one instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoolScope {
    Global,
    Repo,
    Worktree,
    Cwd,
    Session,
    ParentSession,
    Pid,
    Call,
}

impl PoolScope {
    const ALL: [Self; 8] = [
        Self::Global,
        Self::Repo,
        Self::Worktree,
        Self::Cwd,
        Self::Session,
        Self::ParentSession,
        Self::Pid,
        Self::Call,
    ];
    /// In the order of the variants.
    pub(crate) const NAMES: &[&str] = &[
        "global",
        "repo",
        "worktree",
        "cwd",
        "session",
        "parent-session",
        "pid",
        "call",
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scope| scope.name() == name)
    }
}

/// A server's own values, in place of the `pool.*` settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pooling {
    pub(crate) is_exclusive: Option<bool>,
    pub(crate) scope: Option<PoolScope>,
    pub(crate) max: Option<u32>,
    pub(crate) min: Option<u32>,
}

impl Pooling {
    /// Takes one of the four keys, which is checked as its setting is.
    pub(crate) fn set(&mut self, key: &str, text: &str) -> Result<(), String> {
        let text = text.trim();
        Definition::find(&format!("pool.{key}"))?.kind.parse(text)?;
        match key {
            "sharing" => self.is_exclusive = Some(text == "exclusive"),
            "scope" => self.scope = PoolScope::named(text),
            "max" => self.max = text.parse().ok(),
            _ => self.min = text.parse().ok(),
        }
        match self.min.zip(self.max) {
            Some((min, max)) if min > max => Err(format!("`min` is {min}, above `max`, {max}")),
            _ => Ok(()),
        }
    }

    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            is_exclusive: self.is_exclusive.or(other.is_exclusive),
            scope: self.scope.or(other.scope),
            max: self.max.or(other.max),
            min: self.min.or(other.min),
        }
    }

    pub fn is_exclusive(&self, settings: &Settings) -> bool {
        (self.is_exclusive)
            .unwrap_or_else(|| settings.get(setting::POOL_SHARING) == Sharing::Exclusive)
    }

    pub fn scope(&self, settings: &Settings) -> PoolScope {
        (self.scope).unwrap_or_else(|| settings.get(setting::POOL_SCOPE))
    }

    /// A server's own `min` lifts the setting.
    pub fn max(&self, settings: &Settings) -> usize {
        let by_default = || settings.get(setting::POOL_MAX).max(self.min.unwrap_or(0));
        self.max.unwrap_or_else(by_default) as usize
    }

    pub fn min(&self, settings: &Settings) -> usize {
        let min = (self.min).unwrap_or_else(|| settings.get(setting::POOL_MIN));
        self.max(settings).min(min as usize)
    }
}
