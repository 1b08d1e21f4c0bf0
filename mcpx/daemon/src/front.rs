//! What each request passes first: authentication, and then the choice of its handler.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, Method};
use axum::response::Response;
use mcpx_api::{VERSION, VERSION_HEADER};
use tower_service::Service;

use crate::access::{Authenticator, Peer};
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

impl Front {
    pub(crate) async fn serve(&self, peer: &Peer, request: Request) -> Response {
        let route = async |request| self.route(request).await;
        self.authenticator.guard(peer, request, route).await
    }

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
        let name = const { HeaderName::from_static(VERSION_HEADER) };
        let version = const { HeaderValue::from_static(VERSION) };
        response.headers_mut().insert(name, version);
        response
    }
}
