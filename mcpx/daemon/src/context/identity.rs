//! Reads who a caller is, and which profiles and settings it wants, from its headers.

use axum::http::HeaderMap;
use mcpx_api::{
    ALL_PROFILES_HEADER, PARENT_SESSION_HEADER, PID_HEADER, PROFILE_HEADER, SESSION_HEADER,
    SETTINGS_HEADER, SKIP_DEFAULT_HEADER,
};
use mcpx_config::setting::Kind;
use mcpx_config::{Definition, Profiles, Scope, Server, Settings, Source, check_profiles};
use mcpx_upstream::Caller;
use mcpx_wire::{Rule, rule};
use serde_json::{Map, Value};

use crate::access::{Bearer, Permission, decide};
use crate::config::Snapshot;
use crate::failure::{Failure, Result};
use crate::http::{decode, header, header_value};

/// Hides from a caller the servers that its profiles do not select.
pub(super) const SELECTED_ONLY: Rule = rule!("profiles.selected-only");

pub(super) fn caller(
    headers: &HeaderMap,
    config: &mut Snapshot,
    bearer: Option<&Bearer>,
) -> Result<Caller> {
    if let Some(text) = header(headers, SETTINGS_HEADER) {
        apply_settings(text, &mut config.settings, bearer)?;
    }
    let text = |name| {
        let value = header_value(headers, name);
        value.map(decode).filter(|text| !text.is_empty())
    };
    let is_on = |name| match text(name).map(|text| Kind::Switch.parse(&text)) {
        Some(Err(cause)) => Err(Failure::invalid(format!("{name}: {cause}"))),
        parsed => Ok(parsed == Some(Ok(true.into()))),
    };
    let lists = headers.get_all(PROFILE_HEADER).into_iter();
    let names = lists.flat_map(|list| list.as_bytes().split(|byte| *byte == b','));
    let names = names.map(|name| decode(name).trim().to_owned());
    let mut caller = Caller::new(config.settings.clone(), text(SESSION_HEADER));
    caller.token = bearer.map(|bearer| bearer.id().to_owned());
    caller.origin.parent_session = text(PARENT_SESSION_HEADER);
    caller.origin.pid = text(PID_HEADER).as_deref().map(pid).transpose()?;
    caller.profiles = Profiles {
        names: names.filter(|name| !name.is_empty()).collect(),
        skip_default: is_on(SKIP_DEFAULT_HEADER)?,
        all: is_on(ALL_PROFILES_HEADER)?,
    };
    let servers = config.upstreams.iter().map(|upstream| &upstream.config);
    let is_known = |server: &&Server| decide(bearer, Permission::Server(&server.namespace)).is_ok();
    check_profiles(&caller.profiles.names, servers.filter(is_known)).map_err(Failure::invalid)?;
    Ok(caller)
}

pub(super) fn is_hidden_from(caller: &Caller, server: &Server) -> bool {
    SELECTED_ONLY.refuses(!caller.profiles.select(server))
}

pub(super) fn how_to_select(server: &Server, is_mcp: bool) -> String {
    let remedy = match server.profiles.first() {
        _ if is_mcp => "only the user can add it to this host's profiles".to_owned(),
        Some(profile) => format!("add `--profile {profile}`"),
        None if server.is_default => "leave out `--skip-default`".to_owned(),
        None => "add `--all-profiles`".to_owned(),
    };
    format!("server `{}` is not selected; {remedy}", server.name)
}

fn pid(text: &str) -> Result<u32> {
    let pid = text.parse().ok().filter(|pid| *pid > 0);
    pid.ok_or_else(|| Failure::invalid(format!("{PID_HEADER}: `{text}` is not a process id")))
}

/// Applies the settings that a request brings.
///
/// A setting of the whole daemon may be sent too, but only with the value that it has, so that
/// what a caller asks for is never silently dropped.
fn apply_settings(text: &str, settings: &mut Settings, bearer: Option<&Bearer>) -> Result<()> {
    let given: Map<String, Value> = serde_json::from_str(text).map_err(|error| {
        Failure::invalid(format!("X-Mcpx-Settings must be a JSON object: {error}"))
    })?;
    for (key, value) in &given {
        let setting = Definition::find(key).map_err(Failure::invalid)?;
        if !setting.scope.reaches_daemon() {
            setting.check_runtime()?;
        }
        let checked = setting.accept(value).map_err(Failure::invalid)?;
        decide(bearer, Permission::Setting(setting, &checked, settings))?;
        if setting.scope == Scope::Call {
            settings.set(setting, value, Source::Request)?;
        } else if !settings.has(setting, &checked) {
            let cause = setting.describe_mismatch(&settings.show(setting).0);
            return Err(Failure::invalid(cause));
        }
    }
    Ok(())
}
