//! Proof: switches each target off, and looks for a test that fails.
//!
//! [`plan`] orders the trials, [`search`] chooses the next ones, [`protocol`] says which runs make a
//! trial a proof, and [`replay`] makes one run.

mod failure;
mod plan;
mod progress;
mod protocol;
mod prover;
mod replay;
mod rounds;
mod run;
mod search;
mod share;
#[cfg(test)]
mod simulation;
mod single;
mod switch;
mod uses;

pub use prover::prove;
pub use rounds::Rounds;
pub use share::share;
pub use single::replay;
