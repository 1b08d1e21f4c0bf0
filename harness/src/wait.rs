//! Polling for a condition, with a deadline.

use std::thread;
use std::time::{Duration, Instant};

/// How long any one wait may take.
pub const DEADLINE: Duration = Duration::from_secs(20);

/// Calls `poll` until it returns a value. `what` completes "waiting for …".
#[track_caller]
pub fn wait_for<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = poll() {
            return found;
        }
        let waited = start.elapsed();
        assert!(waited < DEADLINE, "timed out waiting for {what}");
        // The pause grows, so that a long wait leaves the cores to the processes under test.
        thread::sleep((waited / 8).clamp(Duration::from_millis(1), Duration::from_millis(50)));
    }
}

/// Polls until `condition` holds. `what` completes "waiting for …".
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}
