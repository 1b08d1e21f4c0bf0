//! Opens the database: creates it from `schema.sql`, or migrates one of an earlier format.
//!
//! The format's number is SQLite's `user_version`, which is 0 in an empty file.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use crate::error::{Cause, Error};

const OLDEST_FORMAT: u32 = 6;
/// The steps from `OLDEST_FORMAT` on. Add to the end, and never change a released one.
const MIGRATIONS: &[&str] = &[
    "CREATE TABLE IF NOT EXISTS retention (daemon TEXT PRIMARY KEY, max_age_ms INTEGER) STRICT;",
    "ALTER TABLE log ADD COLUMN project TEXT;
     ALTER TABLE log ADD COLUMN host TEXT;
     ALTER TABLE log ADD COLUMN arguments TEXT;
     CREATE INDEX log_of_stderr ON log (daemon, server) WHERE kind = 'stderr';",
];
const FORMAT: u32 = OLDEST_FORMAT + MIGRATIONS.len() as u32;

/// The database's format, if this mcpx can use it.
fn format_of(connection: &Connection) -> Result<u32, Cause> {
    let (oldest, known) = (OLDEST_FORMAT, FORMAT);
    match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        found @ 1..OLDEST_FORMAT => Err(Cause::Older { found, oldest }),
        found if found > FORMAT => Err(Cause::Newer { found, known }),
        found => Ok(found),
    }
}

pub(crate) fn open(path: &Path) -> Result<Connection, Cause> {
    // Daemons take turns here: SQLite does not wait for a rival when it switches to WAL.
    let lock = File::create(path.with_extension("lock"))?;
    lock.lock()?;
    // SQLite would let everyone read a file that it creates. One that exists is left alone, since
    // to close it would drop the locks of this process's other connections.
    if !path.exists() {
        let mut options = File::options();
        options.append(true).create(true).mode(0o600).open(path)?;
    }

    let mut connection = Connection::open(path)?;
    let format = format_of(&connection)?;
    tracing::debug!(?path, format, "opened the database");
    let statements = if format == 0 {
        connection.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
        &[include_str!("schema.sql")]
    } else {
        &MIGRATIONS[(format - OLDEST_FORMAT) as usize..]
    };
    connection.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA journal_mode = WAL;
         PRAGMA journal_size_limit = 4194304; PRAGMA cache_size = -256;",
    )?;
    if format != FORMAT {
        let transaction = connection.transaction()?;
        transaction.execute_batch(&statements.concat())?;
        transaction.pragma_update(None, "user_version", FORMAT)?;
        transaction.commit()?;
        tracing::debug!(from = format, to = FORMAT, "migrated the database");
    }
    Ok(connection)
}

/// Checks that the database is whole, of a known format, and writable. It changes no data, and
/// makes no file where there is none.
pub fn check(path: &Path) -> Result<(), Error> {
    let examine = || -> Result<(), Cause> {
        if !path.try_exists()? {
            return Ok(());
        }
        let mut connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        format_of(&connection)?;
        let verdict: String =
            connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        if verdict != "ok" {
            return Err(Cause::Inconsistent(verdict.replace('\n', " ")));
        }
        let trial = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        trial.pragma_update(None, "user_version", format_of(&trial)?)?;
        Ok(trial.commit()?)
    };
    examine().map_err(|cause| Error::new(path, cause))
}
