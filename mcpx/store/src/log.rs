//! Adding to the log. It holds no arguments, and of results only a failure's text.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::OnceLock;
use std::time::Instant;

use jiff::Timestamp;
use mcpx_api::Record;
use rusqlite::{Connection, params};

use crate::{Error, Mask, Shared, Store, spell_ms};

/// Moves `daemon.log` aside once it is too large.
pub(crate) const STDERR_LIMIT: mcpx_wire::Rule = mcpx_wire::Rule("daemon.log-limit");
const MAX_STDERR_BYTES: u64 = 1 << 20;
static STDERR_FILE: OnceLock<PathBuf> = OnceLock::new();

const MAX_TEXT_BYTES: usize = 4096;
const MAX_QUOTED: usize = 64;
/// About what a record takes besides its texts.
const OVERHEAD_BYTES: usize = 160;

#[derive(Debug, Default)]
pub struct NewRecord {
    pub kind: &'static str,
    pub server: Option<String>,
    pub name: Option<String>,
    pub duration_ms: Option<f64>,
    /// Why it failed, if it did.
    pub failure: Option<String>,
    pub session: Option<String>,
    pub token: Option<String>,
    /// Without one, it gets a new one.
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

/// A record that is fit to keep: it has its time and trace, no secret, and no overlong text.
pub(crate) struct Entry {
    time_ms: i64,
    record: NewRecord,
}

impl Entry {
    pub(crate) fn new(record: NewRecord, shared: &Shared) -> Self {
        let mask = shared.mask.read().unwrap();
        let masked = |text: String| {
            let quoted = shared.quoted.lock().unwrap();
            let found = quoted.iter().filter(|(_, value)| text.contains(value));
            let found = Vec::from_iter(found.cloned());
            drop(quoted);
            if found.is_empty() {
                return mask.for_log(&text, MAX_TEXT_BYTES);
            }
            // In one pass, so that neither mask breaks up a secret of the other.
            let mut both = mask.clone();
            both.add(&Mask::of(found.clone()));
            both.add(&Mask::of_words(found));
            both.for_log(&text, MAX_TEXT_BYTES)
        };
        let clipped = |text: String| text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned();
        // A tool's name is no secret, though it may well hold a word from some `env`.
        let is_public = matches!(record.kind, "call" | "prompt" | "server");
        let name = |name| {
            if is_public {
                clipped(name)
            } else {
                masked(name)
            }
        };
        Self {
            time_ms: Timestamp::now().as_millisecond(),
            record: NewRecord {
                server: record.server.map(clipped),
                name: record.name.map(name),
                failure: record.failure.map(masked),
                session: record.session.map(clipped),
                trace: Some(record.trace.map_or_else(|| shared.new_trace(), clipped)),
                parent: record.parent.map(clipped),
                ..record
            },
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        let it = &self.record;
        let texts = [
            &it.server,
            &it.name,
            &it.failure,
            &it.session,
            &it.token,
            &it.trace,
            &it.parent,
        ];
        OVERHEAD_BYTES + texts.into_iter().flatten().map(String::len).sum::<usize>()
    }

    /// It has no id until it is written.
    pub(crate) fn describe(&self) -> Record {
        let record = &self.record;
        Record {
            id: 0,
            time: spell_ms(self.time_ms),
            kind: record.kind.to_owned(),
            server: record.server.clone(),
            name: record.name.clone(),
            ok: record.failure.is_none(),
            duration_ms: record.duration_ms,
            message: record.failure.clone(),
            session: record.session.clone(),
            trace: record.trace.clone().unwrap_or_default(),
            parent: record.parent.clone(),
            token: record.token.clone(),
        }
    }
}

impl Store {
    /// Masks a call's argument in later records, such as that of the script that made the call.
    pub fn hide_argument(&self, name: &str, value: String) {
        let mut quoted = self.shared.quoted.lock().unwrap();
        quoted.retain(|(_, known)| *known != value);
        quoted.push_back((name.to_owned(), value));
        if quoted.len() > MAX_QUOTED {
            quoted.pop_front();
        }
    }
}

/// Writes them in one transaction, and gives the id of the last.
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
    for Entry { time_ms, record } in entries {
        insert.execute(params![
            time_ms,
            daemon,
            record.kind,
            record.server,
            record.name,
            record.failure.is_none(),
            record.duration_ms,
            record.failure,
            record.session,
            record.trace,
            record.parent,
            record.token,
        ])?;
    }
    transaction.commit()?;
    Ok(connection.last_insert_rowid())
}

/// Something that takes time. It is logged when it is dropped, so also if it is cancelled.
pub struct Span {
    store: Store,
    began: Instant,
    record: NewRecord,
}

impl Span {
    /// The parent of whatever is a part of it.
    pub fn trace(&self) -> &str {
        self.record.trace.as_deref().unwrap_or_default()
    }

