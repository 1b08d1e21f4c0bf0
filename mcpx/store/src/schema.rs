//! The format of the database, and the steps that bring an older one up to date.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rusqlite::Connection;

use crate::health::Cause;

/// `user_version` counts the steps taken. Add to the end, and never change a released one.
const MIGRATIONS: &[&str] = &[
    "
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
",
    "
    CREATE TABLE tasks (
        id TEXT PRIMARY KEY,
        daemon TEXT NOT NULL,
        method TEXT NOT NULL,
        server TEXT,
        name TEXT NOT NULL,
        status TEXT NOT NULL,
        status_message TEXT,
        created_at TEXT NOT NULL,
        updated_at TEXT NOT NULL,
        ttl_ms INTEGER,
        expires_ms INTEGER,
        http_status INTEGER,
        error TEXT,
        rpc_error TEXT,
        result TEXT
    ) STRICT;
    CREATE INDEX tasks_by_age ON tasks (daemon, created_at, id);
    CREATE INDEX tasks_by_expiry ON tasks (expires_ms);
    CREATE TABLE questions (
        id TEXT PRIMARY KEY,
        daemon TEXT NOT NULL,
        server TEXT NOT NULL,
        method TEXT NOT NULL,
        status TEXT NOT NULL,
        task TEXT,
        created_at TEXT NOT NULL,
        expires_ms INTEGER,
        params TEXT NOT NULL
    ) STRICT;
    CREATE INDEX questions_by_expiry ON questions (expires_ms);
",
    "
    CREATE TABLE IF NOT EXISTS names (
        daemon TEXT NOT NULL,
        list TEXT NOT NULL,
        name TEXT NOT NULL,
        namespace TEXT NOT NULL,
        own TEXT NOT NULL,
        UNIQUE (daemon, list, name)
    ) STRICT;
",
    "
    ALTER TABLE log ADD COLUMN trace TEXT;
    ALTER TABLE log ADD COLUMN parent TEXT;
    UPDATE log SET trace = printf('%016x', id);
    CREATE INDEX log_by_time ON log (time_ms);
    CREATE INDEX log_by_trace ON log (trace);
    CREATE INDEX log_by_parent ON log (parent) WHERE parent IS NOT NULL;
    CREATE TABLE tool_history (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        time_ms INTEGER NOT NULL,
        daemon TEXT NOT NULL,
        server TEXT NOT NULL,
        tool TEXT NOT NULL,
        old_definition TEXT,
        new_definition TEXT
    ) STRICT;
    CREATE INDEX tool_history_by_tool ON tool_history (daemon, server, tool);
",
    // A column after `bytes` could be read only by reading those.
    "
    CREATE TABLE artifacts (
        id TEXT NOT NULL UNIQUE,
        name TEXT NOT NULL,
        mime_type TEXT NOT NULL,
        size INTEGER NOT NULL,
        created_at TEXT NOT NULL,
        expires_ms INTEGER,
        session TEXT,
        token TEXT,
        bytes BLOB NOT NULL
    ) STRICT;
    CREATE INDEX artifacts_by_expiry ON artifacts (expires_ms, size);
",
    "
    ALTER TABLE log ADD COLUMN token TEXT;
    ALTER TABLE tasks ADD COLUMN token TEXT;
    ALTER TABLE questions ADD COLUMN token TEXT;
",
    "
    CREATE TABLE IF NOT EXISTS retention (daemon TEXT PRIMARY KEY, max_age_ms INTEGER) STRICT;
",
];

/// The number of steps that the database has taken, if this mcpx knows them all.
pub(crate) fn format_of(connection: &Connection) -> Result<u32, Cause> {
    let found: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let known = MIGRATIONS.len();
    if found as usize > known {
        return Err(Cause::Newer { found, known });
    }
    Ok(found)
}

pub(crate) fn open(path: &Path) -> Result<Connection, Cause> {
    // Daemons take turns here: SQLite does not wait for a rival when it switches to WAL.
    let turn = File::create(path.with_extension("lock"))?;
    turn.lock()?;
    // SQLite would let everyone read a file that it creates. One that exists is left alone, since
    // to close it would drop the locks of this process's other connections.
    if !path.exists() {
        File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(path)?;
    }

    let mut connection = Connection::open(path)?;
    let found = format_of(&connection)?;
    if found == 0 {
        connection.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
    }
    connection.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA journal_mode = WAL;
         PRAGMA journal_size_limit = 4194304; PRAGMA cache_size = -256;",
    )?;
    let steps = &MIGRATIONS[found as usize..];
    for (step, version) in steps.iter().zip(found + 1..) {
        let transaction = connection.transaction()?;
        transaction.execute_batch(step)?;
        transaction.pragma_update(None, "user_version", version)?;
        transaction.commit()?;
    }
    Ok(connection)
}
