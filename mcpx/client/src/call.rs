//! A call in progress: the caller that gets its events, and its timeout.

use std::future::pending;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use mcpx_config::Timeout;
use mcpx_wire::{Json, Level, Object, Rule, meta, rule};
use tokio::sync::Notify;
use tokio::sync::mpsc::error::TrySendError;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::caller::{Caller, Event};

/// Ends a call at a multiple of its timeout, whatever progress it reports.
pub(crate) const HARD_CAP: Rule = rule!("call.hard-cap");
/// Thins a flood of progress reports.
pub(crate) const PROGRESS_RATE: Rule = rule!("progress.rate-limit");

/// Progress stretches a call to at most this many times its timeout.
const MAX_STRETCH: u32 = 10;
const PROGRESS_BURST: u32 = 20;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

/// One request of a caller, from when it is sent until its result.
pub struct Call {
    pub(crate) caller: Caller,
    /// The caller's own progress token.
    pub(crate) token: Option<Json>,
    /// The id of the server's task, once the call has become one.
    pub task: OnceLock<String>,
    pub(crate) task_changed: Notify,
    /// Whether the call ended with the server still at work on it.
    pub(crate) abandoned: CancellationToken,
    /// A count of its open questions, each of which holds a clone.
    pub(crate) questions: Arc<()>,
    progress: Mutex<Progress>,
    clock: Mutex<Clock>,
    /// A signal that its last open question has ended.
    resumed: Notify,
}

struct Progress {
    highest: f64,
    /// When the allowance of reports is whole again.
    refilled_at: Instant,
    has_reached_total: bool,
}

#[derive(Clone, Copy)]
struct Clock {
    began: Instant,
    advanced: Instant,
    questions: usize,
    paused: Instant,
}

/// A guard that stops a call's clock.
pub(crate) struct Pause(Arc<Call>);

impl Drop for Pause {
    fn drop(&mut self) {
        let mut clock = self.0.clock.lock().unwrap();
        clock.questions -= 1;
        if clock.questions == 0 {
            let waited = clock.paused.elapsed();
            clock.began += waited;
            clock.advanced = Instant::now().min(clock.advanced + waited);
            self.0.resumed.notify_one();
        }
    }
}

impl Call {
    pub fn new(caller: &Caller, params: &Object) -> Arc<Self> {
        let now = Instant::now();
        Arc::new(Self {
            caller: caller.clone(),
            token: meta::of(params).take(meta::PROGRESS_TOKEN),
            task: OnceLock::new(),
            task_changed: Notify::new(),
            abandoned: CancellationToken::new(),
            questions: Arc::default(),
            progress: Mutex::new(Progress {
                highest: f64::NEG_INFINITY,
                refilled_at: now,
                has_reached_total: false,
            }),
            resumed: Notify::new(),
            clock: Mutex::new(Clock {
                began: now,
                advanced: now,
                questions: 0,
                paused: now,
            }),
        })
    }

    pub(crate) fn pause(self: &Arc<Self>) -> Pause {
        let mut clock = self.clock.lock().unwrap();
        if clock.questions == 0 {
            clock.paused = Instant::now();
        }
        clock.questions += 1;
        Pause(self.clone())
    }

    /// Restarts the timeout, because the work has moved on.
    pub(crate) fn advance(&self) {
        self.clock.lock().unwrap().advanced = Instant::now();
    }

    /// Returns when the call has run out of time.
    pub async fn timed_out(&self, limit: Timeout) {
        let Some(limit) = limit.duration() else {
            return pending().await;
        };
        // The deadline only ever moves later, so it is looked at again when it has come.
        loop {
            let clock = *self.clock.lock().unwrap();
            let (quiet, cap) = (clock.advanced + limit, clock.began + limit * MAX_STRETCH);
            let deadline = if HARD_CAP.refuses(cap < quiet) {
                cap
            } else {
                quiet
            };
            if clock.questions > 0 {
                self.resumed.notified().await;
            } else if deadline > Instant::now() {
                sleep_until(deadline).await;
            } else {
                return;
            }
        }
    }

    pub(crate) fn report_progress(&self, params: Object) {
        let (Some(token), Some(amount)) = (&self.token, params.get::<f64>("progress")) else {
            return;
        };
        let mut progress = self.progress.lock().unwrap();
        if amount <= progress.highest {
            return;
        }
        progress.highest = amount;
        self.advance();
        let now = Instant::now();
        let is_last = !progress.has_reached_total && params.get("total") == Some(amount);
        progress.has_reached_total |= is_last;
        let is_too_soon = progress.refilled_at >= now + PROGRESS_INTERVAL * PROGRESS_BURST;
        if !PROGRESS_RATE.refuses(is_too_soon && !is_last) {
            progress.refilled_at = progress.refilled_at.max(now) + PROGRESS_INTERVAL;
            if let Some(events) = &self.caller.events {
                // A slow reader holds up nobody.
                let _ = events.try_send(Event::Progress(params.with(meta::PROGRESS_TOKEN, token)));
            }
        }
    }

    /// Sends the caller a log message. Returns it if the caller wants it, but is too far behind.
    pub(crate) fn report_log(&self, params: Object) -> Option<Object> {
        let level = params.get("level").unwrap_or(Level::Info);
        self.caller.log_level.filter(|least| level >= *least)?;
        match self.caller.events.as_ref()?.try_send(Event::Log(params)) {
            Err(TrySendError::Full(Event::Log(missed))) => Some(missed),
            _ => None,
        }
    }
}
