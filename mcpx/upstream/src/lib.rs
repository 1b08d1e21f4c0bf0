//! The servers behind the gateway: their processes, the MCP client, and what they list.
//!
//! Internal to `mcpx`: this crate offers no stable API.

mod activity;
mod auth;
mod bridge;
mod call;
mod caller;
mod capabilities;
mod connection;
mod era;
mod handshake;
mod http;
mod instance;
mod life;
mod link;
mod listing;
mod need;
mod pool;
mod pools;
mod retry;
mod roots;
mod secrets;
mod shelves;
mod stdio;
mod subscriptions;
mod task;
mod turn;
mod unsent;
mod upstream;
mod watch;

use mcpx_config::Timeout;
use mcpx_wire::{RpcError, Rule};
use tokio::task::AbortHandle;
use tokio::time::Instant;

pub use activity::{Activity, Busy};
pub use auth::{Account, Login};
pub use bridge::{Catalog, HttpApi, parse_yaml};
pub use caller::{Ask, Caller, Event, Notice, Origin};
pub use http::registry::{Registry, RegistryError};
pub use http::{Clients, client_for as http_client, describe as describe_http};
pub use instance::Introduction;
pub use listing::{Item, List};
pub use pools::{Pools, SessionTie};
pub use secrets::hide_quoted;
pub use turn::Turn;
pub use upstream::Upstream;
pub use watch::Watch;

pub fn rules() -> impl Iterator<Item = Rule> {
    RULES
        .into_iter()
        .chain(bridge::RULES)
        .chain(connection::CHECKS)
}

const RULES: [Rule; 32] = [
    auth::ANSWER_LIMIT,
    auth::DPOP_REQUIRED,
    auth::ISSUER_BINDING,
    auth::NO_REPLAY,
    auth::ONE_RENEWAL,
    auth::PKCE_REQUIRED,
    auth::RESPONSE_ISSUER,
    auth::SECURE_ENDPOINT,
    auth::STATE,
    auth::URL_BINDING,
    call::HARD_CAP,
    call::PROGRESS_RATE,
    caller::OWN_INSTANCES,
    connection::NO_REPLIES,
    connection::NO_STRAY_ROUND,
    connection::QUESTION_LIMIT,
    connection::REPLY_BACKLOG,
    http::NO_PROXY_FOR_LOOPBACK,
    http::SAME_ORIGIN,
    http::registry::PAGE_LIMIT,
    http::registry::SIZE_LIMIT,
    listing::LIST_LIMIT,
    listing::VALID_HEADERS,
    pool::BACK_OFF,
    pool::INSTANCE_LIMIT,
    pool::ONE_AT_A_TIME,
    pool::OWN_LAUNCH,
    roots::NO_HOME,
    roots::NO_TRAVERSAL,
    roots::OWN_ROOTS,
    roots::STILL_THERE,
    upstream::TOOL_FILTER,
];

/// Why a request to a server gave no result. The text reads on from the server's name.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot be used: {0}")]
    Config(String),
    #[error("did not start: {0}")]
    Start(String),
    #[error("did not start: {0}")]
    SlowStart(String),
    /// The wait for an instance, or for a turn on one, timed out.
    #[error("is busy: {0}")]
    Crowded(String),
    #[error("gave no answer: {0}")]
    Gone(String),
    /// The request has not run.
    #[error("no longer knows the session that it gave")]
    SessionLost,
    /// The text ends with the command to run.
    #[error("needs {0}")]
    Login(String),
    #[error("got no token: {0}")]
    Token(String),
    #[error("answered with HTTP {1}")]
    Status(u16, String),
    #[error("timed out after {0}")]
    Timeout(Timeout),
    #[error("gave an unusable answer: {0}")]
    Malformed(String),
    #[error("answered with an error: {0}")]
    Rejected(RpcError),
}

impl Error {
    pub fn is_timeout(&self) -> bool {
        matches!(
            self,
            Self::SlowStart(_) | Self::Crowded(_) | Self::Timeout(_)
        )
    }
}

/// A task that ends when this is dropped.
struct Background(AbortHandle);

impl Background {
    fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(work).abort_handle())
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// `None` if the deadline passes first.
async fn until<T>(deadline: Option<Instant>, work: impl Future<Output = T>) -> Option<T> {
    match deadline {
        Some(deadline) => tokio::time::timeout_at(deadline, work).await.ok(),
        None => Some(work.await),
    }
}

pub async fn in_time<T>(
    limit: Timeout,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let deadline = limit.duration().map(|limit| Instant::now() + limit);
    (until(deadline, work).await).unwrap_or(Err(Error::Timeout(limit)))
}
