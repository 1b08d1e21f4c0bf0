//! Reports a program's features to `coverage-ledger`, and switches one off when the ledger asks.
//!
//! A clap program needs one line:
//!
//! ```no_run
//! # #[cfg(feature = "clap")] fn run<Args: clap::Parser>() {
//! let args: Args = coverage_ledger_probe::parse(); // was Args::parse()
//! # }
//! ```
//!
//! Any other kind of feature is [`declare`]d once, and takes one call where it is dispatched:
//!
//! ```
//! use coverage_ledger_probe as probe;
//!
//! probe::declare(|| [probe::Declaration::new("setting", "retries")]);
//! let retries = probe::entry("setting", "retries").read(5, &3);
//! assert_eq!(retries, 5);
//! ```
//!
//! The probe is active only in builds with debug assertions, or with the feature `always`. In any
//! other build, each function here is empty and the program holds no switch.

#![warn(missing_docs)]

#[cfg(feature = "clap")]
mod cli;
mod declaration;
mod entry;
#[doc(hidden)]
pub mod identity;
pub mod testing;

#[cfg(any(debug_assertions, feature = "always"))]
#[path = "live/mod.rs"]
mod backend;
#[cfg(not(any(debug_assertions, feature = "always")))]
#[path = "inert.rs"]
mod backend;

#[cfg(feature = "clap")]
pub use cli::{
    Cli, command_succeeded, get_matches, get_matches_from, parse, parse_from, try_parse,
    try_parse_from,
};
pub use declaration::{Declaration, declare};
pub use entry::{Entry, entry};
