//! The SQLite store. One thread does all the writing, so that a write never holds up a call.
//!
//! Internal to `mcpx`: this crate offers no stable API.

mod artifacts;
mod database;
mod difference;
mod events;
#[cfg(test)]
mod fuzz;
mod health;
mod history;
mod log;
mod mask;
mod names;
mod prune;
mod query;
mod queue;
mod schema;
mod space;
mod sql;
mod stats;
mod waiting;

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, RwLock, mpsc};
use std::thread;

use jiff::Timestamp;
use mcpx_wire::Rule;
use rusqlite::{Connection, OpenFlags};
use tokio::sync::oneshot;

use crate::database::{Database, Job};

pub use artifacts::Full;
pub use events::Reader;
pub use health::{Error, check};
pub use history::Superseded;
pub use log::{NewRecord, Span, limit_stderr};
pub use mask::Mask;
pub use names::{HeldName, MAX_NAMES};
pub use prune::Retention;
pub use sql::SqlError;

pub const RULES: [Rule; 7] = [
    artifacts::QUOTA,
    events::BACKLOG_LIMIT,
    log::STDERR_LIMIT,
    prune::OWN_RECORDS,
    queue::QUEUE_LIMIT,
    sql::READ_ONLY,
    sql::SIZE_LIMIT,
];

/// A handle on the store. Work is done in the order given, so a query sees every earlier write.
#[derive(Clone)]
pub struct Store {
    jobs: mpsc::Sender<Job>,
    /// The daemon whose records these are; several share one file.
    daemon: String,
    shared: Arc<Shared>,
}

/// What the handles share with the writing thread.
struct Shared {
    path: PathBuf,
    queue: queue::Queue,
    events: events::Backlog,
    mask: RwLock<Mask>,
    /// By server, so that a new one changes nothing in the tools of another.
    own_masks: Mutex<HashMap<String, Mask>>,
    /// The credentials that failed calls were given and quoted, the oldest first.
    quoted: Mutex<VecDeque<(String, String)>>,
    /// A count from a random start, so that the index of traces grows at one place.
    traces: AtomicU64,
    /// A digest of the tools that each server last listed.
    listed: Mutex<HashMap<String, u64>>,
    /// The tasks whose end could not be written, each as a failure that says so.
    unsaved: Mutex<VecDeque<mcpx_api::Task>>,
    /// Why the log cannot be written, while that is so.
    trouble: Mutex<Option<String>>,
}

impl Shared {
    fn new_trace(&self) -> String {
        format!("{:016x}", self.traces.fetch_add(1, Ordering::Relaxed))
    }
}

impl Store {
    /// The file is opened when it is first needed.
    pub fn new(path: PathBuf, daemon: String) -> Self {
        let first_trace = getrandom::u64().expect("the system has a source of randomness");
        let shared = Arc::new(Shared {
            path,
            queue: queue::Queue::default(),
            events: events::Backlog::new(),
            mask: RwLock::default(),
            own_masks: Mutex::default(),
            quoted: Mutex::default(),
            traces: first_trace.into(),
            listed: Mutex::default(),
            unsaved: Mutex::default(),
            trouble: Mutex::default(),
        });
        let (jobs, given) = mpsc::channel();
        let database = Database::new(shared.clone(), daemon.clone());
        thread::spawn(move || database.serve(&given));
        Self {
            jobs,
            daemon,
            shared,
        }
    }

    /// Waits until everything given so far is written, or has failed to be.
    pub async fn flush(&self) {
        let _ = self.ask(Database::write_log).await;
    }

    /// As `flush`, for tasks and questions alone.
    pub async fn settle(&self) {
        self.ask(|_| ()).await;
    }

    /// Why the log cannot be written, with the remedy, while that is so.
    pub fn trouble(&self) -> Option<String> {
        self.shared.trouble.lock().unwrap().clone()
    }

    fn tell(&self, job: impl FnOnce(&mut Database) + Send + 'static) {
        let sent = self.jobs.send(Box::new(job));
        sent.expect("the store's thread outlives its handles");
    }

    /// Takes its turn at once, and prints a failure, since nobody may await it.
    fn write<Work>(&self, work: Work) -> impl Future<Output = Result<(), Error>> + use<Work>
    where
        Work: FnOnce(&Connection) -> rusqlite::Result<usize> + Send + 'static,
    {
        let (reply, answer) = oneshot::channel();
        self.tell(|database| {
            let written = database.with(work).map(drop);
            drop(reply.send(written.inspect_err(|error| log::say(&error.to_string()))));
        });
        async { answer.await.expect("the store's thread runs every job") }
    }

    async fn ask<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Database) -> T + Send + 'static,
    ) -> T {
        let (reply, answer) = oneshot::channel();
        self.tell(|database| drop(reply.send(job(database))));
        answer.await.expect("the store's thread runs every job")
    }

    /// Sees all that was given before, on a connection of its own, so that no write waits for it.
    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let catch_up = |database: &mut Database| {
            database.write_log()?;
            database.with(|_| Ok(()))
        };
        self.ask(catch_up).await?;
        let path = self.shared.path.clone();
        let reading = tokio::task::spawn_blocking(move || {
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let connection = Connection::open_with_flags(&path, flags);
            let found = connection.and_then(|connection| work(&connection));
            found.map_err(|cause| Error::new(&path, cause))
        });
        reading.await.expect("a query does not panic")
    }
}

fn spell_ms(time_ms: i64) -> String {
    mcpx_api::spell_time(Timestamp::from_millisecond(time_ms).unwrap_or_default())
}

/// The earliest time, in milliseconds, that is of interest.
fn earliest(since: Option<Timestamp>) -> i64 {
    since.map_or(i64::MIN, Timestamp::as_millisecond)
}
