//! TypeScript over the tools: their types, the sandbox, diagnosis and recipes.
//!
//! Internal to `mcpx`: this crate offers no stable API.

pub mod diagnose;
mod names;
pub mod recipe;
pub mod types;

pub use names::{identifier, most_alike, tool_spelt};

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    }
}
