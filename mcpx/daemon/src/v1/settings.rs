//! The ops about settings and config files.

use std::fs;
use std::os::unix::net::UnixStream;
use std::path::Path;

use axum::http::StatusCode;
use mcpx_api::*;
use mcpx_config::{Definition, Sources, StateDir, describe_setting, edit, setting};
use mcpx_wire::blocking;
use serde_json::Value;

use super::Answer;
use super::admin::own_file;
use crate::context::Context;
use crate::failure::Failure;

pub(super) async fn resolve(_: Context, query: ResolveQuery) -> Answer<Resolved> {
    blocking::run(|| resolve_on_disk(&query))
}

fn resolve_on_disk(query: &ResolveQuery) -> Answer<Resolved> {
    let refuse = |cause: &str| Failure::invalid(format!("`{}` {cause}", query.dir));
    if !Path::new(&query.dir).is_absolute() {
        return Err(refuse("is not an absolute path"));
    }
    let directory = fs::canonicalize(&query.dir).ok().filter(|it| it.is_dir());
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

pub(super) async fn settings(context: Context, _: Nothing) -> Answer<SettingList> {
    let describe = |setting: &&Definition| describe_setting(setting, &context.caller.settings);
    Ok(SettingList {
        settings: setting::ALL.iter().map(describe).collect(),
    })
}

pub(super) async fn setting(context: Context, _: Nothing) -> Answer<SettingValue> {
    let setting = Definition::find(&context.subject).map_err(Failure::not_found)?;
    Ok(describe_setting(setting, &context.caller.settings))
}

pub(super) async fn set_setting(context: Context, change: SettingChange) -> Answer<SettingValue> {
    change_setting(&context, Some(&change.value), change.persist)
}

pub(super) async fn unset_setting(context: Context, request: Persist) -> Answer<SettingValue> {
    change_setting(&context, None, request.persist)
}

fn change_setting(
    context: &Context,
    value: Option<&Value>,
    persist: Option<Place>,
) -> Answer<SettingValue> {
    let setting = Definition::find(&context.subject).map_err(Failure::not_found)?;
    let config = &context.daemon.config;
    let checked = value.map(|it| setting.accept(it)).transpose();
    let checked = checked.map_err(Failure::invalid)?;
    (config.check_ceiling(setting, checked.as_ref(), persist.is_some()))
        .map_err(|cause| Failure::new(StatusCode::FORBIDDEN, cause))?;
    if persist.is_some() {
        let file = own_file(context, persist)?;
        blocking::run(|| edit::put_setting(&config.sources, &file, setting, value))?;
    }
    // A runtime value would hide the one just written to the file.
    config
        .set(setting, value.filter(|_| persist.is_none()))
        .map_err(Failure::invalid)?;
    Ok(describe_setting(setting, &config.current().settings))
}
