//! What holds under default settings: whose config runs, with whose keys, where, and with what result.

mod directories;
mod neighbours;
mod network;
mod results;
mod roots;
mod secrets;
mod storage;
mod trust;
mod variables;

use std::path::PathBuf;

use mcpx_harness::{Fake, Run, Step, Value, World};

/// A fake whose tool `where` gives its `pid`, `cwd`, `args` and `env`.
fn reporter() -> Fake {
    Fake::tool("where", [Step::Process])
}

#[track_caller]
fn report(run: Run) -> Value {
    run.args(["call", "fake.where"]).json()
}

fn mcpx(world: &World) -> Run {
    world.mcpx([""; 0])
}

/// Makes a Git checkout with a folder `src` in the working directory, and gives its top.
fn checkout(world: &World, name: &str) -> PathBuf {
    world.write(format!("{name}/.git/HEAD"), "");
    world.write(format!("{name}/src/main.rs"), "");
    world.work_dir().join(name)
}

/// All that a command prints, however it ends.
fn said(run: Run) -> String {
    let ended = run.assert();
    let output = ended.get_output();
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}
