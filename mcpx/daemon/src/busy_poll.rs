//! Keeps the serving thread awake while a caller makes quick requests, one after another.
//!
//! Waking the thread twice is a large part of a call to a quick local server. Any other use never
//! starts the polling, and a busy machine ends it, since the requests are then no longer quick.

use std::sync::{Arc, Mutex};
use std::thread::available_parallelism;
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio::task::yield_now;

/// A request is quick if it comes this soon after the last one came. Polling lasts as long.
const QUICK: Duration = Duration::from_millis(1);
/// The quick requests in a row that start the polling.
const STREAK: usize = 16;

#[derive(Default)]
pub(crate) struct BusyPoll {
    streak: Mutex<Streak>,
    started: Notify,
}

#[derive(Default)]
struct Streak {
    last: Option<Instant>,
    length: usize,
    in_flight: usize,
}

/// A guard that counts a request as in flight.
pub(crate) struct InFlight<'a>(&'a BusyPoll);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.streak.lock().unwrap().in_flight -= 1;
    }
}

impl Streak {
    /// A long streak survives one slow request, as when the log is written. Requests that overlap
    /// end any, since their servers need the processor more.
    fn begin(&mut self, now: Instant) {
        self.length = match self.is_recent(now) {
            _ if self.in_flight > 0 => 0,
            true => (self.length + 1).min(2 * STREAK),
            false => self.length.saturating_sub(STREAK),
        };
        self.last = Some(now);
        self.in_flight += 1;
    }

    fn is_recent(&self, now: Instant) -> bool {
        self.last.is_some_and(|last| now < last + QUICK)
    }

    fn wants_polling(&self, now: Instant) -> bool {
        self.length >= STREAK && self.is_recent(now)
    }
}

impl BusyPoll {
    /// Spawns the task that polls, unless it would take the only processor from the servers.
    pub(crate) fn start() -> Arc<Self> {
        let poll = Arc::<Self>::default();
        if available_parallelism().is_ok_and(|count| count.get() > 1) {
            tokio::spawn(poll.clone().run());
        }
        poll
    }

    pub(crate) fn begin_request(&self) -> InFlight<'_> {
        let mut streak = self.streak.lock().unwrap();
        streak.begin(Instant::now());
        if streak.length >= STREAK {
            self.started.notify_one();
        }
        InFlight(self)
    }

    async fn run(self: Arc<Self>) {
        loop {
            self.started.notified().await;
            // While a task yields, the runtime looks for events without sleeping.
            while self.streak.lock().unwrap().wants_polling(Instant::now()) {
                yield_now().await;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A streak of requests that are `gap` apart, and the time of the last.
    fn after(requests: usize, gap: Duration) -> (Streak, Instant) {
        let (mut streak, mut now) = (Streak::default(), Instant::now());
        for _ in 0..requests {
            now += gap;
            streak.begin(now);
            streak.in_flight -= 1;
        }
        (streak, now)
    }

    #[test]
    fn only_enough_quick_requests_start_the_polling() {
        for (requests, gap, expected) in [
            (STREAK + 1, QUICK / 2, true),
            (STREAK, QUICK / 2, false),
            (100, QUICK, false),
        ] {
            let (streak, now) = after(requests, gap);
            assert_eq!(streak.wants_polling(now), expected, "{requests} {gap:?}");
        }
    }

    #[test]
    fn a_long_streak_survives_one_slow_request_and_not_two() {
        let (mut streak, now) = after(100, QUICK / 2);
        for (later, expected) in [(now + QUICK, true), (now + 2 * QUICK, false)] {
            streak.begin(later);
            streak.in_flight -= 1;
            assert_eq!(streak.wants_polling(later), expected);
        }
    }

    #[test]
    fn a_pause_or_a_second_caller_ends_it() {
        let (mut streak, now) = after(100, QUICK / 2);
        assert!(!streak.wants_polling(now + QUICK));
        streak.begin(now);
        assert!(streak.wants_polling(now));
        streak.begin(now);
        assert!(!streak.wants_polling(now));
    }
}
