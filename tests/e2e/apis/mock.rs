//! A mock API that echoes its requests.

use mcpx_harness::{MockRequest, MockServer, json, json_response};

/// An API that answers each request with its `line`, in JSON.
pub(super) fn echo_api() -> MockServer {
    echo_api_except(|_| None)
}

/// An API that echoes each request for which `special` returns no response.
pub(super) fn echo_api_except(
    mut special: impl FnMut(&MockRequest) -> Option<String> + Send + 'static,
) -> MockServer {
    MockServer::start(move |request| {
        special(request).unwrap_or_else(|| json_response(json!({"line": request.line})))
    })
}
