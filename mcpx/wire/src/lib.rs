//! JSON-RPC messages, MCP revisions and methods, translation between revisions, and the
//! framing of a byte stream. No I/O.
//!
//! Internal to `mcpx`: this crate offers no stable API.

pub mod blocking;
pub mod content;
mod depth;
mod effect;
mod error;
mod fingerprint;
mod frame;
#[cfg(test)]
mod fuzz;
pub mod headers;
mod json;
mod level;
mod members;
mod message;
pub mod meta;
pub mod method;
mod named;
mod question;
mod revision;
mod rule;
pub mod schema;
mod text;
pub mod translate;
pub mod value;

pub use depth::{DEPTH_LIMIT, check_depth};
pub use effect::Effect;
pub use error::RpcError;
pub use frame::{Collector, Frame, Lines, MAX_MESSAGE_BYTES, SIZE_LIMIT, outline_of, too_large};
pub use json::{Json, Object, is_string_or_number, to_json, whole_number};
pub use level::Level;
#[doc(hidden)]
pub use linkme;
pub use message::{Message, Outcome, id_key};
pub use method::{Method, Role};
pub use question::{KNOWN_STATE, ONLY_IF_DECLARED, Question, elicitation_host, require_no_state};
pub use revision::Revision;
pub use rule::{RULES, Rule};
pub use text::{cut, strip_bom};
