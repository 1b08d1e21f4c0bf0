//! What tests and their harness call. The probe documents each function.

use std::panic::{self, AssertUnwindSafe, Location};
use std::thread;

use crate::journal;

pub fn setup<T>(work: impl FnOnce() -> T) -> T {
    // Clean-up after the test's own failure must not mask that failure.
    if thread::panicking() {
        return work();
    }
    journal::mark(&[("event", "setup")]);
    let value = work();
    journal::mark(&[("event", "setup-done")]);
    value
}

#[track_caller]
pub fn claim(id: &str) {
    let site = Location::caller().to_string();
    journal::mark(&[("event", "claim"), ("id", id), ("site", &site)]);
}

#[track_caller]
pub fn gap<T>(finding: &str, set_up: impl FnOnce() -> T, assertion: impl FnOnce(&mut T)) {
    journal::mark(&[("event", "gap"), ("id", finding)]);
    let mut context = set_up();
    let held = panic::catch_unwind(AssertUnwindSafe(|| assertion(&mut context))).is_ok();
    assert!(
        !held,
        "the gap is closed: remove the finding `{finding}`, and make this an ordinary test"
    );
}
