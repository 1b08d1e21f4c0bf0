//! The ops on the log, statistics, history and events.

use futures_util::{StreamExt, stream};
use mcpx_api::*;
use mcpx_config::{setting, since};
use mcpx_store::{NewRecord, SqlError, Store};
use mcpx_upstream::{List, Upstream};
use mcpx_wire::to_json;

use super::path::LastEventId;
use super::{Answer, Verbatim};
use crate::access::{Owned, Permission};
use crate::failure::Failure;
use crate::gateway::Gateway;
use crate::http::{self, EVENT_STREAM, KEEP_ALIVE, MAX_SILENCE};

/// A year, which keeps any sum of durations finite.
const MAX_DURATION_MS: f64 = 365.0 * 86_400_000.0;

pub(super) async fn log(gateway: Gateway, mut query: LogQuery) -> Answer<Log> {
    let until = since(query.until.as_deref()).map_err(Failure::invalid)?;
    let since = since(query.since.as_deref()).map_err(Failure::invalid)?;
    let limit = limit(&gateway, query.limit);
    query.kind = query.kind.as_deref().map(kinds).transpose()?;
    query.server = query.server.map(|name| namespace(&gateway, name));
    let only = gateway.token_filter(Owned::Record);
    Ok(pruned(&gateway)
        .records(query, since, until, limit, only)
        .await?)
}

pub(super) async fn log_record(gateway: Gateway, record: OutsideRecord) -> Answer<Record> {
    if record.name.trim().is_empty() {
        return Err(Failure::invalid("a record needs a `name`"));
    }
    if !(0.0..=MAX_DURATION_MS).contains(&record.duration_ms.unwrap_or_default()) {
        return Err(Failure::invalid("`durationMs` must be from 0 to a year"));
    }
    let failure = match (record.ok, record.message) {
        (Some(true), Some(_)) => {
            let cause = "`message` is the cause of a failure, so `ok` cannot be true";
            return Err(Failure::invalid(cause));
        }
        (Some(false), None) => Some("it failed".to_owned()),
        (_, message) => message,
    };
    let appending = gateway.daemon.store.append_now(NewRecord {
        kind: match record.kind.unwrap_or_default() {
            RecordKind::Outside => "outside",
            RecordKind::Exec => "exec",
        },
        server: record.server,
        name: Some(record.name),
        duration_ms: record.duration_ms,
        failure,
        session: record.session.or_else(|| gateway.caller.session.clone()),
        // A host may send the same variable with its own record as with that record's parts.
        parent: (record.parent.or_else(|| gateway.parent_trace.clone()))
            .filter(|parent| Some(parent) != record.trace.as_ref()),
        trace: record.trace.filter(|trace| !trace.is_empty()),
        ..gateway.blank_record()
    });
    Ok(appending.await?)
}

pub(super) async fn log_sql(gateway: Gateway, SqlQuery { query }: SqlQuery) -> Answer<SqlRows> {
    let time = gateway.caller.settings.get(setting::LOG_QUERY_TIMEOUT);
    let rows = pruned(&gateway).sql(query, limit(&gateway, None), time.duration());
    rows.await.map_err(|error| match error {
        SqlError::Refused(cause) => Failure::invalid(format!("bad query: {cause}")),
        SqlError::TooSlow => {
            let cause = format!("the query timed out after {time}; see logstore.queryTimeout");
            Failure::new(ErrorCode::Timeout, cause)
        }
        SqlError::Store(error) => error.into(),
    })
}

pub(super) async fn stats(gateway: Gateway, query: StatsQuery) -> Answer<Stats> {
    let since = since(query.since.as_deref()).map_err(Failure::invalid)?;
    let usual = || gateway.caller.settings.get(setting::STATS_TOP);
    let top = query.top.unwrap_or_else(usual);
    let only = gateway.token_filter(Owned::Record);
    Ok(pruned(&gateway).stats(query.view, since, top, only).await?)
}

