//! The HTTP client, and how its failures read. Neither a URL nor a header's value is ever shown.

use std::error::Error as _;
use std::net::IpAddr;
use std::sync::OnceLock;

use mcpx_config::Remote;
use mcpx_wire::Rule;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{Client, ClientBuilder, Method, RequestBuilder, StatusCode, Url};
use url::Host;

use crate::Error;

/// Follows no redirect to another origin.
pub(crate) const SAME_ORIGIN: Rule = Rule("upstream.same-origin");
/// Sends no request for a loopback address through a proxy.
pub(crate) const NO_PROXY_FOR_LOOPBACK: Rule = Rule("upstream.no-proxy-for-loopback");
const MAX_REDIRECTS: usize = 5;

static CLIENTS: Clients = Clients::new(|| Policy::custom(redirect));

/// HTTP clients with one policy on redirects, each built when it is first needed.
pub struct Clients {
    policy: fn() -> Policy,
    /// By whether it speaks TLS, and whether it passes over proxies.
    built: [[OnceLock<Result<Client, String>>; 2]; 2],
}

impl Clients {
    pub const fn new(policy: fn() -> Policy) -> Self {
        let built = [const { [const { OnceLock::new() }; 2] }; 2];
        Self { policy, built }
    }

    pub fn for_url(&self, url: &Url) -> Result<Client, String> {
        let is_secure = url.scheme() == "https";
        // A proxy would read the credentials, and reach its own loopback in place of this one.
        let is_direct = NO_PROXY_FOR_LOOPBACK.refuses(is_loopback(url));
        let built = self.built[usize::from(is_secure)][usize::from(is_direct)].get_or_init(|| {
            let mut builder = Client::builder().redirect((self.policy)());
            // Loading the system's certificates is slow, and fails where there are none.
            if !is_secure {
                builder = builder.tls_certs_only([]);
            }
            build(if is_direct {
                builder.no_proxy()
            } else {
                builder
            })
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

fn build(builder: ClientBuilder) -> Result<Client, String> {
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds quickly"
    )]
    let provider = rustls::crypto::ring::default_provider();
    // This fails only where a provider is installed already.
    let _ = provider.install_default();
    builder
        .user_agent(format!("mcpx/{}", mcpx_api::VERSION))
        .referer(false)
        .build()
        .map_err(describe)
}

/// Only 307 and 308 keep a request's method and body.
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

/// One that follows no redirect to another origin.
pub fn client_for(url: &Url) -> Result<Client, String> {
    CLIENTS.for_url(url)
}

pub(crate) fn url_of(remote: &Remote) -> Result<Url, Error> {
    Url::parse(&remote.url)
        .map_err(|cause| Error::Config(format!("its `url` is not valid: {cause}")))
}

pub fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    match causes.last() {
        Some(root) => format!("{error}: {root}"),
        None => error.to_string(),
    }
}

/// A server's address, and the headers that its config gives.
pub(crate) struct Target {
    pub(crate) url: Url,
    client: Client,
    headers: HeaderMap,
}

impl Target {
    pub(crate) fn new(remote: &Remote) -> Result<Self, Error> {
        let url = url_of(remote)?;
        let mut headers = HeaderMap::new();
        for (name, value) in &remote.headers {
            let invalid = || Error::Config(format!("`headers.{name}` is not a valid HTTP header"));
            let mut value = HeaderValue::from_str(value.trim()).map_err(|_| invalid())?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
        }
        Ok(Self {
            client: client_for(&url).map_err(Error::Start)?,
            url,
            headers,
        })
    }

    /// The protocol's own headers replace any of the same name in the config.
    pub(crate) fn request(&self, method: Method, url: &Url, own: HeaderMap) -> RequestBuilder {
        let request = self.client.request(method, url.clone());
        request.headers(self.headers.clone()).headers(own)
    }
}
