//! The gateway's HTTP clients, with their one TLS set-up. No error shows a URL or a header's value.
//!
//! Internal to `mcpx`: this crate offers no stable API.

mod cookies;

use std::error::Error as _;
use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

use mcpx_config::Remote;
use mcpx_wire::{Rule, rule};
use reqwest::header::{CONTENT_TYPE, COOKIE, HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{Client, ClientBuilder, Method, RequestBuilder, Response, StatusCode, Url};
use url::Host;

use crate::cookies::Jar;

/// Follows no redirect to another origin.
pub const SAME_ORIGIN: Rule = rule!("upstream.same-origin");
/// Sends no request for a loopback address through a proxy.
const NO_PROXY_FOR_LOOPBACK: Rule = rule!("upstream.no-proxy-for-loopback");

pub const EVENT_STREAM: &str = "text/event-stream";
const MAX_REDIRECTS: usize = 5;

/// A failure of the HTTP client. Its text has the root cause and no URL, which may hold a secret.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", with_root_cause(.0))]
pub struct HttpError(#[source] Arc<reqwest::Error>);

impl From<reqwest::Error> for HttpError {
    fn from(error: reqwest::Error) -> Self {
        Self(error.without_url().into())
    }
}

/// Why no request can be made to a server's address.
#[derive(Debug, thiserror::Error)]
pub enum TargetError {
    #[error("its `url` is not valid: {0}")]
    Url(#[from] url::ParseError),
    #[error("`headers.{name}` is not a valid HTTP header")]
    Header { name: String },
    #[error(transparent)]
    Client(#[from] HttpError),
}

static CLIENTS: Clients = Clients::new(|| Policy::custom(redirect));

/// HTTP clients with one policy on redirects, each built when it is first needed.
pub struct Clients {
    policy: fn() -> Policy,
    /// The clients, by whether each speaks TLS, and whether it passes over proxies.
    built: [[OnceLock<Result<Client, HttpError>>; 2]; 2],
}

impl Clients {
    pub const fn new(policy: fn() -> Policy) -> Self {
        let built = [const { [const { OnceLock::new() }; 2] }; 2];
        Self { policy, built }
    }

    pub fn for_url(&self, url: &Url) -> Result<Client, HttpError> {
        let is_secure = url.scheme() == "https";
        // A proxy would read the credentials, and reach its own loopback in place of this one.
        let is_direct = NO_PROXY_FOR_LOOPBACK.refuses(is_loopback(url));
        let built = self.built[usize::from(is_secure)][usize::from(is_direct)].get_or_init(|| {
            let mut builder = Client::builder().redirect((self.policy)());
            // Loading the system's certificates is slow, and fails where there are none.
            if !is_secure {
                builder = builder.tls_certs_only([]);
            }
            if is_direct {
                builder = builder.no_proxy();
            }
            build(builder)
        });
        built.clone()
    }
}

fn is_loopback(url: &Url) -> bool {
    let is_local = |ip: IpAddr| ip.is_loopback() || ip.is_unspecified();
    match url.host() {
        Some(Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
        }
        Some(Host::Ipv4(ip)) => is_local(ip.into()),
        Some(Host::Ipv6(ip)) => is_local(ip.to_canonical()),
        None => false,
    }
}

fn build(builder: ClientBuilder) -> Result<Client, HttpError> {
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds quickly"
    )]
    let provider = rustls::crypto::ring::default_provider();
    // This fails only where a provider is installed already.
    let _ = provider.install_default();
    let agent = format!("mcpx/{}", mcpx_api::VERSION);
    Ok(builder.user_agent(agent).referer(false).build()?)
}

/// Decides whether to follow a redirect. Only 307 and 308 keep a request's method and body.
fn redirect(attempt: Attempt<'_>) -> Action {
    use StatusCode as Code;
    if SAME_ORIGIN.refuses(attempt.url().origin() != attempt.previous()[0].origin()) {
        let origin = attempt.url().origin().ascii_serialization();
        attempt.error(format!("it redirects to another origin, {origin}"))
    } else if ![Code::TEMPORARY_REDIRECT, Code::PERMANENT_REDIRECT].contains(&attempt.status()) {
        attempt.stop()
    } else if attempt.previous().len() > MAX_REDIRECTS {
        attempt.error(format!("it redirects more than {MAX_REDIRECTS} times"))
    } else {
        attempt.follow()
    }
}

/// A client that follows no redirect to another origin.
pub fn client_for(url: &Url) -> Result<Client, HttpError> {
    CLIENTS.for_url(url)
}

/// A header's value that `Debug` does not show. `None` if the text cannot be one.
pub fn sensitive(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}

pub fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE);
    let kind = kind.and_then(|kind| kind.to_str().ok()).unwrap_or_default();
    kind.to_ascii_lowercase().starts_with(EVENT_STREAM)
}

fn with_root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    match causes.last() {
        Some(root) => format!("{error}: {root}"),
        None => error.to_string(),
    }
}

/// A server's address, the headers that its config gives, and the cookies that it has set.
pub struct Target {
    pub url: Url,
    client: Client,
    headers: HeaderMap,
    cookies: Jar,
}

impl Target {
    pub fn new(remote: &Remote) -> Result<Self, TargetError> {
        let url = Url::parse(&remote.url)?;
        let mut headers = HeaderMap::new();
        for (name, value) in &remote.headers {
            let invalid = || TargetError::Header { name: name.clone() };
            let value = sensitive(value.trim()).ok_or_else(invalid)?;
            headers.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
        }
        Ok(Self {
            client: client_for(&url)?,
            url,
            headers,
            cookies: Jar::default(),
        })
    }

    /// Begins a request. The protocol's own headers replace any of the same name in the config.
    pub fn request(&self, method: Method, url: &Url, mut own: HeaderMap) -> RequestBuilder {
        let cookies = self.cookies.header(url, self.headers.get(COOKIE));
        if let Some(cookies) = cookies.as_deref().and_then(sensitive) {
            own.insert(COOKIE, cookies);
        }
        let request = self.client.request(method, url.clone());
        request.headers(self.headers.clone()).headers(own)
    }

    /// Keeps a response's cookies for later requests, and gives their values.
    pub fn keep_cookies(&self, response: &Response) -> Vec<String> {
        self.cookies.keep(response)
    }
}
