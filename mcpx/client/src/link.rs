//! The handle on whatever carries a connection: a process, or HTTP.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use mcpx_secrets::Secrets;
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio::sync::watch;

use crate::connection::{Connection, Outbox};

const STDERR_TAIL_BYTES: usize = 2048;
const STDERR_READ_BYTES: usize = 64 << 10;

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
    stderr: Option<Tail>,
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
        process: Option<(u32, Tail)>,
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

    /// The text of `cause`, followed by the last that the server wrote to stderr.
    pub fn explain(&self, cause: &str) -> String {
        match &self.stderr {
            Some(stderr) => stderr.after(cause),
            None => cause.to_owned(),
        }
    }
}

/// Lets other tasks run after a large piece of input, since the next is always ready.
pub(crate) async fn yield_if_burst(piece: &[u8]) {
    if mcpx_wire::blocking::is_burst(piece) {
        tokio::task::yield_now().await;
    }
}

/// The end of what a server has written to stderr.
#[derive(Clone)]
pub(crate) struct Tail {
    bytes: Arc<Mutex<VecDeque<u8>>>,
    secrets: Secrets,
}

impl Tail {
    pub(crate) fn new(secrets: Secrets) -> Self {
        let bytes = Arc::default();
        Self { bytes, secrets }
    }

    pub(crate) async fn drain(self, mut stderr: ChildStderr) {
        let mut buffer = vec![0; STDERR_READ_BYTES];
        while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
            let mut tail = self.bytes.lock().unwrap();
            tail.extend(&buffer[count.saturating_sub(STDERR_TAIL_BYTES)..count]);
            let excess = tail.len().saturating_sub(STDERR_TAIL_BYTES);
            tail.drain(..excess);
        }
    }

    pub(crate) fn after(&self, cause: &str) -> String {
        let mut bytes = self.bytes.lock().unwrap();
        let tail = String::from_utf8_lossy(bytes.make_contiguous());
        match self.secrets.mask(&tail).trim() {
            "" => cause.to_owned(),
            tail => format!("{cause}; its stderr ends with:\n{tail}"),
        }
    }
}
