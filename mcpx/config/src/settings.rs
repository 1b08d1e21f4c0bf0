//! The values that settings have been given, and where each came from.

use std::collections::BTreeMap;
use std::env;
use std::sync::Arc;

use mcpx_wire::named_enum;
use serde_json::Value;

use crate::config_file::ConfigFile;
use crate::environment;
use crate::error::Error;
use crate::fault::Fault;
use crate::setting::{self, Definition, Setting, SettingError, Side};
use crate::setting_type::{SettingType, Typed};

named_enum! {
    /// Where a setting's value came from, in rising order of precedence.
    Source {
        Default = "default",
        File = "file",
        Environment = "environment",
        Flag = "flag",
        Request = "request",
        Runtime = "runtime",
    }
}

/// The values that sources have given. A clone is cheap, since each request makes several.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    values: Arc<BTreeMap<&'static str, GivenValue>>,
    side: Side,
}

#[derive(Clone, Debug)]
struct GivenValue {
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
        for (name, text) in environment::RAW.iter().filter(|(_, text)| !text.is_empty()) {
            if let Some(setting) = name.to_str().and_then(Definition::of_variable) {
                settings
                    .set(setting, &text.to_string_lossy().into(), Source::Environment)
                    .map_err(|cause| Fault::within(setting.variable(), cause))?;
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
    ) -> Result<(), SettingError> {
        self.set_from(setting, value, source, None)
    }

    pub(crate) fn set_from(
        &mut self,
        setting: &Definition,
        value: &Value,
        source: Source,
        file: Option<&ConfigFile>,
    ) -> Result<(), SettingError> {
        let base = match source {
            Source::Environment | Source::Flag => env::current_dir().ok(),
            _ => file.map(|file| file.base.clone()),
        };
        let value = setting.kind.anchor(setting.accept(value)?, base.as_deref());
        let value = value.map_err(|cause| setting.invalid(cause))?;
        let stored = GivenValue {
            typed: (setting.convert)(&value),
            value,
            source,
            file: file.cloned().map(Arc::new),
            hidden: None,
        };
        setting.entry().was_set();
        self.insert(setting.key, stored);
        Ok(())
    }

    /// The same values, whose readers act for this side.
    #[must_use]
    pub fn on(self, side: Side) -> Self {
        Self { side, ..self }
    }

    pub fn unset(&mut self, setting: &Definition) {
        Arc::make_mut(&mut self.values).remove(setting.key);
    }

    /// Takes each value of `other` whose source is at least as strong.
    pub fn overlay(&mut self, other: &Self) {
        for (key, stored) in other.values.iter() {
            self.insert(key, stored.clone());
        }
    }

    fn insert(&mut self, key: &'static str, mut new: GivenValue) {
        match self.values.get(key) {
            Some(old) if old.source > new.source => return,
            Some(old) if old.source < new.source && new.source == Source::Runtime => {
                new.hidden = Some(old.value.clone());
            }
            _ => {}
        }
        Arc::make_mut(&mut self.values).insert(key, new);
    }

    /// Puts back the values of `started` that a running daemon cannot change, and gives the
    /// settings that would have changed.
    pub fn keep_restart_only(&mut self, started: &Self) -> Vec<&'static Definition> {
        let mut changed = Vec::new();
        for setting in setting::ALL.iter().filter(|setting| !setting.hot) {
            if !started.has(setting, &self.show(setting).0) {
                changed.push(*setting);
                self.unset(setting);
                if let Some(stored) = started.values.get(setting.key) {
                    self.insert(setting.key, stored.clone());
                }
            }
        }
        changed
    }

    /// Whether this checked value is in force, or would be but for a runtime value.
    pub fn has(&self, setting: &Definition, value: &Value) -> bool {
        let stored = self.values.get(setting.key);
        let hidden = stored.and_then(|stored| stored.hidden.as_ref());
        let is_same = |stored: &Value| setting.kind.same(stored, value);
        is_same(&self.show(setting).0) || hidden.is_some_and(is_same)
    }

    pub fn is_given(&self, setting: &Definition) -> bool {
        self.values.contains_key(setting.key)
    }

    /// The settings that some source has given a value.
    pub fn given(&self) -> impl Iterator<Item = (&'static Definition, &Value)> {
        let given =
            |setting: &&'static Definition| Some((*setting, &self.values.get(setting.key)?.value));
        setting::ALL.iter().filter_map(given)
    }

    /// A setting's value and source, for display. Code that acts on the value uses `get`.
    pub fn show(&self, setting: &Definition) -> (Value, Source) {
        match self.values.get(setting.key) {
            Some(stored) => (stored.value.clone(), stored.source),
            None => (setting.default_value(), Source::Default),
        }
    }

    /// The config file that the value in force came from, if it came from one.
    pub fn file_of(&self, setting: &Definition) -> Option<&ConfigFile> {
        self.values.get(setting.key)?.file.as_deref()
    }

    /// The file, variable or flag that gave the value in force.
    pub fn origin(&self, setting: &Definition) -> Option<String> {
        match self.values.get(setting.key)?.source {
            Source::Environment => Some(setting.variable()),
            Source::Flag => Some(format!("--{}", setting.flag())),
            _ => self.file_of(setting).map(ConfigFile::to_string),
        }
    }

    /// The value in force. This is the one place where the ledger sees a setting being read.
    pub fn get<T: SettingType>(&self, setting: &Setting<T>) -> T {
        let parse_default = || (setting.convert)(&setting.default_value());
        let default = (setting.typed_default)().get_or_init(parse_default);
        let stored = self.values.get(setting.key);
        let value = stored.map_or(default, |stored| &stored.typed);
        let [value, default] = [value, default].map(|typed| {
            let typed = typed.downcast_ref::<T>();
            typed.expect("it was converted by this setting's row")
        });
        let entry = match setting.is_among(setting::ON_BOTH_SIDES) {
            true => setting.entry().facet(self.side.name()),
            false => setting.entry(),
        };
        entry.read(value.clone(), default)
    }
}

/// A setting's value and origin, as `mcpx settings` shows them.
pub fn describe_setting(setting: &Definition, settings: &Settings) -> mcpx_api::SettingValue {
    let (value, source) = settings.show(setting);
    let owner = settings.file_of(setting).map(|file| file.owner.name());
    mcpx_api::SettingValue {
        key: setting.key.to_owned(),
        value,
        default: setting.default_value(),
        source: source.name().to_owned(),
        origin: settings.origin(setting),
        owner: owner.map(str::to_owned),
        scope: setting.scope.name().to_owned(),
        hot: setting.hot,
        variable: setting.variable(),
        flag: format!("--{}", setting.flag()),
        description: setting.about.to_owned(),
    }
}
