//! What each request passes first: authentication, and then the choice of its handler.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method};
use axum::response::Response;
use mcpx_api::{VERSION, VERSION_HEADER};
use tower_service::Service;

use crate::access::Authenticator;
use crate::busy_poll::BusyPoll;
use crate::daemon::Daemon;
use crate::directories::ServedDirectories;
use crate::mcp::{self, Sessions};

/// What one listener serves its requests with.
pub(crate) struct Front {
    pub(crate) authenticator: Authenticator,
    pub(crate) daemon: Arc<Daemon>,
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) routes: Router,
    pub(crate) directories: Arc<ServedDirectories>,
    pub(crate) busy_poll: Arc<BusyPoll>,
}

pub(crate) async fn serve(State(front): State<Arc<Front>>, request: Request) -> Response {
    let route = async |request| front.route(request).await;
    front.authenticator.guard(request, route).await
}

impl Front {
    /// Serves a request that is authenticated, and adds the version to its response.
    async fn route(&self, request: Request) -> Response {
        let _in_flight = self.busy_poll.begin_request();
        self.directories.note(request.headers());
        // The router has this route too, but passing through it adds several percent to a call.
        let mut response = if request.method() == Method::POST && request.uri().path() == mcp::PATH
        {
            mcp::receive(State((self.daemon.clone(), self.sessions.clone())), request).await
        } else {
            let Ok(response) = self.routes.clone().call(request).await;
            response
        };
        let version = HeaderValue::from_static(VERSION);
        response.headers_mut().insert(VERSION_HEADER, version);
        response
    }
}
