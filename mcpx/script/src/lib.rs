//! TypeScript over the tools: their types, the sandbox, diagnosis and recipes.
//!
//! Internal to `mcpx`: this crate offers no stable API.

pub mod autonomy;
pub mod diagnose;
pub mod engine;
mod fence;
#[cfg(test)]
mod fuzz;
mod holes;
mod names;
mod pattern;
mod protocol;
pub mod recipe;
pub mod reference;
pub mod run;
mod shape;
pub mod types;
pub mod value;
pub mod words;

pub use fence::unfenced;
pub use names::{identifier, most_alike, resolve_tool};
pub use pattern::is_portable_pattern;
pub use shape::shape_of;
pub use types::GLOBALS;
