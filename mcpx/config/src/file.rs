//! Bounded reads of text, and atomic writes. After such a write, a reader or a crash finds the old
//! file or the new one, and never a part.

use std::fs::{DirBuilder, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::NamedTempFile;

/// An I/O error with its path. It can be cloned and compared, since a failed server keeps one.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {source}", path.display())]
pub struct IoError {
    path: PathBuf,
    source: Arc<io::Error>,
}

impl IoError {
    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self {
            path: path.to_owned(),
            source: cause.into(),
        }
    }
}

impl PartialEq for IoError {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

/// Reads UTF-8 text of at most `limit` bytes, without its byte-order mark.
pub fn read_text(input: impl Read, limit: usize) -> io::Result<String> {
    let text = read_verbatim(input, limit, |is_over| is_over)?;
    Ok(mcpx_wire::strip_bom(&text).to_owned())
}

/// As `read_text`, but keeps the mark. `refuses` decides whether too large an input fails.
pub(crate) fn read_verbatim(
    input: impl Read,
    limit: usize,
    refuses: fn(bool) -> bool,
) -> io::Result<String> {
    // Most files then take one read.
    let mut bytes = Vec::with_capacity(8 << 10);
    if refuses(input.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit) {
        let cause = format!("it is larger than the limit of {} MiB", limit >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("it is not valid UTF-8"))
}

/// Replaces or creates a file that only its owner can read.
pub fn write_private(path: &Path, text: &str) -> io::Result<()> {
    write_with(path, text.as_bytes(), None)
}

/// Replaces or creates a file, which is private unless `mode` is given.
pub(crate) fn write_with(path: &Path, bytes: &[u8], mode: Option<Permissions>) -> io::Result<()> {
    let mut draft = NamedTempFile::new_in(path.with_file_name(""))?;
    draft.write_all(bytes)?;
    if let Some(mode) = mode {
        draft.as_file().set_permissions(mode)?;
    }
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

/// Creates a directory, and any parents, that only its owner can enter.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// As `create_private_dir`, with the path in the error.
pub(crate) fn create_private(path: &Path) -> Result<(), IoError> {
    create_private_dir(path).map_err(IoError::at(path))
}
