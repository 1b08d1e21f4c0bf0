//! The ledger's hook, which it compiles into axum as the module `routing::ledger`.
//!
//! A router names the op of each request, and [`Guarded`] stands just before the handler. So a hollow
//! op still passes through the program's middleware.

use std::any::Any;
use std::cell::Cell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::future::{self, Future};
use std::panic::Location;
use std::pin::Pin;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::task::{ready, Context, Poll};

use axum_core::extract::Request;
use axum_core::response::{IntoResponse, Response};
use coverage_ledger_runtime::hooks;
use coverage_ledger_runtime::hooks::routes::{self, Answer, Call, Live};
use coverage_ledger_runtime::Declaration;
use http::header::{HeaderName, CONTENT_TYPE, LOCATION};
use http::{Extensions, HeaderValue, Method, StatusCode};
use http_body_util::BodyExt;
use tower_service::Service;

use super::path_router::{path_for_nested_route, PathRouter};
use super::{Endpoint, MethodRouter, RouteId, Router, NEST_TAIL_PARAM};
use crate::body::{Body, HttpBody};

/// The method of a route that takes them all.
pub(super) const ANY: &str = "ANY";

/// Where each method and path was routed.
pub(super) type Origins = HashMap<(&'static str, String), &'static Location<'static>>;

thread_local! {
    /// The caller of `Router::route`, until the route is added.
    pub(super) static CALLER: Cell<Option<&'static Location<'static>>> = const { Cell::new(None) };
}

/// In a request's extensions: its op, until the handler is reached.
#[derive(Clone)]
struct Op(String);

/// In a request's extensions: the path under which an outer router has nested a service.
#[derive(Clone)]
struct Prefix(String);

/// `HEAD` counts as `GET`.
fn methods<S: Clone>(router: &MethodRouter<S>) -> BTreeSet<&'static str> {
    let routed = router
        .routed()
        .into_iter()
        .filter(|(_, is_routed)| *is_routed);
    routed.map(|(method, _)| method).collect()
}

impl<S: Clone, const IS_FALLBACK: bool> PathRouter<S, IS_FALLBACK> {
    pub(super) fn note_route(&mut self, path: &str, router: &MethodRouter<S>) {
        if let Some(caller) = CALLER.take() {
            let origins = methods(router).into_iter();
            let origins = origins.map(|method| ((method, path.to_owned()), caller));
            Arc::make_mut(&mut self.node).origins.extend(origins);
        }
    }

    /// For a router that is nested or merged into this one.
    pub(super) fn adopt_origins(&mut self, prefix: &str, inner: &Self) {
        for ((method, path), origin) in &inner.node.origins {
            let origins = &mut Arc::make_mut(&mut self.node).origins;
            origins.insert((method, joined(prefix, path)), origin);
        }
    }

    /// Lists the ops of a router that is whole, since it is served.
    pub(super) fn declare(&self, prefix: &str) {
        static DECLARED: LazyLock<Mutex<HashSet<(usize, String)>>> = LazyLock::new(Mutex::default);
        let mut declared = DECLARED.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (Arc::as_ptr(&self.node) as usize, prefix.to_owned());
        if !routes::are_guarded() || !declared.insert(key) {
            return;
        }
        // Held for good, so that no other router takes its address.
        std::mem::forget(self.node.clone());
        let mut ops = BTreeSet::new();
        for (id, path) in &self.node.route_id_to_path {
            if let Some(Endpoint::MethodRouter(router)) = self.routes.get(id) {
                ops.extend(methods(router).into_iter().map(|method| {
                    let origin = self.node.origins.get(&(method, path.to_string()));
                    (
                        format!("{method} {}", joined(prefix, path)),
                        origin.copied(),
                    )
                }));
            }
        }
        let declare = |(op, origin): &(String, _)| Declaration::new("op", op).at(*origin);
        hooks::discover(&ops, || ops.iter().map(declare).collect());
    }

    /// Names the op of a request, if its path matches.
    pub(super) fn note_request(&self, request: Request) -> Request {
        let (mut head, body) = request.into_parts();
        let found = self.node.inner.at(head.uri.path()).map(|it| *it.value);
        if let (Ok(id), true) = (found, !IS_FALLBACK && routes::are_guarded()) {
            self.note_match(id, &head.method, &mut head.extensions);
        }
        Request::from_parts(head, body)
    }

