//! The methods that add to the log, and those that say which secrets it must mask.

use std::sync::Arc;
use std::time::Instant;

use mcpx_api::Record;

use crate::error::Error;
use crate::mask::Mask;
use crate::record::{self, MAX_TEXT_BYTES, NewRecord};
use crate::stderr;
use crate::store::Store;

/// A timed operation. It is logged when it is dropped, so also if it is cancelled.
pub struct Span {
    store: Store,
    began: Instant,
    record: NewRecord,
}

impl Span {
    /// The span's trace id, which its parts name as their parent.
    pub fn trace(&self) -> &str {
        self.record.trace.as_deref().unwrap_or_default()
    }

    pub fn duration_ms(&self) -> f64 {
        mcpx_api::milliseconds(self.began.elapsed())
    }

    /// Adds a call's arguments, as JSON, to its record.
    pub fn keep_arguments(&mut self, arguments: String) {
        self.record.arguments = Some(arguments);
    }

    /// Logs the span now, with the cause of its failure if it failed.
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
    /// Queues a record, and returns at once.
    pub fn append(&self, record: NewRecord) {
        let entry = Arc::new(self.shared.entry(record));
        self.shared.events.push_record(entry.clone());
        if self.shared.queue.lock().unwrap().push(entry) {
            // The writer may be waiting for a job, so this wakes it.
            self.spawn(|_| ());
        }
    }

    /// Appends a record, and returns once it is written.
    pub async fn append_now(&self, record: NewRecord) -> Result<Record, Error> {
        let entry = self.shared.entry(record);
        self.run(move |writer| {
            writer.write_log()?;
            let id = writer.execute(|db, daemon| record::insert(db, daemon, [&entry]))?;
            writer.prune_after_growth(entry.bytes);
            let record = entry.to_record(id);
            writer.shared.events.push_record(Arc::new(entry));
            Ok(record)
        })
        .await
    }

    /// Starts a span. `record` is what it logs if it is dropped before [`Span::end`].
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
        let prefix = server.map(|name| format!("{name}: ")).unwrap_or_default();
        let secrets = &self.shared.secrets;
        let masked = secrets.read().unwrap().for_log(message, MAX_TEXT_BYTES);
        stderr::warn(&format!("{prefix}{masked}"));
        self.append(NewRecord::warning(server, message.to_owned()));
    }

    /// Keeps a server's secrets out of its history, and out of the whole log from now on, even
    /// once they have left the config.
    pub fn hide(&self, server: &str, secrets: &Mask) {
        self.update_masks(server, |mask| mask.add(secrets));
    }

    /// Undoes `hide`. It is for tokens that were replaced long ago, which would pile up.
    pub fn stop_hiding(&self, server: &str, secrets: &Mask) {
        self.update_masks(server, |mask| mask.remove(secrets));
    }

    fn update_masks(&self, server: &str, update: impl Fn(&mut Mask)) {
        let mut secrets = self.shared.secrets.write().unwrap();
        update(&mut secrets.all);
        update(secrets.by_server.entry(server.to_owned()).or_default());
    }

    /// Masks a call's argument in later records, such as that of the script that made the call.
    pub fn hide_argument(&self, name: &str, value: String) {
        let mut secrets = self.shared.secrets.write().unwrap();
        secrets.add_argument(name, value);
    }
}
