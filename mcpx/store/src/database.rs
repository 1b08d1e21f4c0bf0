//! The thread that owns the writing connection.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use rusqlite::Connection;

use crate::health::Cause;
use crate::prune::Pruning;
use crate::{Error, Shared, log, schema, space};

/// A lone record is written at once. Those that follow within this time share a transaction.
const BATCH_PAUSE: Duration = Duration::from_millis(10);
const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub(crate) type Job = Box<dyn FnOnce(&mut Database) + Send>;

pub(crate) struct Database {
    pub(crate) path: PathBuf,
    pub(crate) shared: Arc<Shared>,
    pub(crate) pruning: Pruning,
    pub(crate) daemon: String,
    /// With the inode of its file.
    connection: Option<(Connection, u64)>,
    next_batch: Instant,
}

impl Database {
    pub(crate) fn new(shared: Arc<Shared>, daemon: String) -> Self {
        Self {
            path: shared.path.clone(),
            shared,
            pruning: Pruning::default(),
            daemon,
            connection: None,
            next_batch: Instant::now(),
        }
    }

    /// Runs each job, and writes the log between them, until every handle is gone.
    pub(crate) fn serve(mut self, jobs: &Receiver<Job>) {
        loop {
            let pause = self.next_batch.saturating_duration_since(Instant::now());
            let next = if self.shared.queue.is_empty() {
                jobs.recv().map_err(RecvTimeoutError::from)
            } else {
                jobs.recv_timeout(pause)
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

    /// Records that cannot be written stay in the queue for the next try.
    pub(crate) fn write_log(&mut self) -> Result<(), Error> {
        let (shared, daemon) = (self.shared.clone(), self.daemon.clone());
        let Some(batch) = shared.queue.batch() else {
            return Ok(());
        };
        let loss = batch.loss(&shared);
        let entries = batch.entries.iter().map(|entry| &**entry).chain(&loss);
        let written = self.with(|connection| log::insert(connection, &daemon, entries));

        let trouble = written.as_ref().err();
        let trouble = trouble.map(|error| format!("calls are not being logged: {error}"));
        let earlier = std::mem::replace(&mut *shared.trouble.lock().unwrap(), trouble.clone());
        if let Some(news) = trouble.filter(|trouble| earlier.as_ref() != Some(trouble)) {
            log::say(&news);
        }
        self.next_batch = Instant::now() + written.as_ref().map_or(RETRY_PAUSE, |_| BATCH_PAUSE);
        written?;
        shared.queue.remove(&batch);
        self.prune_after_growth(batch.bytes);
        Ok(())
    }

    /// The file is opened afresh after a failure, or once it has been replaced, so that a repair
    /// needs no restart.
    pub(crate) fn with<T>(
        &mut self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        let inode = || fs::metadata(&self.path).map(|file| file.ino());
        let held = self.connection.take();
        let held = held.filter(|(_, opened)| inode().is_ok_and(|now| now == *opened));
        let open = || {
            let connection = schema::open(&self.path)?;
            // Another file has another history.
            self.shared.listed.lock().unwrap().clear();
            Ok::<_, Cause>((connection, inode()?))
        };
        let held = held.map_or_else(open, Ok);
        let held = held.map_err(|cause| Error::new(&self.path, cause))?;
        let value = work(&held.0).map_err(|cause| {
            if cause.sqlite_error_code() != Some(rusqlite::ErrorCode::DatabaseBusy) {
                let _ = space::shrink(&held.0);
            }
            Error::new(&self.path, cause)
        })?;
        self.connection = Some(held);
        Ok(value)
    }
}
