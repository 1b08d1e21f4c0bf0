//! Reaches a server over Streamable HTTP, or over the older HTTP+SSE.

mod events;
#[cfg(test)]
mod fuzz;
mod order;
mod streams;

use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::OptionFuture;
use mcpx_api::MCP_SESSION_HEADER;
use mcpx_config::Remote;
use mcpx_http::{HttpError, Target, is_event_stream};
use mcpx_oauth::Authorizer;
use mcpx_wire::{Collector, Message, Revision, RpcError, headers, method};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinSet;
use tokio::time::timeout;

use self::order::{Arrival, Order};
use crate::connection::{Connection, Outbox, Outgoing, own_number};
use crate::error::Error;
use crate::fairness::yield_if_burst;
use crate::link::{Link, TransportEnds};

/// The timeout for what is worth a short wait only: a session's DELETE, a stream's opening, or its
/// tidy end.
const GRACE: Duration = Duration::from_secs(1);
/// The timeout for a message that is no request, and so has no caller to time it.
const DELIVERY_LIMIT: Duration = Duration::from_secs(30);
const MAX_REFUSAL_BYTES: usize = 1 << 20;
/// The limit on replies in flight. Each takes a socket, and it is the server that decides how many
/// there are.
const REPLIES_AT_ONCE: usize = 16;
/// A shorter session id or cookie is no secret, and may be a word that a message needs.
const SHORTEST_SECRET: usize = 12;

struct Http {
    target: Target,
    authorizer: Authorizer,
    connection: Arc<Connection>,
    session: OnceLock<HeaderValue>,
    replying: Semaphore,
}

pub fn open(remote: &Remote, authorizer: Authorizer, ends: TransportEnds) -> Result<Link, Error> {
    let http = Arc::new(Http {
        target: Target::new(remote)?,
        authorizer,
        connection: ends.connection,
        session: OnceLock::new(),
        replying: Semaphore::new(REPLIES_AT_ONCE),
    });
    let (link, mut stop) = Link::new(ends.shutdown);
    tokio::spawn(async move {
        let ending = tokio::select! {
            () = stop.wanted() => Error::stopped(),
            ended = http.run(ends.outgoing) => ended.err().unwrap_or_else(Error::stopped),
        };
        http.connection.end(ending);
        if http.session.get().is_some() {
            let url = &http.target.url;
            let mut headers = http.headers(Some(http.connection.revision()));
            headers.extend(http.authorizer.current_headers(&Method::DELETE, url));
            let delete = http.target.request(Method::DELETE, url, headers);
            let _ = timeout(GRACE, delete.send()).await;
        }
        drop(stop);
    });
    Ok(link)
}

impl Http {
    async fn run(self: &Arc<Self>, outgoing: Outbox) -> Result<(), Error> {
        if self.connection.is_streamable {
            self.post_all(&self.target.url, outgoing).await;
            return Ok(());
        }
        let (announce, announced) = oneshot::channel();
        let posting = async {
            match announced.await {
                Ok(endpoint) => self.post_all(&endpoint, outgoing).await,
                Err(_) => std::future::pending().await,
            }
        };
        tokio::select! {
            read = self.read_only_stream(announce) => read,
            () = posting => Ok(()),
        }
    }

    async fn post_all(self: &Arc<Self>, url: &Url, mut outgoing: Outbox) {
        let (mut exchanges, mut order) = (JoinSet::new(), Order::default());
        while let Some(next) = outgoing.recv().await {
            while exchanges.try_join_next().is_some() {}
            let ends_handshake = matches!(&next.message,
                Message::Notification { method, .. } if method == method::INITIALIZED.name);
            let (place, arrival) = order.admit(&next);
            let delivery = place.run(self.clone().deliver(url.clone(), next, arrival));
            if !ends_handshake {
                exchanges.spawn(delivery);
                continue;
            }
            // No request may overtake this, or get there before the stream that its questions need.
            delivery.await;
            if self.connection.is_streamable {
                let (opened, is_open) = oneshot::channel();
                exchanges.spawn(self.clone().read_standing_stream(opened));
                let _ = timeout(GRACE, is_open).await;
            }
        }
    }

    async fn deliver(self: Arc<Self>, url: Url, outgoing: Outgoing, arrival: Arrival) {
        let post = self.post(&url, &outgoing);
        let revision = outgoing.revision;
        let is_reply = matches!(outgoing.message, Message::Response { .. });
        drop(outgoing.message);
        let Some((id, hung_up)) = outgoing.request else {
            let _turn = OptionFuture::from(is_reply.then(|| self.replying.acquire())).await;
            if let Err(error) = self.send(post.timeout(DELIVERY_LIMIT)).await {
                let message = format!("a message was not delivered: it {error}");
                self.connection.warn(&message);
            }
            return;
        };
        let mut exchange = pin!(async {
            if let Err(error) = self.exchange(post, id, revision, arrival).await {
                self.connection.fail(id, error);
            }
        });
        tokio::select! {
            () = &mut exchange => {}
            hung_up = hung_up => if hung_up.is_err() {
                // A response that is read to its end leaves the socket fit for the next request.
                let _ = timeout(GRACE, exchange).await;
            }
        }
    }

