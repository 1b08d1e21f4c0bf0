//! Confinement: runs a command so that it harms nothing, and ends with all that it started.
//!
//! The ledger starts a copy of itself as the [supervisor] of each replay. The supervisor confines
//! the command, enforces its caps, and ends it when the ledger's end of a pipe closes.

#[cfg(target_os = "linux")]
mod linux;
mod portable;
mod sandbox;
mod seatbelt;
mod spec;
pub mod supervisor;
mod watch;

pub use sandbox::{Sandbox, Supervised};
pub use spec::Ending;
