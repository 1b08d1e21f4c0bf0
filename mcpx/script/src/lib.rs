//! TypeScript over the tools: their types, the sandbox, diagnosis and recipes.
//!
//! Internal to `mcpx`: this crate offers no stable API.

pub mod diagnose;
pub mod engine;
mod names;
mod protocol;
pub mod recipe;
pub mod run;
pub mod types;

pub use names::{identifier, most_alike, tool_spelt};

/// The declarations of a script's globals, but for `tools`, which `types::global` declares.
pub const GLOBALS: &str = include_str!("../js/globals.d.ts");

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    }
}
