//! The daemon: `/v1` and `/mcp`, on a Unix socket and optionally on TCP.
//!
//! `docs/internals/architecture.md` has the layers of its modules.
//!
//! Internal to `mcpx`: this crate offers no stable API.

mod access;
mod artifacts;
mod background;
mod busy_poll;
mod catalog;
mod config;
mod connections;
mod consent;
mod context;
mod daemon;
mod diagnose;
mod directories;
mod environment;
mod failure;
mod front;
mod gateway;
mod heap;
mod http;
mod jobs;
mod mcp;
mod names;
mod open_files;
mod rates;
mod relay;
mod scripts;
mod search;
mod server;
mod skill_integrity;
mod threads;
mod trace;
mod v1;

use coverage_ledger_probe::Declaration;
use mcpx_wire::method;

pub use heap::share_one_heap;
pub use server::{ON_DEMAND_VARIABLE, StartError, check_tcp, run};
pub use trace::trace_layer;

/// The ledger's entries, from the tables that the daemon dispatches on.
pub fn declarations() -> impl Iterator<Item = Declaration> {
    let (routes, tools) = (mcpx_api::ops::ROUTES.iter(), mcp::TOOLS.iter());
    let ops = routes.map(|route| Declaration::new("op", route.id).help(route.summary));
    let tools = tools.map(|tool| Declaration::new("tool", tool.name).help(tool.description));
    let methods = method::ALL.iter().map(|method| method.declaration());
    ops.chain(tools).chain(methods)
}
