//! Running scripts: from the command line, `/v1/exec` and `mcpx_exec`.

mod boundary;
mod commands;
mod http;
mod mcp;
mod questions;
mod settings;

use mcpx_harness::{Fake, Http, Item, Response, Run, Step, Value, World, json};

const LOCAL: &[&str] = &[];
const REMOTE: &[&str] = &["--remote"];

/// `echo`, `boom`, which fails, `held`, which waits for the gate `gate`, and `ask`.
fn fake() -> Fake {
    Fake::tool("echo", [Step::Echo])
        .with(Item::tool("boom").steps([Step::ToolError("no luck".into())]))
        .with(Item::tool("held").steps([Step::Hold("gate".into()), Step::Echo]))
        .with(Item::tool("ask").steps([Step::ask_name()]))
}

fn world() -> World {
    World::with_server(fake())
}

fn exec_on(side: &[&str], world: &World, source: &str) -> Run {
    world.mcpx(["exec", source]).args(side)
}

/// The source as a snippet, and as a file.
fn each_command(world: &World, source: &str) -> [Run; 2] {
    world.write("s.ts", source);
    [world.mcpx(["exec", source]), world.mcpx(["run", "s.ts"])]
}

fn post(http: &Http, source: &str, options: Value) -> Response {
    http.post("/v1/exec", json!({ "source": source, "options": options }))
}

/// The frames of a streamed run. Dropping them closes the request.
fn frames(world: &World, source: &str, options: Value) -> impl Iterator<Item = Value> + use<> {
    let http = world.http().header("accept", "text/event-stream");
    let response = post(&http, source, options).assert_status(200);
    assert_eq!(response.header("content-type"), Some("text/event-stream"));
    (response.events()).map(|data| serde_json::from_str(&data.unwrap()).unwrap())
}

#[track_caller]
fn next_of(frames: &mut impl Iterator<Item = Value>, kind: &str) -> Value {
    let found = frames.find(|frame| frame["type"] == kind);
    found.unwrap_or_else(|| panic!("the stream has no further `{kind}`"))
}

fn sleeping(milliseconds: u32) -> String {
    format!("await new Promise((go) => setTimeout(go, {milliseconds}))")
}
