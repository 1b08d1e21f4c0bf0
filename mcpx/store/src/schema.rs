//! The format of the database, and the steps that bring an older one up to date.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rusqlite::Connection;

use crate::Cause;

/// `user_version` counts the steps taken. Add to the end, and never change a released one.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE log (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        time_ms INTEGER NOT NULL,
        daemon TEXT NOT NULL,
        kind TEXT NOT NULL,
        server TEXT,
        name TEXT,
        ok INTEGER NOT NULL,
        duration_ms REAL,
        message TEXT,
        session TEXT
    ) STRICT;
"];

pub(crate) fn open(path: &Path) -> Result<Connection, Cause> {
    // Daemons take turns here: SQLite does not wait for a rival when it switches to WAL.
    let turn = File::create(path.with_extension("lock"))?;
    turn.lock()?;
    // SQLite would let everyone read a file that it creates.
    File::options()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path)?;

    let mut connection = Connection::open(path)?;
    let found: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let known = MIGRATIONS.len();
    let steps = MIGRATIONS
        .get(found as usize..)
        .ok_or(Cause::Newer { found, known })?;
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL;")?;
    for (step, version) in steps.iter().zip(found + 1..) {
        let transaction = connection.transaction()?;
        transaction.execute_batch(step)?;
        transaction.pragma_update(None, "user_version", version)?;
        transaction.commit()?;
    }
    Ok(connection)
}
