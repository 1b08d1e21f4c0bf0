//! Growing delays between the starts of a server that keeps failing.

use std::time::Duration;

use mcpx_wire::Rule;
use tokio::time::Instant;

use crate::Error;

/// Delays the next start of a server that keeps ending early.
pub(crate) const BACK_OFF: Rule = Rule("pool.back-off");

/// The delay doubles between these.
const DELAYS: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(30));
/// A process that lived this long was in no loop.
const STEADY_AFTER: Duration = Duration::from_secs(10);
/// A caller sits out a delay this short, and is told of a longer one.
const WORTH_WAITING: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Backoff {
    delay: Duration,
    until: Option<Instant>,
    is_crashing: bool,
}

impl Backoff {
    /// It holds back only the pool's own starts: a caller may have mended the cause.
    pub(super) fn note_failure(&mut self) {
        self.delay = (self.delay * 2).clamp(DELAYS.0, DELAYS.1);
        self.until = Some(Instant::now() + self.delay);
        self.is_crashing = false;
    }

    /// For a process that ended by itself and had answered no call. Describes a loop, if it is one.
    pub(super) fn note_crash(&mut self, lifetime: Duration) -> Option<String> {
        if lifetime >= STEADY_AFTER {
            *self = Self::default();
        }
        let is_loop = self.is_crashing;
        self.note_failure();
        self.is_crashing = true;
        is_loop.then(|| describe(self.delay))
    }

    pub(super) fn remaining(&self) -> Option<Duration> {
        let remaining = self.until?.checked_duration_since(Instant::now());
        remaining.filter(|_| BACK_OFF.is_enforced())
    }

    pub(super) fn delay_for_callers(&self) -> Result<Option<Instant>, Error> {
        match self.is_crashing.then(|| self.remaining()).flatten() {
            Some(long) if long > WORTH_WAITING => Err(Error::Start(describe(long))),
            short => Ok(short.and(self.until)),
        }
    }
}

fn describe(remaining: Duration) -> String {
    format!(
        "it keeps ending just after its handshake, so its next start waits {:.1}s \
             (`mcpx restart` tries now)",
        remaining.as_secs_f64()
    )
}
