//! What tests and their harness call. No test needs any of it to give credit.

use std::panic::{self, AssertUnwindSafe};

/// Runs a harness's own set-up or clean-up. A failure or hang in it never counts as noticing.
pub fn setup<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Says that this test checks a sentence, such as `promise:cli.pipes`.
///
/// One call site claims one id, and one test claims one promise and five requirements at most.
pub fn claim(_id: &str) {}

/// The body of a gap test, which states the right behaviour of something that a finding says is wrong.
///
/// # Panics
///
/// If `set_up` panics, or if `assertion` does not.
#[track_caller]
pub fn gap<T>(finding: &str, set_up: impl FnOnce() -> T, assertion: impl FnOnce(&mut T)) {
    let mut context = set_up();
    let held = panic::catch_unwind(AssertUnwindSafe(|| assertion(&mut context))).is_ok();
    assert!(
        !held,
        "the gap is closed: remove the finding `{finding}`, and make this an ordinary test"
    );
}
