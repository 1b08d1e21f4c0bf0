//! Tools, prompts, resources, completion and tasks.

mod completion;
mod imperfect;
mod lists;
mod prompts;
mod resources;
mod task_access;
mod task_requests;
mod tasks;
mod tools;

use mcpx_harness::{Fake, Item, Mcp, Revision, Step, Value, Via, World, json, raw};

use crate::tokens::bearing;

const INVALID_PARAMS: i64 = -32602;
const INTERNAL: i64 = -32603;
const RELATED: &str = "io.modelcontextprotocol/related-task";
/// A credential that the gateway gives its server.
const KEY: &str = "sk-0123456789abcdef";

/// A caller on the raw surface.
fn caller(world: &World, revision: Revision) -> Mcp {
    world.raw_client(Via::Http, revision, json!({}))
}

/// The same with a new token. `words` are its name and flags.
fn token_holder(world: &World, revision: Revision, words: &str) -> Mcp {
    Mcp::over_http(bearing(world, words), "/mcp?codemode=false").ready_at(revision, json!({}))
}

/// A server and a caller of the same revision.
fn between(revision: Revision, fake: Fake) -> (World, Mcp) {
    let world = World::with_server(fake.revision(revision));
    let mcp = caller(&world, revision);
    (world, mcp)
}

fn giving(item: Item, result: Value) -> Item {
    item.steps([Step::Result(raw(result))])
}

#[track_caller]
fn assert_mentions(said: &Value, part: &str) {
    assert!(said.to_string().contains(part), "no {part} in {said}");
}
