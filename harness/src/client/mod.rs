//! Small blocking clients, which send exactly what a test tells them to.

mod body;
mod envelope;
mod http;
mod mcp;
mod message;
mod patterns;
mod transport;

pub use body::{Body, Events};
pub use http::{Http, Request, Response};
pub use mcp::Mcp;
pub use message::Message;