pub(super) async fn history(gateway: Gateway, query: HistoryQuery) -> Answer<History> {
    let since = since(query.since.as_deref()).map_err(Failure::invalid)?;
    let limit = limit(&gateway, query.limit);
    // Listing first brings the history up to what `ls` would show.
    let (asked, unknown) = match gateway.select(query.server.as_deref()) {
        Ok(upstreams) => (upstreams, None),
        Err(refusal) if refusal.code == ErrorCode::Forbidden => return Err(refusal),
        Err(unknown) => (Vec::new(), Some(unknown)),
    };
    let catalog = gateway.catalog();
    let failures = catalog.gather(List::Tools, asked).await.failures();
    let store = &gateway.daemon.store;
    let shown = query.server.map(|name| namespace(&gateway, name));
    let configured = |namespace: &str| {
        let mut upstreams = gateway.upstreams.iter();
        upstreams.find(|Upstream { config, .. }| !config.disabled && config.namespace == namespace)
    };
    // An alias's tools are recorded under the server whose instances list them.
    let recorded = |name: &str| {
        let pool = configured(name).map_or(name, |upstream| upstream.pool_namespace());
        pool.to_owned()
    };
    let server = shown.as_deref().map(recorded);
    if let Some(unknown) = unknown {
        let any = store.history(server.clone(), None, None, 1).await?;
        if any.is_empty() {
            return Err(unknown);
        }
    }
    // The limit counts only what is left after the filters.
    let is_whole = |upstream: &Upstream| upstream.config.tools.is_empty();
    let wanted = if gateway.has_all_tools() && gateway.upstreams.iter().all(is_whole) {
        limit.saturating_add(1)
    } else {
        u32::MAX
    };
    let mut changes = store.history(server, query.tool, since, wanted).await?;
    changes.retain_mut(|change| {
        if let Some(shown) = &shown {
            change.server.clone_from(shown);
        }
        configured(&change.server).is_none_or(|upstream| upstream.config.tools.allow(&change.tool))
    });
    changes.retain(|change| gateway.may(Permission::Tool(&change.server, &change.tool)));
    let truncated = changes.len() > limit as usize;
    changes.drain(..changes.len().saturating_sub(limit as usize));
    Ok(History {
        changes,
        truncated,
        failures,
    })
}

pub(super) async fn events(gateway: Gateway, last: LastEventId, _: Nothing) -> Answer<Verbatim> {
    let after = last.0.as_deref().map(str::parse).transpose();
    let after = after.map_err(|_| Failure::invalid("Last-Event-ID is not an id that mcpx gave"))?;
    // The stream keeps the daemon from going idle, but not the servers of an old config running.
    let daemon = gateway.daemon.clone();
    let (reader, busy) = (daemon.store.events(after), daemon.activity.begin());
    // With this id, a reader that is cut off before its first event can still resume.
    let opening = format!("id: {}\n\n", reader.last());
    let is_shown = gateway.event_filter();
    let rest = stream::unfold((reader, is_shown), |(mut reader, is_shown)| async {
        let next = reader.next_that(is_shown.clone());
        let text = match tokio::time::timeout(MAX_SILENCE, next).await {
            Ok(event) => {
                let (name, data) = event?;
                let (id, data) = (reader.last(), to_json(&data));
                format!("id: {id}\nevent: {name}\ndata: {data}\n\n")
            }
            Err(_) => KEEP_ALIVE.to_owned(),
        };
        Some((text, (reader, is_shown)))
    });
    let stopping = async move {
        daemon.until_stopping().await;
        drop(busy);
    };
    let texts = stream::iter([opening]).chain(rest.take_until(stopping));
    Ok(Verbatim(http::streamed(EVENT_STREAM, texts)))
}

/// Normalizes a list of kinds for the store: `all` alone, or with only commas between them.
fn kinds(given: &str) -> Answer<String> {
    let kinds: Vec<_> = given.split(',').map(str::trim).collect();
    let is_unknown = |kind: &&str| *kind != "all" && !LOG_KINDS.contains(kind);
    match kinds.iter().copied().find(is_unknown) {
        Some(unknown) => Err(Failure::invalid(format!(
            "unknown kind `{unknown}`; give `all`, or some of {}",
            LOG_KINDS.join(", ")
        ))),
        None if kinds.contains(&"all") => Ok("all".to_owned()),
        None => Ok(kinds.join(",")),
    }
}

fn pruned(gateway: &Gateway) -> &Store {
    gateway.daemon.prune_log(&gateway.caller.settings);
    &gateway.daemon.store
}

fn limit(gateway: &Gateway, given: Option<u32>) -> u32 {
    given.unwrap_or_else(|| gateway.caller.settings.get(setting::LOG_QUERY_LIMIT))
}

/// The namespace by which the store knows a server, or the name itself if the server is gone.
fn namespace(gateway: &Gateway, name: String) -> String {
    let found = gateway.upstream(&name);
    found.map_or(name, |found| found.config.namespace.clone())
}
