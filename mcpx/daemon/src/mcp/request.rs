//! One request of a caller, from its arrival to the last thing that is said about it.

use std::future::pending;

use futures_util::future::BoxFuture;
use mcpx_wire::{Json, Message, Method, Object, Outcome, Role, RpcError};
use mcpx_wire::{method, to_json, translate};
use tokio::sync::mpsc;
use tracing::{Instrument, debug_span};

use super::feed::Feed;
use super::inbound::Receiver;
use super::reply::Outgoing;
use super::surface::{Surface, required};
use super::{Answer, envelope, listen, methods};
use crate::access::Permission;
use crate::threads;

const MAX_QUEUED_EVENTS: usize = 1024;

pub(super) struct Request {
    pub(super) id: Json,
    pub(super) method: String,
    pub(super) params: Object,
}

impl Request {
    /// Registers the request, so that it can be cancelled, and gives the work of serving it. That
    /// needs a task of its own, since before 2026-07-28 a lost connection does not cancel.
    pub(super) fn register(self, mut receiver: Receiver) -> BoxFuture<'static, ()> {
        let (session, out) = (receiver.session.clone(), receiver.out.clone());
        let caller = &mut receiver.gateway.caller;
        let revision = caller.revision;
        let (method, name) = (&self.method, &caller.session);
        let span = debug_span!("request", surface = "mcp", method, session = name);
        let (sender, events) = mpsc::channel(MAX_QUEUED_EVENTS);
        caller.events = receiver.accepts_stream.then_some(sender);
        let mut feed = Feed::new(caller, session.clone(), events);
        if receiver.accepts_stream && self.method != method::LISTEN.name {
            feed.keep_alive(caller, &self.params);
        }
        let id = self.id.clone();
        let cancellation = session.map(|session| session.track(&id, revision));

        let serving = async move {
            let cancelled = async {
                match cancellation {
                    Some(cancellation) => _ = cancellation.await,
                    None if revision.is_modern() => out.closed().await,
                    None => pending().await,
                }
            };
            let outcome = tokio::select! {
                biased;
                () = cancelled => None,
                outcome = self.answer(receiver) => outcome,
                never = feed.forward(&out) => match never {},
            };
            match outcome {
                Some(outcome) => {
                    feed.flush(&out).await;
                    let response = Message::Response { id, outcome };
                    let _ = out.send(Outgoing::One(response)).await;
                }
                None => feed.withdraw(&out).await,
            }
            drop(out);
            threads::let_urgent_work_pass().await;
            feed.linger().await;
        };
        Box::pin(serving.instrument(span))
    }

    /// The one place where the gateway serves a method. `None` if there is no response.
    async fn answer(self, receiver: Receiver) -> Option<Outcome> {
        let revision = receiver.gateway.caller.revision;
        let Some(method) = Method::find(&self.method, Role::Server, revision) else {
            return Some(Err(RpcError::method_not_found(&self.method)));
        };
        if let Err(refusal) = receiver.gateway.permit(Permission::Method(method)) {
            return Some(Err(refusal.into()));
        }
        if *method == method::PING {
            return method.perform(Role::Server, revision, || Ok(to_json(&Object::new())));
        }
        if let Err(mismatch) = check_headers(&receiver, method, &self.params).await {
            return Some(Err(mismatch));
        }
        let params = translate::request_from(self.params);
        let outcome = if *method == method::LISTEN {
            Box::pin(listen::serve(receiver, &self.id, &params)).await
        } else {
            let handling = async {
                let bearer = receiver.gateway.bearer.clone();
                let result = methods::handle(receiver, method, params).await?;
                let result = crate::context::with_private_cache_scope(bearer.as_deref(), result);
                Ok(to_json(&translate::result_for(revision, method, result)))
            };
            (method.exchange(Role::Server, revision, Box::pin(handling))).await
        };
        Some(outcome.map_err(|error| translate::error_for(revision, error)))
    }
}

/// Checks the headers that mirror a call's arguments, for which its tool must be known.
async fn check_headers(receiver: &Receiver, method: &Method, params: &Object) -> Answer<()> {
    if let Some(headers) = &receiver.headers
        && *method == method::TOOLS_CALL
        && receiver.gateway.caller.revision.is_modern()
        && let Ok(tool) = (Surface::of(&receiver.gateway)?.tool(&required(params, "name")?)).await
    {
        envelope::check_arguments(headers, &tool, params)?;
    }
    Ok(())
}
