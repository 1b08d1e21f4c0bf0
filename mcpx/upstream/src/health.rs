//! A launch's recent failures, and the growing delays between its starts.

use std::time::Duration;

use mcpx_client::{Backoff, Error, List};
use mcpx_config::Timeout;
use mcpx_wire::{Rule, rule};
use tokio::time::Instant;

/// Delays the next start of a server that keeps ending early.
pub(crate) const BACK_OFF: Rule = rule!("pool.back-off");

/// The delay doubles between these.
const DELAYS: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(30));
/// The lifetime from which a process was in no crash loop.
const STEADY_AFTER: Duration = Duration::from_secs(10);
/// The longest delay that a caller waits for. It is told of a longer one.
const WORTH_WAITING: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Health {
    pub(crate) backoff: StartDelay,
    /// The failure of the last start.
    pub(crate) failure: Option<Failure>,
    pub(crate) slow_failures: [Option<Failure>; List::ALL.len()],
}

/// An error, with when it happened.
#[derive(Clone)]
pub(crate) struct Failure {
    pub(crate) when: Instant,
    pub(crate) error: Error,
    /// How long the caller who met it was willing to wait.
    limit: Timeout,
}

impl Failure {
    pub(crate) fn new(error: &Error, limit: Timeout) -> Self {
        Self {
            when: Instant::now(),
            error: error.clone(),
            limit,
        }
    }

    /// Whether the failure also answers this caller. One caller's timeout says nothing to another
    /// who would wait longer.
    pub(crate) fn holds_for(&self, limit: Timeout) -> bool {
        let is_no_longer = |own| self.limit.duration().is_none_or(|tried| own <= tried);
        !self.error.is_timeout() || limit.duration().is_some_and(is_no_longer)
    }
}

/// How long the next start of a failing server is put off.
#[derive(Default)]
pub(crate) struct StartDelay {
    backoff: Option<Backoff>,
    until: Option<Instant>,
    is_crashing: bool,
}

impl StartDelay {
    /// Notes a failed start, and gives the delay. That holds back only the pool's own starts: a
    /// caller may have mended the cause.
    pub(crate) fn note_failure(&mut self) -> Duration {
        let first = Backoff::new(DELAYS.0, DELAYS.1);
        let delay = self.backoff.get_or_insert(first).next_delay();
        self.until = Some(Instant::now() + delay);
        self.is_crashing = false;
        delay
    }

    /// Notes a process that ended by itself and had answered no call. Describes a loop, if it is
    /// one.
    pub(crate) fn note_crash(&mut self, lifetime: Duration) -> Option<String> {
        if lifetime >= STEADY_AFTER {
            *self = Self::default();
        }
        let is_loop = self.is_crashing;
        let delay = self.note_failure();
        self.is_crashing = true;
        is_loop.then(|| describe(delay))
    }

    pub(crate) fn remaining(&self) -> Option<Duration> {
        let remaining = self.until?.checked_duration_since(Instant::now());
        remaining.filter(|left| !left.is_zero() && BACK_OFF.is_enforced())
    }

    pub(crate) fn delay_for_callers(&self) -> Result<Option<Instant>, Error> {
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