    pub fn duration_ms(&self) -> f64 {
        self.began.elapsed().as_micros() as f64 / 1000.0
    }

    /// Logs it now, with the cause of its failure if it failed.
    pub fn end(mut self, failure: Option<String>) {
        self.record.failure = failure;
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        self.record.duration_ms = Some(self.duration_ms());
        self.store.append(std::mem::take(&mut self.record));
    }
}

impl Store {
    /// Returns at once.
    pub fn append(&self, record: NewRecord) {
        let entry = Arc::new(Entry::new(record, &self.shared));
        self.shared.events.push_record(entry.clone());
        if self.shared.queue.push(entry) {
            self.tell(|_| ());
        }
    }

    /// Returns once it is written.
    pub async fn append_now(&self, record: NewRecord) -> Result<Record, Error> {
        let (entry, daemon) = (Entry::new(record, &self.shared), self.daemon.clone());
        self.ask(move |database| {
            database.write_log()?;
            let id = database.with(|connection| insert(connection, &daemon, [&entry]))?;
            database.prune_after_growth(entry.bytes());
            let record = Record {
                id,
                ..entry.describe()
            };
            database.shared.events.push_record(Arc::new(entry));
            Ok(record)
        })
        .await
    }

    /// `record` is what to log unless the span is given an end.
    pub fn span(&self, mut record: NewRecord) -> Span {
        record.trace.get_or_insert_with(|| self.shared.new_trace());
        Span {
            store: self.clone(),
            began: Instant::now(),
            record,
        }
    }

    /// Logs a warning, and prints it among the daemon's own messages.
    pub fn warn(&self, server: Option<&str>, message: &str) {
        let about = server.map(|name| format!("{name}: ")).unwrap_or_default();
        let shown = (self.shared.mask.read().unwrap()).for_log(message, MAX_TEXT_BYTES);
        say(&format!("{about}{shown}"));
        self.append(NewRecord::warning(server, message.to_owned()));
    }

    /// Keeps a server's secrets out of its history, and out of the whole log from now on, even
    /// once they have left the config.
    pub fn hide(&self, server: &str, secrets: &Mask) {
        self.shared.mask.write().unwrap().add(secrets);
        let mut own = self.shared.own_masks.lock().unwrap();
        own.entry(server.to_owned()).or_default().add(secrets);
    }

    /// For tokens that were replaced long ago, of which there would be ever more.
    pub fn stop_hiding(&self, server: &str, secrets: &Mask) {
        self.shared.mask.write().unwrap().remove(secrets);
        let mut own = self.shared.own_masks.lock().unwrap();
        own.entry(server.to_owned()).or_default().remove(secrets);
    }
}

/// Says that stderr appends to this file, which is then kept short.
pub fn limit_stderr(file: PathBuf) {
    let _ = STDERR_FILE.set(file);
}

/// Unlike `eprintln!`, this survives a full disk.
pub(crate) fn say(message: &str) {
    let is_long = |file: &&PathBuf| fs::metadata(file).is_ok_and(|it| it.len() > MAX_STDERR_BYTES);
    if let Some(file) = STDERR_FILE
        .get()
        .filter(|it| STDERR_LIMIT.refuses(is_long(it)))
    {
        let _ = fs::copy(file, file.with_added_extension("old"));
        let _ = fs::write(file, "");
    }
    let _ = writeln!(io::stderr(), "{:.0} warning: {message}", Timestamp::now());
}
