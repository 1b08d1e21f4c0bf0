//! Gives each request to a remote server its credentials: fixed ones, or OAuth's tokens.

use std::path::Path;
use std::sync::Arc;

use mcpx_config::{Auth, Remote};
use mcpx_http::{HttpError, sensitive};
use mcpx_secrets::{Secrets, basic};
use reqwest::header::{HeaderMap, HeaderName};
use reqwest::{Method, RequestBuilder, Response, Url};

use crate::account::{Account, Attempts};
use crate::challenge::AuthResponse;
use crate::error::Error;

/// The credentials of one HTTP upstream, whatever it speaks.
#[derive(Clone)]
pub enum Authorizer {
    Fixed(HeaderMap),
    OAuth(Arc<Account>),
}

impl Authorizer {
    /// The credentials that a server's config gives. With no `auth`, requests go bare until the
    /// user has logged in.
    pub fn new(remote: &Remote, logins: &Path, secrets: Secrets) -> Result<Self, Error> {
        match remote.auth.as_ref().and_then(fixed_header) {
            Some((name, value)) => {
                let header = HeaderName::try_from(name).ok().zip(sensitive(&value));
                let header = header.ok_or(Error::InvalidHeader)?;
                Ok(Self::Fixed(HeaderMap::from_iter([header])))
            }
            None if remote.auth.is_none() && remote.is_authorized_by_headers() => {
                Ok(Self::Fixed(HeaderMap::new()))
            }
            None => Ok(Self::OAuth(Account::with_secrets(remote, logins, secrets)?)),
        }
    }

    /// The current credentials, without a refresh. Used to close a session.
    pub fn current_headers(&self, method: &Method, url: &Url) -> HeaderMap {
        match self {
            Self::Fixed(headers) => headers.clone(),
            Self::OAuth(account) => {
                let grant = account.read().ok().and_then(|stored| stored.grant);
                let headers = grant.and_then(|grant| account.headers(&grant, method, url).ok());
                headers.unwrap_or_default()
            }
        }
    }

    /// Sends a request. It is sent again, with better credentials, only if a challenge shows that
    /// it has not run.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Error> {
        let account = match self {
            Self::Fixed(headers) => {
                let response = request.headers(headers.clone()).send().await;
                return Ok(response.map_err(HttpError::from)?);
            }
            Self::OAuth(account) => account,
        };
        let (client, request) = request.build_split();
        let (request, mut attempts) = (request.map_err(HttpError::from)?, Attempts::default());
        loop {
            let grant = account.grant().await?;
            let mut copy = request.try_clone().expect("its body is no stream");
            if let Some(grant) = &grant {
                let headers = account.headers(grant, copy.method(), copy.url())?;
                copy.headers_mut().extend(headers);
            }
            let response = client.execute(copy).await.map_err(HttpError::from)?;
            let answer = AuthResponse::of(&response);
            if !account.should_resend(answer, grant, &mut attempts).await? {
                return Ok(response);
            }
        }
    }
}

/// The name and value of the header that carries fixed credentials. `None` for OAuth.
pub fn fixed_header(auth: &Auth) -> Option<(&str, String)> {
    Some(match auth {
        Auth::Bearer { token } => ("authorization", format!("Bearer {token}")),
        Auth::Basic { username, password } => (
            "authorization",
            format!("Basic {}", basic(username, password)),
        ),
        Auth::Header { name, value } => (name, value.clone()),
        Auth::OAuth(_) => return None,
    })
}
