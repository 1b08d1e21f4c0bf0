//! Routes `/v1` from the op table.

mod admin;
mod artifacts;
mod calls;
mod doctor;
mod exec;
pub(crate) mod observe;
mod registry;
mod session;
pub(crate) mod settings;
mod waiting;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use coverage_ledger_probe as probe;
use mcpx_api::{Op, ops};
use mcpx_wire::{Frame, Object, blocking};
use percent_encoding::percent_decode_str;
use serde::Serialize;

use self::admin::*;
use self::artifacts::*;
use self::calls::*;
use self::doctor::*;
use self::exec::*;
use self::observe::*;
use self::registry::*;
use self::session::*;
use self::settings::*;
use self::waiting::*;
use crate::access::{self, Need};
use crate::context::Context;
use crate::diagnose::diagnose;
use crate::failure::Failure;
use crate::http;
use crate::mcp::complete;
use crate::recipes::{intent, recipe, recipes, run_recipe, save_recipe};
use crate::server::Daemon;

type Answer<T> = Result<T, Failure>;

pub(crate) fn routes() -> Router<Arc<Daemon>> {
    macro_rules! route {
        ($($op:ident, $name:ident: $method:ident $path:literal ($request:ty) -> $response:ty, $summary:literal;)*) => {
            Router::new()$(.route($path, on(MethodFilter::$method, |State(daemon), request| {
                dispatch::<ops::$op, _, _>(daemon, request, $name)
            })))*
        };
    }
    mcpx_api::with_ops!(route)
        .fallback(async |uri: Uri| {
            Failure::not_found(format!(
                "no route {}; /v1/openapi.json lists them",
                uri.path()
            ))
        })
        .method_not_allowed_fallback(async |method: Method, uri: Uri| {
            Failure::new(
                StatusCode::METHOD_NOT_ALLOWED,
                format!("{} does not take {method}", uri.path()),
            )
        })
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

/// A stream, or a body that is no JSON.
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

async fn dispatch<
    O: Op,
    Given: Answering<O::Response>,
    Handling: Future<Output = Answer<Given>>,
>(
    daemon: Arc<Daemon>,
    request: Request,
    handler: impl FnOnce(Context, O::Request) -> Handling,
) -> Answer<Response> {
    let entry = probe::entry("op", O::ROUTE.id);
    // Asked first, so that the ledger ties the fields to this request and to its outcome.
    let is_hollow = entry.is_hollow();
    let (context, request) = accept::<O>(daemon, request)
        .await
        .inspect_err(|_| entry.refused())?;
    if is_hollow {
        return Ok(empty_reply::<O>());
    }
    // Whoever asks for health may have no token, and warnings name files.
    let warnings = (O::ROUTE.id != ops::GetHealth::ROUTE.id).then(|| context.warning_headers());
    let store = acknowledges(&O::ROUTE).then(|| context.daemon.store.clone());
    let answer = handler(context, request).await;
    if let Some(store) = store {
        store.settle().await;
    }
    entry.outcome(answer.is_ok());
    Ok((
        warnings.unwrap_or_default(),
        answer.map(Answering::into_reply),
    )
        .into_response())
}

/// Whether it tells of tasks or questions. What it tells must be stored first, to outlive a crash.
fn acknowledges(route: &mcpx_api::Route) -> bool {
    matches!(
        route.path.split('/').nth(2),
        Some("ask" | "elicit" | "tasks")
    )
}

async fn accept<O: Op>(daemon: Arc<Daemon>, request: Request) -> Answer<(Context, O::Request)> {
    let (head, body) = request.into_parts();
    let bearer = access::bearer_of(&head);
    let path = percent_decode_str(head.uri.path()).decode_utf8_lossy();
    access::decide(bearer.as_deref(), Need::Op(&O::ROUTE, &path))?;
    let _busy = daemon.activity.begin();
    probe::input::<O::Request>();
    let request = if O::ROUTE.has_body() {
        let Frame::Whole(bytes) = http::read_body(body).await? else {
            return Err(Failure::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                mcpx_wire::too_large(),
            ));
        };
        blocking::if_large(bytes.len(), || {
            mcpx_wire::check_depth(&bytes).map_err(Failure::invalid)?;
            serde_json::from_slice(if bytes.is_empty() { b"{}" } else { &bytes })
                .map_err(|error| Failure::invalid(format!("bad request body: {error}")))
        })?
    } else {
        serde_urlencoded::from_str(head.uri.query().unwrap_or_default())
            .map_err(|error| Failure::invalid(format!("bad query: {error}")))?
    };
    let mut context = Context::new(daemon, &head).await?;
    // The queue stands in for the caller.
    let modes = serde_json::json!({ "form": {}, "url": {} });
    context.caller.capabilities = Object::new().with("elicitation", &modes);
    let parameters = [&mut context.subject, &mut context.action];
    for (parameter, (place, _)) in parameters.into_iter().zip(O::ROUTE.parameters()) {
        let segment = head.uri.path().split('/').nth(place).unwrap_or_default();
        *parameter = percent_decode_str(segment).decode_utf8_lossy().into_owned();
    }
    Ok((context, request))
}