    async fn exchange(
        &self,
        post: RequestBuilder,
        id: u64,
        revision: Option<Revision>,
        arrival: Arrival,
    ) -> Result<(), Error> {
        let response = self.send(post).await;
        drop(arrival);
        let response = response.inspect_err(|error| self.retire_if_bad_request(error))?;
        if let (None, Some(session)) = (revision, response.headers().get(MCP_SESSION_HEADER)) {
            self.keep_session(session);
        }
        let is_modern = revision.is_some_and(Revision::is_modern);
        let is_deferred = response.status() == StatusCode::ACCEPTED && !is_modern;
        if is_deferred || !self.connection.is_streamable {
            return Ok(());
        }
        if is_event_stream(&response) {
            return self.read_answer_stream(response, id, !is_modern).await;
        }
        let (mut response, mut body) = (response, Collector::default());
        while let Some(chunk) = response.chunk().await.map_err(HttpError::from)? {
            body.push(&chunk);
            if body.is_too_large() {
                return Err(Error::Malformed(mcpx_wire::too_large().to_string()));
            }
            yield_if_burst(&chunk).await;
        }
        self.connection.receive([body.finish()], Some(id)).await;
        // This counts only if the request is still unanswered.
        let cause = "its HTTP response holds no answer to the request";
        Err(Error::Malformed(cause.to_owned()))
    }

    /// Keeps the session's id, and masks it. Whoever has the id can act in the session, and servers
    /// quote it in their errors.
    fn keep_session(&self, id: &HeaderValue) {
        self.session.get_or_init(|| id.clone());
        if let Ok(id) = id.to_str()
            && id.len() >= SHORTEST_SECRET
        {
            self.connection.context.secrets.learn("Mcp-Session-Id", id);
        }
    }

    /// Retires the connection after a 400. Many servers give that to a request in a session that
    /// they do not know, or of the wrong era. To anything but a request, it only means that they do
    /// not take that message.
    fn retire_if_bad_request(&self, refusal: &Error) {
        if matches!(refusal, Error::Status(400, _)) && self.connection.is_negotiated() {
            self.connection.retire();
        }
    }

    fn post(&self, url: &Url, outgoing: &Outgoing) -> RequestBuilder {
        let mut all = self.headers(outgoing.revision);
        let accepted = HeaderValue::from_static("application/json, text/event-stream");
        all.insert(ACCEPT, accepted);
        all.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let mut mirrored = outgoing.headers.clone();
        if let Message::Request { method, params, .. } | Message::Notification { method, params } =
            &outgoing.message
            && outgoing.revision.is_some_and(Revision::is_modern)
        {
            mirrored.push((headers::METHOD.to_owned(), method.clone()));
            let name = headers::name_of(method, params);
            mirrored.extend(name.map(|name| (headers::NAME.to_owned(), headers::encode(&name))));
        }
        for (name, value) in mirrored {
            if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), value.try_into()) {
                all.insert(name, value);
            }
        }
        let request = self.target.request(Method::POST, url, all);
        request.body(outgoing.message.to_line())
    }

    fn headers(&self, revision: Option<Revision>) -> HeaderMap {
        let mut all = HeaderMap::new();
        if let Some(revision) = revision {
            let version = HeaderValue::from_static(revision.name());
            all.insert(headers::VERSION, version);
        }
        if let Some(session) = self.session.get() {
            all.insert(MCP_SESSION_HEADER, session.clone());
        }
        all
    }

    /// Sends a request with its credentials, and keeps and masks the response's cookies.
    async fn fetch(&self, request: RequestBuilder) -> Result<Response, Error> {
        let response = self.authorizer.send(request).await?;
        let mut cookies = self.target.keep_cookies(&response);
        cookies.retain(|value| value.len() >= SHORTEST_SECRET);
        for value in &cookies {
            self.connection.context.secrets.learn_cookie(value);
        }
        // A cookie may change with each response, and must not push the session out of the mask.
        if let Some(session) = self.session.get().filter(|_| !cookies.is_empty()) {
            self.keep_session(session);
        }
        Ok(response)
    }

    /// Sends a POST, and gives the response if it is a success.
    async fn send(&self, post: RequestBuilder) -> Result<Response, Error> {
        let response = self.fetch(post).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let has_session = self.session.get().is_some() || !self.connection.is_streamable;
        if status == StatusCode::NOT_FOUND && has_session {
            self.connection.retire();
            return Err(Error::SessionLost);
        }
        let modern = RpcError::UNSUPPORTED_VERSION..=RpcError::HEADER_MISMATCH;
        let is_about_session = |error: &RpcError| {
            let text = error.to_string().to_lowercase();
            status == StatusCode::BAD_REQUEST && has_session && text.contains("session")
        };
        let is_modern = |error: &RpcError| error.code().is_some_and(|code| modern.contains(&code));
        Err(match self.read_refusal(response).await {
            Some((true, error)) if !is_about_session(&error) => Error::Rejected(error),
            Some((_, error)) if is_modern(&error) => Error::Rejected(error),
            Some((_, error)) => Error::Status(status.as_u16(), format!("{status}: {error}")),
            None => Error::Status(status.as_u16(), status.to_string()),
        })
    }

    /// The JSON-RPC error in the body, and whether it is addressed to a request.
    async fn read_refusal(&self, mut response: Response) -> Option<(bool, RpcError)> {
        let mut body = Vec::new();
        while body.len() < MAX_REFUSAL_BYTES
            && let Some(chunk) = response.chunk().await.ok()?
        {
            body.extend_from_slice(&chunk);
        }
        let Ok(Message::Response { id, outcome }) = Message::parse(&body) else {
            return None;
        };
        let error = self.connection.context.secrets.mask_error(outcome.err()?);
        Some((own_number(&id).is_some(), error))
    }
}
