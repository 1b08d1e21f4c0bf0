//! Recipes, `prompt` and autonomy.

mod autonomy;
mod book;
mod flags;
pub(crate) mod model;
mod prompt;

use mcpx_harness::{Value, World};

use crate::diagnose::notes;

const FIND: &str = "// Finds the newest notes on a topic.
// @param topic:string What to look for
// @param count:number = 10
await tools.notes.find_notes({ query: @topic, limit: @count });
emit('done with @topic');
";
const DONE: &str = "\"done with @topic\"\n";

/// A world with the user's recipe `find-notes`.
fn world() -> World {
    let world = World::with_servers([("notes", notes())]);
    world.write(
        world.config_file().with_file_name("scripts/find-notes.ts"),
        FIND,
    );
    world
}

/// The arguments of each call that the server got.
fn calls(world: &World) -> Value {
    let calls = world.upstream("notes").received("tools/call");
    calls
        .iter()
        .map(|call| call.json["params"]["arguments"].clone())
        .collect()
}
