//! What the patched libraries call.

pub mod inputs;
pub mod routes;
pub mod variables;

use crate::plan::PLAN;
pub use crate::plan::Subject;
pub use crate::registry::{answer, discover, is_wanted as is_registry_wanted};
pub use crate::switch::fire;
pub use crate::uses::note_process_use;
use crate::{Entry, journal, switch};

/// This binary, if it is under guard. In any other, a hook does nothing.
pub fn subject() -> Option<Subject> {
    switch::start();
    PLAN.subject
}

pub fn entry<'a>(kind: &'a str, name: &'a str) -> Entry<'a> {
    Entry {
        is_hooked: true,
        ..crate::entry(kind, name)
    }
}

/// Whether the flag of this name has a facet for each command.
pub fn is_per_command(flag: &str) -> bool {
    PLAN.per_command.contains(&flag)
}

/// Reports that the program got a made-up value.
pub fn used_stand_in(entry: Entry<'_>) {
    journal::record("stand-in", entry);
}

/// Reports that the entry cannot be hollowed so as to look like success.
pub fn is_unhollowable(entry: Entry<'_>) {
    journal::record("unhollowable", entry);
}
