//! mcpx as an MCP server.

mod changes;
pub(crate) mod hosts;
mod instructions;
mod limits;
mod methods;
mod promises;
mod questions;
mod serve;
mod stateless;
mod surfaces;
mod transports;

use mcpx_harness::{Mcp, Revision, Value, Via, World, json};

use crate::client::passing_through;
use crate::column;

const EVERY_WAY: [Via; 3] = [Via::Http, Via::Sse, Via::Serve];

fn listed(mcp: &mut Mcp, method: &str, member: &str, key: &str) -> Value {
    column(&mcp.list(method, member).into(), key)
}

fn tool_names(mcp: &mut Mcp) -> Value {
    listed(mcp, "tools/list", "tools", "name")
}

fn ping() -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": "ping"})
}

/// Whether the fake gets this method by the time that it has answered many calls of its tool
/// `quick`. Unlike a wait, this soon gives up on a message that is never sent.
fn reaches_the_fake(world: &World, method: &str) -> bool {
    let mut other = world.raw_client(Via::Http, Revision::Nov2025, json!({}));
    (0..40).any(|_| {
        other.call("fake_quick", "{}").text();
        !world.fake().received(method).is_empty()
    })
}
