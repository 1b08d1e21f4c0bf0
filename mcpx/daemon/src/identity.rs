//! Reads who a caller is, and which profiles it wants, from its headers.

use axum::http::{HeaderMap, HeaderValue};
use mcpx_api::{
    ALL_PROFILES_HEADER, PARENT_SESSION_HEADER, PID_HEADER, PROFILE_HEADER, SESSION_HEADER,
    SKIP_DEFAULT_HEADER,
};
use mcpx_config::setting::Kind;
use mcpx_config::{Profiles, Server, check_profiles};
use mcpx_upstream::{Caller, Origin, Upstream};
use mcpx_wire::Rule;
use percent_encoding::percent_decode;

use crate::access::{Bearer, Need, decide};
use crate::live_config::Snapshot;

/// Hides from a caller the servers that its profiles do not select.
const SELECTED_ONLY: Rule = Rule("profiles.selected-only");
pub(crate) const RULES: [Rule; 1] = [SELECTED_ONLY];

pub(crate) fn caller(
    headers: &HeaderMap,
    config: &Snapshot,
    bearer: Option<&Bearer>,
) -> Result<Caller, String> {
    let bytes = |name| {
        let value = headers.get(name).filter(|value| !value.is_empty());
        value.map(HeaderValue::as_bytes)
    };
    let text = |name| bytes(name).map(decode);
    let is_on = |name| match text(name).map(|text| Kind::Switch.parse(&text)) {
        Some(Err(cause)) => Err(format!("{name}: {cause}")),
        parsed => Ok(parsed == Some(Ok(true.into()))),
    };
    let lists = headers.get_all(PROFILE_HEADER).into_iter();
    let names = lists.flat_map(|list| list.as_bytes().split(|byte| *byte == b','));
    let names = names.map(|name| decode(name).trim().to_owned());
    let mut caller = Caller::new(config.settings.clone(), text(SESSION_HEADER));
    caller.token = bearer.map(|it| it.id().to_owned());
    caller.origin = Origin {
        parent_session: text(PARENT_SESSION_HEADER),
        pid: text(PID_HEADER).as_deref().map(pid).transpose()?,
    };
    caller.profiles = Profiles {
        names: names.filter(|name| !name.is_empty()).collect(),
        skip_default: is_on(SKIP_DEFAULT_HEADER)?,
        all: is_on(ALL_PROFILES_HEADER)?,
    };
    let is_known = |it: &&Upstream| decide(bearer, Need::Server(&it.config.namespace)).is_ok();
    let known = config.upstreams.iter().filter(is_known);
    check_profiles(&caller.profiles.names, known.map(|it| &it.config))
        .map_err(|it| it.to_string())?;
    Ok(caller)
}

pub(crate) fn is_hidden_from(caller: &Caller, server: &Server) -> bool {
    SELECTED_ONLY.refuses(!caller.profiles.select(server))
}

pub(crate) fn how_to_select(server: &Server) -> String {
    let remedy = match server.profiles.first() {
        Some(profile) => format!("add `--profile {profile}`"),
        None if server.is_default => "leave out `--skip-default`".to_owned(),
        None => "add `--all-profiles`".to_owned(),
    };
    format!("server `{}` is not selected; {remedy}", server.name)
}

fn decode(bytes: &[u8]) -> String {
    percent_decode(bytes).decode_utf8_lossy().into_owned()
}

fn pid(text: &str) -> Result<u32, String> {
    let pid = text.parse().ok().filter(|pid| *pid > 0);
    pid.ok_or_else(|| format!("{PID_HEADER}: `{text}` is not a process id"))
}
