//! Gets a caller an instance, and keeps that running while it is used.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use mcpx_client::{Caller, Error, Instance, UriWatch, until};
use mcpx_config::Timeout;
use tokio::time::Instant;

use super::member::{InstanceId, Member};
use super::queue::{Purpose, Step, Wait, Waiter};
use super::{Pool, State};
use crate::activity::Busy;
use crate::spec::InstanceSpec;
use crate::variant::Variant;

/// A caller's limits on waiting.
#[derive(Clone, Copy)]
pub(crate) struct Timeouts {
    pub(crate) start: Timeout,
    pub(crate) call: Timeout,
}

impl Timeouts {
    pub(crate) fn shorter(self) -> Timeout {
        std::cmp::min_by_key(self.start, self.call, |limit| limit.length())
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

/// A caller's use of an instance, which keeps that running until it is dropped.
pub(crate) struct Lease {
    pub(crate) instance: Arc<Instance>,
    /// Whether the instance is another caller's.
    pub(crate) is_borrowed: bool,
    pool: Arc<Pool>,
    member: InstanceId,
    is_call: bool,
    _sessions: Vec<Busy>,
}

impl Lease {
    /// Notes that the server works, so that a later crash is no part of a loop.
    pub(crate) fn note_answer(&self) {
        let mut state = self.pool.state();
        let member = state.member(self.member);
        if let Some(member) = member.filter(|member| !member.has_answered) {
            member.has_answered = true;
            member.variant.health().backoff = Default::default();
        }
    }

    /// Has the instance make way for one of the server's other era. Returns whether it will.
    pub(crate) fn switch_era(&self) -> bool {
        let is_switched = self.instance.switch_era();
        if is_switched {
            let server = &self.pool.namespace;
            tracing::debug!(server, "its questions need the other era, so it drains");
            let is_own = |member: &Member| member.id == self.member;
            self.pool.change(|state| state.drain(is_own));
        }
        is_switched
    }

    /// Has the instance, and each that replaces it, follow these URIs.
    pub(crate) fn watch(&self, uris: &[String]) -> Option<UriWatch> {
        let mut state = self.pool.state();
        let member = state.member(self.member)?;
        let watchers = (member.key.clone()?, member.variant.callers);
        let wanted = member.wanted.clone();
        let interest = wanted.add(uris);
        state.watched.insert(watchers, wanted);
        Some(interest)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.pool.change(|state| {
            if let Some(member) = state.member(self.member) {
                member.leases -= 1;
                member.calls -= usize::from(self.is_call);
                member.used = Instant::now();
            }
        });
    }
}

/// A place in the queue, which a cancelled caller gives up by dropping it.
struct QueueEntry<'a>(&'a Pool, u64);

impl<'a> QueueEntry<'a> {
    fn take(pool: &'a Pool, spec: &InstanceSpec, purpose: Purpose) -> Self {
        let mut state = pool.state();
        let id = state.next_id();
        state.queue.push(Waiter {
            id,
            spec: spec.clone(),
            purpose,
            wait: None,
        });
        Self(pool, id)
    }

    /// Records what this waiter waits for, which those behind it go by.
    fn note(&self, state: &mut State, wait: Wait) {
        if let Some(waiter) = state.queue.iter_mut().find(|waiter| waiter.id == self.1)
            && waiter.wait.replace(wait) != Some(wait)
        {
            tracing::debug!(server = self.0.namespace, ?wait, "waiting for an instance");
            self.0.changed.send_replace(());
            if wait == Wait::Room {
                self.0.shared.maintenance.notify_one();
            }
        }
    }
}

impl Drop for QueueEntry<'_> {
    fn drop(&mut self) {
        self.0
            .change(|state| state.queue.retain(|waiter| waiter.id != self.1));
    }
}

impl Pool {
    pub(crate) async fn lease(
        self: &Arc<Self>,
        variant: &Arc<Variant>,
        caller: &Caller,
        purpose: Purpose,
        timeouts: Timeouts,
    ) -> Result<Lease, Error> {
        let (spec, asked) = (self.spec(variant, caller), Instant::now());
        let entry = QueueEntry::take(self, &spec, purpose);
        let mut changes = self.changed.subscribe();
        let (mut waiting, mut awaited_start) = (None, None);
        let starting = loop {
            let (wait, retry) = {
                let mut state = self.state();
                let (wait, retry) = match state.next_step(entry.1, &spec, purpose) {
                    Step::Use(id) => {
                        let member = state.member(id).filter(|member| member.key.is_none());
                        if let Some(spare) = member.filter(|_| purpose.claims(&spec)) {
                            spare.give_to(&spec, &self.shared);
                        }
                        return Ok(self.lease_member(&mut state, id, caller, purpose));
                    }
                    Step::Borrow(id) => {
                        let mut lease = self.lease_member(&mut state, id, caller, purpose);
                        lease.is_borrowed = true;
                        return Ok(lease);
                    }
                    Step::Evict(id) => {
                        let member = state.member(id).expect("it was just found");
                        member.stop("its place is needed");
                        (Wait::Room, None)
                    }
                    Step::Start => match variant.delay(awaited_start, timeouts.start)? {
                        None => break self.reserve(&mut state, &spec, purpose.claims(&spec)),
                        retry => (Wait::Backoff, retry),
                    },
                    Step::Wait(wait) => (wait, None),
                };
                entry.note(&mut state, wait);
                (wait, retry)
            };
            waiting.take_if(|(before, _)| *before != wait);
            let (_, since) = *waiting.get_or_insert((wait, Instant::now()));
            if wait == Wait::Start {
                awaited_start = Some(asked);
            }
            let limit = timeouts.limit_on(wait);
            let deadline = retry.or(limit.duration().map(|limit| since + limit));
            let is_late = deadline.is_some_and(|time| time <= Instant::now());
            if (is_late || until(deadline, changes.changed()).await.is_none()) && retry.is_none() {
                return Err(self.state().gave_up(wait, limit));
            }
        };
        drop(entry);
        let lease_member = |state: &mut State, id| self.lease_member(state, id, caller, purpose);
        // Boxed like all that a call seldom does, or every call would carry and copy its state.
        Box::pin(starting.run(caller, timeouts.start, lease_member)).await
    }

    fn lease_member(
        self: &Arc<Self>,
        state: &mut State,
        id: InstanceId,
        to: &Caller,
        purpose: Purpose,
    ) -> Lease {
        let member = state.member(id).expect("it was just found");
        let (server, is_spare) = (&self.namespace, member.key.is_none());
        tracing::debug!(server, instance = id.0, is_spare, ?purpose, "leased");
        let is_call = purpose == Purpose::Call;
        let asks_for_roots = member.variant.asks_for_roots.load(Ordering::Relaxed);
        if let Some(roots) = member.roots().filter(|_| is_call && asks_for_roots) {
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
            Wait::Room => Error::Busy(format!(
                "it has its `max` of {} running for others, and none came free in {limit}; \
                 `mcpx status` shows whose they are, and `mcpx session release` frees a session's",
                self.policy.max
            )),
            Wait::Turn => Error::Busy(format!(
                "it takes one call at a time, and this one's turn did not come in {limit}"
            )),
            _ => Error::StartTimeout(format!("the wait for its start timed out after {limit}")),
        }
    }
}
