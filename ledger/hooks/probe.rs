//! Takes the place of `coverage-ledger-probe`, of whatever version, in the ledger's build.

pub use coverage_ledger_runtime::hooks::inputs::extracts as input;
pub use coverage_ledger_runtime::{declare, entry, testing, Declaration, Entry};

pub const IS_ACTIVE: bool = true;

#[cfg(feature = "clap")]
pub use self::cli::*;

#[cfg(feature = "clap")]
mod cli {
    use std::ffi::OsString;

    pub use clap::ledger::command_succeeded;
    use clap::ledger::Options;
    use clap::{Arg, ArgMatches, Command, Error, Parser};

    pub trait Words: IntoIterator<Item: Into<OsString>> + Sized {
        fn words(self) -> impl Iterator<Item = OsString> {
            self.into_iter().map(Into::into)
        }
    }

    impl<T: IntoIterator<Item: Into<OsString>>> Words for T {}

    pub fn parse<Args: Parser>() -> Args {
        Args::parse()
    }

    pub fn parse_from<Args: Parser>(args: impl Words) -> Args {
        Args::parse_from(args.words())
    }

    pub fn try_parse<Args: Parser>() -> Result<Args, Error> {
        Args::try_parse()
    }

    pub fn try_parse_from<Args: Parser>(args: impl Words) -> Result<Args, Error> {
        Args::try_parse_from(args.words())
    }

    pub fn get_matches(command: Command) -> ArgMatches {
        command.get_matches()
    }

    pub fn get_matches_from(command: Command, args: impl Words) -> ArgMatches {
        command.get_matches_from(args.words())
    }

    #[derive(Debug)]
    pub struct Cli(Command, Options);

    impl Cli {
        pub fn new(command: Command) -> Self {
            Self(command, Options::default())
        }

        pub fn reports_outcome(mut self) -> Self {
            self.1.reports_outcome = true;
            self
        }

        pub fn except_flags(mut self, is_excepted: fn(&Arg) -> bool) -> Self {
            self.1.is_excepted = is_excepted;
            self
        }

        pub fn try_get_matches_from(self, args: impl Words) -> Result<ArgMatches, Error> {
            self.1.for_next_parse();
            self.0.try_get_matches_from(args.words())
        }
    }
}
