//! The routes of MCP's two HTTP transports.
//!
//! In Streamable HTTP, each POST carries its own answers. In HTTP+SSE, one GET opens a *channel*,
//! which carries them all and whose end is the session's. `mcpx serve` is a client of the latter.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use mcpx_api::{ErrorCode, MCP_SESSION_HEADER};
use mcpx_wire::{Message, Revision, RpcError, Rule, headers, meta, rule};
use serde::Deserialize;

use super::inbound::{Inbound, Receiver, has_request};
use super::reply::{self, Accepted, Outgoing};
use super::session::{Session, Sessions};
use super::surface::Surface;
use super::{envelope, methods};
use crate::access::{self, Owned, Permission};
use crate::daemon::Daemon;
use crate::failure::Failure;
use crate::gateway::Gateway;
use crate::http::{self, header};

/// Answers 404 to a session id that is unknown or has ended.
pub(super) const KNOWN_SESSION: Rule = rule!("mcp.known-session");

pub(crate) const PATH: &str = "/mcp";

pub(crate) fn routes(daemon: Arc<Daemon>, sessions: Arc<Sessions>) -> Router {
    Router::new()
        .route(PATH, get(open_stream).post(receive).delete(end_session))
        .route("/sse", get(open_stream))
        .with_state((daemon, sessions))
}

type Shared = State<(Arc<Daemon>, Arc<Sessions>)>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Query {
    codemode: Option<bool>,
    /// The session of a channel.
    session_id: Option<String>,
    /// The caller has had a channel before, and may have missed changes since.
    #[serde(default)]
    resumed: bool,
}

/// Finds a request's context and session. A stateless one has no session, whatever its headers say.
async fn admit(
    daemon: Arc<Daemon>,
    sessions: &Sessions,
    head: &Parts,
    is_stateless: bool,
) -> Result<(Gateway, Option<Arc<Session>>), Failure> {
    let query: Query = http::query(&head.uri)?;
    let in_header = header(&head.headers, MCP_SESSION_HEADER).filter(|_| !is_stateless);
    let id = query.session_id.as_deref().or(in_header);
    let bearer = access::bearer_of(head);
    let session = id.and_then(|id| sessions.find(id)).filter(|session| {
        let maker = session.bearer.as_ref().map(|bearer| bearer.id());
        access::decide(bearer.as_deref(), Permission::MadeBy(Owned::Session, maker)).is_ok()
    });
    if KNOWN_SESSION.refuses(id.is_some() && session.is_none()) {
        let cause = "the session has ended; send `initialize` to start another";
        return Err(Failure::not_found(cause));
    }
    let mut gateway = Gateway::new(daemon, head).await?;
    gateway.is_raw = query.codemode == Some(false) || session.as_ref().is_some_and(|s| s.is_raw);
    match &session {
        Some(session) => {
            session.describe(&mut gateway.caller);
            session.hold_instances(&gateway.caller, &gateway.daemon.pools);
        }
        // The header came after 2025-03-26, so the transport has a server assume that revision.
        None => {
            let named = header(&head.headers, headers::VERSION);
            let revision = named.map_or(Some(Revision::V2025_03_26), Revision::parse_legacy);
            gateway.caller.revision = revision.unwrap_or(Revision::PREFERRED);
        }
    }
    Ok((gateway, session))
}

