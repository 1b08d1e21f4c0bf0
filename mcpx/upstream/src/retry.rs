//! When, and how soon, to ask again for what is safe to ask for twice. A call never is.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::Error;

const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Whether the fault is of the network, or of a server that is busy or restarting.
pub(crate) fn may_pass(error: &Error) -> bool {
    matches!(
        error,
        Error::Gone(_) | Error::Token(_) | Error::Status(408 | 429 | 500 | 502..=504, _)
    )
}

/// Pauses that double, and begin again after an attempt that lasted.
#[derive(Default)]
pub(crate) struct Backoff(Option<(Duration, Instant)>);

impl Backoff {
    pub(crate) async fn wait(&mut self) {
        let last = self.0.filter(|(_, ended)| ended.elapsed() < LONGEST_PAUSE);
        let pause = last.map_or(SHORTEST_PAUSE, |(pause, _)| LONGEST_PAUSE.min(pause * 2));
        sleep(pause).await;
        self.0 = Some((pause, Instant::now()));
    }
}
