//! The database's use of disk space: checking for room, and giving it back.

use std::time::Duration;

use rusqlite::{Connection, ffi};

/// A size below which it is not worth a checkpoint.
const SMALL_BYTES: u64 = 256 << 10;

/// Fails unless the disk has room for a write of this many bytes. They go to the write-ahead log
/// and then to the database, so they need it twice.
/// A write that fills the disk could not even be undone.
pub(crate) fn reserve(connection: &Connection, bytes: usize) -> rusqlite::Result<()> {
    if (bytes as u64) < SMALL_BYTES {
        return Ok(());
    }
    // A log that holds nothing else can be emptied after a failure with no room at all.
    let _ = shrink(connection);
    let disk = rustix::fs::statvfs(connection.path().unwrap_or_default());
    let needed = 2 * bytes as u64 + SMALL_BYTES;
    if disk.is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < needed) {
        let full = ffi::Error::new(ffi::SQLITE_FULL);
        let message = "database or disk is full".to_owned();
        return Err(rusqlite::Error::SqliteFailure(full, Some(message)));
    }
    Ok(())
}

/// Gives the disk back the pages that nothing uses, and the write-ahead log, which a failed write
/// leaves as large as it got. It waits for no reader: the next call does what this one could not.
pub(crate) fn shrink(connection: &Connection) -> rusqlite::Result<()> {
    let checkpoint = || connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
    let timeout_ms: u64 = connection.pragma_query_value(None, "busy_timeout", |row| row.get(0))?;
    connection.busy_timeout(Duration::ZERO)?;
    let shrunk = checkpoint()
        .and_then(|()| connection.pragma_query(None, "incremental_vacuum", |_| Ok(())))
        .and_then(|()| checkpoint());
    connection.busy_timeout(Duration::from_millis(timeout_ms))?;
    shrunk
}

/// Shrinks the file, if a deletion has left enough unused to be worth it.
pub(crate) fn shrink_if_sparse(connection: &Connection) {
    let unused = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size";
    let unused = connection.query_row(unused, [], |row| row.get::<_, u64>(0));
    if unused.is_ok_and(|bytes| bytes > SMALL_BYTES) {
        let _ = shrink(connection);
    }
}

pub(crate) fn file_bytes(connection: &Connection) -> rusqlite::Result<u64> {
    let bytes = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    connection.query_row(bytes, [], |row| row.get(0))
}
