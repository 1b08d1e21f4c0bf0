//! The `coverage-ledger` command, run on fixture workspaces and sample files with known answers.

mod adoption;
mod auditing;
mod bare_lines;
mod config_keys;
#[cfg(target_os = "linux")]
mod confinement;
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
mod verdicts;
