//! Waits for what ends a supervised command: its own exit, a cap, its time limit or the ledger's end.

use std::io;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, wait};

use super::Ending;
use super::spec::Spec;

/// What a command and its descendants hold at one moment.
#[derive(Default)]
pub(super) struct Usage {
    pub(super) processes: usize,
    pub(super) threads: usize,
    pub(super) memory: u64,
}

/// Waits until `child` exits or must be ended. `measure` is called once in each `interval`.
///
/// The thread that sees a cause calls `kill` itself: among a crowd of busy processes, another
/// thread might not run for seconds.
pub(super) fn until_ending(
    spec: &Spec,
    child: Pid,
    interval: Duration,
    measure: impl FnMut() -> Usage + Send + 'static,
    kill: impl FnOnce() + Send + 'static,
) -> Ending {
    let (exited, endings) = mpsc::channel();
    let (stopped, spec) = (exited.clone(), spec.clone());
    thread::spawn(move || {
        // The cause goes first, so that the child's death is not taken for a failure.
        let _ = stopped.send(until_stop(&spec, interval, measure));
        kill();
    });
    thread::spawn(move || {
        // Orphans come to us too. Unreaped, a daemon that has stopped would still look alive.
        loop {
            match wait(WaitOptions::empty()) {
                Ok(Some((pid, status))) if pid == child => {
                    _ = exited.send(Ending::of_success(status.exit_status() == Some(0)));
                }
                Ok(_) | Err(Errno::INTR) => {}
                Err(_) => return,
            }
        }
    });
    endings.recv().unwrap_or(Ending::Abandoned)
}

/// Waits until the command must be ended, and says why.
pub(super) fn until_stop(
    spec: &Spec,
    interval: Duration,
    mut measure: impl FnMut() -> Usage,
) -> Ending {
    let (start, lifeline) = (Instant::now(), io::stdin());
    let interval = Timespec::try_from(interval).unwrap_or_default();
    loop {
        // The ledger writes nothing, so any event is the pipe's end.
        let events = poll(
            &mut [PollFd::new(&lifeline, PollFlags::IN)],
            Some(&interval),
        );
        if events.is_ok_and(|count| count > 0) {
            return Ending::Abandoned;
        }
        let usage = measure();
        if usage.processes > spec.max_processes || usage.threads > spec.max_threads() {
            return Ending::TooManyProcesses;
        }
        if usage.memory > spec.max_memory {
            return Ending::TooMuchMemory;
        }
        if spec.time_limit.is_some_and(|limit| start.elapsed() > limit) {
            return Ending::TimedOut;
        }
    }
}
