//! Starts an instance in a place that is reserved for it, and frees the place when it ends.

use std::sync::{Arc, Weak};

use mcpx_client::{
    Caller, ConnectionContext, Error, Handshake, Instance, ListCache, Roots, WatchedUris,
    capabilities,
};
use mcpx_config::Timeout;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span};

use super::member::{InstanceId, Member};
use super::observer::Observer;
use super::{Pool, State};
use crate::health::Failure;
use crate::launcher::LaunchPlan;
use crate::spec::InstanceSpec;

/// A start with a place in the pool, which it gives up if it is dropped before its instance runs.
pub(super) struct Starting {
    pool: Arc<Pool>,
    id: InstanceId,
    spec: InstanceSpec,
    cache: Arc<ListCache>,
    wanted: WatchedUris,
    cancelled: CancellationToken,
}

impl Drop for Starting {
    fn drop(&mut self) {
        let is_void = |member: &Member| member.id == self.id && member.instance.is_none();
        self.pool
            .change(|state| state.members.retain(|member| !is_void(member)));
        self.pool.shared.maintenance.notify_one();
    }
}

impl Pool {
    /// Reserves a place for a new instance. The result must outlive the lock on `state`.
    pub(super) fn reserve(
        self: &Arc<Self>,
        state: &mut State,
        spec: &InstanceSpec,
        is_claimed: bool,
    ) -> Starting {
        let is_sibling =
            |member: &&Member| member.key.as_ref() == Some(&spec.key) && member.is_for(spec);
        let sibling = state.members.iter().find(is_sibling);
        let watched = state.watched.get(&spec.watchers());
        let wanted = watched.or(sibling.map(|member| &member.wanted));
        let wanted = wanted.filter(|_| is_claimed).cloned().unwrap_or_default();
        let id = InstanceId(state.next_id());
        let mut member = Member::spare(id, spec, wanted.clone());
        if is_claimed {
            member.give_to(spec, &self.shared);
        }
        let (cache, cancelled) = (member.cache.clone(), member.cancel_start.clone());
        state.members.push(member);
        Starting {
            cancelled,
            pool: self.clone(),
            id,
            spec: spec.clone(),
            cache,
            wanted,
        }
    }
}

impl Starting {
    /// Starts the instance. `then` has the new member before anybody else does.
    pub(super) async fn run<T>(
        self,
        caller: &Caller,
        limit: Timeout,
        then: impl FnOnce(&mut State, InstanceId) -> T,
    ) -> Result<T, Error> {
        let span = tracing::debug_span!("instance", server = self.pool.namespace, id = self.id.0);
        // Unboxed, this rare and large future would be part of every call's, and overflow a stack.
        let start = Box::pin(self.launch(caller, limit, span.clone()));
        let started = start.instrument(span.clone()).await;
        let _entered = span.enter();
        self.pool.change(|state| {
            let mut health = self.spec.variant.health();
            let error = started.as_ref().err();
            health.failure = error.map(|error| Failure::new(error, limit));
            let instance = started.inspect_err(|_| _ = health.backoff.note_failure())?;
            let (pool, closed) = (Arc::downgrade(&self.pool), instance.connection.closed());
            tokio::spawn(remove_when_closed(pool, self.id, closed));
            health.slow_failures = Default::default();
            drop(health);
            let member = state.member(self.id).expect("its place is reserved");
            member.instance = Some(Arc::new(instance));
            member.started = Instant::now();
            member.used = member.started;
            Ok(then(state, self.id))
        })
    }

    async fn launch(&self, caller: &Caller, limit: Timeout, span: Span) -> Result<Instance, Error> {
        let InstanceSpec { variant, setup, .. } = &self.spec;
        let config = &variant.config;
        let invalid = |cause| Error::Config(format!("{cause}"));
        let mut launch = config.launch.clone().map_err(invalid)?;
        if let Some(directory) = &setup.directory {
            launch.move_to(directory);
        }
        let deadline = limit.duration().map(|limit| Instant::now() + limit);
        let shared = &self.pool.shared;
        let plan = LaunchPlan {
            launch: &launch,
            written: &config.written,
            base_variables: caller.environment.base(),
            authorizer: variant.authorizer.clone().transpose()?,
            work: &shared.state.work(),
        };
        let observer = Arc::new(Observer::new(shared, variant, &self.cache));
        let listener = observer.clone();
        let handshake = Handshake {
            protocol: config.protocol,
            launch: &launch,
            context: ConnectionContext {
                server: config.namespace.clone(),
                on_event: Arc::new(move |event| listener.on_event(event)),
                unattributed: shared.unattributed.clone(),
                span,
                cache: self.cache.clone(),
                secrets: variant.secrets.clone(),
                roots: Roots::new(caller, variant.asks_for_roots.clone()),
                has_roots: config.has_roots,
                declared: capabilities::limited(setup.declared(caller), config.has_roots),
            },
            connect: &|ends| (shared.launcher)(&plan, ends),
            eras: &shared.state.eras(),
            shutdown: &shared.shutdown,
            preferred: setup.era,
            cancelled: &self.cancelled,
            limit,
            deadline,
        };
        let connected = observer.log_start(handshake.run()).await?;
        Ok(Instance::new(connected, &self.wanted, deadline).await)
    }
}

/// Frees a member's place once its connection closes. A process keeps its place until it has ended.
/// A remote instance that has lost its session leaves at once, and ends with its last call.
async fn remove_when_closed(pool: Weak<Pool>, id: InstanceId, closed: impl Future<Output = ()>) {
    closed.await;
    let Some(pool) = pool.upgrade() else { return };
    let found = pool.state().member(id).map(|member| {
        let instance = member.instance.clone().expect("it has started");
        let has_crashed = !member.is_stopped && !member.has_answered;
        let crashed_after = has_crashed.then(|| member.started.elapsed());
        let variant = member.variant.clone();
        (instance, variant, member.is_stopped, crashed_after)
    });
    let Some((instance, variant, is_stopped, crashed_after)) = found else {
        return;
    };
    let is_process = instance.link.pid.is_some();
    if is_process || is_stopped {
        instance.link.stop().await;
    }
    pool.change(|state| {
        state.members.retain(|member| member.id != id);
        let Some(lifetime) = crashed_after.filter(|_| !*pool.shared.shutdown.borrow()) else {
            return;
        };
        let _entered = instance.connection.context.span.enter();
        let mut health = variant.health();
        if !is_process {
            health.backoff.note_failure();
        } else if let Some(cause) = health.backoff.note_crash(lifetime) {
            let error = Error::Start(instance.link.explain(&cause));
            pool.warn(&error.to_string());
            health.failure = Some(Failure::new(&error, Timeout::default()));
        }
    });
    pool.shared.maintenance.notify_one();
}
