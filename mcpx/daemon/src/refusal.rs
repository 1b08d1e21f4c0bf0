//! The error of an operation on the files of tokens or recipes.

use std::io;
use std::path::Path;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Conflict(String),
    #[error(transparent)]
    Config(#[from] mcpx_config::Error),
}

impl Refusal {
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| mcpx_config::Error::io(path)(cause).into()
    }
}
