//! OAuth and bearer tokens.

mod answers;
mod discovery;
mod door;
mod login;
mod registration;
mod tokens;

use mcpx_harness::{Fake, Revision, Value, World};

use crate::oauth::assert_works;

/// A world whose server speaks this revision alone, and has the tool `read` behind OAuth.
fn guarded(revision: Revision, settings: Value) -> World {
    World::with_server(Fake::tools(["read"]).revision(revision).oauth(settings))
}

/// Logs in, and shows that the server takes the token.
#[track_caller]
fn log_in_and_call(world: &World) {
    world.log_in("fake");
    assert_works(world, "read");
}

/// The fake's URL, with this in place of its path.
fn at(world: &World, path: &str) -> String {
    world.fake().url().replace("/mcp", path)
}

/// The paths that hold `part`, in the order in which they were asked for.
fn paths(world: &World, part: &str) -> Vec<String> {
    let path = |head: Value| head["path"].as_str().unwrap().to_owned();
    let all = world.fake().heads().into_iter().map(path);
    all.filter(|path| path.contains(part)).collect()
}
