//! Work that may take long: on a large message, or on a disk.
//!
//! The daemon serves all callers on one thread, and says here how to get such work off it. In any
//! other process the work simply runs.

use std::sync::OnceLock;

/// The size from which work is slow. Work on less is over in about a millisecond.
const LARGE_BYTES: usize = 1 << 20;
const BURST_BYTES: usize = 16 << 10;

type Runner = fn(&mut dyn FnMut());

static RUNNER: OnceLock<Runner> = OnceLock::new();

/// Sets how slow work runs. The runner must call the work once, and wait for it.
pub fn set_runner(runner: Runner) {
    let _ = RUNNER.set(runner);
}

pub fn run<T>(work: impl FnOnce() -> T) -> T {
    let Some(runner) = RUNNER.get() else {
        return work();
    };
    let (mut work, mut outcome) = (Some(work), None);
    runner(&mut || outcome = work.take().map(|work| work()));
    outcome.expect("the runner calls the work")
}

/// Runs work whose time grows with `bytes`, off the daemon's thread if they are many.
pub fn if_large<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if bytes < LARGE_BYTES {
        work()
    } else {
        run(work)
    }
}

/// Whether a reader should yield after this piece. While a large message arrives its next piece
/// is always ready, so the reader would otherwise keep the thread for megabytes on end.
pub fn is_burst(piece: &[u8]) -> bool {
    piece.len() >= BURST_BYTES
}
