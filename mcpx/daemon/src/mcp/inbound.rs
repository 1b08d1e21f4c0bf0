//! Takes what a caller sends, on any transport, to where it belongs.

use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode};
use mcpx_wire::{Frame, Json, Message, Object, RpcError, Rule, meta, method, rule};

use super::reply::{self, Out, Outgoing};
use super::request::Request;
use super::session::Session;
use super::{envelope, methods};
use crate::gateway::Gateway;
use crate::threads;

/// Refuses a batch of too many messages.
pub(super) const BATCH_LIMIT: Rule = rule!("mcp.batch-limit");
const MAX_BATCH: usize = 1000;

pub(super) enum Inbound {
    One(Message),
    Batch(Vec<Result<Message, Refusal>>),
    Refused(Refusal),
}

/// Why a message was not taken.
pub(super) struct Refusal {
    pub(super) status: StatusCode,
    pub(super) answer: Message,
    is_of_notification: bool,
}

impl Refusal {
    fn bad(answer: Message) -> Self {
        Self {
            status: StatusCode::BAD_REQUEST,
            answer,
            is_of_notification: false,
        }
    }

    fn invalid(id: Option<Json>, cause: &str) -> Self {
        let error = RpcError::new(RpcError::INVALID_REQUEST, cause);
        Self::bad(Message::failure(id, error))
    }
}

pub(super) fn has_request(batch: &[Result<Message, Refusal>]) -> bool {
    let mut messages = batch.iter().flatten();
    messages.any(|message| matches!(message, Message::Request { .. }))
}

fn parse(bytes: &[u8]) -> Result<Message, Refusal> {
    Message::parse(bytes).map_err(|error| Refusal {
        is_of_notification: Message::is_meant_as_notification(bytes),
        ..Refusal::bad(Message::refusal(bytes, error))
    })
}

impl From<Frame> for Inbound {
    fn from(frame: Frame) -> Self {
        let bytes = match frame {
            Frame::Whole(bytes) => bytes,
            Frame::TooLarge(outline) => {
                let id = outline.and_then(|message| match message {
                    Message::Request { id, .. } | Message::Response { id, .. } => Some(id),
                    Message::Notification { .. } => None,
                });
                return Self::Refused(Refusal {
                    status: StatusCode::PAYLOAD_TOO_LARGE,
                    ..Refusal::bad(Message::failure(id, mcpx_wire::too_large()))
                });
            }
        };
        match Message::split_batch(&bytes).filter(|items| !items.is_empty()) {
            Some(items) if BATCH_LIMIT.refuses(items.len() > MAX_BATCH) => {
                let cause = format!("a batch may hold {MAX_BATCH} messages");
                Self::Refused(Refusal::invalid(None, &cause))
            }
            Some(items) => Self::Batch(items.iter().map(|i| parse(i.get().as_bytes())).collect()),
            None => parse(&bytes).map_or_else(Self::Refused, Self::One),
        }
    }
}

impl Inbound {
    pub(super) fn is_handshake(&self) -> bool {
        matches!(self, Self::One(Message::Request { method, .. })
            if method == method::INITIALIZE.name)
    }

    pub(super) fn expects_answer(&self) -> bool {
        match self {
            Self::One(message) => matches!(message, Message::Request { .. }),
            Self::Batch(items) => has_request(items) || items.iter().any(Result::is_err),
            Self::Refused(_) => false,
        }
    }

    pub(super) fn into_request_id(self) -> Option<Json> {
        match self {
            Self::One(message) => message.into_request_id(),
            _ => None,
        }
    }
}

/// Who sent a message, and where its answers go.
#[derive(Clone)]
pub(super) struct Receiver {
    pub(super) gateway: Gateway,
    pub(super) session: Option<Arc<Session>>,
    /// The headers of the POST, unless it came for a channel, where as on stdio they mean nothing.
    /// Once a request has begun, only a 2026-07-28 one still needs them.
    pub(super) headers: Option<HeaderMap>,
    pub(super) out: Out,
    /// Whether the caller takes messages before the response.
    pub(super) accepts_stream: bool,
}

