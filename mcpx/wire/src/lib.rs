//! JSON-RPC messages, MCP revisions and methods, and the framing of a byte stream. No I/O.
//!
//! Internal to `mcpx`: this crate offers no stable API.

pub mod content;
mod frame;
mod json;
mod message;
pub mod method;
mod revision;
mod rule;

pub use frame::{Collector, Frame, Lines, MAX_MESSAGE_BYTES, SIZE_LIMIT, too_large};
pub use json::{Json, Object, to_json};
pub use message::{Message, Outcome, RpcError};
pub use method::{Method, Role};
pub use revision::Revision;
pub use rule::Rule;
