//! The backend of a debug build: the files and variables through which the ledger and the subject talk.

mod journal;
mod json;
mod registry;
mod switch;

pub(crate) use journal::{mark, record};
pub(crate) use registry::{registry_wanted, write_registry};
pub(crate) use switch::fire;
#[cfg(feature = "clap")]
pub(crate) use switch::is_selected;

pub(crate) const ACTIVE: bool = true;
