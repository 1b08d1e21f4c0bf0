//! The ledger's own build, in which clap, serde and axum carry its hooks.
//!
//! Cargo starts each compiler through [`wrapper`], which compiles patched copies of those libraries.
//! Sources, manifests and the lock file stay as they are, and the outputs have their own directory.

mod hooks;
mod libraries;
mod patch;
mod rustc_args;
pub mod wrapper;

pub use hooks::Hooks;
