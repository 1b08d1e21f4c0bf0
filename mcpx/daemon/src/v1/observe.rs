//! The ops that tell what has happened.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use mcpx_api::*;
use mcpx_config::{setting, since};
use mcpx_store::{NewRecord, SqlError, Store};
use mcpx_upstream::{List, Upstream};
use mcpx_wire::to_json;

use super::{Answer, Verbatim};
use crate::access::{Need, Thing};
use crate::context::Context;
use crate::failure::Failure;
use crate::observe::prune;

/// Clients and proxies give up on a connection that stays silent.
pub(super) const MAX_SILENCE: Duration = Duration::from_secs(15);
/// A year, which keeps any sum of durations finite.
const MAX_DURATION_MS: f64 = 365.0 * 86_400_000.0;

pub(super) async fn log(context: Context, mut query: LogQuery) -> Answer<Log> {
    let (since, limit) = (since(query.since.as_deref())?, limit(&context, query.limit));
    query.kind = query.kind.as_deref().map(kinds).transpose()?;
    query.server = query.server.map(|name| namespace(&context, name));
    let only = context.keeps_to(Thing::Record);
    Ok(pruned(&context).records(query, since, limit, only).await?)
}

pub(super) async fn log_record(context: Context, record: OutsideRecord) -> Answer<Record> {
    if record.name.trim().is_empty() {
        return Err(Failure::invalid("a record needs a `name`"));
    }
    if (record.duration_ms).is_some_and(|it| !(0.0..=MAX_DURATION_MS).contains(&it)) {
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
    let appending = context.daemon.store.append_now(NewRecord {
        kind: match record.kind.unwrap_or_default() {
            RecordKind::Outside => "outside",
            RecordKind::Exec => "exec",
        },
        server: record.server,
        name: Some(record.name),
        duration_ms: record.duration_ms,
        failure,
        session: record.session.or_else(|| context.caller.session.clone()),
        token: context.caller.token.clone(),
        // A host may send the same variable with its own record as with that record's parts.
        parent: (record.parent.or_else(|| context.lineage.parent.clone()))
            .filter(|parent| Some(parent) != record.trace.as_ref()),
        trace: record.trace.filter(|trace| !trace.is_empty()),
    });
    Ok(appending.await?)
}

pub(super) async fn log_sql(context: Context, SqlQuery { query }: SqlQuery) -> Answer<SqlRows> {
    let time = context.caller.settings.get(setting::LOG_QUERY_TIMEOUT);
    let rows = pruned(&context).sql(query, limit(&context, None), time.duration());
    rows.await.map_err(|error| match error {
        SqlError::Refused(cause) => Failure::invalid(format!("bad query: {cause}")),
        SqlError::TooSlow => {
            let cause = format!("the query timed out after {time}; see logstore.queryTimeout");
            Failure::new(StatusCode::GATEWAY_TIMEOUT, cause)
        }
        SqlError::Store(error) => error.into(),
    })
}

pub(super) async fn stats(context: Context, query: StatsQuery) -> Answer<Stats> {
    let since = since(query.since.as_deref())?;
    let top = (query.top).unwrap_or_else(|| context.caller.settings.get(setting::STATS_TOP));
    let only = context.keeps_to(Thing::Record);
    Ok(pruned(&context).stats(query.view, since, top, only).await?)
}

pub(super) async fn history(context: Context, query: HistoryQuery) -> Answer<History> {
    let (since, limit) = (since(query.since.as_deref())?, limit(&context, query.limit));
    // Listing first brings the history up to what `ls` would show.
    let (asked, unknown) = match context.select(query.server.as_deref()) {
        Ok(upstreams) => (upstreams, None),
        Err(refusal) if refusal.status == StatusCode::FORBIDDEN => return Err(refusal),
        Err(unknown) => (Vec::new(), Some(unknown)),
    };
    let failures = context.gather(List::Tools, asked).await.failures();
    let store = &context.daemon.store;
    let shown = query.server.map(|name| namespace(&context, name));
    let configured = |namespace: &str| {
        (context.upstreams.iter())
            .find(|it| !it.config.disabled && it.config.namespace == namespace)
    };
    // An alias's tools are recorded under the server whose instances list them.
    let recorded = |name: &str| {
        configured(name)
            .map_or(name, |it| it.pool_namespace())
            .to_owned()
    };
    let server = shown.as_deref().map(recorded);
    if let Some(unknown) = unknown
        && store
            .history(server.clone(), None, None, 1)
            .await?
            .is_empty()
    {
        return Err(unknown);
    }
    // The limit counts only what is left after the filters.
    let is_whole = |it: &Upstream| it.config.tools.is_empty();
    let wanted = if context.has_all_tools() && context.upstreams.iter().all(is_whole) {
        limit.saturating_add(1)
    } else {
        u32::MAX
    };
    let mut changes = store.history(server, query.tool, since, wanted).await?;
    changes.retain_mut(|change| {
        if let Some(shown) = &shown {
            change.server.clone_from(shown);
        }
        configured(&change.server).is_none_or(|it| it.config.tools.allow(&change.tool))
    });
    changes.retain(|it| context.may(Need::Tool(&it.server, &it.tool)));
    let truncated = changes.len() > limit as usize;
    changes.drain(..changes.len().saturating_sub(limit as usize));
    Ok(History {
        changes,
        truncated,
        failures,
    })
}

pub(super) async fn events(context: Context, _: Nothing) -> Answer<Verbatim> {
    let after = context
        .lineage
        .last_event
        .as_deref()
        .map(str::parse)
        .transpose();
    let after = after.map_err(|_| Failure::invalid("Last-Event-ID is not an id that mcpx gave"))?;
    // The stream keeps the daemon from going idle, but not the servers of an old config running.
    let daemon = context.daemon.clone();
    let (reader, busy) = (daemon.store.events(after), daemon.activity.begin());
    // With this id, a reader that is cut off before its first event can still resume.
    let opening = format!("id: {}\n\n", reader.last());
    let is_shown = context.event_filter();
    let rest = stream::unfold((reader, is_shown), |(mut reader, is_shown)| async {
        let next = reader.next_that(is_shown.clone());
        let text = match tokio::time::timeout(MAX_SILENCE, next).await {
            Ok(event) => {
                let (name, data) = event?;
                format!(
                    "id: {}\nevent: {name}\ndata: {}\n\n",
                    reader.last(),
                    to_json(&data)
                )
            }
            Err(_) => ":\n\n".to_owned(),
        };
        Some((text, (reader, is_shown)))
    });
    let stopping = async move {
        daemon.until_stopping().await;
        drop(busy);
    };
    let texts = stream::iter([opening]).chain(rest.take_until(stopping));
    let headers = [
        (CONTENT_TYPE, "text/event-stream"),
        (CACHE_CONTROL, "no-cache"),
    ];
    let body = Body::from_stream(texts.map(Ok::<_, Infallible>));
    Ok(Verbatim((headers, body).into_response()))
}

/// As the store takes them: `all` alone, or with only commas between them.
fn kinds(given: &str) -> Answer<String> {
    let kinds = Vec::from_iter(given.split(',').map(str::trim));
    match kinds
        .iter()
        .find(|it| **it != "all" && !LOG_KINDS.contains(it))
    {
        Some(unknown) => Err(Failure::invalid(format!(
            "unknown kind `{unknown}`; give `all`, or some of {}",
            LOG_KINDS.join(", ")
        ))),
        None if kinds.contains(&"all") => Ok("all".to_owned()),
        None => Ok(kinds.join(",")),
    }
}

fn pruned(context: &Context) -> &Store {
    prune(&context.daemon, &context.caller.settings);
    &context.daemon.store
}

fn limit(context: &Context, given: Option<u32>) -> u32 {
    given.unwrap_or_else(|| context.caller.settings.get(setting::LOG_QUERY_LIMIT))
}

/// The store knows a server by its namespace, and also holds servers that are gone.
fn namespace(context: &Context, name: String) -> String {
    let found = context.upstream(&name);
    found.map_or(name, |found| found.config.namespace.clone())
}
