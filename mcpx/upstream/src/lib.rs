//! The servers behind the gateway: their processes, the MCP client, and what they list.
//!
//! Internal to `mcpx`: this crate offers no stable API.

mod activity;
mod caller;
mod connection;
mod instance;
mod listing;
mod pool;
mod stdio;

use mcpx_config::Limit;
use mcpx_wire::RpcError;

pub use activity::{Activity, Busy};
pub use caller::{Ask, Caller, Event, Notice};
pub use listing::{Item, List};
pub use pool::{Introduction, Pools, Upstream, Watch};

/// Why a request to a server gave no result. The text reads on from the server's name.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot be used: {0}")]
    Config(String),
    #[error("did not start: {0}")]
    Start(String),
    #[error("did not start: {0}")]
    SlowStart(String),
    #[error("gave no answer: {0}")]
    Gone(String),
    #[error("timed out after {0}")]
    Timeout(Limit),
    #[error("gave an unusable answer: {0}")]
    Malformed(String),
    #[error("answered with an error: {0}")]
    Rejected(RpcError),
}

impl Error {
    pub fn is_timeout(&self) -> bool {
        matches!(self, Self::SlowStart(_) | Self::Timeout(_))
    }
}

/// `None` if the limit passes first.
async fn within<T>(limit: Limit, work: impl Future<Output = T>) -> Option<T> {
    match limit.duration() {
        Some(duration) => tokio::time::timeout(duration, work).await.ok(),
        None => Some(work.await),
    }
}
