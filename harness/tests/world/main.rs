//! The harness's own tests. They need neither `mcpx` nor the `fakemcp` program.

mod clean_up;
mod clients;
mod environment;
mod processes;

use std::env;
use std::process::Command;

/// Set in a copy of this binary that plays the part of a test under observation.
const INNER: &str = "HARNESS_INNER_TEST";

fn is_inner() -> bool {
    env::var_os(INNER).is_some()
}

/// The command that runs the present test again, as the inner one.
fn inner_test() -> Command {
    let thread = std::thread::current();
    let mut command = Command::new(env::current_exe().unwrap());
    command
        .args(["--exact", thread.name().unwrap(), "--nocapture"])
        .env(INNER, "1");
    // Its failures are on purpose, and must not reach the ledger under this test's name.
    command.env_remove("NEXTEST_RUN_ID");
    command
}
