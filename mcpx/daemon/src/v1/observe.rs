//! The ops that tell what has happened.

use axum::http::StatusCode;
use mcpx_api::*;
use mcpx_config::setting;

use super::Answer;
use crate::context::Context;
use crate::failure::Failure;

pub(super) async fn log(context: Context, query: LogQuery) -> Answer<Log> {
    let limit = query
        .limit
        .unwrap_or_else(|| context.caller.settings.count(setting::LOG_QUERY_LIMIT));
    // The log knows a server by its namespace, and also holds servers that are gone.
    let namespace_of = |name: String| {
        context
            .upstream(&name)
            .map_or(name, |found| found.config.namespace.clone())
    };
    let server = query.server.map(namespace_of);
    match context
        .daemon
        .store
        .latest(server, query.failed, limit)
        .await
    {
        Ok(records) => Ok(Log { records }),
        Err(error) => Err(Failure::new(StatusCode::INTERNAL_SERVER_ERROR, error)),
    }
}
