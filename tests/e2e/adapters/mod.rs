//! Programs that are declared as tools.

mod arguments;
mod files;
mod keys;
mod runs;

use mcpx_harness::{Value, World, json};

/// A world whose one adapter, `sh`, runs `sh -c` with these tools.
fn with_tools(tools: Value) -> World {
    let world = World::new();
    declare(&world, json!([shell("sh", tools)]));
    world
}

fn shell(name: &str, tools: Value) -> Value {
    json!({"name": name, "command": "sh", "args": ["-c"], "tools": tools})
}

fn declare(world: &World, adapters: Value) {
    let file = world.write("adapters.json", json!({"adapters": adapters}).to_string());
    world.set("paths.adapters", json!([file]));
}

/// A tool that runs a script, whose own arguments begin at `$1`.
fn script(name: &str, source: &str, params: Value) -> Value {
    json!({"name": name, "args": [source, "sh"], "params": params})
}

/// It prints each argument in brackets, and leaves the file `ran`.
fn show(params: Value) -> Value {
    script("show", r#": > ran; printf '[%s]' "$@""#, params)
}

#[track_caller]
fn stdout_of(world: &World, tool: &str, arguments: Value) -> Value {
    world.mcpx(["call", tool, &arguments.to_string()]).json()["stdout"].take()
}
