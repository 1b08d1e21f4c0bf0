//! The daemon: `/v1` and `/mcp`, on a Unix socket and optionally on TCP.
//!
//! Internal to `mcpx`: this crate offers no stable API.

mod access;
mod arrival;
mod artifacts;
mod audience;
mod catalog;
mod context;
mod diagnose;
mod exec;
mod failure;
mod file_check;
mod http;
mod identity;
mod live_config;
mod mcp;
mod observe;
mod open_files;
mod rates;
mod recipes;
mod relay;
mod search;
mod server;
mod threads;
mod v1;
mod views;
mod waiting;

use coverage_ledger_probe::Declaration;
use mcpx_config::tokens::random_token;

pub use server::{ON_DEMAND_VARIABLE, StartError, check_tcp, run};

/// The ledger's entries, from the tables that the daemon dispatches on.
pub fn declarations() -> impl Iterator<Item = Declaration> {
    let ops = mcpx_api::ops::ROUTES
        .iter()
        .map(|route| Declaration::new("op", route.id).help(route.summary));
    let tools = mcp::TOOLS
        .iter()
        .map(|tool| Declaration::new("tool", tool.name).help(tool.description));
    let methods = mcpx_wire::method::ALL
        .iter()
        .map(|method| method.declaration());
    let rules = access::rules()
        .chain(exec::RULES)
        .chain(identity::RULES)
        .chain(mcp::rules())
        .chain(waiting::RULES)
        .chain(mcpx_store::RULES)
        .chain([artifacts::SIZE_LIMIT, diagnose::SOURCE_LIMIT])
        .chain(mcpx_config::rules())
        .chain(recipes::RULES)
        .chain(rates::RULES)
        .chain([catalog::LISTED_ONLY, relay::ARGUMENTS_ARE_OBJECT])
        .chain(mcpx_registry::RULES)
        .chain(mcpx_upstream::rules())
        .chain([mcpx_wire::SIZE_LIMIT, mcpx_wire::DEPTH_LIMIT]);
    ops.chain(tools)
        .chain(methods)
        .chain(rules.map(mcpx_wire::Rule::declaration))
}
