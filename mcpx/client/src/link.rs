//! The handle on whatever carries a connection: a process, or HTTP.

use std::sync::Arc;

use tokio::sync::watch;

use crate::connection::{Connection, Outbox};
use crate::stderr::Stderr;

/// What a transport is given. It delivers `outgoing`, and calls the connection's `receive` and
/// `end`.
pub struct TransportEnds {
    pub connection: Arc<Connection>,
    pub outgoing: Outbox,
    /// A flag that becomes true when the daemon stops. It is held until the transport has ended.
    pub shutdown: watch::Receiver<bool>,
}

/// The owner's handle on a transport. Dropping it stops the transport.
pub struct Link {
    pub pid: Option<u32>,
    stop: watch::Sender<bool>,
    stderr: Option<Stderr>,
}

/// The transport's end of a link. It is held until the transport has ended.
pub struct Stop {
    own: watch::Receiver<bool>,
    shutdown: watch::Receiver<bool>,
}

impl Stop {
    pub async fn wanted(&mut self) {
        tokio::select! {
            _ = self.own.wait_for(|stop| *stop) => {}
            _ = self.shutdown.wait_for(|stop| *stop) => {}
        }
    }
}

impl Link {
    /// A link to a transport that has no process.
    pub fn new(shutdown: watch::Receiver<bool>) -> (Self, Stop) {
        Self::with_process(None, shutdown)
    }

    pub(crate) fn with_process(
        process: Option<(u32, Stderr)>,
        shutdown: watch::Receiver<bool>,
    ) -> (Self, Stop) {
        let (stop, own) = watch::channel(false);
        let (pid, stderr) = process.unzip();
        (Self { pid, stop, stderr }, Stop { own, shutdown })
    }

    pub fn begin_to_stop(&self) {
        self.stop.send_replace(true);
    }

    /// Returns once the transport has ended.
    pub async fn stop(&self) {
        self.begin_to_stop();
        self.stop.closed().await;
    }

    /// The cause of a failed start, followed by what the server wrote to stderr.
    pub fn explain(&self, cause: &str) -> String {
        match &self.stderr {
            Some(stderr) => stderr.after_start(cause),
            None => cause.to_owned(),
        }
    }
}
