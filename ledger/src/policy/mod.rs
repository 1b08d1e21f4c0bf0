//! What people write for the ledger: configuration, exemptions, sentences and findings.

mod config;
mod exemptions;
mod findings;
#[cfg(test)]
mod fuzz;
mod sentences;
mod toml_file;

pub use config::{Config, DEFAULT_COMMAND, Workspace};
pub use exemptions::{Exemption, append_exemptions, read_exemptions};
pub use toml_file::Place;
