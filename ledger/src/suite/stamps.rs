//! Tells that a binary has changed since its run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use crate::error::{Error, Result};

/// Each file's size and modification time.
pub type Stamps = BTreeMap<PathBuf, String>;

/// Empty for a file that is gone.
pub fn stamp(path: &Path) -> String {
    let read = || {
        let metadata = path.metadata().ok()?;
        let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
        Some(format!("{}@{}", metadata.len(), modified.as_nanos()))
    };
    read().unwrap_or_default()
}

pub fn verify(stamps: &Stamps) -> Result<()> {
    match stamps.iter().find(|(path, then)| stamp(path) != **then) {
        Some((path, _)) => Err(changed(path)),
        None => Ok(()),
    }
}

pub fn changed(path: &Path) -> Error {
    Error::Incomplete(format!(
        "the binary {} has changed since its run: run the tests again",
        path.display()
    ))
}
