//! The gateway as a client of its servers.

mod balancers;
mod era_switch;
mod eras;
mod http;
mod ids;
mod lists;
pub mod oddities;
mod outages;
mod questions;
mod reports;
pub mod stub;
mod tasks;

use mcpx_harness::{Fake, Mcp, Message, Revision, Step, Value, Via, World, json, raw};

/// A world whose one server is offered under its own names.
pub fn passing_through(fake: Fake) -> World {
    let world = World::with_server(fake);
    world.set("mcp.passthrough", json!(["fake"]));
    world
}

fn world_at(server: Value) -> World {
    let world = World::new();
    world.set("mcpServers.far", server);
    world
}

fn caller(world: &World, capabilities: Value) -> Mcp {
    world.client_with(Via::Http, Revision::Nov2025, capabilities)
}

pub fn notify(method: &str, params: Value) -> Step {
    Step::Notify {
        method: method.to_owned(),
        params: Some(raw(params)),
    }
}

/// One parameter of each message, as a JSON array.
pub fn each(messages: &[Message], key: &str) -> Value {
    messages.iter().map(|it| it.params()[key].clone()).collect()
}

/// What a tool that replies with JSON as text said.
#[track_caller]
fn said(reply: &Message) -> Value {
    serde_json::from_str(reply.text()).unwrap_or_else(|_| panic!("no JSON in {reply:?}"))
}

/// Calls `work`, and gives this answer to each question.
#[track_caller]
fn work_answering(mcp: &mut Mcp, answer: &Value) -> Message {
    mcp.request_answering("tools/call", json!({"name": "work"}), |_| answer.clone())
}
