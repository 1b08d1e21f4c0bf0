//! `config` and `settings`: show the config, and show and change settings.

use mcpx_api::{Persist, SettingChange, SettingValue, ops};
use mcpx_config::{Definition, Scope, Settings, Source, describe_setting, edit, setting};
use serde_json::{Value, json};

use super::App;
use crate::error::{Error, Result};
use crate::output;
use crate::tree::{self, Place};

impl App {
    pub(super) fn show_config(&self) -> Result {
        let (config, warnings) = self.context.sources.masked()?;
        warnings.iter().for_each(output::warn_once);
        let (files, config) = (self.context.sources.paths(), Value::from(config));
        let shown = json!({ "files": files, "config": config });
        self.show(&shown, |_| {
            let mut lines: Vec<_> = files.iter().map(|file| format!("// {file}")).collect();
            if files.is_empty() {
                lines.push("// No config file; `mcpx init` writes one.".to_owned());
            }
            output::inert(&format!("{}\n{config:#}", lines.join("\n")))
        })
    }

    pub(super) fn settings(self, command: tree::Settings) -> Result {
        use tree::Settings::{Get, List, Set, Unset};
        match command {
            List => self.list_settings(),
            Get { key } => self.get_setting(&key),
            Set {
                key,
                value,
                persist,
            } => self.change_setting(&key, Some(value.into()), persist),
            Unset { key, persist } => self.change_setting(&key, None, persist),
        }
    }

    fn list_settings(&self) -> Result {
        self.context.check_daemon_settings()?;
        let settings = self.effective_values(setting::ALL)?;
        self.list(&settings, "No settings.", |row| {
            let origin = row.origin.as_ref().map(|origin| format!(" {origin}"));
            [
                row.key.clone(),
                output::summary(&setting::format(&row.value)),
                row.source.clone() + &origin.unwrap_or_default(),
                row.description.clone(),
            ]
        })
    }

    fn get_setting(&self, key: &str) -> Result {
        let setting = Definition::find(key).map_err(Error::usage)?;
        self.context.check_daemon_settings()?;
        let row = self.effective_values(&[setting])?.remove(0);
        self.show(&row, |row| setting::format(&row.value) + "\n")
    }

    fn change_setting(mut self, key: &str, value: Option<Value>, persist: Option<Place>) -> Result {
        let setting = Definition::find(key).map_err(Error::usage)?;
        let row = match (value, persist) {
            (Some(value), None) => self.set_at_runtime(setting, &value)?,
            (value, _) => {
                self.context.check_daemon_settings()?;
                let sources = &self.context.sources;
                let file = persist.map(|place| sources.target(Some(place.into())));
                let file = file.transpose()?;
                if let Some(file) = &file {
                    edit::put_setting(sources, file, setting, value.as_ref())?;
                }
                self.context.reload()?;
                if setting.scope.reaches_daemon()
                    && let Some(client) = self.context.try_open()?
                {
                    // A runtime value would hide what the files now say.
                    let client = client.strict_timeout();
                    client.send_at::<ops::UnsetSetting>(&[key], &Persist::default())?;
                }

                let row = match setting.hot {
                    true => self.effective_values(&[setting])?.remove(0),
                    false => self.after_restart(setting)?,
                };
                if let (Some(_), Some(file), Some(origin)) = (value, file, &row.origin)
                    && *origin != file.to_string()
                {
                    output::warn(format!("it is written to {file}, but {origin} comes first"));
                }
                row
            }
        };
        self.show(&row, |row| {
            format!("{key} = {} ({})", setting::format(&row.value), row.source)
        })
    }

    /// The value that a setting would have after `restart --daemon`.
    fn after_restart(&self, setting: &Definition) -> Result<SettingValue> {
        let mut running = self.context.daemon_settings()?.into_iter().flatten();
        let flag = running.find(|row| row.key == setting.key && row.source == Source::Flag.name());
        Ok(flag.unwrap_or_else(|| describe_setting(setting, &self.context.settings)))
    }

    /// Gives the daemon a value, which lasts until it stops.
    fn set_at_runtime(&self, setting: &Definition, value: &Value) -> Result<SettingValue> {
        setting.check_runtime().map_err(Error::usage)?;
        // As in a flag, a path starts from this command's directory.
        let mut typed = Settings::default();
        typed
            .set(setting, value, Source::Flag)
            .map_err(Error::usage)?;
        let change = SettingChange {
            value: typed.show(setting).0,
            persist: None,
        };
        self.send_at::<ops::SetSetting>(&[setting.key], &change)
    }

    /// The values that a call made now would have. It starts no daemon, which would act on them.
    fn effective_values(&self, wanted: &[&Definition]) -> Result<Vec<SettingValue>> {
        let context = &self.context;
        let needs_daemon = wanted.iter().any(|setting| setting.scope.reaches_daemon());
        let running = match needs_daemon {
            true => context.daemon_settings()?,
            false => None,
        };
        // A daemon warns of a broken file itself, and holds the last good values.
        if needs_daemon && running.is_none() {
            let config = context.sources.load()?;
            config.warnings.iter().for_each(output::warn_once);
        }
        let row = |setting: &&Definition| {
            let running = running.iter().flatten().find(|row| row.key == setting.key);
            let prevails =
                |row: &&SettingValue| match (setting.scope, context.given.show(setting).1) {
                    (Scope::Daemon, _) | (Scope::Call, Source::Default) => true,
                    (Scope::Call, _) => row.source == Source::Runtime.name(),
                    _ => false,
                };
            let row = running.filter(prevails).cloned();
            row.unwrap_or_else(|| describe_setting(setting, &context.settings))
        };
        Ok(wanted.iter().map(row).collect())
    }
}
