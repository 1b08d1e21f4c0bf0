//! Bounds the number of scripts that run at once.

use tokio::sync::{Mutex, watch};

#[derive(Default)]
pub(crate) struct Permits {
    running: watch::Sender<u32>,
    /// A fair queue, so that the longest wait ends first.
    line: Mutex<()>,
}

pub(super) struct Permit<'a>(&'a Permits);

impl Permits {
    pub(super) fn is_full(&self, limit: u32) -> bool {
        *self.running.borrow() >= limit
    }

    pub(super) async fn take(&self, limit: u32) -> Permit<'_> {
        let _first = self.line.lock().await;
        let mut running = self.running.subscribe();
        drop(running.wait_for(|count| *count < limit).await);
        self.running.send_modify(|count| *count += 1);
        Permit(self)
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.0.running.send_modify(|count| *count -= 1);
    }
}
