//! A real MCP server whose behaviour, good or bad, comes from a script. See
//! `docs/internals/fakemcp.md`.
//!
//! It shares no protocol code with `mcpx`, so that one misreading of the specification cannot sit
//! on both sides of a test. This crate is internal and offers no stable Rust API.

mod cli;
mod fixture;
mod http;
mod oauth;
mod placeholders;
pub mod record;
mod request;
pub mod revision;
mod rpc;
pub mod script;
pub mod server;
pub mod stdio;

pub use cli::main;
