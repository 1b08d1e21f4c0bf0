//! Tells `cargo ledger` of the features that no library knows: a program's own settings, methods
//! and rules. What clap, serde and axum know, the ledger finds with no help.
//!
//! Such a feature is [`declare`]d once, and takes one call where it is dispatched:
//!
//! ```
//! use coverage_ledger_probe as probe;
//!
//! probe::declare(|| [probe::Declaration::new("setting", "retries")]);
//! let retries = probe::entry("setting", "retries").read(5, &3);
//! assert_eq!(retries, 5);
//! ```
//!
//! Each function here is empty, so no build of yours holds a switch. In its own build, the ledger
//! compiles a working crate in this one's place.

#![warn(missing_docs)]

#[cfg(feature = "clap")]
mod cli;
mod declaration;
mod entry;
pub mod testing;

#[cfg(feature = "clap")]
pub use cli::{
    Cli, command_succeeded, get_matches, get_matches_from, parse, parse_from, try_parse,
    try_parse_from,
};
pub use declaration::{Declaration, declare, input};
pub use entry::{Entry, entry};

/// Whether this is the ledger's build, for a program whose reporting would cost the others time.
pub const IS_ACTIVE: bool = false;
