//! A web site on loopback.

use mcpx_harness::{MockServer, NO_RESPONSE, json};

/// Returns its URL. `/to/URL` redirects, `/hang` never answers, and any other path gives the
/// request's `head` and `body` as JSON.
pub(crate) fn start() -> String {
    let site = MockServer::start(|request| match request.target().strip_prefix("/to/") {
        Some(url) => format!("302 Found\r\nlocation: {url}\r\n\r\n"),
        None if request.target() == "/hang" => NO_RESPONSE.to_owned(),
        None => {
            let head: Vec<_> = request.head.lines().collect();
            let echo = json!({"head": head, "body": request.body});
            format!("200 OK\r\nx-site: yes\r\n\r\n{echo}")
        }
    });
    site.url
}
