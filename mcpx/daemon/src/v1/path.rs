//! The typed parameters that a handler takes from its request's path or headers.

use axum::http::request::Parts;
use mcpx_api::Route;

use super::Answer;
use crate::gateway::Gateway;
use crate::http::{decode, header};

/// An op's handler: `async fn(Gateway, Request)`, or `async fn(Gateway, Parameter, Request)`.
pub(super) trait Handler<Path, Request, Given> {
    type Future: Future<Output = Answer<Given>> + Send;

    fn call(self, gateway: Gateway, route: &Route, head: &Parts, request: Request) -> Self::Future;
}

impl<F, Request, Given, Handling> Handler<(), Request, Given> for F
where
    F: FnOnce(Gateway, Request) -> Handling,
    Handling: Future<Output = Answer<Given>> + Send,
{
    type Future = Handling;

    fn call(self, gateway: Gateway, _: &Route, _: &Parts, request: Request) -> Handling {
        self(gateway, request)
    }
}

impl<F, P: Parameter, Request, Given, Handling> Handler<(P,), Request, Given> for F
where
    F: FnOnce(Gateway, P, Request) -> Handling,
    Handling: Future<Output = Answer<Given>> + Send,
{
    type Future = Handling;

    fn call(self, gateway: Gateway, route: &Route, head: &Parts, request: Request) -> Handling {
        self(gateway, P::read(route, head), request)
    }
}

pub(super) trait Parameter {
    fn read(route: &Route, head: &Parts) -> Self;
}

/// The decoded value of the route's parameter with this number.
fn segment(route: &Route, head: &Parts, number: usize) -> String {
    let (place, _) = route.parameters().nth(number).expect("the route has it");
    decode(head.uri.path().split('/').nth(place).unwrap_or_default())
}

/// The id or the name of the thing that a route is about.
pub(super) struct Id(pub(super) String);

impl Parameter for Id {
    fn read(route: &Route, head: &Parts) -> Self {
        Self(segment(route, head, 0))
    }
}

pub(super) struct QuestionAction {
    pub(super) id: String,
    pub(super) action: String,
}

impl Parameter for QuestionAction {
    fn read(route: &Route, head: &Parts) -> Self {
        let [id, action] = [0, 1].map(|number| segment(route, head, number));
        Self { id, action }
    }
}

pub(super) struct Accept(pub(super) String);

impl Parameter for Accept {
    fn read(_: &Route, head: &Parts) -> Self {
        Self(header(&head.headers, "accept").unwrap_or_default().into())
    }
}

pub(super) struct LastEventId(pub(super) Option<String>);

impl Parameter for LastEventId {
    fn read(_: &Route, head: &Parts) -> Self {
        let id = header(&head.headers, "last-event-id");
        Self(id.filter(|id| !id.is_empty()).map(str::to_owned))
    }
}
