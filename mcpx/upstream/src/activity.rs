//! How long something has gone unused.

use std::sync::{Arc, Mutex};

use mcpx_config::Timeout;
use tokio::time::Instant;

/// A record of when the last use of something ended. Each use in progress shares the cell.
pub struct Activity(Arc<Mutex<Instant>>);

/// One use in progress.
pub struct Busy(Arc<Mutex<Instant>>);

impl Default for Activity {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Instant::now())))
    }
}

impl Activity {
    pub fn begin(&self) -> Busy {
        Busy(self.0.clone())
    }

    pub fn has_been_idle_for(&self, limit: Timeout) -> bool {
        Arc::strong_count(&self.0) == 1 && limit.is_reached_by(self.0.lock().unwrap().elapsed())
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        *self.0.lock().unwrap() = Instant::now();
    }
}
