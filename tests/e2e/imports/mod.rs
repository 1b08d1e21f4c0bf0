//! `servers import` and what `init` offers.

mod editing;
mod env_files;
mod hosts;
mod in_place;
mod init;
mod more_hosts;
mod switches;

use std::path::Path;

use mcpx_harness::{Value, World};

/// The servers in the project's config file.
#[track_caller]
pub fn servers(world: &World) -> Value {
    serde_json::from_str::<Value>(&world.read(".mcpx.json")).unwrap()["mcpServers"].take()
}

/// Imports a file with these contents, and gives what is said on stderr.
#[track_caller]
fn import(world: &World, path: impl AsRef<Path>, contents: impl ToString) -> String {
    let file = world.write(path, contents.to_string());
    let run = world.mcpx(["servers", "import"]).args([file]).assert();
    String::from_utf8_lossy(&run.success().get_output().stderr).into_owned()
}

#[track_caller]
fn assert_mentions(said: &str, parts: &[&str]) {
    for part in parts {
        assert!(said.contains(part), "no {part} in:\n{said}");
    }
}
