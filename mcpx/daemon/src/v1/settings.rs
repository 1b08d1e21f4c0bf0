//! The ops about settings and config files.

use std::borrow::Cow;
use std::fs;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::LazyLock;

use mcpx_api::*;
use mcpx_config::{Definition, Settings, Sources, StateDir, describe_setting, edit, setting};
use mcpx_wire::{Json, Object, blocking, to_json};
use serde_json::Value;

use super::admin::own_file;
use super::path::Id;
use super::{Answer, Verbatim};
use crate::failure::Failure;
use crate::gateway::Gateway;
use crate::http;

pub(super) async fn resolve(_: Gateway, query: ResolveQuery) -> Answer<Resolved> {
    blocking::run(|| resolve_on_disk(&query))
}

fn resolve_on_disk(query: &ResolveQuery) -> Answer<Resolved> {
    let refuse = |cause: &str| Failure::invalid(format!("`{}` {cause}", query.dir));
    if !Path::new(&query.dir).is_absolute() {
        return Err(refuse("is not an absolute path"));
    }
    let directory = fs::canonicalize(&query.dir).ok();
    let directory = directory.filter(|path| path.is_dir());
    let sources = Sources::at(directory.ok_or_else(|| refuse("is not a directory"))?);
    let socket = StateDir::locate()?.daemon_for(&sources)?.socket;
    let endpoint = sources.settings().get(setting::DAEMON_ENDPOINT);
    Ok(Resolved {
        dir: sources.directory().display().to_string(),
        config_files: sources.paths(),
        running: UnixStream::connect(&socket).is_ok(),
        socket: socket.display().to_string(),
        endpoint: endpoint.map(|endpoint| endpoint.to_string()),
    })
}

/// Each local script asks for this list, so the rows of defaults are written only once.
pub(super) async fn settings(gateway: Gateway, _: Nothing) -> Answer<Verbatim> {
    fn row(setting: &Definition, settings: &Settings) -> Json {
        to_json(&describe_setting(setting, settings))
    }
    static DEFAULTS: LazyLock<Vec<Json>> = LazyLock::new(|| {
        let all = setting::ALL.iter();
        all.map(|setting| row(setting, &Settings::default()))
            .collect()
    });
    let in_force = &gateway.caller.settings;
    let rows = setting::ALL.iter().zip(&*DEFAULTS);
    let rows = rows.map(|(setting, default)| match in_force.is_given(setting) {
        true => Cow::Owned(row(setting, in_force)),
        false => Cow::Borrowed(default),
    });
    let list = Object::new().with("settings", &rows.collect::<Vec<_>>());
    Ok(Verbatim(http::json(&list)))
}

pub(super) async fn setting(gateway: Gateway, Id(key): Id, _: Nothing) -> Answer<SettingValue> {
    let setting = Definition::find(&key).map_err(Failure::not_found)?;
    Ok(describe_setting(setting, &gateway.caller.settings))
}

pub(super) async fn set_setting(
    gateway: Gateway,
    Id(key): Id,
    change: SettingChange,
) -> Answer<SettingValue> {
    change_setting(&gateway, &key, Some(&change.value), change.persist)
}

pub(super) async fn unset_setting(
    gateway: Gateway,
    Id(key): Id,
    request: Persist,
) -> Answer<SettingValue> {
    change_setting(&gateway, &key, None, request.persist)
}

fn change_setting(
    gateway: &Gateway,
    key: &str,
    value: Option<&Value>,
    persist: Option<Place>,
) -> Answer<SettingValue> {
    let setting = Definition::find(key).map_err(Failure::not_found)?;
    let config = &gateway.daemon.config;
    let checked = value.map(|value| setting.accept(value)).transpose();
    let checked = checked.map_err(Failure::invalid)?;
    config.check_ceiling(setting, checked.as_ref(), persist.is_some())?;
    if persist.is_some() {
        let file = own_file(gateway, persist)?;
        blocking::run(|| edit::put_setting(&config.sources, &file, setting, value))?;
    }
    // A runtime value would hide the one just written to the file.
    config.set(setting, value.filter(|_| persist.is_none()))?;
    Ok(describe_setting(setting, &config.current().settings))
}
