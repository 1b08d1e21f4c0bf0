//! What people write for the ledger: configuration, exemptions, sentences and findings.

mod cargo_args;
mod completion;
mod config;
mod exemptions;
mod findings;
#[cfg(test)]
mod fuzz;
mod level;
mod sentences;
mod subjects;
mod toml_file;
mod workspace;

pub use cargo_args::{CargoArgs, RunIgnored};
pub use config::{Config, Network};
pub use exemptions::{Exemption, append_exemptions, read_exemptions};
pub use level::{Level, Levels};
pub use subjects::Binary;
pub use toml_file::Place;
pub use workspace::{DEFAULT_COMMAND, SCRATCH_PREFIX, Workspace};
