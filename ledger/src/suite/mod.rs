//! The subject's test suite: building it, running it under nextest, and reading what it left.

mod build;
mod collect;
mod filters;
#[cfg(test)]
mod fuzz;
mod junit;
mod last_run;
mod nextest_config;
mod records;
mod revision;
mod stamps;

pub use build::Build;
pub use collect::record;
pub use filters::matching_tests;
pub use last_run::{LastRun, Marker};
pub use records::{Event, read_records};
