//! Small blocking clients, which send exactly what a test tells them to.

pub(crate) mod body;
mod envelope;
mod flows;
pub(crate) mod http;
pub(crate) mod mcp;
pub(crate) mod message;
mod transport;
