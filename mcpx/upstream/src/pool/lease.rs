//! Gets a caller an instance, and keeps that running while it is used.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use mcpx_config::Timeout;
use tokio::time::Instant;

use super::queue::{Purpose, Step, Wait, Waiter};
use super::{Pool, State, Variant};
use crate::instance::Instance;
use crate::need::Need;
use crate::subscriptions::Interest;
use crate::{Busy, Caller, Error, until};

/// A caller's limits on waiting.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    pub(crate) start: Timeout,
    pub(crate) call: Timeout,
}

impl Patience {
    pub(crate) fn shorter(self) -> Timeout {
        let length = |limit: &Timeout| limit.duration().unwrap_or(std::time::Duration::MAX);
        std::cmp::min_by_key(self.start, self.call, length)
    }

    fn limit_on(self, wait: Wait) -> Timeout {
        match wait {
            Wait::Start => self.start,
            Wait::Room => self.shorter(),
            Wait::Turn => self.call,
            // Both end within seconds.
            Wait::Exit | Wait::Backoff => Timeout::default(),
        }
    }
}

pub(crate) struct Lease {
    pub(crate) instance: Arc<Instance>,
    /// The instance is another caller's.
    pub(crate) is_borrowed: bool,
    pool: Arc<Pool>,
    member: u64,
    is_call: bool,
    _sessions: Vec<Busy>,
}

impl Lease {
    /// Shows that the server works, so that a later crash is no part of a loop.
    pub(crate) fn note_answer(&self) {
        let mut state = self.pool.state();
        if let Some(member) = state.member(self.member).filter(|it| !it.has_answered) {
            member.has_answered = true;
            member.variant.health().backoff = Default::default();
        }
    }

    /// Has the instance, and each that replaces it, follow these URIs.
    pub(crate) fn watch(&self, uris: &[String]) -> Option<Interest> {
        let mut state = self.pool.state();
        let member = state.member(self.member)?;
        let (key, wanted) = (
            (member.key.clone()?, member.variant.callers),
            member.wanted.clone(),
        );
        let interest = wanted.add(uris);
        state.watched.insert(key, wanted);
        Some(interest)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.pool.change(|state| {
            if let Some(member) = state.member(self.member) {
                member.leases -= 1;
                member.calls -= usize::from(self.is_call);
                member.used = std::time::Instant::now();
            }
        });
    }
}

/// A place in the queue, which a cancelled caller gives up by dropping it.
struct Place<'a>(&'a Pool, u64);

impl<'a> Place<'a> {
    fn take(pool: &'a Pool, need: &Need, purpose: Purpose) -> Self {
        let mut state = pool.state();
        let id = state.next_id();
        state.queue.push(Waiter {
            id,
            need: need.clone(),
            purpose,
            wait: None,
        });
        Self(pool, id)
    }

    /// Those behind it go by what it waits for.
    fn note(&self, state: &mut State, wait: Wait) {
        if let Some(waiter) = state.queue.iter_mut().find(|it| it.id == self.1)
            && waiter.wait.replace(wait) != Some(wait)
        {
            self.0.changed.send_replace(());
            if wait == Wait::Room {
                self.0.shared.upkeep.notify_one();
            }
        }
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        (self.0).change(|state| state.queue.retain(|waiter| waiter.id != self.1));
    }
}

impl Pool {
    pub(crate) async fn lease(
        self: &Arc<Self>,
        variant: &Arc<Variant>,
        caller: &Caller,
        purpose: Purpose,
        patience: Patience,
    ) -> Result<Lease, Error> {
        let (need, asked) = (self.need(variant, caller), Instant::now());
        let place = Place::take(self, &need, purpose);
        let mut changes = self.changed.subscribe();
        let (mut waiting, mut awaited_start) = (None, None);
        let starting = loop {
            let (wait, retry) = {
                let mut state = self.state();
                let (wait, retry) = match state.next_step(place.1, &need, purpose) {
                    Step::Use(id) => {
                        let member = state.member(id).filter(|it| it.key.is_none());
                        if let Some(spare) = member.filter(|_| purpose.claims(&need)) {
                            spare.give_to(&need, &self.shared);
                        }
                        return Ok(self.lend(&mut state, id, caller, purpose));
                    }
                    Step::Borrow(id) => {
                        let mut lease = self.lend(&mut state, id, caller, purpose);
                        lease.is_borrowed = true;
                        return Ok(lease);
                    }
                    Step::Evict(id) => {
                        state.member(id).expect("it was just found").stop();
                        (Wait::Room, None)
                    }
                    Step::Start => match variant.delay(awaited_start, patience.start)? {
                        None => break self.reserve(&mut state, &need, purpose.claims(&need)),
                        retry => (Wait::Backoff, retry),
                    },
                    Step::Wait(wait) => (wait, None),
                };
                place.note(&mut state, wait);
                (wait, retry)
            };
            waiting.take_if(|(before, _)| *before != wait);
            let (_, since) = *waiting.get_or_insert((wait, Instant::now()));
            if wait == Wait::Start {
                awaited_start = Some(asked);
            }
            let limit = patience.limit_on(wait);
            let deadline = retry.or(limit.duration().map(|limit| since + limit));
            let is_late = deadline.is_some_and(|it| it <= Instant::now());
            if (is_late || until(deadline, changes.changed()).await.is_none()) && retry.is_none() {
                return Err(self.state().gave_up(wait, limit));
            }
        };
        drop(place);
        let lend = |state: &mut State, id| self.lend(state, id, caller, purpose);
        // Boxed like all that a call seldom does, or every call would carry and copy its state.
        Box::pin(starting.run(caller, patience.start, lend)).await
    }

    fn lend(self: &Arc<Self>, state: &mut State, id: u64, to: &Caller, purpose: Purpose) -> Lease {
        let member = state.member(id).expect("it was just found");
        let is_call = purpose == Purpose::Call;
        if let Some(roots) = member
            .roots()
            .filter(|_| is_call && member.variant.asks_for_roots.load(Ordering::Relaxed))
        {
            roots.bind_to(to);
        }
        member.leases += 1;
        member.calls += usize::from(is_call);
        Lease {
            instance: member.instance.clone().expect("it has started"),
            is_borrowed: false,
            pool: self.clone(),
            member: id,
            is_call,
            _sessions: self.shared.keep_alive(to),
        }
    }
}

impl Variant {
    /// Until when a start must be put off. Those who waited for a failed start share its failure.
    fn delay(&self, awaited: Option<Instant>, limit: Timeout) -> Result<Option<Instant>, Error> {
        let health = self.health();
        if let Some((failure, since)) = health.failure.as_ref().zip(awaited)
            && failure.when > since
            && failure.holds_for(limit)
        {
            return Err(failure.error.clone());
        }
        health.backoff.delay_for_callers()
    }
}

impl State {
    fn gave_up(&self, wait: Wait, limit: Timeout) -> Error {
        match wait {
            Wait::Room => Error::Crowded(format!(
                "it has its `max` of {} running for others, and none came free in {limit}; \
                 `mcpx status` shows whose they are, and `mcpx session release` frees a session's",
                self.policy.max
            )),
            Wait::Turn => Error::Crowded(format!(
                "it takes one call at a time, and this one's turn did not come in {limit}"
            )),
            _ => Error::SlowStart(format!("the wait for its start timed out after {limit}")),
        }
    }
}
