//! Who may talk to the daemon.

use std::io::{self, Write};
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::{fs, hint};

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::{StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use mcpx_api::{Op, ops};
use mcpx_wire::Rule;

use crate::failure::Failure;
use crate::http::header;

const LOCAL_ORIGIN: Rule = Rule("auth.origin");
const LOCAL_HOST: Rule = Rule("auth.host");
const BEARER_TOKEN: Rule = Rule("auth.token");
pub(crate) const OFF_ONLY_ON_LOOPBACK: Rule = Rule("auth.off-only-on-loopback");
pub(crate) const RULES: [Rule; 4] = [LOCAL_ORIGIN, LOCAL_HOST, BEARER_TOKEN, OFF_ONLY_ON_LOOPBACK];

/// What one listener asks of its callers. The socket asks little, since only its user can open it.
#[derive(Default)]
pub(crate) struct Policy {
    pub(crate) token: Option<String>,
    /// A web page can reach a loopback port under its own site's name, by DNS rebinding.
    pub(crate) needs_local_host: bool,
}

pub(crate) async fn guard(
    State(policy): State<Arc<Policy>>,
    request: Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    let is_foreign = |name| header(headers, name).is_some_and(|value| !names_loopback(value));
    let forbid = |name: &str| {
        let message = format!("the {name} header must name localhost or a loopback address");
        Failure::new(StatusCode::FORBIDDEN, message).into_response()
    };
    if LOCAL_ORIGIN.refuses(is_foreign(ORIGIN)) {
        return forbid("Origin");
    }
    if LOCAL_HOST.refuses(policy.needs_local_host && is_foreign(HOST)) {
        return forbid("Host");
    }
    let is_open = request.uri().path() == ops::GetHealth::ROUTE.path;
    let lacks = |token: &String| !bears(header(headers, AUTHORIZATION).unwrap_or_default(), token);
    if BEARER_TOKEN.refuses(!is_open && policy.token.as_ref().is_some_and(lacks)) {
        let message = "a bearer token is needed; `mcpx status` names the file that holds it";
        let failure = Failure::new(StatusCode::UNAUTHORIZED, message);
        return ([(WWW_AUTHENTICATE, "Bearer")], failure).into_response();
    }
    next.run(request).await
}

/// Takes an origin, or a host with an optional port.
fn names_loopback(value: &str) -> bool {
    let uri = value.parse::<Uri>().unwrap_or_default();
    uri.host().is_some_and(|host| {
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|ip| ip.is_loopback())
    })
}

/// Compares every byte, so that the time taken tells nothing about the token.
fn bears(authorization: &str, token: &str) -> bool {
    let (scheme, given) = authorization.split_once(' ').unwrap_or_default();
    let given = given.trim();
    let pairs = given.bytes().zip(token.bytes());
    let difference = pairs.fold(0, |sum, (left, right)| {
        hint::black_box(sum | (left ^ right))
    });
    scheme.eq_ignore_ascii_case("bearer") && given.len() == token.len() && difference == 0
}

/// The owner's token, which is made on first use and shared by all daemons.
pub(crate) fn owner_token(path: &Path) -> io::Result<String> {
    if !path.exists() {
        let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        draft.write_all(crate::random_token().as_bytes())?;
        match draft.persist_noclobber(path) {
            Err(refusal) if refusal.error.kind() != io::ErrorKind::AlreadyExists => {
                return Err(refusal.error);
            }
            _ => {}
        }
    }
    match fs::read_to_string(path)?.trim() {
        "" => Err(io::Error::other(
            "it is empty; remove it to have a new token made",
        )),
        token => Ok(token.to_owned()),
    }
}
