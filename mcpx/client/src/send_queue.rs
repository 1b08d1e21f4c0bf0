//! The messages that wait for a server to read its input.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::future::pending;

use crate::connection::{Outbox, Outgoing};

/// The queue of unsent messages. A request that is cancelled while it waits here is never sent.
/// Otherwise a stuck server would have the daemon hold every call that has timed out, and would run
/// them all if it recovered.
pub(crate) struct SendQueue {
    coming: Outbox,
    waiting: VecDeque<Outgoing>,
}

impl SendQueue {
    pub(crate) fn new(coming: Outbox) -> Self {
        let waiting = VecDeque::new();
        Self { coming, waiting }
    }

    pub(crate) async fn next(&mut self) -> Option<Outgoing> {
        match self.waiting.pop_front() {
            None => self.coming.recv().await,
            first => first,
        }
    }

    /// Takes in what comes while a write is held up.
    pub(crate) async fn gather(&mut self) -> Infallible {
        while let Some(outgoing) = self.coming.recv().await {
            match self.cancelled_by(&outgoing) {
                Some(place) => drop(self.waiting.remove(place)),
                None => self.waiting.push_back(outgoing),
            }
        }
        pending().await
    }

    fn cancelled_by(&self, outgoing: &Outgoing) -> Option<usize> {
        let id = outgoing.cancels()?;
        let is_it = |queued: &Outgoing| queued.request.as_ref().is_some_and(|sent| sent.0 == id);
        self.waiting.iter().position(is_it)
    }
}
