//! The error of this crate's operations. Callers map its variants to exit codes and statuses.

use std::io;
use std::path::{Path, PathBuf};

use crate::fault::Fault;
use crate::file::IoError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Invalid(#[from] Fault),
    #[error(transparent)]
    Io(#[from] IoError),
    #[error(transparent)]
    Conflict(#[from] Conflict),
    #[error("no config file has a server named `{0}`")]
    NoSuchServer(String),
    #[error("no script named `{name}` in {}", directories.join(" or "))]
    NoSuchScript {
        name: String,
        directories: Vec<String>,
    },
}

/// An edit that the files, as they stand, do not allow.
#[derive(Debug, thiserror::Error)]
pub enum Conflict {
    #[error("{} already exists", .0.display())]
    ConfigExists(PathBuf),
    #[error("{} exists already", .0.display())]
    ScriptExists(PathBuf),
    #[error("{} already has a server named `{name}`", file.display())]
    ServerExists { file: PathBuf, name: String },
    #[error("the namespace `{namespace}` belongs to `{owner}` in {}; choose another name", file.display())]
    NamespaceTaken {
        namespace: String,
        owner: String,
        file: PathBuf,
    },
}

impl Error {
    /// For `map_err`: names the path that an I/O error is about.
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| IoError::at(path)(cause).into()
    }
}
