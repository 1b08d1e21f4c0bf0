-- The tables of a new database. To change them, also add a step to MIGRATIONS in schema.rs.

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
    session TEXT,
    trace TEXT,
    parent TEXT,
    token TEXT,
    project TEXT,
    host TEXT,
    arguments TEXT
) STRICT;
CREATE INDEX log_by_time ON log (time_ms);
CREATE INDEX log_by_trace ON log (trace);
CREATE INDEX log_by_parent ON log (parent) WHERE parent IS NOT NULL;
CREATE INDEX log_of_stderr ON log (daemon, server) WHERE kind = 'stderr';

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
    result TEXT,
    token TEXT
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
    params TEXT NOT NULL,
    token TEXT
) STRICT;
CREATE INDEX questions_by_expiry ON questions (expires_ms);

CREATE TABLE names (
    daemon TEXT NOT NULL,
    list TEXT NOT NULL,
    name TEXT NOT NULL,
    namespace TEXT NOT NULL,
    own TEXT NOT NULL,
    UNIQUE (daemon, list, name)
) STRICT;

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

-- `bytes` is last, since a column after it could be read only by reading those.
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

CREATE TABLE retention (daemon TEXT PRIMARY KEY, max_age_ms INTEGER) STRICT;
