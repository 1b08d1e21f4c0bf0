//! The subject's test suite: building it, running it under nextest, and reading what it left.

mod baseline;
mod build;
mod collect;
mod filters;
#[cfg(test)]
mod fuzz;
mod junit;
mod last_run;
mod launch;
mod lock;
mod nextest_config;
mod plan;
mod records;
mod registry;
mod revision;
mod setup_scripts;
mod sources;
mod stamps;
mod subject;

pub use baseline::last_whole;
pub use build::{Build, Selection, archive};
pub use collect::{Recorder, record};
pub use last_run::{LastRun, Marker};
pub use launch::{Launch, Launches, save_launch};
pub use lock::Lock;
pub use plan::PLAN_VARIABLE;
pub use records::{Event, Records, read_records};
pub use revision::{GENERATED_PAGES, changed_files, revision_flaw};
