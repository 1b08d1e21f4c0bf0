//! Gives each request to a remote server its credentials: fixed ones, or OAuth's tokens.

mod account;
mod challenge;
mod discovery;
#[cfg(test)]
mod fuzz;
mod jwt;
mod login;
mod renewal;
mod token;
mod vault;
pub(crate) mod web;

use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_config::{Auth, Remote};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, Url};

use self::account::Tries;
use self::challenge::Verdict;
use crate::Error;
use crate::http::gone;
use crate::secrets::Secrets;

pub use self::account::Account;
pub(crate) use self::account::{NO_REPLAY, ONE_RENEWAL};
pub(crate) use self::discovery::{ISSUER_BINDING, PKCE_REQUIRED};
pub use self::login::Login;
pub(crate) use self::login::{RESPONSE_ISSUER, STATE};
pub(crate) use self::token::DPOP_REQUIRED;
pub(crate) use self::vault::URL_BINDING;
pub(crate) use self::web::{ANSWER_LIMIT, SECURE_ENDPOINT};

/// The credentials of one HTTP upstream, whatever it speaks.
#[derive(Clone)]
pub(crate) enum Authorizer {
    Fixed(HeaderMap),
    OAuth(Arc<Account>),
}

impl Authorizer {
    /// With no `auth`, requests go bare until the user has logged in.
    pub(crate) fn new(remote: &Remote, logins: &Path, secrets: Secrets) -> Result<Self, Error> {
        let (name, value) = match &remote.auth {
            Some(Auth::Bearer { token }) => ("authorization", format!("Bearer {token}")),
            Some(Auth::Basic { username, password }) => (
                "authorization",
                format!("Basic {}", basic(username, password)),
            ),
            Some(Auth::Header { name, value }) => (&**name, value.clone()),
            None if remote.is_authorized_by_headers() => return Ok(Self::Fixed(HeaderMap::new())),
            Some(Auth::OAuth(_)) | None => {
                return Account::with_secrets(remote, logins, secrets).map(Self::OAuth);
            }
        };
        let header = HeaderName::try_from(name).ok().zip(sensitive(&value));
        let invalid = || Error::Config("its `auth` makes no valid HTTP header".to_owned());
        Ok(Self::Fixed(HeaderMap::from_iter([
            header.ok_or_else(invalid)?
        ])))
    }

    /// Differs from one login to the next, and is `None` while nobody is logged in.
    pub(crate) fn login(&self) -> Option<String> {
        match self {
            Self::Fixed(_) => None,
            Self::OAuth(account) => account.login(),
        }
    }

    /// For a goodbye, which is worth no new token.
    pub(crate) fn headers_at_hand(&self, method: &Method, url: &Url) -> HeaderMap {
        match self {
            Self::Fixed(headers) => headers.clone(),
            Self::OAuth(account) => {
                let grant = account.read().ok().and_then(|stored| stored.grant);
                (grant.and_then(|it| account.headers(&it, method, url).ok())).unwrap_or_default()
            }
        }
    }

    /// Sends it again, with better credentials, only if a challenge shows that it has not run.
    pub(crate) async fn send(&self, request: RequestBuilder) -> Result<Response, Error> {
        let account = match self {
            Self::Fixed(headers) => {
                return request.headers(headers.clone()).send().await.map_err(gone);
            }
            Self::OAuth(account) => account,
        };
        let (client, request) = request.build_split();
        let (request, mut tries) = (request.map_err(gone)?, Tries::default());
        loop {
            let grant = account.grant().await?;
            let mut copy = request.try_clone().expect("its body is no stream");
            if let Some(grant) = &grant {
                let headers = account.headers(grant, copy.method(), copy.url())?;
                copy.headers_mut().extend(headers);
            }
            let response = client.execute(copy).await.map_err(gone)?;
            let verdict = Verdict::of(&response);
            if !account.heed(verdict, grant, &mut tries).await? {
                return Ok(response);
            }
        }
    }
}

pub(crate) fn basic(username: &str, password: &str) -> String {
    BASE64_STANDARD.encode(format!("{username}:{password}"))
}

fn sensitive(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

/// Keeps the order, and drops repeats.
fn union<'a>(lists: impl IntoIterator<Item = &'a [String]>) -> Vec<String> {
    let mut all = Vec::new();
    for scope in lists.into_iter().flatten() {
        if !all.contains(scope) {
            all.push(scope.clone());
        }
    }
    all
}
