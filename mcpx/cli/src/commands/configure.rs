//! Commands that read and edit config files. A running daemon notices an edit by itself.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;

use mcpx_api::{Edited, Nothing, Persist, SettingChange, SettingValue, ops};
use mcpx_config::{ConfigFile, Setting, Source, edit, setting};
use mcpx_daemon::describe_setting;
use serde_json::Value;

use super::App;
use crate::error::{Error, Result};
use crate::launch::{Local, reach};
use crate::tree::{NewServer, Place};
use crate::{arguments, output};

impl App {
    pub(super) fn init(&self) -> Result {
        let file = self.local.sources.here();
        edit::create(&file)?;
        self.show_edit("created", &file)
    }

    pub(super) fn add_server(&self, server: &NewServer) -> Result {
        let file = self.local.sources.target(server.persist.map(Into::into))?;
        let added = format!("added `{}` to", server.name);
        if let Some(url) = &server.url {
            edit::add_remote_server(&file, &server.name, url, &pairs(&server.header)?)?;
            return self.show_edit(&added, &file);
        }
        let (program, args) = (server.command.split_first())
            .ok_or_else(|| Error::usage("give a command after `--`, or `--url`"))?;
        // A server runs beside its config file, where a path typed here would mean something else.
        let is_local_path =
            |word: &String| Path::new(word).is_relative() && Path::new(word).exists();
        let cwd = env::current_dir().ok().filter(|cwd| *cwd != file.base);
        let cwd = cwd.filter(|_| server.command.iter().any(is_local_path));
        edit::add_server(
            &file,
            &server.name,
            (program, args),
            &pairs(&server.env)?,
            cwd.as_deref().and_then(Path::to_str),
        )?;
        self.show_edit(&added, &file)
    }

    pub(super) fn remove_server(&self, name: &str) -> Result {
        let file = edit::remove_server(&self.local.sources, name)?;
        self.show_edit(&format!("removed `{name}` from"), file)
    }

    fn show_edit(&self, done: &str, file: &ConfigFile) -> Result {
        self.format.show(
            &Edited {
                file: file.to_string(),
            },
            |_| format!("{done} {file}"),
        )
    }

    pub(super) fn list_settings(&self) -> Result {
        let running =
            reach(&self.local.files).map(|client| client.ask::<ops::ListSettings>(&Nothing {}));
        let held = running.transpose()?.map(|list| list.settings);
        let settings = seen_from(&self.local, setting::ALL, held)?;
        self.format.list(&settings, "No settings.", |row| {
            [
                row.key.clone(),
                Setting::spell(&row.value),
                row.source.clone(),
                row.description.clone(),
            ]
        })
    }

    pub(super) fn get_setting(&self, key: &str) -> Result {
        let setting = Setting::find(key).map_err(Error::usage)?;
        let running = reach(&self.local.files)
            .map(|client| client.ask_about::<ops::GetSetting>(key, &Nothing {}));
        let held = running.transpose()?.map(|row| vec![row]);
        let row = seen_from(&self.local, &[setting], held)?.remove(0);
        self.format
            .show(&row, |row| Setting::spell(&row.value) + "\n")
    }

    pub(super) fn change_setting(
        mut self,
        key: &str,
        value: Option<Value>,
        persist: Option<Place>,
    ) -> Result {
        let setting = Setting::find(key).map_err(Error::usage)?;
        let row = match (value, persist) {
            (Some(value), None) => {
                let change = SettingChange {
                    value,
                    persist: None,
                };
                self.local
                    .connect()?
                    .ask_about::<ops::SetSetting>(key, &change)?
            }
            (value, _) => {
                if let Some(place) = persist {
                    let file = self.local.sources.target(Some(place.into()))?;
                    edit::put_setting(&file, setting, value.as_ref())?;
                }
                // A runtime value would hide what the files now say.
                if let Some(client) = reach(&self.local.files) {
                    client.ask_about::<ops::UnsetSetting>(key, &Persist::default())?;
                    if persist.is_some() && !setting.hot {
                        output::warn("the running daemon keeps its value until `mcpx stop`");
                    }
                }
                self.local.sources.rediscover();
                seen_from(&self.local, &[setting], None)?.remove(0)
            }
        };
        self.format.show(&row, |row| {
            format!("{key} = {} ({})", Setting::spell(&row.value), row.source)
        })
    }
}

fn pairs(words: &[String]) -> Result<BTreeMap<String, String>> {
    let pair = |word: &String| {
        arguments::split_pair(word).map(|(name, value)| (name.to_owned(), value.to_owned()))
    };
    words.iter().map(pair).collect()
}

/// Settings by the usual precedence among the files, this command and the running daemon, whose
/// values are `held`. No daemon is started, since that would act on them.
fn seen_from(
    local: &Local,
    wanted: &[&Setting],
    held: Option<Vec<SettingValue>>,
) -> Result<Vec<SettingValue>> {
    let mut settings = match (local.sources.load(), &held) {
        (Ok(config), None) => {
            config.warnings.iter().for_each(output::warn);
            config.settings
        }
        (Err(error), None) => return Err(error.into()),
        // The daemon has warned of a broken file, and holds the last good values.
        (loaded, Some(_)) => loaded.unwrap_or_default().settings,
    };
    for row in held.iter().flatten() {
        if let (Ok(setting), Some(source)) = (Setting::find(&row.key), Source::named(&row.source))
            && source > settings.show(setting).1
        {
            settings
                .set(setting, &row.value, source)
                .map_err(Error::failure)?;
        }
    }
    settings.overlay(&local.given);
    Ok(wanted
        .iter()
        .map(|setting| describe_setting(setting, &settings))
        .collect())
}
