//! The servers behind the gateway: a pool of instances for each, and a cache of what it lists.
//!
//! The daemon talks to `Pools` and `Upstream`. A pool starts instances with `mcpx-client`, over a
//! process, HTTP or an `mcpx-bridge`, and acts on the events of their connections.
//!
//! Internal to `mcpx`: this crate offers no stable API.

mod activity;
mod health;
mod launcher;
mod pinned_call;
mod pool;
mod pools;
mod schema_cache;
mod setup;
mod shared;
mod spec;
#[cfg(test)]
mod tests;
mod upstream;
mod variant;
mod watch;

pub use activity::{Activity, Busy};
// The types of the client that this crate's own interface takes and gives.
pub use mcpx_client::{Ask, Caller, Error, Event, Item, List, Origin, ServerInfo, SessionKey};
pub use pinned_call::PinnedCall;
pub use pools::{Pools, SessionGuard};
pub use schema_cache::cached_tools;
pub use shared::Notice;
pub use upstream::Upstream;
pub use watch::Watch;

const RULES: [mcpx_wire::Rule; 5] = [
    health::BACK_OFF,
    pool::INSTANCE_LIMIT,
    pool::ONE_AT_A_TIME,
    pool::OWN_LAUNCH,
    upstream::TOOL_FILTER,
];

/// The rules of this crate, and of those with which it reaches servers.
pub fn rules() -> impl Iterator<Item = mcpx_wire::Rule> {
    let reaching = mcpx_bridge::RULES.into_iter().chain(mcpx_client::RULES);
    let own = RULES.into_iter().chain(reaching);
    own.chain(mcpx_http::RULES).chain(mcpx_oauth::RULES)
}
