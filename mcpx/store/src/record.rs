//! A record of the log, from what a caller gives to the row that is written. It holds no
//! arguments, and of a result only a failure's text.

use mcpx_api::Record;
use rusqlite::{Connection, params};

use crate::secrets::Secrets;
use crate::time::{format_ms, now_ms};

pub(crate) const MAX_TEXT_BYTES: usize = 4096;
/// The approximate size of a record without its texts.
const OVERHEAD_BYTES: usize = 160;

#[derive(Debug, Default)]
pub struct NewRecord {
    pub kind: &'static str,
    pub server: Option<String>,
    pub name: Option<String>,
    pub duration_ms: Option<f64>,
    /// The cause of the failure, if there was one.
    pub failure: Option<String>,
    pub session: Option<String>,
    pub token: Option<String>,
    /// The trace id. A record without one gets a new one.
    pub trace: Option<String>,
    pub parent: Option<String>,
}

impl NewRecord {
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
        let clip = |text: String| text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned();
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
            message: new.failure.map(mask),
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
        "INSERT INTO log (time_ms, daemon, kind, server, name, ok, duration_ms, message, session, trace, parent, token)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?;
    for entry in entries {
        let record = &entry.record;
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
        ])?;
    }
    transaction.commit()?;
    Ok(connection.last_insert_rowid())
}
