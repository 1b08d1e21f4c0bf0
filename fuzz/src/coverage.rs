//! The counters of the branches that instrumented code takes. They stay 0 without
//! `fuzz/instrument`.
//!
//! Each test is a process of its own, and its parser runs on one thread.

use std::process;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

/// The number of branches taken at which an input counts as a hang.
const MAX_STEPS: u64 = 2_000_000_000;
/// The highest count at which a branch is new again. It is new each time that its count doubles.
const MAX_NEW_COUNT: u64 = 8;

struct Branch {
    /// The last run that took the branch, and how often that run took it.
    run: AtomicU64,
    count: AtomicU64,
    /// The highest count that has been new.
    known: AtomicU64,
}

static BRANCHES: [Branch; 1 << 20] = [const {
    Branch {
        run: AtomicU64::new(0),
        count: AtomicU64::new(0),
        known: AtomicU64::new(0),
    }
}; _];
static RUN: AtomicU64 = AtomicU64::new(0);
static STEPS: AtomicU64 = AtomicU64::new(0);
static IS_NEW: AtomicBool = AtomicBool::new(false);
static BUSIEST: (AtomicUsize, AtomicU64) = (AtomicUsize::new(0), AtomicU64::new(0));

pub(crate) struct Trace {
    pub(crate) steps: u64,
    pub(crate) is_new: bool,
    /// The branch that was taken most, which tells one slow loop from another.
    pub(crate) busiest: usize,
}

pub(crate) fn trace(work: impl FnOnce()) -> Trace {
    RUN.fetch_add(1, Relaxed);
    STEPS.store(0, Relaxed);
    IS_NEW.store(false, Relaxed);
    BUSIEST.1.store(0, Relaxed);
    work();
    Trace {
        steps: STEPS.load(Relaxed),
        is_new: IS_NEW.load(Relaxed),
        busiest: BUSIEST.0.load(Relaxed),
    }
}

pub(crate) fn branches_reached() -> usize {
    let is_reached = |branch: &&Branch| branch.known.load(Relaxed) > 0;
    BRANCHES.iter().filter(is_reached).count()
}

// LLVM calls these two by name, and nothing else defines them.

#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_trace_pc_guard_init(_first: *const u32, _end: *const u32) {}

#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_trace_pc_guard(guard: *const u32) {
    let index = guard.addr() / size_of::<u32>() % BRANCHES.len();
    let branch = &BRANCHES[index];
    let run = RUN.load(Relaxed);
    if branch.run.load(Relaxed) != run {
        branch.run.store(run, Relaxed);
        branch.count.store(0, Relaxed);
    }
    let count = branch.count.load(Relaxed) + 1;
    branch.count.store(count, Relaxed);
    if count <= MAX_NEW_COUNT && count >= 2 * branch.known.load(Relaxed) {
        branch.known.store(count, Relaxed);
        IS_NEW.store(true, Relaxed);
    }
    if count > BUSIEST.1.load(Relaxed) {
        BUSIEST.0.store(index, Relaxed);
        BUSIEST.1.store(count, Relaxed);
    }
    let steps = STEPS.load(Relaxed) + 1;
    STEPS.store(steps, Relaxed);
    if steps == MAX_STEPS && run > 0 {
        eprintln!("an input has taken {MAX_STEPS} steps");
        process::abort();
    }
}
