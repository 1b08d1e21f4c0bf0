//! What a user of the shell has: arguments, a tool's help, completion, `try`, the switches of a
//! server, its stderr, the details of the log, and every project's daemon.

mod arguments;
mod completion;
mod daemons;
mod records;
mod stderr;
mod switches;
mod tools;
mod trial;

use mcpx_harness::{Fake, Item, Run, Step, World, json};

/// A run of the words of `line`, which has no quotes.
fn run(world: &World, line: &str) -> Run {
    world.mcpx(line.split(' '))
}

/// What a command prints, however it ends.
fn printed(run: Run) -> String {
    String::from_utf8_lossy(&run.assert().get_output().stdout).into_owned()
}

/// A server whose tool `file` answers with its arguments, as does `any`, which has no schema.
fn tracker() -> Fake {
    tracker_requiring(&[])
}

fn tracker_requiring(required: &[&str]) -> Fake {
    let owner = json!({"type": "object", "properties": {"zip": {"type": "string"}}});
    let schema = json!({
        "type": "object",
        "required": required,
        "$defs": {"owner": owner},
        "properties": {
            "title": {"type": "string", "description": "What is\nwrong"},
            "state": {"enum": ["open", "closed"]},
            "steps": {"type": "array", "items": {"type": "object", "properties": {"n": {"type": "integer"}}}},
            "urgent": {"type": "boolean", "default": false},
            "owner": {"$ref": "#/$defs/owner"},
            "labels": {"type": "object", "additionalProperties": {"type": "string"}},
            "api.version": {"type": "string"},
        },
    });
    let file = Item::tool("file")
        .field("description", "Files a bug.")
        .field("inputSchema", schema);
    Fake::tool("any", [Step::Echo]).with(file.steps([Step::Echo]))
}
