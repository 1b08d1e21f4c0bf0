//! The files that remember a server's era and its lists. Losing one only costs a probe or a start.

#![expect(
    clippy::disallowed_methods,
    reason = "a file is read at a start or only once, and seldom written"
)]

use std::fs::{self, DirEntry};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use mcpx_config::file::create_private_dir;
use tempfile::NamedTempFile;

/// How long a file is used, so that a server that has been upgraded is found out in the end.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// The text of a file that has not expired.
pub fn read(path: &Path) -> Option<String> {
    fs::read_to_string(path).ok().filter(|_| !has_expired(path))
}

/// Replaces a private file at once. It is not flushed to the disk, since calls wait meanwhile.
pub fn write(path: &Path, text: &str) -> io::Result<()> {
    let directory = path.with_file_name("");
    create_private_dir(&directory)?;
    let mut draft = NamedTempFile::new_in(directory)?;
    draft.write_all(text.as_bytes())?;
    draft.persist(path)?;
    Ok(())
}

/// The file with this prefix that was written last.
pub fn newest_prefixed(directory: &Path, prefix: &str) -> Option<PathBuf> {
    let files = fs::read_dir(directory).ok()?.flatten();
    let meant = files.filter(|file| file.file_name().to_string_lossy().starts_with(prefix));
    let newest = meant.max_by_key(|file| file.metadata().and_then(|it| it.modified()).ok());
    newest.map(|file| file.path())
}

pub fn remove(path: &Path) {
    let _ = fs::remove_file(path);
}

pub fn remove_prefixed(directory: &Path, prefix: &str) {
    let is_meant = |file: &DirEntry| file.file_name().to_string_lossy().starts_with(prefix);
    remove_where(directory, is_meant);
}

/// Removes the expired files, such as those of commands that have changed.
pub fn prune(directory: &Path) {
    remove_where(directory, |file| has_expired(&file.path()));
}

fn remove_where(directory: &Path, is_meant: impl FnMut(&DirEntry) -> bool) {
    let files = fs::read_dir(directory).into_iter().flatten().flatten();
    files.filter(is_meant).for_each(|file| remove(&file.path()));
}

fn has_expired(path: &Path) -> bool {
    let modified = fs::metadata(path).and_then(|file| file.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age >= KEPT_FOR))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;
    use std::time::SystemTime;

    use super::{KEPT_FOR, fs, prune, read, write};

    #[test]
    fn a_file_is_private_and_expires() {
        let directory = tempfile::tempdir().unwrap();
        let [fresh, old] = ["fresh", "old"].map(|name| directory.path().join("cache").join(name));
        for path in [&fresh, &old] {
            write(path, "text").unwrap();
            assert_eq!(fs::metadata(path).unwrap().mode() & 0o777, 0o600);
        }
        let file = fs::File::open(&old).unwrap();
        file.set_modified(SystemTime::now() - KEPT_FOR).unwrap();
        assert_eq!(read(&old), None);
        prune(&old.with_file_name(""));
        assert!(!old.exists());
        assert_eq!(read(&fresh).as_deref(), Some("text"));
    }
}
