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
    #[error("no script named `{0}` in {places}", places = .1.join(" or "))]
    NoSuchScript(String, Vec<String>),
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
    #[error("the namespace `{0}` belongs to `{1}` in {file}; choose another name", file = .2.display())]
    NamespaceTaken(String, String, PathBuf),
    #[error("{} has a different entry named `mcpx`; `mcpx host remove` takes an old one out", .0.display())]
    OtherRegistration(PathBuf),
    #[error("the entry `mcpx` in {} does not run `mcpx serve`, so it stays", .0.display())]
    ForeignEntry(PathBuf),
    #[error("the entry `mcpx` in {} has your own `{key}`, so it stays; delete that key, or the entry", file.display())]
    EditedEntry { file: PathBuf, key: String },
    #[error("mcpx cannot edit {} without changing the rest of it; edit the entry `mcpx` by hand", .0.display())]
    UnknownLayout(PathBuf),
    #[error("`{0}` is declared in {file}; set its `disabled` there", file = .1.display())]
    Declared(String, PathBuf),
    #[error(
        "`{0}` is in {file}, which hosts read too; `mcpx servers import` copies its servers to a \
         file of mcpx's own",
        file = .1.display()
    )]
    SharedWithHosts(String, PathBuf),
}

impl Error {
    /// For `map_err`: names the path that an I/O error is about.
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| IoError::at(path)(cause).into()
    }
}
