//! Atomic writes: a reader or a crash finds the old file or the new one, and never a part.

use std::fs::Permissions;
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// Replaces or creates a file that only its owner can read.
pub fn write_private(path: &Path, text: &str) -> io::Result<()> {
    write_with(path, text, None)
}

pub(crate) fn write_with(path: &Path, text: &str, mode: Option<Permissions>) -> io::Result<()> {
    let mut draft = NamedTempFile::new_in(path.with_file_name(""))?;
    draft.write_all(text.as_bytes())?;
    if let Some(mode) = mode {
        draft.as_file().set_permissions(mode)?;
    }
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
