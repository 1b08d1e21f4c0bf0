//! Proof: switches each target off, and looks for a test that fails.

mod launch;
mod plan;
mod progress;
mod prover;
mod replay;

pub use launch::{print_launch, remember_own_exe};
pub use prover::prove;
