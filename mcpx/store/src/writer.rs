//! The writer thread. It owns the writing connection, runs the jobs that `Store` sends it, and
//! between them writes and prunes the log.

use std::collections::{HashMap, VecDeque};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, RwLock};
use std::time::{Duration, Instant};

use rusqlite::Connection;

use crate::error::{Cause, Error};
use crate::events::Backlog;
use crate::queue::Queue;
use crate::record::{self, Entry, NewRecord};
use crate::retention::{self, Retention};
use crate::secrets::Secrets;
use crate::{schema, space, stderr};

/// A lone record is written at once. Those that follow within this time share a transaction.
const BATCH_PAUSE: Duration = Duration::from_millis(10);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// Measuring the log reads all of it, so that waits until it has grown by this part of its limit.
const MEASURED_EVERY: u64 = 16;

pub(crate) type Job = Box<dyn FnOnce(&mut Writer) + Send>;

/// The state that the handles share with the writer thread.
#[derive(Default)]
pub(crate) struct Shared {
    pub(crate) path: PathBuf,
    /// The id of this daemon, which marks its rows: several daemons share one file.
    pub(crate) daemon: String,
    pub(crate) queue: Mutex<Queue>,
    pub(crate) events: Backlog,
    pub(crate) secrets: RwLock<Secrets>,
    /// The next trace id. It counts from a random start, so that their index grows at one place.
    pub(crate) next_trace: AtomicU64,
    /// A digest of the tools that each server last listed.
    pub(crate) tool_digests: Mutex<HashMap<String, u64>>,
    /// The finished tasks that could not be written, each as a failure that says so.
    pub(crate) unsaved_tasks: Mutex<VecDeque<mcpx_api::Task>>,
    /// The warning that the log cannot be written, while that is so.
    pub(crate) log_failure: Mutex<Option<String>>,
}

impl Shared {
    pub(crate) fn entry(&self, record: NewRecord) -> Entry {
        Entry::new(record, &self.secrets.read().unwrap(), || self.new_trace())
    }

    pub(crate) fn new_trace(&self) -> String {
        format!("{:016x}", self.next_trace.fetch_add(1, Ordering::Relaxed))
    }
}

pub(crate) struct Writer {
    pub(crate) shared: Arc<Shared>,
    /// The open connection, and the inode of its file.
    connection: Option<(Connection, u64)>,
    next_batch: Instant,
    retention: Retention,
    /// The growth of the log since it was last measured.
    unmeasured_bytes: u64,
}

impl Writer {
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        Self {
            shared,
            connection: None,
            next_batch: Instant::now(),
            retention: Retention::default(),
            unmeasured_bytes: 0,
        }
    }

    /// Runs each job, and writes the log between them, until every handle is gone.
    pub(crate) fn run(mut self, jobs: &Receiver<Job>) {
        loop {
            let next = if self.shared.queue.lock().unwrap().is_empty() {
                jobs.recv().map_err(RecvTimeoutError::from)
            } else {
                jobs.recv_timeout(self.next_batch.saturating_duration_since(Instant::now()))
            };
            match next {
                Ok(job) => job(&mut self),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if Instant::now() >= self.next_batch {
                let _ = self.write_log();
            }
        }
    }

    /// Writes the queued records. If that fails, they stay in the queue for the next try.
    pub(crate) fn write_log(&mut self) -> Result<(), Error> {
        let batch = self.shared.queue.lock().unwrap().clone();
        if batch.is_empty() {
            return Ok(());
        }
        let loss = batch.loss().map(|warning| self.shared.entry(warning));
        let entries = batch.entries.iter().map(Arc::as_ref).chain(&loss);
        let written = self.execute(|db, daemon| record::insert(db, daemon, entries));

        let describe = |error| format!("calls are not being logged: {error}");
        let failure = written.as_ref().err().map(describe);
        let shown = &self.shared.log_failure;
        let earlier = std::mem::replace(&mut *shown.lock().unwrap(), failure.clone());
        if let Some(new) = failure.filter(|failure| earlier.as_ref() != Some(failure)) {
            stderr::warn(&new);
        }
        self.next_batch = Instant::now() + written.as_ref().map_or(RETRY_PAUSE, |_| BATCH_PAUSE);
        written?;
        self.shared.queue.lock().unwrap().remove(&batch);
        self.prune_after_growth(batch.bytes);
        Ok(())
    }

    /// Runs `work` with the connection and this daemon's id. The file is opened afresh after a
    /// failure, or once it has been replaced, so that a repair needs no restart.
    pub(crate) fn execute<T>(
        &mut self,
        work: impl FnOnce(&Connection, &str) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        let opened = self.take_connection();
        let (db, inode) = opened.map_err(|cause| Error::new(&self.shared.path, cause))?;
        let value = work(&db, &self.shared.daemon).map_err(|cause| {
            if cause.sqlite_error_code() != Some(rusqlite::ErrorCode::DatabaseBusy) {
                let _ = space::shrink(&db);
            }
            Error::new(&self.shared.path, cause)
        })?;
        self.connection = Some((db, inode));
        Ok(value)
    }

    fn take_connection(&mut self) -> Result<(Connection, u64), Cause> {
        let path = &self.shared.path;
        let inode = || fs::metadata(path).map(|file| file.ino());
        if let Some((db, opened)) = self.connection.take() {
            if inode().is_ok_and(|current| current == opened) {
                return Ok((db, opened));
            }
            tracing::debug!(?path, "the database was moved away or replaced");
        }
        let db = schema::open(path)?;
        // Another file has another history.
        self.shared.tool_digests.lock().unwrap().clear();
        Ok((db, inode()?))
    }

    pub(crate) fn set_retention(&mut self, retention: Retention) {
        let earlier = std::mem::replace(&mut self.retention, retention);
        if self.shared.path.exists() {
            self.prune(earlier != retention);
        }
    }

    pub(crate) fn prune_after_growth(&mut self, bytes: usize) {
        self.unmeasured_bytes += bytes as u64;
        let limit = self.retention.max_bytes;
        if limit.is_some_and(|limit| self.unmeasured_bytes > limit / MEASURED_EVERY) {
            self.prune(true);
        }
    }

    /// Prunes the log by age, and with `by_size` also by size.
    fn prune(&mut self, by_size: bool) {
        let mut limits = self.retention;
        if by_size {
            self.unmeasured_bytes = 0;
        } else {
            limits.max_bytes = None;
        }
        let pruned = self.execute(|db, daemon| retention::prune(db, daemon, limits));
        if by_size && let Err(error) = pruned {
            stderr::warn(&format!("the log was not pruned: {error}"));
        }
    }
}
