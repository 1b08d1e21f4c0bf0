//! The gateway's MCP client: the handshake, the connection, and the stdio and HTTP transports.
//!
//! It knows no pool. What a server says about a call goes to that call's `Caller`, and the rest
//! goes to the connection's owner as a `ConnectionEvent`.
//!
//! Internal to `mcpx`: this crate offers no stable API.

mod backoff;
pub mod cache_file;
mod call;
mod caller;
pub mod capabilities;
mod connection;
mod deadline;
mod era;
mod era_switch;
mod error;
mod fairness;
mod handshake;
pub mod http;
mod instance;
mod link;
mod list;
mod listing;
mod roots;
mod send_queue;
mod stderr;
pub mod stdio;
mod subscriptions;
mod task;

pub use backoff::Backoff;
pub use call::Call;
pub use caller::{Ask, Caller, Event, Origin, SessionKey};
pub use connection::{Connection, ConnectionContext, ConnectionEvent, Outbox, Outgoing};
pub use deadline::{in_time, until};
pub use era::{Era, launch_key};
pub use error::Error;
pub use handshake::{Connected, Handshake};
pub use instance::{Instance, ServerInfo};
pub use link::{Link, Stop, TransportEnds};
pub use list::{Item, List, ListCache, Listed};
pub use listing::fetch_list;
pub use roots::{Roots, RootsOwner};
pub use subscriptions::{Subscriptions, UriWatch, WatchedUris};
