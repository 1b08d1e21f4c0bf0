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
mod revision;
mod rpc;
pub mod script;
mod server;
pub mod stdio;

pub use cli::main;
pub use server::Server;
