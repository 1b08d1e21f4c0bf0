//! What can be wrong with the store, and what to do about it.

use std::io;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::schema;

#[derive(Debug, thiserror::Error)]
#[error("{}; {}", self.problem(), self.remedy())]
pub struct Error {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it has format {found}, and this mcpx knows formats up to {known}")]
    Newer { found: u32, known: usize },
    #[error("{0}")]
    Inconsistent(String),
}

enum Fault {
    NoSpace,
    Damaged,
    Locked,
    Newer,
    Denied,
}

impl Cause {
    fn fault(&self) -> Fault {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        match self {
            Self::Newer { .. } => Fault::Newer,
            Self::Inconsistent(_) => Fault::Damaged,
            Self::Io(error) => match error.kind() {
                StorageFull | QuotaExceeded | FileTooLarge => Fault::NoSpace,
                _ => Fault::Denied,
            },
            Self::Sqlite(error) => match error.sqlite_error_code() {
                // SQLite reports a quota, a file size limit and some full disks as I/O errors.
                Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => Fault::NoSpace,
                Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Fault::Locked,
                Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => {
                    Fault::Denied
                }
                _ => Fault::Damaged,
            },
        }
    }
}

impl Error {
    pub(crate) fn new(path: &Path, cause: impl Into<Cause>) -> Self {
        Self {
            path: path.to_owned(),
            cause: cause.into(),
        }
    }

    pub fn problem(&self) -> String {
        let state = match self.cause.fault() {
            Fault::NoSpace => "is on a disk that is full or failing",
            Fault::Damaged => "is damaged",
            Fault::Locked | Fault::Newer | Fault::Denied => "cannot be used",
        };
        format!("the store {} {state}: {}", self.path.display(), self.cause)
    }

    pub fn remedy(&self) -> String {
        let remedy = match self.cause.fault() {
            Fault::NoSpace => {
                "free some space there, raise any quota or file size limit, or set MCPX_STATE_DIR"
            }
            Fault::Damaged => "move the file away, and mcpx starts an empty one",
            Fault::Locked => "end the program that keeps it locked",
            Fault::Newer => "upgrade mcpx",
            Fault::Denied => "make it and its directory yours to write, or set MCPX_STATE_DIR",
        };
        remedy.to_owned()
    }
}

/// Whether the store is whole, of a known format, and can be written. It changes no data, and
/// makes no file where there is none.
pub fn check(path: &Path) -> Result<(), Error> {
    let examine = || -> Result<(), Cause> {
        if !path.try_exists()? {
            return Ok(());
        }
        let mut connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        schema::format_of(&connection)?;
        let verdict: String =
            connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        if verdict != "ok" {
            return Err(Cause::Inconsistent(verdict.replace('\n', " ")));
        }
        let trial =
            connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
        trial.pragma_update(None, "user_version", schema::format_of(&trial)?)?;
        Ok(trial.commit()?)
    };
    examine().map_err(|cause| Error::new(path, cause))
}
