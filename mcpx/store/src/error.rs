//! The store's error: what is wrong with the database, and what a user can do about it.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("{}; {}", self.problem(), self.remedy())]
pub struct Error {
    path: PathBuf,
    #[source]
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it has format {found}, and this mcpx knows formats up to {known}")]
    Newer { found: u32, known: u32 },
    #[error("it has format {found}, and this mcpx reads no format before {oldest}")]
    Older { found: u32, oldest: u32 },
    /// The finding of SQLite's integrity check.
    #[error("{0}")]
    Inconsistent(String),
}

/// The state of the store, as a user is told it, and the remedy.
type Diagnosis = (&'static str, &'static str);

const UNUSABLE: &str = "cannot be used";
const MOVE_AWAY: &str = "move the file away, and mcpx starts an empty one";
const DAMAGED: Diagnosis = ("is damaged", MOVE_AWAY);
const NO_SPACE: Diagnosis = (
    "is on a disk that is full or failing",
    "free some space there, raise any quota or file size limit, or set MCPX_STATE_DIR",
);
const DENIED: Diagnosis = (
    UNUSABLE,
    "give yourself write access to it and its directory, or set MCPX_STATE_DIR",
);

impl Cause {
    fn diagnosis(&self) -> Diagnosis {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        use rusqlite::ErrorCode::*;
        match self {
            Self::Newer { .. } => (UNUSABLE, "upgrade mcpx"),
            Self::Older { .. } => (UNUSABLE, MOVE_AWAY),
            Self::Inconsistent(_) => DAMAGED,
            Self::Io(error) => match error.kind() {
                StorageFull | QuotaExceeded | FileTooLarge => NO_SPACE,
                _ => DENIED,
            },
            Self::Sqlite(error) => match error.sqlite_error_code() {
                // SQLite reports a quota, a file size limit and some full disks as I/O errors.
                Some(DiskFull | SystemIoFailure) => NO_SPACE,
                Some(DatabaseBusy | DatabaseLocked) => (UNUSABLE, "end the program that locks it"),
                Some(CannotOpen | ReadOnly | PermissionDenied) => DENIED,
                _ => DAMAGED,
            },
        }
    }
}

impl Error {
    pub(crate) fn new(path: &Path, cause: impl Into<Cause>) -> Self {
        let (path, cause) = (path.to_owned(), cause.into());
        Self { path, cause }
    }

    pub fn problem(&self) -> String {
        let (state, _) = self.cause.diagnosis();
        format!("the store {} {state}: {}", self.path.display(), self.cause)
    }

    pub fn remedy(&self) -> String {
        self.cause.diagnosis().1.to_owned()
    }
}
