//! The README's script, as it is written there.

use std::fs;

use mcpx_harness::{Fake, World, json};

use super::{in_repository, node_path, official};

#[test]
fn the_readmes_script_joins_two_servers() {
    let readme = fs::read_to_string(in_repository("README.md")).unwrap();
    let (_, rest) = readme.split_once("```ts\n").unwrap();
    let (script, rest) = rest.split_once("```").unwrap();
    let (_, rest) = rest.split_once("`mcpx run mean.ts` prints `").unwrap();
    let (printed, _) = rest.split_once('`').unwrap();

    let world = World::with_servers([("demo", Fake::demo())]);
    let everything = official("server-everything/dist/index.js");
    world.set(
        "mcpServers.everything",
        json!({"command": node_path(), "args": [everything]}),
    );
    world.write("mean.ts", script);
    assert_eq!(world.mcpx(["run", "mean.ts"]).stdout().trim(), printed);
}
