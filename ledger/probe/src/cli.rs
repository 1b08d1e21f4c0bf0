//! What a clap program may tell the ledger beyond what its tree shows.

use std::env;
use std::ffi::OsString;

use clap::{Arg, ArgMatches, Command, Error, Parser};

/// The same as [`Parser::parse`].
#[must_use]
pub fn parse<Args: Parser>() -> Args {
    Args::parse()
}

/// The same as [`Parser::parse_from`].
pub fn parse_from<Args: Parser>(args: impl IntoIterator<Item = impl Into<OsString>>) -> Args {
    Args::parse_from(args.into_iter().map(Into::<OsString>::into))
}

/// The same as [`Parser::try_parse`].
pub fn try_parse<Args: Parser>() -> Result<Args, Error> {
    Args::try_parse()
}

/// The same as [`Parser::try_parse_from`].
pub fn try_parse_from<Args: Parser>(
    args: impl IntoIterator<Item = impl Into<OsString>>,
) -> Result<Args, Error> {
    Args::try_parse_from(args.into_iter().map(Into::<OsString>::into))
}

/// The same as [`Command::get_matches`].
#[must_use]
pub fn get_matches(command: Command) -> ArgMatches {
    get_matches_from(command, env::args_os())
}

/// The same as [`Command::get_matches_from`].
pub fn get_matches_from(
    command: Command,
    args: impl IntoIterator<Item = impl Into<OsString>>,
) -> ArgMatches {
    command.get_matches_from(args.into_iter().map(Into::<OsString>::into))
}

/// Gives the parsed command its credit, in a program that [reports outcomes](Cli::reports_outcome).
#[inline]
pub fn command_succeeded() {}

/// A clap tree, with choices about how the ledger watches it.
#[derive(Debug)]
#[must_use]
pub struct Cli(Command);

impl Cli {
    /// Without a further choice, this is what the ledger does for any tree.
    pub fn new(command: Command) -> Self {
        Self(command)
    }

    /// Withholds a command's credit until the program calls [`command_succeeded`].
    pub fn reports_outcome(self) -> Self {
        self
    }

    /// Leaves out flags that only spell another entry, such as a setting.
    pub fn except_flags(self, _is_excepted: fn(&Arg) -> bool) -> Self {
        self
    }

    /// In place of [`Command::try_get_matches_from`].
    pub fn try_get_matches_from(
        self,
        args: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Result<ArgMatches, Error> {
        let args = args.into_iter().map(Into::<OsString>::into);
        self.0.try_get_matches_from(args)
    }
}
