//! The time that a run spends waiting for people.

use std::sync::Mutex;
use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Pauses(Mutex<State>);

#[derive(Default)]
struct State {
    open: usize,
    since: Option<Instant>,
    past: Duration,
}

/// A guard: the run counts as paused for as long as any exists.
pub struct Pause<'a>(&'a Pauses);

impl Pauses {
    pub fn begin(&self) -> Pause<'_> {
        let mut state = self.0.lock().unwrap();
        state.open += 1;
        state.since.get_or_insert_with(Instant::now);
        Pause(self)
    }

    pub fn total(&self) -> Duration {
        let state = self.0.lock().unwrap();
        state.past + state.since.map_or(Duration::ZERO, |start| start.elapsed())
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        let mut state = self.0.0.lock().unwrap();
        state.open -= 1;
        if state.open == 0
            && let Some(since) = state.since.take()
        {
            state.past += since.elapsed();
        }
    }
}
