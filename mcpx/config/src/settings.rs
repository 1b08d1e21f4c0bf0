//! The values that settings have been given, and where each came from.

use std::collections::BTreeMap;
use std::env;

use bytesize::ByteSize;
use serde_json::Value;

use crate::setting::{self, Setting};
use crate::{Error, Limit};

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

#[derive(Clone, Debug, Default)]
pub struct Settings(BTreeMap<&'static str, (Value, Source)>);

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
    pub fn set(&mut self, setting: &Setting, value: &Value, source: Source) -> Result<(), String> {
        let value = setting.accept(value)?;
        setting.entry().was_set();
        self.offer(setting.key, value, source);
        Ok(())
    }

    pub fn unset(&mut self, setting: &Setting) {
        self.0.remove(setting.key);
    }

    /// Takes each value of `other` whose source is at least as strong.
    pub fn overlay(&mut self, other: &Self) {
        for (key, (value, source)) in &other.0 {
            self.offer(key, value.clone(), *source);
        }
    }

    fn offer(&mut self, key: &'static str, value: Value, source: Source) {
        if self.0.get(key).is_none_or(|(_, held)| *held <= source) {
            self.0.insert(key, (value, source));
        }
    }

    /// Puts back the values of `started` that a running daemon cannot change.
    pub fn keep_cold(&mut self, started: &Self) {
        for setting in setting::ALL.iter().filter(|setting| !setting.hot) {
            self.0.insert(setting.key, started.show(setting));
        }
    }

    /// The settings that some source has given a value.
    pub fn given(&self) -> impl Iterator<Item = (&'static Setting, &Value)> {
        let given = |setting: &&'static Setting| Some((*setting, &self.0.get(setting.key)?.0));
        setting::ALL.iter().filter_map(given)
    }

    /// For printing a setting back. Code that acts on one uses the typed readers below.
    pub fn show(&self, setting: &Setting) -> (Value, Source) {
        let given = self.0.get(setting.key).cloned();
        given.unwrap_or_else(|| (setting.default_value(), Source::Default))
    }

    fn read(&self, setting: &Setting) -> Value {
        let (value, _) = self.show(setting);
        setting.entry().read(value, &setting.default_value())
    }

    pub fn text(&self, setting: &Setting) -> String {
        Setting::spell(&self.read(setting))
    }

    pub fn limit(&self, setting: &Setting) -> Limit {
        self.text(setting).parse().expect("it is a duration")
    }

    pub fn count(&self, setting: &Setting) -> u32 {
        self.text(setting).parse().expect("it is a count")
    }

    pub fn bytes(&self, setting: &Setting) -> u64 {
        let size: ByteSize = self.text(setting).parse().expect("it is a size");
        size.as_u64()
    }

    pub fn is_on(&self, setting: &Setting) -> bool {
        self.read(setting) == true
    }

    pub fn port(&self, setting: &Setting) -> Option<u16> {
        self.text(setting).parse().ok()
    }

    pub fn names(&self, setting: &Setting) -> Vec<String> {
        serde_json::from_value(self.read(setting)).expect("it is a list of names")
    }
}
