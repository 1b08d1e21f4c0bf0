//! The handle on the store, and the ways in which its methods reach the database.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread;

use mcpx_wire::Object;
use rusqlite::{Connection, OpenFlags};
use tokio::sync::oneshot;

use crate::error::Error;
use crate::events::EventReader;
use crate::retention::Retention;
use crate::stderr;
use crate::writer::{Job, Shared, Writer};

/// A handle on the store. Work is done in the order given, so a query sees every earlier write.
#[derive(Clone)]
pub struct Store {
    jobs: mpsc::Sender<Job>,
    pub(crate) shared: Arc<Shared>,
}

impl Store {
    /// Starts the writer thread. The file is opened when it is first needed.
    pub fn new(path: PathBuf, daemon: String) -> Self {
        let shared = Arc::new(Shared {
            path,
            daemon,
            next_trace: getrandom::u64().expect("the system has randomness").into(),
            ..Shared::default()
        });
        let (jobs, receiver) = mpsc::channel();
        let writer = Writer::new(shared.clone());
        thread::spawn(move || writer.run(&receiver));
        Self { jobs, shared }
    }

    /// Waits until everything given so far is written, or has failed to be.
    pub async fn flush(&self) {
        let _ = self.run(Writer::write_log).await;
    }

    /// Waits as `flush` does, but not for the log's records.
    pub async fn settle(&self) {
        self.run(|_| ()).await;
    }

    /// The reason why the log cannot be written, with the remedy, while that is so.
    pub fn trouble(&self) -> Option<String> {
        self.shared.log_failure.lock().unwrap().clone()
    }

    /// Queues a pruning of the log, and keeps it within these limits from then on.
    pub fn retain(&self, retention: Retention) {
        self.spawn(move |writer| writer.set_retention(retention));
    }

    /// Sends an event to all readers. `data` must be small, and hold no secret.
    pub fn publish(&self, kind: &'static str, data: Object) {
        self.shared.events.push(kind, data);
    }

    /// A reader of the events after the one with this id, or else of those from now on.
    pub fn events(&self, after: Option<u64>) -> EventReader {
        self.shared.events.subscribe(after)
    }

    /// Queues a job for the writer thread.
    pub(crate) fn spawn(&self, job: impl FnOnce(&mut Writer) + Send + 'static) {
        let sent = self.jobs.send(Box::new(job));
        sent.expect("the writer thread outlives its handles");
    }

    /// Queues a job at once, and gives its result to a caller that awaits it.
    pub(crate) fn run<T, F>(&self, job: F) -> impl Future<Output = T> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Writer) -> T + Send + 'static,
    {
        let (sender, result) = oneshot::channel();
        self.spawn(|writer| drop(sender.send(job(writer))));
        async { result.await.expect("the writer thread runs every job") }
    }

    /// Runs statements on the writer's connection. `work` is also given this daemon's id.
    pub(crate) async fn execute<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection, &str) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        self.run(|writer| writer.execute(work)).await
    }

    /// Queues statements at once, and prints their failure, since nobody need await them.
    pub(crate) fn write<F>(&self, work: F) -> impl Future<Output = Result<(), Error>> + use<F>
    where
        F: FnOnce(&Connection, &str) -> rusqlite::Result<()> + Send + 'static,
    {
        let warn = |error: &Error| stderr::warn(&error.to_string());
        self.run(move |writer| writer.execute(work).inspect_err(warn))
    }

    /// Runs a query after all earlier writes. It has its own connection, so no write waits for it.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        self.run(Writer::write_log).await?;
        // Only the writer can create or migrate the file.
        self.execute(|_, _| Ok(())).await?;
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
