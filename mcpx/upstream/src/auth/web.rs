//! Requests to the places that a server's metadata names.

use std::net::IpAddr;
use std::sync::Mutex;
use std::time::Duration;

use mcpx_wire::Rule;
use reqwest::header::HeaderMap;
use reqwest::{Method, Url};
use rmcp::transport::{OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest};
use serde_json::Value;

use crate::http::{client_for, describe, is_event_stream};

/// Refuses an address for OAuth that is not HTTPS, unless it and the server are on loopback.
pub(crate) const SECURE_ENDPOINT: Rule = Rule("oauth.secure-endpoint");
/// Refuses metadata or an answer with tokens that is too large.
pub(crate) const ANSWER_LIMIT: Rule = Rule("oauth.answer-limit");

pub(super) const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 1 << 20;

pub(crate) type Answer = ::http::Response<Vec<u8>>;

/// Without what may be a credential.
pub(super) fn bare(url: &Url) -> Url {
    let mut url = url.clone();
    let _ = (url.set_username(""), url.set_password(None));
    url.set_query(None);
    url.set_fragment(None);
    url
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|it| it.is_loopback())
}

/// Plain HTTP is for a server on this machine only, so that a stranger cannot aim at local ports.
pub(crate) fn secure(server: &Url, what: &str, endpoint: &str) -> Result<Url, String> {
    let url = Url::parse(endpoint).map_err(|cause| format!("its {what} is not a URL: {cause}"))?;
    let is_local = url.scheme() == "http" && is_loopback(&url) && is_loopback(server);
    if SECURE_ENDPOINT.refuses(url.scheme() != "https" && !is_local) {
        let (scheme, host) = (url.scheme(), url.host_str().unwrap_or_default());
        return Err(format!("its {what}, {scheme}://{host}, does not use HTTPS"));
    }
    Ok(url)
}

pub(crate) async fn fetch(
    method: Method,
    url: &Url,
    headers: HeaderMap,
    body: Vec<u8>,
) -> Result<Answer, String> {
    let origin = url.origin().ascii_serialization();
    let failed = |error| format!("the request to {origin} failed: {}", describe(error));
    let request = client_for(url)?.request(method, url.clone());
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
            return Err(format!("{origin} answered with over 1 MiB"));
        }
    }
    if answer.body().starts_with("\u{feff}".as_bytes()) {
        answer.body_mut().drain(..3);
    }
    Ok(answer)
}

/// Carries rmcp's requests, and keeps the parts of their answers that rmcp does not hand on.
pub(super) struct Courier {
    server: Url,
    resource: Mutex<Option<String>>,
    last_answer: Mutex<Value>,
}

impl Courier {
    pub(super) fn new(server: Url) -> Self {
        Self {
            server,
            resource: Mutex::default(),
            last_answer: Mutex::default(),
        }
    }

    /// From the last protected-resource metadata that was read.
    pub(super) fn resource(&self) -> Option<String> {
        self.resource.lock().unwrap().clone()
    }

    pub(super) fn last_answer(&self) -> Value {
        self.last_answer.lock().unwrap().clone()
    }

    pub(super) async fn carry(
        &self,
        method: Method,
        endpoint: &str,
        headers: HeaderMap,
        body: Vec<u8>,
    ) -> Result<Answer, String> {
        let url = secure(&self.server, "OAuth endpoint", endpoint)?;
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

impl OAuthHttpClient for Courier {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        let (head, body) = request.request.into_parts();
        Box::pin(async move {
            let endpoint = head.uri.to_string();
            Ok(self
                .carry(head.method, &endpoint, head.headers, body)
                .await?)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_local_server_may_name_a_local_endpoint_without_tls() {
        let allows =
            |server: &str, endpoint| secure(&server.parse().unwrap(), "", endpoint).is_ok();
        assert!(allows("http://localhost/", "http://[::1]:1/token"));
        assert!(allows("http://localhost/", "https://a.example/token"));
        assert!(!allows("https://a.example/", "http://127.0.0.1/token"));
        assert!(!allows("http://localhost/", "http://localhost.example/"));
    }
}
