//! The files that declarations depend on, and whether any has changed.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The size up to which a file is hashed, since timestamps miss two edits in quick succession.
const MAX_READ_BYTES: u64 = 64 << 10;

#[derive(Clone, Debug, Default)]
pub struct Watched(Vec<(PathBuf, Option<u64>)>);

impl Watched {
    /// Watches a file, which must not have been read yet. Gives a number that changes when the file
    /// does, or `None` if there is no such file.
    pub fn add(&mut self, path: &Path) -> Option<u64> {
        let stamp = stamp(path);
        self.0.push((path.to_owned(), stamp));
        stamp
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any has changed since it was added, or since the last call.
    pub fn has_changed(&mut self) -> bool {
        let mut has_changed = false;
        for (path, known) in &mut self.0 {
            let now = stamp(path);
            has_changed |= std::mem::replace(known, now) != now;
        }
        has_changed
    }
}

fn stamp(path: &Path) -> Option<u64> {
    let file = fs::metadata(path).ok()?;
    let mut hasher = DefaultHasher::new();
    file.mode().hash(&mut hasher);
    if file.is_file() && file.len() <= MAX_READ_BYTES {
        fs::read(path).ok().hash(&mut hasher);
    } else if file.is_file() {
        (file.ino(), file.len(), file.ctime(), file.ctime_nsec()).hash(&mut hasher);
    }
    Some(hasher.finish())
}
