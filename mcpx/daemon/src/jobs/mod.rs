//! Jobs, questions and tasks, by which a call can outlive the request that began it.
//!
//! Every call runs as a [`Job`]: in the background, with its open questions and its outcome. A job
//! ends with its request, unless it is parked for a later round or kept as a task.

mod answers;
mod form;
#[cfg(test)]
mod fuzz;
mod job;
mod parked;
mod questions;
mod tasks;
mod unattributed;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use mcpx_store::Store;
use tokio::sync::Notify;

pub(crate) use self::job::{Job, JobGuard, NewJob, Responder, Subject, require_declared};
pub(crate) use self::parked::Retry;
pub(crate) use self::questions::OpenQuestion;
pub(crate) use self::tasks::{outcome_of, related};

/// The longest pause between prunings. Timers stop while a laptop sleeps, and other daemons add rows.
const MAX_PRUNING_PAUSE: Duration = Duration::from_secs(60);

/// The running tasks, open questions and parked calls. Those that have ended are in the store.
pub(crate) struct Jobs {
    store: Store,
    /// Begins each `requestState` of this daemon's, to tell it from a server's.
    state_prefix: String,
    tasks: Mutex<HashMap<String, Arc<Job>>>,
    /// The open questions, oldest first.
    questions: Mutex<Vec<questions::Pending>>,
    parked: Mutex<HashMap<String, parked::Parked>>,
    requests: Mutex<unattributed::Requests>,
    stored: Notify,
}

impl Jobs {
    pub(crate) fn new(store: Store, daemon: &str) -> Arc<Self> {
        Arc::new(Self {
            store,
            state_prefix: format!("mcpx:{daemon}:"),
            tasks: Mutex::default(),
            questions: Mutex::default(),
            parked: Mutex::default(),
            requests: Mutex::default(),
            stored: Notify::new(),
        })
    }

    /// Wakes the pruner, since what was just stored may be the first to expire.
    pub(crate) fn prune_soon(&self) {
        self.stored.notify_one();
    }

    /// Deletes each stored task, question and artifact when it expires.
    pub(crate) async fn prune_for_ever(self: Arc<Self>) {
        loop {
            // A store that cannot be used says so to whoever next asks it something.
            let next = self.store.prune().await.ok().flatten();
            let pause = next.map_or(MAX_PRUNING_PAUSE, |next| {
                let left = next.duration_since(Timestamp::now());
                MAX_PRUNING_PAUSE.min(left.try_into().unwrap_or_default())
            });
            let _ = tokio::time::timeout(pause, self.stored.notified()).await;
        }
    }
}
