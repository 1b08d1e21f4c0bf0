//! The log, its figures, the history of tools, events, and a store in trouble.

mod events;
mod history;
mod limits;
mod log;
mod sql;
mod stats;
mod store;
mod sweep;

use mcpx_harness::{Fake, Http, Item, Step, Value, World, json};
use rusqlite::Connection;

use crate::column;

/// Its servers `one` and `two` have the tools `a`, `b`, `fail` and `die`.
pub fn world_after(calls: &[&str]) -> World {
    let fake = Fake::tools(["a", "b"])
        .with(Item::tool("fail").steps([Step::ToolError("no ink".into())]))
        .with(Item::tool("die").steps([Step::Stderr("out of paper".into()), Step::Exit(3)]));
    let world = World::with_servers([("one", fake.clone()), ("two", fake)]);
    for tool in calls {
        let _ = world.mcpx(["call", tool]).assert();
    }
    world
}

/// What a command, whose words have no spaces, prints with `--json`.
#[track_caller]
fn json_of(world: &World, command: &str) -> Value {
    world.mcpx(command.split(' ')).args(["--json"]).json()
}

/// The names of the records that `log` shows with these flags.
#[track_caller]
fn logged(world: &World, flags: &str) -> Value {
    column(&json_of(world, format!("log {flags}").trim_end()), "name")
}

#[track_caller]
fn record(http: &Http, fields: Value) {
    http.post("/v1/log", fields).ok();
}

/// Logs a call, and starts no server.
#[track_caller]
fn call_nobody(http: &Http, tool: &str) {
    let call = json!({"server": "nobody", "tool": tool});
    http.post("/v1/call", call).assert_status(404);
}

fn database(world: &World) -> Connection {
    Connection::open(world.state_dir().join("mcpx.db")).unwrap()
}

/// Makes every record that is in the log now this many hours older.
fn age_log(world: &World, hours: i64) {
    world.http().get("/v1/log").ok();
    let older = "UPDATE log SET time_ms = time_ms - ? * 3600000";
    database(world).execute(older, [hours]).unwrap();
}
