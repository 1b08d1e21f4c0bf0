//! The handle on whatever carries a connection: a process, or HTTP.

use tokio::sync::watch;

use crate::stdio::Tail;

/// Dropping it stops the transport.
pub(crate) struct Link {
    pub(crate) pid: Option<u32>,
    stop: watch::Sender<bool>,
    stderr: Option<Tail>,
}

/// The transport's end of a link. It is held until the transport has ended.
pub(crate) struct Stop {
    own: watch::Receiver<bool>,
    shutdown: watch::Receiver<bool>,
}

impl Stop {
    pub(crate) async fn wanted(&mut self) {
        tokio::select! {
            _ = self.own.wait_for(|stop| *stop) => {}
            _ = self.shutdown.wait_for(|stop| *stop) => {}
        }
    }
}

impl Link {
    pub(crate) fn new(
        process: Option<(u32, Tail)>,
        shutdown: watch::Receiver<bool>,
    ) -> (Self, Stop) {
        let (stop, own) = watch::channel(false);
        let (pid, stderr) = process.unzip();
        (Self { pid, stop, stderr }, Stop { own, shutdown })
    }

    pub(crate) fn begin_to_stop(&self) {
        self.stop.send_replace(true);
    }

    /// Returns once the transport has ended.
    pub(crate) async fn stop(&self) {
        self.begin_to_stop();
        self.stop.closed().await;
    }

    /// `cause`, followed by the last that the server wrote to stderr.
    pub(crate) fn explain(&self, cause: &str) -> String {
        match &self.stderr {
            Some(stderr) => stderr.after(cause),
            None => cause.to_owned(),
        }
    }
}
