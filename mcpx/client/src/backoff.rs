//! Exponential back-off, for reconnecting streams and for restarting servers.

use std::time::Duration;

use tokio::time::{Instant, sleep};

/// Delays that double from a shortest to a longest.
pub struct Backoff {
    shortest: Duration,
    longest: Duration,
    delay: Duration,
    /// When the last `wait` ended.
    resumed: Option<Instant>,
}

/// The delays between requests that are safe to repeat. A call never is.
impl Default for Backoff {
    fn default() -> Self {
        Self::new(Duration::from_millis(250), Duration::from_secs(30))
    }
}

impl Backoff {
    pub fn new(shortest: Duration, longest: Duration) -> Self {
        Self {
            shortest,
            longest,
            delay: Duration::ZERO,
            resumed: None,
        }
    }

    pub fn next_delay(&mut self) -> Duration {
        self.delay = (self.delay * 2).clamp(self.shortest, self.longest);
        tracing::debug!(delay = ?self.delay, "backing off");
        self.delay
    }

    /// Sleeps for the next delay. After an attempt that outlasted the longest, that is the
    /// shortest.
    pub async fn wait(&mut self) {
        if matches!(self.resumed, Some(time) if time.elapsed() >= self.longest) {
            self.delay = Duration::ZERO;
        }
        sleep(self.next_delay()).await;
        self.resumed = Some(Instant::now());
    }
}
