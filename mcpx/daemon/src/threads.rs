//! The daemon's threads.
//!
//! A call passes through several tasks, and waking a second thread for one costs more than the task
//! does, so one thread serves all callers. Slow work hands that thread's tasks to another.

use std::cell::Cell;
use std::io;
use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use mcpx_wire::blocking;
use tokio::runtime::{Builder, Runtime};

use crate::heap;

/// The stack size of a main thread, which input that nests to its limit needs.
const STACK_BYTES: usize = 8 << 20;

thread_local! {
    /// Whether this thread may have handed its other tasks to another.
    static HAS_BLOCKED: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn runtime() -> io::Result<Runtime> {
    heap::tune_for_requests();
    blocking::set_runner(|work| {
        HAS_BLOCKED.set(true);
        tokio::task::block_in_place(work);
    });
    Builder::new_multi_thread()
        .worker_threads(1)
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build()
}

/// Returns a task to the serving thread after slow work. Until it yields it runs beside that
/// thread, where a task that it spawns could overtake it.
pub(crate) async fn rejoin() {
    if HAS_BLOCKED.take() {
        tokio::task::yield_now().await;
    }
}

/// Runs work until it first waits, and spawns the rest. A call then reaches its server at once, and
/// its task is made while the server works.
pub(crate) fn begin_now(mut work: BoxFuture<'static, ()>) {
    // As in a task, a panic ends the work alone, and whoever waits for it can still answer.
    let first_poll = AssertUnwindSafe(work.as_mut()).catch_unwind();
    if first_poll.now_or_never().is_none() {
        tokio::spawn(work);
    }
}

/// Lets a message that is on its way through the other tasks leave the daemon first. What follows
/// is then done while the message's peer works, and adds nothing to the time of a call.
pub(crate) async fn let_urgent_work_pass() {
    tokio::task::yield_now().await;
}

#[cfg(test)]
mod tests {
    use tokio::sync::{mpsc, oneshot};

    use super::*;

    #[tokio::test]
    async fn work_that_is_begun_now_runs_at_once_and_is_woken_later() {
        let ((steps, mut taken), (wake, woken)) = (mpsc::unbounded_channel(), oneshot::channel());
        begin_now(Box::pin(async move {
            steps.send("began").unwrap();
            steps.send(woken.await.unwrap()).unwrap();
        }));
        assert_eq!(taken.try_recv(), Ok("began"));
        tokio::task::yield_now().await;
        wake.send("woke").unwrap();
        assert_eq!(taken.recv().await, Some("woke"));
    }

    #[tokio::test]
    async fn a_panic_ends_only_the_work_that_was_begun() {
        let (held, mut dropped) = oneshot::channel::<()>();
        begin_now(Box::pin(async move {
            let _held = held;
            panic!("a fault in the work");
        }));
        assert_eq!(
            dropped.try_recv(),
            Err(oneshot::error::TryRecvError::Closed)
        );
    }
}
