//! Bounds the number of scripts that run at once.

use tokio::sync::{Mutex, watch};

#[derive(Default)]
pub(crate) struct Turns {
    running: watch::Sender<u32>,
    /// Fair, so that the longest wait ends first.
    line: Mutex<()>,
}

pub(super) struct Turn<'a>(&'a Turns);

impl Turns {
    pub(super) fn is_full(&self, limit: u32) -> bool {
        *self.running.borrow() >= limit
    }

    pub(super) async fn take(&self, limit: u32) -> Turn<'_> {
        let _first = self.line.lock().await;
        let mut running = self.running.subscribe();
        drop(running.wait_for(|count| *count < limit).await);
        self.running.send_modify(|count| *count += 1);
        Turn(self)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.running.send_modify(|count| *count -= 1);
    }
}
