//! The SQLite store: the log, tasks, questions, artifacts, offered names and the history of tools.
//!
//! [`Store`] is a handle on the `writer` thread, which does all the writing, so that a write never
//! holds up a call. The module of each table adds its own methods to `Store`.
//!
//! Internal to `mcpx`: this crate offers no stable API.

mod artifacts;
mod difference;
mod error;
mod events;
#[cfg(test)]
mod fuzz;
mod history;
mod log;
mod mask;
mod names;
mod query;
mod queue;
mod record;
mod retention;
mod schema;
mod secrets;
mod space;
mod sql;
mod stats;
mod stderr;
mod store;
mod tasks;
mod time;
mod writer;

pub use artifacts::QuotaExceeded;
pub use error::Error;
pub use events::EventReader;
pub use history::PreviousDefinition;
pub use log::Span;
pub use mask::Mask;
pub use names::{MAX_NAMES, OfferedName};
pub use record::NewRecord;
pub use retention::Retention;
pub use schema::check;
pub use sql::{BadQuery, SqlError};
pub use stderr::{limit_stderr, trim_stderr};
pub use store::Store;
