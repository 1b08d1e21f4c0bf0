//! The backend of a debug build: the files and variables through which the ledger and the subject talk.

mod ending;
mod journal;
mod json;
mod registry;
mod switch;
mod uses;

pub(crate) use journal::{mark, record};
pub(crate) use registry::{registry_wanted, write_registry};
#[cfg(feature = "clap")]
pub(crate) use switch::selects_kind;
pub(crate) use switch::{fire, start};
#[cfg(feature = "clap")]
pub(crate) use uses::note_process_use;
pub(crate) use uses::{begin_request, end_request, note_use};

pub(crate) const ACTIVE: bool = true;
