//! The gap tests of findings. Each states the right behaviour, and passes only while that is missing.
//! Those that need an outside program are under `full`.

mod callers;
mod commands;
mod remote;
mod scripts;
mod servers;

use std::process::Output;

use mcpx_harness::{Run, setup};

/// How a run ended, whether or not it succeeded.
fn outcome(run: Run) -> Output {
    setup(|| run.assert().get_output().clone())
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end().to_owned()
}

#[track_caller]
fn assert_printed(output: &Output, expected: &str) {
    assert_eq!(text(&output.stdout), expected, "{}", text(&output.stderr));
}
