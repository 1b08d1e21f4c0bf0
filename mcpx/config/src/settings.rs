//! The values that settings have been given, and where each came from.

use std::collections::BTreeMap;
use std::env;
use std::sync::{Arc, LazyLock};

use serde_json::Value;

use crate::setting::{self, Definition, Setting};
use crate::typed::{SettingType, Typed};
use crate::{ConfigFile, Error};

static DEFAULTS: LazyLock<BTreeMap<&str, Typed>> = LazyLock::new(|| {
    let default = |row: &&Definition| (row.key, (row.convert)(&row.default_value()));
    setting::ALL.iter().map(default).collect()
});

/// In rising order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Default,
    File,
    Environment,
    Flag,
    Request,
    Runtime,
}

impl Source {
    pub fn named(name: &str) -> Option<Self> {
        let all = [
            Self::Default,
            Self::File,
            Self::Environment,
            Self::Flag,
            Self::Request,
            Self::Runtime,
        ];
        all.into_iter().find(|source| source.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::File => "file",
            Self::Environment => "environment",
            Self::Flag => "flag",
            Self::Request => "request",
            Self::Runtime => "runtime",
        }
    }
}

/// Who runs a script.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Side {
    /// A command.
    #[default]
    Local,
    /// The daemon.
    Remote,
}

impl Side {
    pub fn name(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Remote => "remote",
        }
    }
}

/// Each request copies these several times, and few change them.
#[derive(Clone, Debug, Default)]
pub struct Settings(Arc<BTreeMap<&'static str, Held>>, Side);

#[derive(Clone, Debug)]
struct Held {
    value: Value,
    typed: Typed,
    source: Source,
    file: Option<Arc<ConfigFile>>,
    /// What a runtime value hides.
    hidden: Option<Value>,
}

impl Settings {
    /// What `MCPX_*` variables give. An empty one counts as unset.
    pub fn from_environment() -> Result<Self, Error> {
        let mut settings = Self::default();
        for setting in setting::ALL {
            let variable = setting.variable();
            if let Some(text) = env::var_os(&variable).filter(|text| !text.is_empty()) {
                settings
                    .set(setting, &text.to_string_lossy().into(), Source::Environment)
                    .map_err(|cause| Error::Invalid(format!("{variable}: {cause}")))?;
            }
        }
        Ok(settings)
    }

    /// Checks `value`, and takes it unless a stronger source has given one.
    pub fn set(
        &mut self,
        setting: &Definition,
        value: &Value,
        source: Source,
    ) -> Result<(), String> {
        self.take(setting, value, source, None)
    }

    pub(crate) fn take(
        &mut self,
        setting: &Definition,
        value: &Value,
        source: Source,
        file: Option<&ConfigFile>,
    ) -> Result<(), String> {
        let base = match source {
            Source::Environment | Source::Flag => env::current_dir().ok(),
            _ => file.map(|file| file.base.clone()),
        };
        let value = setting.kind.anchor(setting.accept(value)?, base.as_deref());
        let value = value.map_err(|cause| format!("{}: {cause}", setting.key))?;
        let held = Held {
            typed: (setting.convert)(&value),
            value,
            source,
            file: file.cloned().map(Arc::new),
            hidden: None,
        };
        setting.entry().was_set();
        self.offer(setting.key, held);
        Ok(())
    }

    /// The same values, whose readers act for this side.
    #[must_use]
    pub fn on(self, side: Side) -> Self {
        Self(self.0, side)
    }

    pub fn unset(&mut self, setting: &Definition) {
        Arc::make_mut(&mut self.0).remove(setting.key);
    }

    /// Takes each value of `other` whose source is at least as strong.
    pub fn overlay(&mut self, other: &Self) {
        for (key, held) in other.0.iter() {
            self.offer(key, held.clone());
        }
    }

    fn offer(&mut self, key: &'static str, mut new: Held) {
        match self.0.get(key) {
            Some(old) if old.source > new.source => return,
            Some(old) if old.source < new.source && new.source == Source::Runtime => {
                new.hidden = Some(old.value.clone());
            }
            _ => {}
        }
        Arc::make_mut(&mut self.0).insert(key, new);
    }

    /// Puts back the values of `started` that a running daemon cannot change, and gives the
    /// settings that would have changed.
    pub fn keep_cold(&mut self, started: &Self) -> Vec<&'static Definition> {
        let mut changed = Vec::new();
        for setting in setting::ALL.iter().filter(|setting| !setting.hot) {
            if !started.has(setting, &self.show(setting).0) {
                changed.push(*setting);
                Arc::make_mut(&mut self.0).remove(setting.key);
                Arc::make_mut(&mut self.0).extend(
                    started
                        .0
                        .get(setting.key)
                        .map(|held| (setting.key, held.clone())),
                );
            }
        }
        changed
    }

    /// Whether this checked value is in force, or would be but for a runtime value.
    pub fn has(&self, setting: &Definition, value: &Value) -> bool {
        let hidden = self
            .0
            .get(setting.key)
            .and_then(|held| held.hidden.as_ref());
        let is_same = |held: &Value| setting.kind.same(held, value);
        is_same(&self.show(setting).0) || hidden.is_some_and(is_same)
    }

    /// The settings that some source has given a value.
    pub fn given(&self) -> impl Iterator<Item = (&'static Definition, &Value)> {
        let given =
            |setting: &&'static Definition| Some((*setting, &self.0.get(setting.key)?.value));
        setting::ALL.iter().filter_map(given)
    }

    /// For printing a setting back. Code that acts on one uses `get`.
    pub fn show(&self, setting: &Definition) -> (Value, Source) {
        match self.0.get(setting.key) {
            Some(held) => (held.value.clone(), held.source),
            None => (setting.default_value(), Source::Default),
        }
    }

    /// The config file that the value in force came from, if it came from one.
    pub fn file_of(&self, setting: &Definition) -> Option<&ConfigFile> {
        self.0.get(setting.key)?.file.as_deref()
    }

    /// The file, variable or flag that gave the value in force.
    pub fn origin(&self, setting: &Definition) -> Option<String> {
        match self.0.get(setting.key)?.source {
            Source::Environment => Some(setting.variable()),
            Source::Flag => Some(format!("--{}", setting.flag())),
            _ => self.file_of(setting).map(ConfigFile::to_string),
        }
    }

    /// The value in force. This is the one place where the ledger sees a setting being read.
    pub fn get<T: SettingType>(&self, setting: &Setting<T>) -> T {
        let default = &DEFAULTS[setting.key];
        let value = self.0.get(setting.key).map_or(default, |held| &held.typed);
        let [value, default] = [value, default].map(|typed| {
            let typed = typed.downcast_ref::<T>();
            typed.expect("it was converted by this setting's row")
        });
        let entry = match setting.has_sides() {
            true => setting.entry().facet(self.1.name()),
            false => setting.entry(),
        };
        entry.read(value.clone(), default)
    }
}
