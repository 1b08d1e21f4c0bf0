//! The ledger's hook, which it compiles into clap as the module `ledger`.
//!
//! A command line is parsed and validated as always, while [`log`] notes what clap did. If the switch
//! names one of its inputs, [`rebuild`] makes the matches again from the log, without that input.

pub(crate) mod log;
mod observe;
mod rebuild;
mod stand_in;
mod tree;

use std::any::type_name;
use std::cell::Cell;
use std::panic::Location;

pub use self::observe::command_succeeded;
pub(crate) use self::observe::note_raw_error;
use crate::{Arg, ArgMatches, Command, CommandFactory, FromArgMatches};

/// Where a command, an argument or a choice was made. It takes no part in comparing them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Origin(pub(crate) Option<&'static Location<'static>>);

impl Origin {
    #[track_caller]
    pub(crate) fn of_caller() -> Self {
        Self(Some(Location::caller()))
    }
}

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Origin {}

/// How one parse is watched.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Whether a command's credit waits for [`command_succeeded`].
    pub reports_outcome: bool,
    /// Leaves out flags that only spell another entry.
    pub is_excepted: fn(&Arg) -> bool,
    /// A derived type can need a value that clap itself does not require.
    is_usable: fn(&ArgMatches) -> bool,
    derived_type: Option<&'static str>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            reports_outcome: false,
            is_excepted: |_| false,
            is_usable: |_| true,
            derived_type: None,
        }
    }
}

thread_local! {
    static NEXT: Cell<Options> = Cell::default();
}

impl Options {
    /// Applies them to this thread's next parse.
    pub fn for_next_parse(self) {
        NEXT.set(self);
    }
}

/// The tree that `Parser`'s own methods parse with.
pub(crate) fn command_of<T: CommandFactory + FromArgMatches>() -> Command {
    let command = T::command();
    NEXT.set(Options {
        is_usable: |matches| T::from_arg_matches(matches).is_ok(),
        derived_type: Some(type_name::<T>()),
        ..Options::default()
    });
    command
}
