//! The log of calls and warnings. It holds no arguments, and of results only a failure's text.

use std::io::{self, Write};

use jiff::Timestamp;
use mcpx_api::Record;
use rusqlite::{Row, params};

use crate::{Error, Store};

const MAX_TEXT_BYTES: usize = 4096;

#[derive(Debug, Default)]
pub struct NewRecord {
    pub kind: &'static str,
    pub server: Option<String>,
    pub name: Option<String>,
    pub duration_ms: Option<f64>,
    /// Why it failed, if it did.
    pub failure: Option<String>,
    pub session: Option<String>,
}

impl Store {
    /// Returns at once.
    pub fn append(&self, record: NewRecord) {
        let (time, daemon) = (Timestamp::now().as_millisecond(), self.daemon.clone());
        self.tell(move |database| {
            let written = database.with(|connection| {
                let mut insert = connection.prepare_cached(
                    "INSERT INTO log (time_ms, daemon, kind, server, name, ok, duration_ms, message, session)
                     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                )?;
                insert.execute(params![
                    time,
                    daemon,
                    record.kind,
                    record.server.as_deref().map(clipped),
                    record.name.as_deref().map(clipped),
                    record.failure.is_none(),
                    record.duration_ms,
                    record.failure.as_deref().map(clipped),
                    record.session.as_deref().map(clipped),
                ])
            });
            if let Err(error) = written {
                say(&format!("a record was not logged: {error}"));
            }
        });
    }

    /// Logs a warning, and prints it among the daemon's own messages.
    pub fn warn(&self, server: Option<&str>, message: &str) {
        let about = server.map(|name| format!("{name}: ")).unwrap_or_default();
        say(&format!("{about}{}", clipped(message)));
        self.append(NewRecord {
            kind: "warning",
            server: server.map(str::to_owned),
            failure: Some(clipped(message).to_owned()),
            ..NewRecord::default()
        });
    }

    /// The last `limit` records that match, oldest first.
    pub async fn latest(
        &self,
        server: Option<String>,
        only_failed: bool,
        limit: u32,
    ) -> Result<Vec<Record>, Error> {
        self.ask(move |database| {
            database.with(|connection| {
                let mut select = connection.prepare_cached(
                    "SELECT * FROM (
                        SELECT * FROM log WHERE (?1 IS NULL OR server = ?1) AND NOT (?2 AND ok)
                        ORDER BY id DESC LIMIT ?3
                     ) ORDER BY id",
                )?;
                select
                    .query_map(params![server, only_failed, limit], record)?
                    .collect()
            })
        })
        .await
    }
}

fn record(row: &Row<'_>) -> rusqlite::Result<Record> {
    let time = Timestamp::from_millisecond(row.get("time_ms")?).unwrap_or_default();
    Ok(Record {
        id: row.get("id")?,
        time: format!("{time:.3}"),
        kind: row.get("kind")?,
        server: row.get("server")?,
        name: row.get("name")?,
        ok: row.get("ok")?,
        duration_ms: row.get("duration_ms")?,
        message: row.get("message")?,
        session: row.get("session")?,
    })
}

fn clipped(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_TEXT_BYTES)]
}

/// Unlike `eprintln!`, this survives a full disk.
pub(crate) fn say(message: &str) {
    let _ = writeln!(io::stderr(), "{:.0} warning: {message}", Timestamp::now());
}
