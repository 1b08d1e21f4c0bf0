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
