//! The SQLite store. One thread owns the connection, so that a write never holds up a call.
//!
//! Internal to `mcpx`: this crate offers no stable API.

mod log;
mod names;
mod schema;
mod waiting;

use std::path::PathBuf;
use std::sync::mpsc;
use std::{io, thread};

use rusqlite::Connection;
use tokio::sync::oneshot;

pub use log::NewRecord;
pub use names::{HeldName, MAX_NAMES};

#[derive(Debug, thiserror::Error)]
#[error("the store {} cannot be used: {cause}", path.display())]
pub struct Error {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it has format {found}, and this mcpx knows formats up to {known}; upgrade mcpx")]
    Newer { found: u32, known: usize },
}

type Job = Box<dyn FnOnce(&mut Database) + Send>;

/// A handle on the store. Work is done in the order given, so a query sees every earlier write.
#[derive(Clone)]
pub struct Store {
    jobs: mpsc::Sender<Job>,
    /// The daemon whose records these are; several share one file.
    daemon: String,
}

impl Store {
    /// The file is opened when it is first needed.
    pub fn new(path: PathBuf, daemon: String) -> Self {
        let (jobs, queue) = mpsc::channel::<Job>();
        thread::spawn(move || {
            let mut database = Database {
                path,
                connection: None,
            };
            queue.into_iter().for_each(|job| job(&mut database));
        });
        Self { jobs, daemon }
    }

    /// Waits until everything given so far is written.
    pub async fn flush(&self) {
        self.ask(|_| ()).await;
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
}

struct Database {
    path: PathBuf,
    connection: Option<Connection>,
}

impl Database {
    /// After a failure the file is opened afresh, so that a repair needs no restart.
    fn with<T>(
        &mut self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        let connection = self
            .connection
            .take()
            .map_or_else(|| schema::open(&self.path), Ok);
        let done = connection.and_then(|connection| {
            let value = work(&connection)?;
            self.connection = Some(connection);
            Ok(value)
        });
        done.map_err(|cause| Error {
            path: self.path.clone(),
            cause,
        })
    }
}
