//! `/mcp`: MCP's Streamable HTTP transport.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{ACCEPT, CACHE_CONTROL, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use futures_util::{StreamExt, stream};
use mcpx_api::MCP_SESSION_HEADER;
use mcpx_upstream::Event;
use mcpx_wire::{Frame, Json, Message, Object, Revision, Role, RpcError, Rule, method};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::methods;
use super::session::Session;
use crate::context::Context;
use crate::failure::Failure;
use crate::http::{self, header};
use crate::server::Daemon;

const KNOWN_SESSION: Rule = Rule("mcp.known-session");
const KNOWN_REVISION: Rule = Rule("mcp.known-revision");
pub(crate) const RULES: [Rule; 2] = [KNOWN_SESSION, KNOWN_REVISION];

const EVENT_STREAM: &str = "text/event-stream";
const MAX_QUEUED_EVENTS: usize = 1024;

pub(crate) fn routes() -> Router<Arc<Daemon>> {
    Router::new().route("/mcp", post(receive).delete(end_session))
}

async fn receive(State(daemon): State<Arc<Daemon>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let _busy = daemon.activity.begin();
    let message = match read_message(body).await {
        Ok(message) => message,
        Err((status, answer)) => return refusal(status, &answer),
    };
    match (message, admit(daemon, &head)) {
        (message, Err(failure)) => {
            let error = RpcError::new(RpcError::INVALID_REQUEST, failure.message);
            refusal(
                failure.status,
                &Message::failure(message.into_request_id(), error),
            )
        }
        (Message::Request { id, method, params }, Ok((context, session))) => {
            respond(context, session, &head.headers, id, method, params).await
        }
        (Message::Notification { method, params }, Ok((context, Some(session)))) => {
            methods::heed(&context, &session, &method, &params);
            StatusCode::ACCEPTED.into_response()
        }
        _ => StatusCode::ACCEPTED.into_response(),
    }
}

/// The message, or else the status and the answer that refuse it.
async fn read_message(body: Body) -> Result<Message, (StatusCode, Message)> {
    match http::read_body(body).await {
        Ok(Frame::Whole(bytes)) => Message::parse(&bytes)
            .map_err(|error| (StatusCode::BAD_REQUEST, Message::refusal(&bytes, error))),
        Ok(Frame::TooLarge(outline)) => {
            let id = outline.and_then(Message::into_request_id);
            Err((
                StatusCode::PAYLOAD_TOO_LARGE,
                Message::failure(id, mcpx_wire::too_large()),
            ))
        }
        Err(failure) => Err((failure.status, Message::failure(None, failure.into()))),
    }
}

async fn end_session(
    State(daemon): State<Arc<Daemon>>,
    head: Parts,
) -> Result<StatusCode, Failure> {
    let id = header(&head.headers, MCP_SESSION_HEADER)
        .ok_or_else(|| Failure::invalid("the Mcp-Session-Id header is missing"))?;
    let (context, _) = admit(daemon, &head)?;
    context.daemon.sessions.close(id);
    Ok(StatusCode::OK)
}

/// A caller needs a session only to cancel requests.
fn admit(daemon: Arc<Daemon>, head: &Parts) -> Result<(Context, Option<Arc<Session>>), Failure> {
    let query: Vec<(String, String)> =
        serde_urlencoded::from_str(head.uri.query().unwrap_or_default()).unwrap_or_default();
    if query
        .iter()
        .any(|(key, value)| key == "codemode" && value != "true")
    {
        return Err(Failure::invalid(
            "this version of mcpx has no raw surface; use the setting mcp.passthrough",
        ));
    }
    let id = header(&head.headers, MCP_SESSION_HEADER);
    let session = id.and_then(|id| daemon.sessions.find(id));
    if KNOWN_SESSION.refuses(id.is_some() && session.is_none()) {
        return Err(Failure::not_found(
            "the session has ended; send `initialize` to start another",
        ));
    }
    let named = header(&head.headers, "mcp-protocol-version");
    if KNOWN_REVISION.refuses(named.is_some_and(|text| Revision::parse(text).is_none())) {
        let known = Revision::ALL.map(Revision::as_str).join(", ");
        return Err(Failure::invalid(format!(
            "MCP-Protocol-Version must be one of: {known}"
        )));
    }
    let mut context = Context::new(daemon, &head.headers)?;
    if let Some(session) = &session {
        context.caller.revision = session.revision;
        context.caller.capabilities = session.capabilities.clone();
    }
    Ok((context, session))
}

fn refusal(status: StatusCode, answer: &Message) -> Response {
    (status, http::json_text(answer.to_line())).into_response()
}

/// Answers with JSON, unless there is something to say before the result or the caller takes
/// only a stream.
async fn respond(
    mut context: Context,
    session: Option<Arc<Session>>,
    headers: &HeaderMap,
    id: Json,
    method: String,
    params: Object,
) -> Response {
    let mut head = context.warning_headers();
    if method == method::INITIALIZE.name {
        context.caller.revision = methods::negotiate(&params);
        let capabilities = params.get("capabilities").unwrap_or_default();
        let id = context
            .daemon
            .sessions
            .open(context.caller.revision, capabilities);
        head.insert(MCP_SESSION_HEADER, id.parse().expect("it is hexadecimal"));
    }
    let accepted = header(headers, ACCEPT).unwrap_or_default();
    let takes_stream = accepted.contains(EVENT_STREAM);
    let takes_json = !takes_stream || accepted.contains("application/json");
    let (sender, events) = mpsc::channel(MAX_QUEUED_EVENTS);
    context.caller.events = takes_stream.then_some(sender);

    // A task of its own, because a lost connection is no cancellation.
    let (revision, tracked) = (context.caller.revision, id.clone());
    let task = tokio::spawn(async move {
        let outcome = methods::answer(&context, &method, params).await?;
        Some(Message::Response { id, outcome })
    });
    if let Some(session) = session {
        session.track(tracked, task.abort_handle());
    }

    let mut replies = Replies {
        revision,
        events,
        task: Some(task),
    };
    let first = if takes_json {
        replies.next().await
    } else {
        None
    };
    match first {
        Some(response @ Message::Response { .. }) => {
            (head, http::json_text(response.to_line())).into_response()
        }
        None if !takes_stream => StatusCode::ACCEPTED.into_response(),
        first => {
            let rest = stream::unfold(replies, |mut replies| async {
                Some((replies.next().await?, replies))
            });
            let event = |message: Message| {
                Ok::<_, Infallible>(format!("event: message\ndata: {}\n\n", message.to_line()))
            };
            let body = Body::from_stream(stream::iter(first).chain(rest).map(event));
            (
                head,
                [(CONTENT_TYPE, EVENT_STREAM), (CACHE_CONTROL, "no-cache")],
                body,
            )
                .into_response()
        }
    }
}

/// All that one request sends back: its notifications, then its response unless it is cancelled.
struct Replies {
    revision: Revision,
    events: mpsc::Receiver<Event>,
    task: Option<JoinHandle<Option<Message>>>,
}

impl Replies {
    async fn next(&mut self) -> Option<Message> {
        // The channel closes when the task lets go of its caller.
        while let Some(event) = self.events.recv().await {
            let Event::Progress(params) = event else {
                continue;
            };
            let notification = || Message::notification(&method::PROGRESS, params);
            if let Some(message) =
                method::PROGRESS.perform(Role::Server, self.revision, notification)
            {
                return Some(message);
            }
        }
        self.task.take()?.await.ok()?
    }
}
