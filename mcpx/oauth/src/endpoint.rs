//! Requests to the places that a server's metadata names.

use std::net::IpAddr;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use mcpx_http::{HttpError, client_for, is_event_stream};
use mcpx_wire::{Rule, rule};
use reqwest::header::{CONNECTION, HeaderMap};
use reqwest::{Method, Url};
use rmcp::transport::{OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest};
use serde_json::Value;

/// Refuses an address for OAuth that is not HTTPS, unless it and the server are on loopback.
pub(crate) const SECURE_ENDPOINT: Rule = rule!("oauth.secure-endpoint");
/// Refuses metadata or an answer with tokens that is too large.
pub(crate) const ANSWER_LIMIT: Rule = rule!("oauth.answer-limit");

pub(crate) const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 1 << 20;

pub type Answer = http::Response<Vec<u8>>;

/// Why an OAuth endpoint was not asked, or gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum EndpointError {
    #[error("its {0} is not a URL: {1}")]
    NotUrl(&'static str, #[source] url::ParseError),
    #[error("its {what}, {site}, does not use HTTPS")]
    Insecure { what: &'static str, site: String },
    #[error(transparent)]
    Client(#[from] HttpError),
    #[error("the request to {0} failed: {1}")]
    Request(String, #[source] HttpError),
    #[error("{origin} answered with over 1 MiB")]
    TooLarge { origin: String },
}

/// The URL without what may be a credential.
pub(crate) fn without_credentials(url: &Url) -> Url {
    let mut url = url.clone();
    let _ = (url.set_username(""), url.set_password(None));
    url.set_query(None);
    url.set_fragment(None);
    url
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|ip| ip.is_loopback())
}

/// Parses an endpoint, and requires HTTPS. Plain HTTP is for a server on this machine only, so that
/// a stranger cannot aim at local ports.
pub fn require_secure(
    server: &Url,
    what: &'static str,
    endpoint: &str,
) -> Result<Url, EndpointError> {
    let url = Url::parse(endpoint).map_err(|source| EndpointError::NotUrl(what, source))?;
    let is_local = url.scheme() == "http" && is_loopback(&url) && is_loopback(server);
    if SECURE_ENDPOINT.refuses(url.scheme() != "https" && !is_local) {
        let site = format!("{}://{}", url.scheme(), url.host_str().unwrap_or_default());
        return Err(EndpointError::Insecure { what, site });
    }
    Ok(url)
}

pub async fn fetch(
    method: Method,
    url: &Url,
    headers: HeaderMap,
    body: Vec<u8>,
) -> Result<Answer, EndpointError> {
    let origin = url.origin().ascii_serialization();
    let failed = |error| EndpointError::Request(origin.clone(), HttpError::from(error));
    let request = client_for(url)?.request(method, url.clone());
    // While a login waits for its user, nothing would notice that a kept connection has closed.
    let request = request.header(CONNECTION, "close");
    let request = request.headers(headers).body(body).timeout(TIME_LIMIT);
    let mut response = request.send().await.map_err(failed)?;
    let mut answer = Answer::default();
    *answer.status_mut() = response.status();
    *answer.headers_mut() = response.headers().clone();
    // Discovery also asks the MCP endpoint, whose stream would never end.
    if is_event_stream(&response) {
        return Ok(answer);
    }
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        answer.body_mut().extend_from_slice(&chunk);
        if ANSWER_LIMIT.refuses(answer.body().len() > MAX_ANSWER_BYTES) {
            return Err(EndpointError::TooLarge { origin });
        }
    }
    if answer.body().starts_with("\u{feff}".as_bytes()) {
        answer.body_mut().drain(..3);
    }
    Ok(answer)
}

/// The HTTP client that rmcp is given. It keeps the parts of their answers that rmcp does not hand
/// on.
pub(crate) struct OAuthHttpAdapter {
    server: Url,
    /// The `resource` of the last protected-resource metadata that was read.
    pub(crate) resource: Mutex<Option<String>>,
    pub(crate) last_answer: Mutex<Value>,
    /// An `issuer` that the user has accepted, and the one that rmcp expects in its place.
    pub(crate) alias: OnceLock<(String, String)>,
}

impl OAuthHttpAdapter {
    pub(crate) fn new(server: Url) -> Self {
        Self {
            server,
            resource: Mutex::default(),
            last_answer: Mutex::default(),
            alias: OnceLock::new(),
        }
    }

    pub(crate) async fn send(
        &self,
        method: Method,
        endpoint: &str,
        headers: HeaderMap,
        body: Vec<u8>,
    ) -> Result<Answer, EndpointError> {
        let url = require_secure(&self.server, "OAuth endpoint", endpoint)?;
        let mut answer = fetch(method, &url, headers, body).await?;
        self.note(&mut answer);
        Ok(answer)
    }

    fn note(&self, answer: &mut Answer) {
        let mut json: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
        let is_issuers = json["token_endpoint"].is_string();
        if let Some(resource) = json["resource"].as_str().filter(|_| !is_issuers) {
            *self.resource.lock().unwrap() = Some(resource.to_owned());
        }
        if let Some((accepted, expected)) = self.alias.get()
            && json["issuer"] == *accepted
        {
            json["issuer"] = expected.clone().into();
            *answer.body_mut() = json.to_string().into_bytes();
        }
        // rmcp insists on one, which an issuer with no users need not have.
        if is_issuers && json["authorization_endpoint"].is_null() {
            json["authorization_endpoint"] = "".into();
            *answer.body_mut() = json.to_string().into_bytes();
        }
        // And on these, which some issuers leave out of their answer to a registration.
        if json["client_id"].is_string() && json["redirect_uris"].is_null() {
            json["redirect_uris"] = Value::Array(Vec::new());
            *answer.body_mut() = json.to_string().into_bytes();
        }
        *self.last_answer.lock().unwrap() = json;
    }
}

impl OAuthHttpClient for OAuthHttpAdapter {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        let (head, body) = request.request.into_parts();
        Box::pin(async move {
            let endpoint = head.uri.to_string();
            let answer = self.send(head.method, &endpoint, head.headers, body).await;
            // Only the text goes on: it is whole, and a chain of sources would repeat it.
            Ok(answer.map_err(|error| error.to_string())?)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_local_server_may_name_a_local_endpoint_without_tls() {
        let allows =
            |server: &str, endpoint| require_secure(&server.parse().unwrap(), "", endpoint).is_ok();
        assert!(allows("http://localhost/", "http://[::1]:1/token"));
        assert!(allows("http://localhost/", "https://a.example/token"));
        assert!(!allows("https://a.example/", "http://127.0.0.1/token"));
        assert!(!allows("http://localhost/", "http://localhost.example/"));
    }
}
