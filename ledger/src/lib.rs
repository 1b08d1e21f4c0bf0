//! The inside of the `coverage-ledger` command.
//!
//! This library is internal and offers no stable API: the command line, the exit codes and the
//! file formats are the product.

mod checkout;
pub mod commands;
mod confine;
pub mod error;
pub mod files;
pub mod format;
#[cfg(test)]
mod fuzz;
mod git;
pub mod guard;
#[path = "../hooks/runtime/identity.rs"]
mod identity;
mod inputs;
mod instrument;
pub mod policy;
mod process;
mod proof;
pub mod render;
mod suite;

pub use suite::{GENERATED_PAGES, revision_flaw};