    fn note_match(&self, id: RouteId, method: &Method, extensions: &mut Extensions) {
        let prefix = extensions.get::<Prefix>().map_or("", |it| &it.0);
        self.declare(prefix);
        let path = joined(prefix, &self.node.route_id_to_path[&id]);
        match &self.routes[&id] {
            Endpoint::MethodRouter(router) => {
                let wanted = if method == Method::HEAD {
                    "GET"
                } else {
                    method.as_str()
                };
                let methods = methods(router);
                if let Some(method) = methods.get(wanted).or(methods.get(ANY)) {
                    extensions.insert(Op(format!("{method} {path}")));
                }
            }
            _ => {
                let start = path.split(NEST_TAIL_PARAM).next().unwrap_or_default();
                extensions.insert(Prefix(start.trim_end_matches(['/', '{', '*']).to_owned()));
            }
        }
    }
}

fn joined(prefix: &str, path: &str) -> String {
    match prefix.starts_with('/') && path.starts_with('/') {
        true => path_for_nested_route(prefix, path).into_owned(),
        false => path.to_owned(),
    }
}

/// Declares what is about to be served, if it is a router, so that no request is needed.
pub(crate) fn serves(service: &dyn Any) {
    if let Some(router) = service.downcast_ref::<Router>() {
        router.path_router().declare("");
    }
}

/// A handler or service of a route.
#[derive(Clone)]
pub(crate) struct Guarded<T>(pub(crate) T);

impl<T: Service<Request>> Service<Request> for Guarded<T>
where
    T::Response: IntoResponse,
{
    type Response = Response;
    type Error = T::Error;
    type Future = Answering<T::Future>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), T::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, mut request: Request) -> Self::Future {
        let op = request.extensions_mut().remove::<Op>();
        let live = match op.map(|op| routes::call(op.0)) {
            Some(Call::Hollow(answer)) => {
                return Answering::Finishing(Box::pin(future::ready(hollow(&answer))));
            }
            Some(Call::Live(live)) => Some(live),
            None => None,
        };
        Answering::Running(Box::pin(self.0.call(request)), live)
    }
}

/// A boxed `async` block would need the service's error to be `'static`, which axum does not ask.
pub(crate) enum Answering<F> {
    Running(Pin<Box<F>>, Option<Live>),
    Finishing(Pin<Box<dyn Future<Output = Response> + Send>>),
}

impl<F: Future<Output = Result<R, E>>, R: IntoResponse, E> Future for Answering<F> {
    type Output = Result<Response, E>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let (handler, live) = match &mut *self {
            Self::Finishing(rest) => return rest.as_mut().poll(context).map(Ok),
            Self::Running(handler, live) => (handler, live),
        };
        let response = ready!(handler.as_mut().poll(context))?.into_response();
        let Some(live) = live.take() else {
            return Poll::Ready(Ok(response));
        };
        *self = Self::Finishing(Box::pin(observe(live, response)));
        self.poll(context)
    }
}

fn hollow(answer: &Answer<'static>) -> Response {
    let mut response = Response::new(Body::from(answer.body));
    *response.status_mut() = StatusCode::from_u16(answer.status).unwrap_or_default();
    for (name, text) in [
        (CONTENT_TYPE, answer.content_type),
        (LOCATION, answer.location),
    ] {
        let value = HeaderValue::from_str(text).ok().filter(|it| !it.is_empty());
        response.headers_mut().extend(value.map(|it| (name, it)));
    }
    response
}

async fn observe(live: Live, response: Response) -> Response {
    let (head, mut body) = response.into_parts();
    let header = |name: HeaderName| head.headers.get(name).and_then(|it| it.to_str().ok());
    let content_type = header(CONTENT_TYPE).unwrap_or_default();
    let location = header(LOCATION).filter(|_| head.status.is_redirection());
    let mut empty = "";
    // A body of unknown length may be a stream that never ends.
    if live.wants_shape() && content_type.contains("json") && body.size_hint().exact().is_some() {
        let bytes = body.collect().await.map(|it| it.to_bytes());
        let bytes = bytes.unwrap_or_default();
        empty = match bytes.trim_ascii_start().first() {
            Some(b'{') => "{}",
            Some(b'[') => "[]",
            Some(b'"') => "\"\"",
            Some(b't' | b'f') => "false",
            Some(b'n') => "null",
            Some(_) => "0",
            None => "",
        };
        body = bytes.into();
    }
    live.answered(&Answer {
        status: head.status.as_u16(),
        body: empty,
        content_type,
        location: location.unwrap_or_default(),
    });
    Response::from_parts(head, body)
}
