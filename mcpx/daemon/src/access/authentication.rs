//! Authentication: the checks that every request passes first, which find out who calls.

use std::future::ready;
use std::io::{self, Write};
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::{fs, hint};

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use mcpx_api::{ErrorCode, Op, ops};
use mcpx_config::ceilings;
use mcpx_config::tokens::{Tokens, random_token};
use mcpx_store::{Mask, Store};
use mcpx_wire::{Rule, rule};
use tokio::net::UnixStream;

use super::bearer::{Bearer, unauthorized, until_invalid};
use super::unauthenticated::{Admission, Connection};
use crate::failure::{Failure, Result};
use crate::http::header;

/// Refuses a request whose `Origin` is neither localhost nor a loopback address.
const LOCAL_ORIGIN: Rule = rule!("auth.origin");
/// Refuses a request on a loopback port whose `Host` is neither localhost nor a loopback address.
const LOCAL_HOST: Rule = rule!("auth.host");
/// Refuses a request on the TCP port that has no valid bearer token.
const BEARER_TOKEN: Rule = rule!("auth.token");
/// An `Authorization` header comes once, is not empty, and has one well-formed token after `Bearer`.
const TOKEN_FORM: Rule = rule!("auth.token-form");
/// Refuses a peer on the socket who is not the daemon's user.
const SAME_USER: Rule = rule!("auth.socket-user");
/// Refuses to listen beyond loopback while `auth.mode` is off.
pub(crate) const OFF_ONLY_ON_LOOPBACK: Rule = rule!("auth.off-only-on-loopback");

/// What one listener asks of its callers. The socket asks only that they are its user.
#[derive(Default)]
pub(crate) struct Policy {
    /// The owner's token, if callers need a token.
    pub(crate) token: Option<String>,
    /// A web page can reach a loopback port under its own site's name, by DNS rebinding. Any other
    /// port has names that the daemon cannot know, and always needs a token, which no page has.
    pub(crate) needs_local_host: bool,
}

/// The other end of a connection.
pub(crate) enum Peer {
    /// A process on the socket. It may be another user's, if the file's mode has been changed.
    Socket {
        is_owner: bool,
    },
    Port(Admission),
}

impl Peer {
    pub(crate) fn on_socket(stream: &UnixStream) -> Self {
        let owner = ceilings::own_user(mcpx_config::own_variable::MCPX_DEBUG_SOCKET_USER);
        let is_owner = stream.peer_cred().is_ok_and(|peer| peer.uid() == owner);
        Self::Socket { is_owner }
    }

    pub(crate) fn on_port(connection: &Connection) -> Self {
        Self::Port(connection.admission.clone())
    }

    /// Notes that the peer is authenticated, so that its connection may stay.
    fn admit(&self) {
        if let Self::Port(admission) = self {
            admission.grant();
        }
    }
}

/// The bearer of a request's token, or `None` for the owner.
pub(crate) fn bearer_of(head: &Parts) -> Option<Arc<Bearer>> {
    head.extensions.get().cloned()
}

/// Authenticates the requests of one listener.
pub(crate) struct Authenticator {
    pub(crate) policy: Policy,
    pub(crate) tokens: Tokens,
    pub(crate) store: Store,
}

impl Authenticator {
    /// Passes a request to `serve` if its caller is allowed in, with its [`Bearer`] if it has one.
    pub(crate) async fn guard(
        &self,
        peer: &Peer,
        mut request: Request,
        serve: impl AsyncFnOnce(Request) -> Response,
    ) -> Response {
        let policy = &self.policy;
        if let Err(cause) = check_source(policy, peer, &request) {
            tracing::debug!(cause, "refused a request");
            return Failure::new(ErrorCode::Forbidden, cause).into_response();
        }
        let Some(owners) = &policy.token else {
            peer.admit();
            return serve(request).await;
        };
        if request.uri().path() == ops::GetHealth::ROUTE.path {
            // An error about a header would tell an unauthenticated caller of the config.
            request.headers_mut().clear();
            return serve(request).await;
        }
        if TOKEN_FORM.refuses(is_malformed(request.headers())) {
            let challenge = r#"Bearer realm="mcpx", error="invalid_request""#;
            let cause = "the Authorization header must come once, as `Bearer` and one token of letters, digits and -._~+/";
            return ([(WWW_AUTHENTICATE, challenge)], Failure::invalid(cause)).into_response();
        }
        let secret = secret_in(request.headers());
        let challenge = match secret {
            Some(_) => r#"Bearer realm="mcpx", error="invalid_token""#,
            None => r#"Bearer realm="mcpx""#,
        };
        let identity = self.identify(owners, secret).inspect(|_| peer.admit());
        let identity = identity.inspect_err(|refusal| tracing::debug!(%refusal, "refused a token"));
        let answer = match identity {
            Ok(Some(bearer)) => serve_while_valid(bearer.into(), request, serve).await,
            Err(refusal) if BEARER_TOKEN.is_enforced() => Err(refusal),
            _ => Ok(serve(request).await),
        };
        answer.unwrap_or_else(|refusal| ([(WWW_AUTHENTICATE, challenge)], refusal).into_response())
    }

