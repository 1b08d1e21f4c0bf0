//! Commands and flags, straight from a clap tree.

#[cfg(any(debug_assertions, feature = "always"))]
mod decoy;
#[cfg(any(debug_assertions, feature = "always"))]
mod observe;
#[cfg(any(debug_assertions, feature = "always"))]
mod stand_in;
#[cfg(any(debug_assertions, feature = "always"))]
mod tree;

use std::env;
use std::ffi::OsString;

use clap::{Arg, ArgMatches, Command, Error, Parser};

/// In place of [`Parser::parse`].
#[must_use]
pub fn parse<Args: Parser>() -> Args {
    parse_from(env::args_os())
}

/// In place of [`Parser::parse_from`].
pub fn parse_from<Args: Parser>(args: impl IntoIterator<Item = impl Into<OsString>>) -> Args {
    try_parse_from(args).unwrap_or_else(|error| error.exit())
}

/// In place of [`Parser::try_parse`].
pub fn try_parse<Args: Parser>() -> Result<Args, Error> {
    try_parse_from(env::args_os())
}

/// In place of [`Parser::try_parse_from`].
pub fn try_parse_from<Args: Parser>(
    args: impl IntoIterator<Item = impl Into<OsString>>,
) -> Result<Args, Error> {
    let cli = Cli {
        is_usable: |matches| Args::from_arg_matches(matches).is_ok(),
        ..Cli::new(Args::command())
    };
    let mut matches = cli.try_get_matches_from(args)?;
    Args::from_arg_matches_mut(&mut matches).map_err(|error| error.format(&mut Args::command()))
}

/// In place of [`Command::get_matches`].
#[must_use]
pub fn get_matches(command: Command) -> ArgMatches {
    get_matches_from(command, env::args_os())
}

/// In place of [`Command::get_matches_from`].
pub fn get_matches_from(
    command: Command,
    args: impl IntoIterator<Item = impl Into<OsString>>,
) -> ArgMatches {
    Cli::new(command)
        .try_get_matches_from(args)
        .unwrap_or_else(|error| error.exit())
}

/// Gives the parsed command its credit, in a program that [reports outcomes](Cli::reports_outcome).
#[inline]
pub fn command_succeeded() {
    #[cfg(any(debug_assertions, feature = "always"))]
    observe::command_succeeded();
}

/// A clap tree under the ledger's watch, for programs that need more than [`parse`].
#[derive(Debug)]
#[must_use]
#[cfg_attr(not(any(debug_assertions, feature = "always")), allow(dead_code))]
pub struct Cli {
    command: Command,
    reports_outcome: bool,
    is_excepted: fn(&Arg) -> bool,
    /// Derived types can need a value that clap itself does not require.
    is_usable: fn(&ArgMatches) -> bool,
}

impl Cli {
    /// Every command and flag of `command` becomes an entry.
    pub fn new(command: Command) -> Self {
        Self {
            command,
            reports_outcome: false,
            is_excepted: |_| false,
            is_usable: |_| true,
        }
    }

    /// Withholds a command's credit until the program calls [`command_succeeded`].
    pub fn reports_outcome(mut self) -> Self {
        self.reports_outcome = true;
        self
    }

    /// Leaves out flags that only spell another entry, such as a setting.
    pub fn except_flags(mut self, is_excepted: fn(&Arg) -> bool) -> Self {
        self.is_excepted = is_excepted;
        self
    }

    /// In place of [`Command::try_get_matches_from`].
    ///
    /// Exits with 0 when the ledger asks for the registry, or has hollowed the parsed command.
    pub fn try_get_matches_from(
        self,
        args: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Result<ArgMatches, Error> {
        let args = args.into_iter().map(Into::<OsString>::into);
        #[cfg(any(debug_assertions, feature = "always"))]
        return observe::parse(self, &args.collect::<Vec<OsString>>());
        #[cfg(not(any(debug_assertions, feature = "always")))]
        self.command.try_get_matches_from(args)
    }
}
