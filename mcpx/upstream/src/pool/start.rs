//! Starts an instance in a place that is reserved for it, and frees the place when it ends.

use std::sync::{Arc, Weak};

use mcpx_config::Timeout;
use tokio::sync::watch;
use tokio::time::Instant;

use super::member::Member;
use super::{Failure, Pool, State, Variant};
use crate::connection::Surroundings;
use crate::handshake::Handshake;
use crate::instance::Instance;
use crate::listing::Cache;
use crate::need::{Need, Setup};
use crate::roots::Roots;
use crate::subscriptions::Wanted;
use crate::{Caller, Error};

/// Gives up its place if it is dropped before its instance runs.
pub(super) struct Starting {
    pool: Arc<Pool>,
    id: u64,
    variant: Arc<Variant>,
    setup: Setup,
    cache: Arc<Cache>,
    wanted: Wanted,
    called_off: watch::Receiver<bool>,
}

impl Drop for Starting {
    fn drop(&mut self) {
        let is_void = |member: &Member| member.id == self.id && member.instance.is_none();
        (self.pool).change(|state| state.members.retain(|member| !is_void(member)));
        self.pool.shared.upkeep.notify_one();
    }
}

impl Pool {
    /// The result must outlive the lock on `state`.
    pub(super) fn reserve(
        self: &Arc<Self>,
        state: &mut State,
        need: &Need,
        is_claimed: bool,
    ) -> Starting {
        let is_sibling = |it: &&Member| it.key.as_ref() == Some(&need.key) && it.is_for(need);
        let sibling = state.members.iter().find(is_sibling);
        let wanted = (state.watched.get(&need.watchers())).or(sibling.map(|it| &it.wanted));
        let wanted = wanted.filter(|_| is_claimed).cloned().unwrap_or_default();
        let (id, cache) = (
            state.next_id(),
            Arc::new(Cache::new(need.variant.shelves.clone())),
        );
        let mut member = Member::spare(id, need, cache.clone(), wanted.clone());
        if is_claimed {
            member.give_to(need, &self.shared);
        }
        let called_off = member.call_off.subscribe();
        state.members.push(member);
        Starting {
            called_off,
            pool: self.clone(),
            id,
            variant: need.variant.clone(),
            setup: need.setup.clone(),
            cache,
            wanted,
        }
    }
}

impl Starting {
    /// `then` has the new member before anybody else does.
    pub(super) async fn run<T>(
        self,
        caller: &Caller,
        limit: Timeout,
        then: impl FnOnce(&mut State, u64) -> T,
    ) -> Result<T, Error> {
        // Unboxed, this rare and large future would be part of every call's, and overflow a stack.
        let started = Box::pin(self.instance(caller, limit)).await;
        self.pool.change(|state| {
            let mut health = self.variant.health();
            health.failure = started.as_ref().err().map(|it| Failure::new(it, limit));
            let instance = started.inspect_err(|_| health.backoff.note_failure())?;
            let closed = instance.connection.closed();
            tokio::spawn(bury(Arc::downgrade(&self.pool), self.id, closed));
            health.slow_failures = Default::default();
            drop(health);
            let member = state.member(self.id).expect("its place is reserved");
            member.instance = Some(Arc::new(instance));
            member.started = std::time::Instant::now();
            member.used = member.started;
            Ok(then(state, self.id))
        })
    }

    async fn instance(&self, caller: &Caller, limit: Timeout) -> Result<Instance, Error> {
        let config = &self.variant.config;
        let configured = config.launch.as_ref();
        let launch = (self.setup).launch(configured.map_err(|it| Error::Config(it.to_string()))?);
        let deadline = limit.duration().map(|limit| Instant::now() + limit);
        let handshake = Handshake {
            config,
            launch: &launch,
            base_variables: caller.environment.base(),
            around: Surroundings {
                server: config.namespace.clone(),
                pools: self.pool.shared.clone(),
                cache: self.cache.clone(),
                secrets: self.variant.secrets.clone(),
                roots: Roots::new(caller, self.variant.asks_for_roots.clone()),
                has_roots: config.has_roots,
                declared: crate::capabilities::limited(
                    self.setup.declared(caller),
                    config.has_roots,
                ),
            },
            authorizer: self.variant.authorizer.clone().transpose()?,
            preferred: self.setup.era,
            called_off: self.called_off.clone(),
            limit,
            deadline,
        };
        Ok(Instance::new(handshake.run().await?, &self.wanted, deadline).await)
    }
}

/// A process keeps its place until it has ended. A remote instance that has lost its session
/// leaves at once, and ends with its last call.
async fn bury(pool: Weak<Pool>, id: u64, closed: impl Future<Output = ()>) {
    closed.await;
    let Some(pool) = pool.upgrade() else { return };
    let found = (pool.state().member(id)).and_then(|it| {
        let is_sound = it.is_stopped || it.has_answered;
        Some((
            it.instance.clone()?,
            it.variant.clone(),
            it.is_stopped,
            is_sound,
            it.started.elapsed(),
        ))
    });
    let Some((instance, variant, is_stopped, is_sound, lifetime)) = found else {
        return;
    };
    let is_process = instance.link.pid.is_some();
    if is_process || is_stopped {
        instance.link.stop().await;
    }
    pool.change(|state| {
        state.members.retain(|member| member.id != id);
        if is_sound || *pool.shared.shutdown.borrow() {
            return;
        }
        let mut health = variant.health();
        if !is_process {
            return health.backoff.note_failure();
        }
        if let Some(cause) = health.backoff.note_crash(lifetime) {
            let error = Error::Start(instance.link.explain(&cause));
            pool.warn(&error.to_string());
            health.failure = Some(Failure::new(&error, Timeout::default()));
        }
    });
    pool.shared.upkeep.notify_one();
}
