//! Routes `/v1` from the op table.

mod admin;
mod artifacts;
mod calls;
mod doctor;
mod exec;
mod jobs;
mod observe;
mod path;
mod recipes;
mod registry;
mod settings;

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::http::{Method, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use coverage_ledger_probe as probe;
use mcpx_api::{DEBUG_HEADER, ErrorCode, Op, SESSION_HEADER, ops};
use mcpx_wire::{Frame, Object, blocking};
use serde::Serialize;
use tracing::{Instrument, debug, debug_span};

use self::admin::*;
use self::artifacts::*;
use self::calls::*;
use self::doctor::*;
use self::exec::*;
use self::jobs::*;
use self::observe::*;
use self::path::Handler;
use self::recipes::*;
use self::registry::*;
use self::settings::*;
use crate::access::{self, Permission};
use crate::daemon::Daemon;
use crate::failure::Failure;
use crate::gateway::Gateway;
use crate::http::{self, header};
use crate::trace::Collector;

type Answer<T> = Result<T, Failure>;

pub(crate) fn routes(daemon: Arc<Daemon>) -> Router {
    macro_rules! route {
        ($($op:ident, $name:ident: $method:ident $path:literal ($request:ty) -> $response:ty, $access:ident, $summary:literal;)*) => {
            Router::new()$(.route($path, on(MethodFilter::$method, |State(daemon), request| {
                serve::<ops::$op, _, _>(daemon, request, $name)
            })))*
        };
    }
    mcpx_api::with_ops!(route)
        .fallback(async |uri: Uri| {
            let cause = format!("no route {}; /v1/openapi.json lists them", uri.path());
            Failure::not_found(cause)
        })
        .method_not_allowed_fallback(async |method: Method, uri: Uri| {
            let cause = format!("{} does not take {method}", uri.path());
            Failure::new(ErrorCode::MethodNotAllowed, cause)
        })
        .with_state(daemon)
}

/// What the handler of an op whose response is `T` may give.
trait Answering<T> {
    fn into_reply(self) -> Response;
}

impl<T: Serialize> Answering<T> for T {
    fn into_reply(self) -> Response {
        http::json(&self)
    }
}

/// A stream, or a body that its handler has written.
struct Verbatim(Response);

impl<T> Answering<T> for Verbatim {
    fn into_reply(self) -> Response {
        self.0
    }
}

fn empty_reply<O: Op>() -> Response {
    match mcpx_api::media_types::<O::Response>().swap_remove(0) {
        media if media == mcpx_api::JSON => http::json(&O::Response::default()),
        media => ([(CONTENT_TYPE, media)], "").into_response(),
    }
}

/// Serves one request in a span, whose events go back to an owner who asks for them.
async fn serve<O: Op, Given: Answering<O::Response>, Path>(
    daemon: Arc<Daemon>,
    request: Request,
    handler: impl Handler<Path, O::Request, Given>,
) -> Response {
    let (head, body) = request.into_parts();
    let is_traced =
        header(&head.headers, DEBUG_HEADER) == Some("1") && access::bearer_of(&head).is_none();
    let session = || header(&head.headers, SESSION_HEADER);
    let op = O::ROUTE.id;
    let new_span = || debug_span!("request", surface = "v1", op, session = session());
    let collector = is_traced.then(|| Collector::start(new_span));
    let span = collector.as_ref().map_or_else(new_span, Collector::span);
    let answer = dispatch::<O, _, _>(daemon, &head, body, handler).instrument(span);
    let mut response = answer.await.into_response();
    if let Some(collector) = collector {
        let events = collector.finish();
        response.headers_mut().insert(DEBUG_HEADER, events);
    }
    response
}

async fn dispatch<O: Op, Given: Answering<O::Response>, Path>(
    daemon: Arc<Daemon>,
    head: &Parts,
    body: Body,
    handler: impl Handler<Path, O::Request, Given>,
) -> Answer<Response> {
    let entry = probe::entry("op", O::ROUTE.id);
    // Asked first, so that the ledger ties the fields to this request and to its outcome.
    let is_hollow = entry.is_hollow();
    let accepted = accept::<O>(daemon, head, body).await;
    let (gateway, request) = accepted.inspect_err(|_| entry.refused())?;
    if is_hollow {
        return Ok(empty_reply::<O>());
    }
    // Whoever asks for health may have no token, and warnings name files.
    let warnings = (O::ROUTE.id != ops::GetHealth::ROUTE.id).then(|| gateway.warning_headers());
    let store = acknowledges(&O::ROUTE).then(|| gateway.daemon.store.clone());
    let answer = handler.call(gateway, &O::ROUTE, head, request).await;
    if let Some(store) = store {
        store.settle().await;
    }
    let code = answer.as_ref().err().map(|failure| failure.code);
    debug!(error = code.map(tracing::field::debug), "the request ended");
    entry.outcome(answer.is_ok());
    let reply = answer.map(Answering::into_reply);
    Ok((warnings.unwrap_or_default(), reply).into_response())
}

/// Whether a route reports on tasks or questions, which must be stored first to outlive a crash.
fn acknowledges(route: &mcpx_api::Route) -> bool {
    let section = route.path.split('/').nth(2);
    matches!(section, Some("ask" | "elicit" | "tasks"))
}

async fn accept<O: Op>(
    daemon: Arc<Daemon>,
    head: &Parts,
    body: Body,
) -> Answer<(Gateway, O::Request)> {
    let bearer = access::bearer_of(head);
    let path = http::decode(head.uri.path());
    access::decide(bearer.as_deref(), Permission::Op(&O::ROUTE, &path))
        .inspect_err(|refusal| debug!(%refusal, "access denied"))?;
    let _busy = daemon.activity.begin();
    probe::input::<O::Request>();
    let request = if O::ROUTE.has_body() {
        let Frame::Whole(bytes) = http::read_body(body).await? else {
            return Err(Failure::new(ErrorCode::TooLarge, mcpx_wire::too_large()));
        };
        blocking::if_large(bytes.len(), || {
            mcpx_wire::check_depth(&bytes).map_err(Failure::invalid)?;
            serde_json::from_slice(if bytes.is_empty() { b"{}" } else { &bytes })
                .map_err(|error| Failure::invalid(format!("bad request body: {error}")))
        })?
    } else {
        http::query(&head.uri)?
    };
    let mut gateway = Gateway::new(daemon, head).await?;
    let config = &gateway.daemon.config.sources;
    debug!(
        pid = std::process::id(),
        config = ?config.paths(),
        token = gateway.caller.token,
        "the daemon accepted the request"
    );
    // The queue stands in for the caller.
    let modes = serde_json::json!({ "form": {}, "url": {} });
    gateway.caller.capabilities = Object::new().with("elicitation", &modes);
    Ok((gateway, request))
}
