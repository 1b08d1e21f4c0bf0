//! Takes the place of `std` in the workspace's crates, so that their reads of variables are seen.

pub use std::*;

pub mod env {
    pub use std::env::*;

    pub use coverage_ledger_runtime::hooks::variables::{var, var_os};
}
