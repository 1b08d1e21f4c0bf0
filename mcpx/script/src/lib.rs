//! TypeScript over the tools: their types, the sandbox, diagnosis and recipes.
//!
//! Internal to `mcpx`: this crate offers no stable API.

pub mod autonomy;
pub mod diagnose;
pub mod engine;
#[cfg(test)]
mod fuzz;
mod names;
mod protocol;
pub mod recipe;
pub mod run;
pub mod types;

pub use names::{identifier, most_alike, tool_spelt};

/// The declarations of a script's globals, but for `tools`, which `types::global` declares.
pub const GLOBALS: &str = include_str!("../js/globals.d.ts");

/// An upgrade may have replaced the file that this process was started from.
fn own_program() -> std::io::Result<std::path::PathBuf> {
    if cfg!(target_os = "linux") {
        return Ok("/proc/self/exe".into());
    }
    std::env::current_exe()
}