pub(crate) async fn receive(State((daemon, sessions)): Shared, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let _busy = daemon.activity.begin();
    let inbound = match http::read_body(body).await {
        Ok(frame) => Inbound::from(frame),
        Err(failure) => return refuse(None, failure),
    };
    let is_stateless = matches!(&inbound, Inbound::One(Message::Request { method, params, .. })
        if envelope::is_modern(method, &meta::of(params), Some(&head.headers)));
    let (gateway, mut session) = match admit(daemon, &sessions, &head, is_stateless).await {
        Ok(admitted) => admitted,
        Err(failure) => return refuse(Some(inbound), failure),
    };
    let mut response_head = gateway.warning_headers();

    if let Some(out) = session.as_ref().and_then(|session| session.channel()) {
        let receiver = Receiver {
            gateway,
            session,
            headers: None,
            out: out.clone(),
            accepts_stream: true,
        };
        if let Err(refusal) = receiver.take(inbound) {
            let _ = out.send(Outgoing::One(refusal.answer)).await;
        }
        return (response_head, StatusCode::ACCEPTED).into_response();
    }

    // A request's revision is checked with the rest of its envelope.
    if !matches!(inbound, Inbound::One(Message::Request { .. }))
        && let Some(refusal) = refuse_unknown_revision(&head)
    {
        return refusal;
    }
    if !is_stateless && inbound.is_handshake() {
        let opened = sessions.open(&gateway, None, false);
        let id = HeaderValue::try_from(&opened.id).expect("it is hexadecimal");
        response_head.insert(MCP_SESSION_HEADER, id);
        session = Some(opened);
    }
    let accepted = Accepted::by(&head.headers);
    let expects_answer = inbound.expects_answer();
    let asks_nothing = matches!(&inbound, Inbound::Batch(items) if !has_request(items));
    let (out, outgoing) = reply::channel();
    // The head points into the connection's buffer, which is used again only if it is free.
    drop(head.uri);
    let receiver = Receiver {
        gateway,
        session,
        headers: Some(head.headers),
        out,
        accepts_stream: accepted.stream,
    };
    let mut response = match receiver.take(inbound) {
        Err(refusal) => return reply::json(refusal.status, &Outgoing::One(refusal.answer)),
        Ok(()) if expects_answer => reply::answer(outgoing, accepted, is_stateless).await,
        Ok(()) => StatusCode::ACCEPTED.into_response(),
    };
    if asks_nothing && response.status() == StatusCode::OK {
        // All that such a batch is ever answered with is refusals.
        *response.status_mut() = StatusCode::BAD_REQUEST;
    }
    if !response_head.is_empty() {
        response.headers_mut().extend(response_head);
    }
    response
}

fn refuse_unknown_revision(head: &Parts) -> Option<Response> {
    let error = envelope::require_known(header(&head.headers, headers::VERSION)?).err()?;
    let answer = Outgoing::One(Message::failure(None, error));
    Some(reply::json(StatusCode::BAD_REQUEST, &answer))
}

fn refuse(inbound: Option<Inbound>, failure: Failure) -> Response {
    let error = RpcError::new(RpcError::INVALID_REQUEST, &failure);
    let answer = Message::failure(inbound.and_then(Inbound::into_request_id), error);
    reply::json(http::status_of(&failure), &Outgoing::One(answer))
}

/// With a session, the stream of what belongs to no request. Without one, a channel.
async fn open_stream(State((daemon, sessions)): Shared, head: Parts) -> Result<Response, Failure> {
    if let Some(refusal) = refuse_unknown_revision(&head) {
        return Ok(refusal);
    }
    let revision = header(&head.headers, headers::VERSION).and_then(Revision::named);
    if revision.is_some_and(Revision::is_modern) && !head.headers.contains_key(MCP_SESSION_HEADER) {
        let cause = "this revision has no GET stream; POST `subscriptions/listen`";
        let failure = Failure::new(ErrorCode::MethodNotAllowed, cause);
        return Ok(([("allow", "POST")], failure).into_response());
    }
    let (gateway, session) = admit(daemon, &sessions, &head, false).await?;
    Surface::of(&gateway)?;
    let (out, outgoing) = reply::channel();
    let (stream, opening) = match session {
        Some(session) => {
            let stream = session.attach(&sessions, out);
            methods::watch_for(&session, &gateway);
            (stream, http::KEEP_ALIVE.to_owned())
        }
        None => {
            let Query { resumed, .. } = http::query(&head.uri)?;
            let session = sessions.open(&gateway, Some(out.downgrade()), resumed);
            let endpoint = format!("event: endpoint\ndata: /mcp?sessionId={}\n\n", session.id);
            (session.attach(&sessions, out), endpoint)
        }
    };
    let daemon = gateway.daemon.clone();
    let until = async move {
        let _stream = stream;
        daemon.until_stopping().await;
    };
    let events = reply::events(opening, outgoing, until);
    Ok((gateway.warning_headers(), events).into_response())
}

async fn end_session(State((daemon, sessions)): Shared, head: Parts) -> Result<Response, Failure> {
    if let Some(refusal) = refuse_unknown_revision(&head) {
        return Ok(refusal);
    }
    let (_, session) = admit(daemon, &sessions, &head, false).await?;
    let session =
        session.ok_or_else(|| Failure::invalid("the Mcp-Session-Id header is missing"))?;
    sessions.close(&session.id);
    Ok(StatusCode::OK.into_response())
}
