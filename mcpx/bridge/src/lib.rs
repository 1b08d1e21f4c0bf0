//! MCP servers that run inside the gateway: one for a command-line adapter, and one for an HTTP API
//! with an OpenAPI document. `Bridge` offers either to the MCP client as a transport.
//!
//! Internal to `mcpx`: this crate offers no stable API.

mod adapter;
mod openapi;
mod tool;
mod transport;

pub use openapi::{Catalog, HttpApi};
pub use transport::Bridge;
