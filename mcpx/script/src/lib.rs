//! TypeScript over the tools: their types, the sandbox, diagnosis and recipes.
//!
//! Internal to `mcpx`: this crate offers no stable API.

pub mod autonomy;
pub mod diagnose;
pub mod engine;
#[cfg(test)]
mod fuzz;
mod holes;
mod names;
mod pattern;
mod protocol;
pub mod recipe;
pub mod reference;
pub mod run;
pub mod types;
pub mod words;

pub use names::{identifier, most_alike, resolve_tool};
pub use pattern::is_portable_pattern;
pub use types::GLOBALS;
