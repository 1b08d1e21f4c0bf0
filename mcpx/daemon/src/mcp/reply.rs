//! What goes to a caller, and how it is written as an HTTP response.

use std::future::pending;

use axum::http::header::ACCEPT;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use mcpx_wire::{Message, RpcError, blocking};
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::http::{self, EVENT_STREAM, KEEP_ALIVE, MAX_SILENCE};

const MAX_QUEUED_MESSAGES: usize = 64;

pub(super) enum Outgoing {
    One(Message),
    /// The responses to a batch.
    Batch(Vec<Message>),
}

pub(super) type Out = mpsc::Sender<Outgoing>;

pub(super) fn channel() -> (Out, mpsc::Receiver<Outgoing>) {
    mpsc::channel(MAX_QUEUED_MESSAGES)
}

impl Outgoing {
    fn to_line(&self) -> String {
        match self {
            Self::One(message) => message.to_line(),
            Self::Batch(messages) => {
                let lines: Vec<_> = messages.iter().map(Message::to_line).collect();
                format!("[{}]", lines.join(","))
            }
        }
    }

    fn to_event(&self) -> String {
        let line = self.to_line();
        let event = || ["event: message\ndata: ", &line, "\n\n"].concat();
        blocking::if_large(line.len(), event)
    }

    fn is_answer(&self) -> bool {
        matches!(self, Self::One(Message::Response { .. }) | Self::Batch(_))
    }

    /// The HTTP status. A batch has only one, and so is forbidden only if all of it is.
    fn status(&self, is_stateless: bool) -> StatusCode {
        let is_forbidden = |message| error_of(message).is_some_and(RpcError::is_forbidden);
        match self {
            Self::One(message) if is_forbidden(message) => StatusCode::FORBIDDEN,
            Self::Batch(messages) if messages.iter().all(is_forbidden) => StatusCode::FORBIDDEN,
            // The stateless revision gives some errors a status of their own.
            Self::One(message) if is_stateless => {
                match error_of(message).and_then(RpcError::code) {
                    Some(RpcError::METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
                    Some(RpcError::UNSUPPORTED_VERSION..=RpcError::HEADER_MISMATCH) => {
                        StatusCode::BAD_REQUEST
                    }
                    _ => StatusCode::OK,
                }
            }
            _ => StatusCode::OK,
        }
    }
}

fn error_of(message: &Message) -> Option<&RpcError> {
    match message {
        Message::Response { outcome, .. } => outcome.as_ref().err(),
        _ => None,
    }
}

/// The forms of response that a caller takes.
#[derive(Clone, Copy)]
pub(super) struct Accepted {
    json: bool,
    pub(super) stream: bool,
}

impl Accepted {
    pub(super) fn by(headers: &HeaderMap) -> Self {
        let (mut stream, mut json) = (false, false);
        let lines = headers.get_all(ACCEPT).into_iter();
        for range in lines.flat_map(|line| line.as_bytes().split(|byte| b",; ".contains(byte))) {
            let is = |media: &str| range.trim_ascii().eq_ignore_ascii_case(media.as_bytes());
            stream |= is(EVENT_STREAM);
            json |= is("application/json");
        }
        json |= !stream;
        Self { json, stream }
    }
}

pub(super) fn json(status: StatusCode, outgoing: &Outgoing) -> Response {
    (status, http::json_text(outgoing.to_line())).into_response()
}

/// Answers a POST with JSON, unless there is something to say before the result, the result is
/// slow to come, or the caller takes only a stream.
pub(super) async fn answer(
    mut outgoing: mpsc::Receiver<Outgoing>,
    accepted: Accepted,
    is_stateless: bool,
) -> Response {
    let first = if !accepted.stream {
        outgoing.recv().await
    } else if accepted.json || is_stateless {
        timeout(MAX_SILENCE, outgoing.recv()).await.ok().flatten()
    } else {
        None
    };
    let status = first.as_ref().map(|first| first.status(is_stateless));
    let status = status.unwrap_or(StatusCode::OK);
    match first {
        Some(first) if first.is_answer() && (accepted.json || status != StatusCode::OK) => {
            json(status, &first)
        }
        None if !accepted.stream => StatusCode::ACCEPTED.into_response(),
        first => {
            let opening = first.as_ref().map(Outgoing::to_event).unwrap_or_default();
            events(opening, outgoing, pending())
        }
    }
}

/// An event stream, which ends with its senders or when `until` does.
pub(super) fn events(
    opening: String,
    outgoing: mpsc::Receiver<Outgoing>,
    until: impl Future<Output = ()> + Send + 'static,
) -> Response {
    let rest = stream::unfold(outgoing, |mut outgoing| async {
        let text = match timeout(MAX_SILENCE, outgoing.recv()).await {
            Ok(next) => next?.to_event(),
            Err(_) => KEEP_ALIVE.to_owned(),
        };
        Some((text, outgoing))
    });
    let texts = stream::iter([opening]).chain(rest.take_until(until));
    let response = http::streamed(EVENT_STREAM, texts);
    ([("x-accel-buffering", "no")], response).into_response()
}
