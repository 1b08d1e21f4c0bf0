//! A record of the log, from what a caller gives to the row that is written. Of a result it
//! holds only a failure's text.

use std::collections::BTreeSet;

use mcpx_api::Record;
use rusqlite::{Connection, params};

use crate::secrets::Secrets;
use crate::time::{format_ms, now_ms};

pub(crate) const MAX_TEXT_BYTES: usize = 4096;
/// The approximate size of a record without its texts.
const OVERHEAD_BYTES: usize = 160;
const STDERR: &str = "stderr";
/// The most lines of one server's stderr that are kept, so that they push no call out of the log.
const MAX_STDERR_LINES: u32 = 1000;

#[derive(Debug, Default)]
pub struct NewRecord {
    pub kind: &'static str,
    pub server: Option<String>,
    pub name: Option<String>,
    pub duration_ms: Option<f64>,
    /// The cause of the failure, if there was one.
    pub failure: Option<String>,
    /// The message of a record that is no failure.
    pub text: Option<String>,
    /// A call's arguments as JSON, if they are to be kept.
    pub arguments: Option<String>,
    pub project: Option<String>,
    pub host: Option<String>,
    pub session: Option<String>,
    pub token: Option<String>,
    /// The trace id. A record without one gets a new one.
    pub trace: Option<String>,
    pub parent: Option<String>,
}

impl NewRecord {
    /// The record of one line of a server's stderr.
    pub fn stderr(server: &str, line: String) -> Self {
        Self {
            kind: STDERR,
            server: Some(server.to_owned()),
            text: Some(line),
            ..Self::default()
        }
    }

    pub(crate) fn warning(server: Option<&str>, message: String) -> Self {
        Self {
            kind: "warning",
            server: server.map(str::to_owned),
            failure: Some(message),
            ..Self::default()
        }
    }
}

/// A record that is ready to write: it has its time and trace, no secret, and no overlong text.
pub(crate) struct Entry {
    time_ms: i64,
    /// The record without its id and its time as text, which only a reader needs.
    record: Record,
    /// Its approximate size.
    pub(crate) bytes: usize,
}

impl Entry {
    pub(crate) fn new(new: NewRecord, secrets: &Secrets, new_trace: impl Fn() -> String) -> Self {
        let mask = |text: String| secrets.for_log(&text, MAX_TEXT_BYTES);
        let clip = |text: String| match text.floor_char_boundary(MAX_TEXT_BYTES) {
            end if end < text.len() => text[..end].to_owned(),
            _ => text,
        };
        let name = match new.kind {
            // A tool's name is no secret, though it may well hold a word from some `env`.
            "call" | "prompt" | "server" => new.name.map(clip),
            _ => new.name.map(mask),
        };
        let record = Record {
            kind: new.kind.to_owned(),
            server: new.server.map(clip),
            name,
            ok: new.failure.is_none(),
            duration_ms: new.duration_ms,
            message: new.failure.or(new.text).map(mask),
            arguments: new.arguments.map(mask),
            project: new.project.map(clip),
            host: new.host.map(clip),
            session: new.session.map(clip),
            trace: new.trace.map_or_else(new_trace, clip),
            parent: new.parent.map(clip),
            token: new.token,
            ..Record::default()
        };
        let texts = [
            &record.server,
            &record.name,
            &record.message,
            &record.session,
            &record.token,
            &record.parent,
            &record.project,
            &record.host,
            &record.arguments,
        ];
        let text_bytes: usize = texts.into_iter().flatten().map(String::len).sum();
        Self {
            time_ms: now_ms(),
            bytes: OVERHEAD_BYTES + record.trace.len() + text_bytes,
            record,
        }
    }

    /// The record as the API shows it, under the id of its row.
    pub(crate) fn to_record(&self, id: i64) -> Record {
        Record {
            id,
            time: format_ms(self.time_ms),
            ..self.record.clone()
        }
    }
}

/// Writes entries in one transaction, and gives the id of the last.
pub(crate) fn insert<'a>(
    connection: &Connection,
    daemon: &str,
    entries: impl IntoIterator<Item = &'a Entry>,
) -> rusqlite::Result<i64> {
    let transaction = connection.unchecked_transaction()?;
    let mut insert = connection.prepare_cached(
        "INSERT INTO log (time_ms, daemon, kind, server, name, ok, duration_ms, message, session, trace, parent, token,
             project, host, arguments)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?;
    let mut with_stderr = BTreeSet::new();
    for entry in entries {
        let record = &entry.record;
        if record.kind == STDERR {
            with_stderr.insert(&record.server);
        }
        insert.execute(params![
            entry.time_ms,
            daemon,
            record.kind,
            record.server,
            record.name,
            record.ok,
            record.duration_ms,
            record.message,
            record.session,
            record.trace,
            record.parent,
            record.token,
            record.project,
            record.host,
            record.arguments,
        ])?;
    }
    for server in with_stderr {
        let mut trim = connection.prepare_cached(
            "DELETE FROM log WHERE id IN (
                 SELECT id FROM log WHERE kind = 'stderr' AND daemon = ? AND server = ?
                 ORDER BY id DESC LIMIT -1 OFFSET ?)",
        )?;
        trim.execute(params![daemon, server, MAX_STDERR_LINES])?;
    }
    transaction.commit()?;
    Ok(connection.last_insert_rowid())
}
