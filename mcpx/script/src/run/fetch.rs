//! A script's `fetch`. The parent makes the request, and judges each redirect afresh.

use std::error::Error as _;
use std::io;
use std::io::ErrorKind::{ConnectionRefused, NotFound};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_http::Clients;
use mcpx_wire::{MAX_MESSAGE_BYTES, Object, to_json};
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Method, Response, StatusCode};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use url::Url;

use super::entries::{NETWORK, OWN_PORT, TRANSFER_LIMIT};
use super::files::{content, too_large};
use super::memory::Reservation;
use super::permissions::PrivateResources;
use super::plan::Plan;
use super::thrown::{Answer, Thrown, text};

const MAX_REDIRECTS: usize = 20;

static CLIENTS: Clients = Clients::new(Policy::none);

fn failed(error: reqwest::Error) -> Thrown {
    let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
    let root = root.map(|root| format!(": {root}")).unwrap_or_default();
    Thrown::type_error(format!("fetch failed: {error}{root}"))
}

pub(super) async fn fetch(plan: &Plan, request: &Object, memory: &mut Reservation<'_>) -> Answer {
    let address = text(request, "url")?;
    let invalid = |cause| Thrown::type_error(format!("`{address}` is not a URL: {cause}"));
    let mut url = Url::parse(&address).map_err(invalid)?;
    let mut method =
        Method::from_bytes(text(request, "method")?.as_bytes()).map_err(Thrown::type_error)?;
    let mut headers = headers_of(request)?;
    let body: Option<Object> = request.get("body");
    let mut body = body.as_ref().map(content).transpose()?;
    let redirect = request.text("redirect").unwrap_or_default();

    for hops in 0..=MAX_REDIRECTS {
        admit(plan, &url).await?;
        let client = CLIENTS.for_url(&url).map_err(Thrown::error)?;
        let mut outgoing = client.request(method.clone(), url.clone());
        if let Some(body) = &body {
            outgoing = outgoing.body(body.clone());
        }
        let sent = outgoing.headers(headers.clone()).send();
        let response = sent.await.map_err(failed)?;
        let status = response.status();
        let location = response.headers().get(header::LOCATION);
        let next = location.and_then(|value| url.join(value.to_str().ok()?).ok());
        let is_redirect = matches!(status.as_u16(), 301..=303 | 307 | 308) && redirect != "manual";
        let Some(next) = next.filter(|_| is_redirect) else {
            return read_body(response, hops, memory).await;
        };
        if redirect == "error" {
            return Err(Thrown::type_error(format!("fetch failed: {url} redirects")));
        }
        let becomes_get = (status == StatusCode::SEE_OTHER && method != Method::HEAD)
            || (status.as_u16() < 303 && method == Method::POST);
        if becomes_get {
            (method, body) = (Method::GET, None);
            headers.remove(header::CONTENT_TYPE);
        }
        if next.origin() != url.origin() {
            for name in ["authorization", "cookie", "proxy-authorization"] {
                headers.remove(name);
            }
        }
        url = next;
    }
    let cause = format!("fetch failed: over {MAX_REDIRECTS} redirects");
    Err(Thrown::type_error(cause))
}

fn headers_of(request: &Object) -> Answer<HeaderMap> {
    let mut headers = HeaderMap::new();
    let given: Vec<(String, String)> = request.get("headers").unwrap_or_default();
    for (name, value) in given {
        let invalid = || Thrown::type_error(format!("`{name}` is not a valid header"));
        let value = HeaderValue::from_str(&value).map_err(|_| invalid())?;
        headers.append(HeaderName::try_from(&name).map_err(|_| invalid())?, value);
    }
    // With these, a request could go to another site than the one that was allowed.
    for name in ["host", "content-length", "transfer-encoding"] {
        headers.remove(name);
    }
    Ok(headers)
}

async fn admit(plan: &Plan, url: &Url) -> Answer<()> {
    let permissions = &plan.permissions;
    if NETWORK.refuses(!permissions.reaches(url)) {
        let action = format!("fetching from {}", url.authority());
        return Err(permissions.deny(&action, "net"));
    }
    let is_http = matches!(url.scheme(), "http" | "https");
    let port = url.port_or_known_default().filter(|_| is_http);
    let port = port.ok_or_else(|| Thrown::type_error("fetch takes http and https URLs only"))?;
    // On any host: a name can come to mean this machine between a check and the connection.
    if !permissions.is_all() && OWN_PORT.refuses(own_ports(&plan.private).await?.contains(&port)) {
        let action = format!("fetching from port {port}, which is mcpx's own");
        return Err(permissions.deny(&action, "all"));
    }
    Ok(())
}

/// The ports of mcpx's daemons. They are asked each time, since one may start while a script runs.
async fn own_ports(private: &PrivateResources) -> Answer<Vec<u16>> {
    let mut ports = private.ports.clone();
    for daemon in private.state.daemons().map_err(Thrown::error)? {
        match port_of(&daemon.socket).await {
            Ok(port) => ports.extend(port),
            Err(gone) if matches!(gone.kind(), NotFound | ConnectionRefused) => {}
            Err(cause) => {
                let cause = format!("cannot ask a daemon for its port: {cause}");
                return Err(Thrown::error(cause));
            }
        }
    }
    Ok(ports)
}

async fn port_of(socket: &Path) -> io::Result<Option<u16>> {
    let mut stream = UnixStream::connect(socket).await?;
    stream.write_all(b"GET /v1/status HTTP/1.0\r\n\r\n").await?;
    let mut response = String::new();
    stream.read_to_string(&mut response).await?;
    let (_, body) = response.split_once("\r\n\r\n").unwrap_or_default();
    let status: Object = serde_json::from_str(body)?;
    if status.raw("running").is_none() {
        return Err(io::Error::other("it gave no status"));
    }
    let endpoint = status.text("endpoint");
    Ok(endpoint.and_then(|url| Url::parse(&url).ok()?.port_or_known_default()))
}

async fn read_body(mut response: Response, hops: usize, memory: &mut Reservation<'_>) -> Answer {
    let mut body = Vec::new();
    while let Some(piece) = response.chunk().await.map_err(failed)? {
        body.extend_from_slice(&piece);
        if TRANSFER_LIMIT.refuses(body.len() > MAX_MESSAGE_BYTES) {
            return Err(too_large("the response"));
        } else if memory.add(piece.len()).is_err() {
            let cause = "the pending responses do not fit in the memory limit (exec.maxMemory)";
            return Err(Thrown::new("RangeError", cause));
        }
    }
    let headers = response.headers().iter();
    let headers =
        headers.map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes())));
    Ok(to_json(&json!({
        "url": response.url().as_str(),
        "redirected": hops > 0,
        "status": response.status().as_u16(),
        "statusText": response.status().canonical_reason().unwrap_or_default(),
        "headers": headers.collect::<Vec<_>>(),
        "base64": BASE64_STANDARD.encode(body),
    })))
}
