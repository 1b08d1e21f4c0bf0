//! Which instance of a server a caller gets, and what it sees of the servers.

mod aliases;
mod cache;
mod limits;
mod lists;
mod own;
mod profiles;
mod restart;
mod scopes;
mod sessions;
mod tuning;

use mcpx_harness::{Fake, Http, Item, Process, Step, Value, World, json, wait_until};

/// `who` describes its process, and `hold` does so once the gate that it is given opens.
fn witness() -> Fake {
    let hold = Item::tool("hold").steps([Step::Hold("{gate}".into()), Step::Process]);
    Fake::tool("who", [Step::Process]).with(hold)
}

/// A world whose one server is a witness with this `mcpx` block.
fn pooled(block: Value) -> World {
    let world = World::with_server(witness());
    world.set("mcpServers.fake.mcpx", block);
    world
}

/// The pid of the instance that a command with these flags gets.
#[track_caller]
fn pid(world: &World, flags: &[&str]) -> u64 {
    let report = world.mcpx(["call", "fake.who"]).args(flags).json();
    report["pid"].as_u64().unwrap()
}

/// The same over `/v1`.
#[track_caller]
fn pid_over(http: &Http) -> u64 {
    let call = json!({"server": "fake", "tool": "who"});
    let report = http.post("/v1/call", call).ok();
    report["result"]["structuredContent"]["pid"]
        .as_u64()
        .unwrap()
}

fn hold(world: &World, gate: &str, flags: &[&str]) -> Process {
    let call = world.mcpx(["call", "fake.hold", &format!("gate={gate}")]);
    call.args(flags).spawn()
}

/// Of the first server.
#[track_caller]
fn status(world: &World) -> Value {
    world.http().get("/v1/status").ok()["servers"][0].take()
}

#[track_caller]
fn keys(world: &World) -> Value {
    crate::column(&status(world)["instances"], "key")
}

/// Waits until this many calls have either reached the server or joined the queue, and gives the
/// number of those that reached it.
#[track_caller]
fn settle(world: &World, count: usize) -> usize {
    let arrived = || world.fake().received("tools/call").len();
    wait_until("the calls to arrive or queue", || {
        // A caller that waits for a start shows too, but only for as long as that takes.
        let (before, status) = (arrived(), status(world));
        let calls = crate::column(&status["instances"], "calls");
        let is_busy = calls.as_array().unwrap().iter().any(|calls| calls != 0);
        is_busy && before + status["waiting"].as_u64().unwrap() as usize >= count
    });
    arrived()
}

fn is_alive(world: &World, pid: u64) -> bool {
    world.processes().contains(&(pid as u32))
}

#[track_caller]
fn wait_for_end(world: &World, pid: u64) {
    wait_until("the instance to end", || !is_alive(world, pid));
}