    /// The bearer of a secret, or `None` for the owner.
    fn identify(&self, owners: &str, secret: Option<&str>) -> Result<Option<Bearer>> {
        let cause = "a bearer token is needed; `mcpx auth token create` makes one, and `mcpx status` names the file of the owner's";
        let secret = secret.ok_or_else(|| unauthorized(cause))?;
        let bearer = match is_same(secret, owners) {
            true => None,
            false => Some(Bearer::of(secret, &self.tokens)?),
        };
        // A caller may pass it to a server, which may quote it in an error.
        let mask = Mask::of([("MCPX_TOKEN".to_owned(), secret.to_owned())]);
        self.store.hide("", &mask);
        Ok(bearer)
    }
}

fn check_source(policy: &Policy, peer: &Peer, request: &Request) -> Result<(), &'static str> {
    if SAME_USER.refuses(matches!(peer, Peer::Socket { is_owner: false })) {
        return Err("this socket serves only the user who started its daemon");
    }
    let is_foreign =
        |name| header(request.headers(), name).is_some_and(|value| !names_loopback(value));
    if LOCAL_ORIGIN.refuses(is_foreign(ORIGIN)) {
        return Err("the Origin header must name localhost or a loopback address");
    }
    if LOCAL_HOST.refuses(policy.needs_local_host && is_foreign(HOST)) {
        return Err("the Host header must name localhost or a loopback address");
    }
    Ok(())
}

/// Whether `Authorization` is malformed. Another scheme is not: its sender merely has no token.
fn is_malformed(headers: &HeaderMap) -> bool {
    let Some(value) = header(headers, AUTHORIZATION) else {
        return false;
    };
    let (scheme, secret) = value.split_once(' ').unwrap_or((value, ""));
    let secret = secret.trim().trim_end_matches('=');
    let fits = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~+/".contains(&byte);
    let is_token = !secret.is_empty() && secret.bytes().all(fits);
    headers.get_all(AUTHORIZATION).iter().count() > 1
        || scheme.is_empty()
        || (scheme.eq_ignore_ascii_case("bearer") && !is_token)
}

fn secret_in(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = header(headers, AUTHORIZATION)?.split_once(' ')?;
    let is_bearer = scheme.eq_ignore_ascii_case("bearer");
    is_bearer.then_some(secret.trim())
}

/// Serves a request while its token is valid. After that a request is dropped, and a stream ends.
async fn serve_while_valid(
    bearer: Arc<Bearer>,
    mut request: Request,
    serve: impl AsyncFnOnce(Request) -> Response,
) -> Result<Response> {
    request.extensions_mut().insert(bearer.clone());
    let mut response = tokio::select! {
        response = serve(request) => response,
        lapse = until_invalid(Some(bearer.clone())) => return Err(lapse),
    };
    bearer.check()?;
    if response.status() == StatusCode::FORBIDDEN {
        let challenge = r#"Bearer realm="mcpx", error="insufficient_scope""#;
        let challenge = HeaderValue::from_static(challenge);
        response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
    }
    if response.body().size_hint().exact().is_some() {
        return Ok(response);
    }
    Ok(response.map(|body| {
        let lapse = until_invalid(Some(bearer.clone()));
        let pieces = body.into_data_stream().take_until(lapse);
        Body::from_stream(pieces.take_while(move |_| ready(bearer.check().is_ok())))
    }))
}

/// Whether an origin, or a host with an optional port, is this machine's loopback.
fn names_loopback(value: &str) -> bool {
    let uri = value.parse::<Uri>().unwrap_or_default();
    uri.host().is_some_and(|host| {
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|ip| ip.is_loopback())
    })
}

/// Compares every byte, so that the time taken tells nothing about the token.
fn is_same(given: &str, token: &str) -> bool {
    let pairs = given.bytes().zip(token.bytes());
    let difference = pairs.fold(0, |sum, (a, b)| hint::black_box(sum | (a ^ b)));
    given.len() == token.len() && difference == 0
}

/// The owner's token, which is made on first use and shared by all daemons.
#[expect(clippy::disallowed_methods, reason = "no caller is served yet")]
pub(crate) fn owner_token(path: &Path) -> io::Result<String> {
    if !path.exists() {
        let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        draft.write_all(random_token().as_bytes())?;
        if let Err(refusal) = draft.persist_noclobber(path)
            && refusal.error.kind() != io::ErrorKind::AlreadyExists
        {
            return Err(refusal.error);
        }
    }
    let cause = "it is empty; remove it to have a new token made";
    match fs::read_to_string(path)?.trim() {
        "" => Err(io::Error::other(cause)),
        token => Ok(token.to_owned()),
    }
}
