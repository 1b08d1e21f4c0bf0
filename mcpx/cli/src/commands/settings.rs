//! Commands that show the config, and show and change settings.

use mcpx_api::{Persist, SettingChange, SettingValue, ops};
use mcpx_config::describe_setting;
use mcpx_config::{Definition, Scope, Settings, Source, edit, setting};
use serde_json::{Value, json};

use super::App;
use crate::error::{Error, Result};
use crate::output;
use crate::tree::Place;

impl App {
    pub(super) fn show_config(&self) -> Result {
        let (config, warnings) = self.local.sources.masked()?;
        warnings.iter().for_each(output::warn_once);
        let (files, config) = (self.local.sources.paths(), Value::from(config));
        let shown = json!({ "files": files, "config": config });
        self.format.show(&shown, |_| {
            let mut lines = Vec::from_iter(files.iter().map(|file| format!("// {file}")));
            if files.is_empty() {
                lines.push("// No config file; `mcpx init` writes one.".to_owned());
            }
            output::inert(&format!("{}\n{config:#}", lines.join("\n")))
        })
    }

    pub(super) fn list_settings(&self) -> Result {
        self.local.check_daemon_settings()?;
        let settings = self.seen(setting::ALL)?;
        self.format.list(&settings, "No settings.", |row| {
            let origin = row.origin.as_ref().map(|origin| format!(" {origin}"));
            [
                row.key.clone(),
                output::summary(&setting::format(&row.value)),
                row.source.clone() + &origin.unwrap_or_default(),
                row.description.clone(),
            ]
        })
    }

    pub(super) fn get_setting(&self, key: &str) -> Result {
        let setting = Definition::find(key).map_err(Error::usage)?;
        self.local.check_daemon_settings()?;
        let row = self.seen(&[setting])?.remove(0);
        self.format
            .show(&row, |row| setting::format(&row.value) + "\n")
    }

    pub(super) fn change_setting(
        mut self,
        key: &str,
        value: Option<Value>,
        persist: Option<Place>,
    ) -> Result {
        let setting = Definition::find(key).map_err(Error::usage)?;
        let row = match (value, persist) {
            (Some(value), None) => self.hold(setting, &value)?,
            (value, _) => {
                self.local.check_daemon_settings()?;
                let sources = &self.local.sources;
                let file = persist.map(|place| sources.target(Some(place.into())));
                let file = file.transpose()?;
                if let Some(file) = &file {
                    edit::put_setting(sources, file, setting, value.as_ref())?;
                }
                if setting.scope.reaches_daemon()
                    && let Some(client) = self.local.reach()?
                {
                    // A runtime value would hide what the files now say.
                    let client = client.promptly();
                    client.ask_about::<ops::UnsetSetting>(key, &Persist::default())?;
                }
                self.local.sources.rediscover();
                let row = match setting.hot {
                    true => self.seen(&[setting])?.remove(0),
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
        self.format.show(&row, |row| {
            format!("{key} = {} ({})", setting::format(&row.value), row.source)
        })
    }

    /// What `restart --daemon` would make of a setting. Until then, the daemon warns.
    fn after_restart(&self, setting: &Definition) -> Result<SettingValue> {
        let mut held = self.local.held_settings()?.into_iter().flatten();
        let flag = held.find(|row| row.key == setting.key && row.source == Source::Flag.name());
        Ok(flag.unwrap_or_else(|| describe_setting(setting, &self.local.settings())))
    }

    /// Has the daemon hold a value until it stops.
    fn hold(&self, setting: &Definition, value: &Value) -> Result<SettingValue> {
        setting.check_runtime().map_err(Error::usage)?;
        // As in a flag, a path starts from this command's directory.
        let mut typed = Settings::default();
        (typed.set(setting, value, Source::Flag)).map_err(Error::usage)?;
        let change = SettingChange {
            value: typed.show(setting).0,
            persist: None,
        };
        self.ask_about::<ops::SetSetting>(&[setting.key], &change)
    }

    /// The values that would hold for a call made now. No daemon is started, since that would act
    /// on them.
    fn seen(&self, wanted: &[&Definition]) -> Result<Vec<SettingValue>> {
        let local = &self.local;
        let needs_daemon = wanted.iter().any(|setting| setting.scope.reaches_daemon());
        let held = needs_daemon
            .then(|| local.held_settings())
            .transpose()?
            .flatten();
        // A daemon warns of a broken file itself, and holds the last good values.
        if needs_daemon && held.is_none() {
            local
                .sources
                .load()?
                .warnings
                .iter()
                .for_each(output::warn_once);
        }
        let own = local.settings();
        let row = |setting: &&Definition| {
            let held = held.iter().flatten().find(|row| row.key == setting.key);
            let prevails = |row: &&SettingValue| match (setting.scope, local.given.show(setting).1)
            {
                (Scope::Daemon, _) | (Scope::Call, Source::Default) => true,
                (Scope::Call, _) => row.source == Source::Runtime.name(),
                _ => false,
            };
            (held.filter(prevails).cloned()).unwrap_or_else(|| describe_setting(setting, &own))
        };
        Ok(wanted.iter().map(row).collect())
    }
}
