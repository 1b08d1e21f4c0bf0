//! The `coverage-ledger` command, run on fixture workspaces and sample files with known answers.

mod action;
mod adoption;
mod auditing;
mod bare_lines;
mod baseline;
mod changed;
mod claims;
mod config_keys;
#[cfg(target_os = "linux")]
mod confinement;
mod diagnostics;
mod entries;
mod exemptions;
mod full;
mod instrumenting;
mod last_run;
mod ledger_files;
mod levels;
mod options;
mod ordinary;
mod proof;
mod reports;
mod runs;
mod shards;
mod support;
mod verbose;
mod verdicts;
