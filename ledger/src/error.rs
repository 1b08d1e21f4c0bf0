//! Exit codes, and the errors that map to them.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// How a command ends. Where several apply, the greatest wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Pass = 0,
    /// An entry is below the level, or an exemption, claim or finding is wrong.
    GuardFailed,
    /// The evidence is missing, partial, or from different builds.
    Incomplete,
    /// The build or a test failed.
    TestsFailed,
    /// Bad usage, or a file that cannot be read.
    Usage,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Pass => 0,
            Exit::GuardFailed => 1,
            Exit::Usage => 2,
            Exit::Incomplete => 3,
            Exit::TestsFailed => 4,
        })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Usage(String),
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{}:{line}: {cause}", path.display())]
    Malformed {
        path: PathBuf,
        line: usize,
        cause: String,
    },
    #[error("{0}")]
    Incomplete(String),
    #[error("{0}")]
    Build(String),
    #[error("interrupted: this run left no ledger")]
    Interrupted,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn exit(&self) -> Exit {
        match self {
            Self::Usage(_) | Self::Io { .. } | Self::Malformed { .. } => Exit::Usage,
            Self::Incomplete(_) | Self::Interrupted => Exit::Incomplete,
            Self::Build(_) => Exit::TestsFailed,
        }
    }

    pub fn malformed(path: &Path, line: usize, cause: impl Display) -> Self {
        Self::Malformed {
            path: path.to_owned(),
            line,
            cause: cause.to_string(),
        }
    }
}

/// Names the file in an I/O error.
pub trait AtPath<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> AtPath<T> for Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|source| Error::Io {
            path: path.as_ref().to_owned(),
            source: source.into(),
        })
    }
}