impl Receiver {
    /// Handles what was sent. On return, requests can be cancelled, and all else has taken effect.
    pub(super) fn take(self, inbound: Inbound) -> Result<(), Refusal> {
        match inbound {
            Inbound::One(message) => self.take_message(message),
            Inbound::Batch(items) => self.take_batch(items),
            Inbound::Refused(refusal) => self.refuse(refusal),
        }
    }

    /// Refuses a message. If it answered a question, the server that asked is told instead. A
    /// notification can be refused only by the status of a POST that holds no request.
    fn refuse(&self, refusal: Refusal) -> Result<(), Refusal> {
        let is_taken = match (&self.session, &refusal.answer) {
            _ if refusal.is_of_notification && self.headers.is_none() => true,
            (Some(session), Message::Response { id, outcome }) => {
                session.settle(id, outcome.clone())
            }
            _ => false,
        };
        if is_taken && self.headers.is_none() {
            return Ok(());
        }
        Err(refusal)
    }

    fn take_message(self, message: Message) -> Result<(), Refusal> {
        match (message, &self.session) {
            (Message::Request { id, method, params }, _) => return self.begin(id, method, params),
            (Message::Notification { method, params }, Some(session)) => {
                methods::handle_notification(&self.gateway, session, &method, &params);
            }
            (Message::Response { id, outcome }, Some(session)) => _ = session.settle(&id, outcome),
            _ => {}
        }
        Ok(())
    }

    fn begin(mut self, id: Json, method: String, params: Object) -> Result<(), Refusal> {
        let caller = &mut self.gateway.caller;
        if let Err(error) = envelope::read(&method, &params, self.headers.as_ref(), caller) {
            return Err(Refusal::bad(Message::failure(Some(id), error)));
        }
        if let Some(session) = &self.session {
            if method == method::INITIALIZE.name && !caller.revision.is_modern() {
                session.initialize(&params);
                session.describe(caller);
            }
            session.offer_roots(caller);
        }
        // In a batch or on a channel, a request that is slow to begin must not hold up the next.
        let is_alone = self.headers.is_some();
        let _dropped_later = self.headers.take_if(|_| !caller.revision.is_modern());
        let serving = Request { id, method, params }.register(self);
        match is_alone {
            true => threads::begin_now(serving),
            false => drop(tokio::spawn(serving)),
        }
        Ok(())
    }

    fn take_batch(self, items: Vec<Result<Message, Refusal>>) -> Result<(), Refusal> {
        if !self.gateway.caller.revision.has_batches() {
            return Err(Refusal::invalid(None, "only MCP 2025-03-26 has batches"));
        }
        let (out, mut outgoing) = reply::channel();
        let mut responses = Vec::new();
        let has_request = has_request(&items);
        for item in items {
            let receiver = Self {
                out: out.clone(),
                // Headers cannot mirror several messages.
                headers: None,
                ..self.clone()
            };
            let taken = match item {
                Ok(Message::Request { id, method, params })
                    if method == method::INITIALIZE.name
                        || envelope::is_modern(&method, &meta::of(&params), None) =>
                {
                    let cause = "this request cannot be part of a batch";
                    Err(Refusal::invalid(Some(id), cause))
                }
                Ok(message) => receiver.take_message(message),
                Err(refusal) if refusal.is_of_notification && !has_request => self.refuse(refusal),
                Err(refusal) => receiver.refuse(refusal),
            };
            responses.extend(taken.err().map(|refusal| refusal.answer));
        }
        let out = self.out;
        tokio::spawn(async move {
            while let Some(next) = outgoing.recv().await {
                match next {
                    Outgoing::One(response @ Message::Response { .. }) => responses.push(response),
                    other => _ = out.send(other).await,
                }
            }
            if !responses.is_empty() {
                let _ = out.send(Outgoing::Batch(responses)).await;
            }
        });
        Ok(())
    }
}
