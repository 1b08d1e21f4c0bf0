//! What runs inside an instrumented program: it records uses, and holds the switch.
//!
//! The ledger compiles this crate into its own build, with the project's compiler. So it uses the
//! standard library alone, and no more of it than Rust 1.85 has.

#![allow(
    clippy::incompatible_msrv,
    reason = "the package's own minimum is higher"
)]

mod context;
mod declaration;
mod ending;
mod entry;
pub mod hooks;
mod identity;
mod journal;
mod json;
mod plan;
mod registry;
mod switch;
pub mod testing;
mod uses;

pub use declaration::{Declaration, declare};
pub use entry::{Entry, entry};
