//! One place in a pool, from the start of its instance to the end.

use std::sync::Arc;

use mcpx_api::InstanceStatus;
use mcpx_client::{Instance, ListCache, Roots, SessionKey, WatchedUris};
use mcpx_config::PoolScope;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::activity::Activity;
use crate::setup::Setup;
use crate::shared::Shared;
use crate::spec::{InstanceSpec, Key};
use crate::variant::Variant;

/// Identifies an instance within its pool. A later one has a higher id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct InstanceId(pub(super) u64);

pub(super) struct Member {
    pub(super) id: InstanceId,
    /// Its owner. A spare has none: it has served no call, and so can go to any caller.
    pub(super) key: Option<Key>,
    scope: PoolScope,
    pub(super) variant: Arc<Variant>,
    pub(super) setup: Setup,
    /// The instance, or `None` while it starts.
    pub(super) instance: Option<Arc<Instance>>,
    pub(super) cache: Arc<ListCache>,
    pub(super) wanted: WatchedUris,
    /// The activity of the session that is its key.
    pub(super) session: Option<Arc<Activity>>,
    pub(super) leases: usize,
    /// How many of its leases are for calls.
    pub(super) calls: usize,
    pub(super) started: Instant,
    pub(super) used: Instant,
    pub(super) has_answered: bool,
    /// Whether it takes no new caller, and stops when its last lease ends.
    pub(super) is_draining: bool,
    /// Whether the pool has told it to end.
    pub(super) is_stopped: bool,
    /// A token that tells its start, if that is under way, to give up.
    pub(super) cancel_start: CancellationToken,
}

impl Member {
    pub(super) fn spare(id: InstanceId, spec: &InstanceSpec, wanted: WatchedUris) -> Self {
        Self {
            id,
            key: None,
            scope: spec.scope,
            variant: spec.variant.clone(),
            setup: spec.setup.clone(),
            instance: None,
            cache: Arc::default(),
            wanted,
            session: None,
            leases: 0,
            calls: 0,
            started: Instant::now(),
            used: Instant::now(),
            has_answered: false,
            is_draining: false,
            is_stopped: false,
            cancel_start: CancellationToken::new(),
        }
    }

    pub(super) fn give_to(&mut self, spec: &InstanceSpec, shared: &Shared) {
        if let Key::Session(name) = &spec.key {
            self.session = Some(shared.activity_of(name));
        }
        if spec.key.is_personal() {
            self.cache.make_personal();
        }
        (self.key, self.scope) = (Some(spec.key.clone()), spec.scope);
    }

    pub(super) fn is_of(&self, session: &SessionKey) -> bool {
        matches!(&self.key, Some(Key::Session(own)) if own == session)
    }

    pub(super) fn is_starting(&self) -> bool {
        self.instance.is_none() && !self.is_draining
    }

    pub(super) fn is_ending(&self) -> bool {
        matches!(&self.instance, Some(instance) if !instance.connection.is_open())
    }

    /// Whether it counts towards `min`.
    pub(super) fn is_kept(&self) -> bool {
        !self.is_draining && !self.is_ending()
    }

    pub(super) fn serving(&self) -> Option<&Arc<Instance>> {
        self.instance.as_ref().filter(|_| self.is_kept())
    }

    pub(super) fn roots(&self) -> Option<&Roots> {
        Some(self.instance.as_ref()?.roots())
    }

    /// Whether it has this caller's launch, and nobody else's roots.
    pub(super) fn is_for(&self, spec: &InstanceSpec) -> bool {
        Arc::ptr_eq(&self.variant, &spec.variant)
            && self.roots().is_none_or(|roots| roots.serve(&spec.roots))
    }

    pub(super) fn suits(&self, spec: &InstanceSpec) -> bool {
        let is_accepted = |instance: &Arc<Instance>| spec.accepts(&self.setup, instance);
        self.is_for(spec) && self.serving().is_some_and(is_accepted)
    }

    pub(super) fn is_unused(&self) -> bool {
        self.leases == 0 && self.serving().is_some()
    }

    /// Stops the instance if it has no further use. `scope` is the pool's present one, in which a
    /// key of another means nothing.
    pub(super) fn stop_if_done(&mut self, scope: PoolScope) {
        self.is_draining |= self.key.is_some() && self.scope != scope;
        self.is_draining |= self.roots().is_some_and(Roots::are_abandoned);
        let is_spent = matches!(self.key, Some(Key::Call(_))) && self.wanted.is_empty();
        if self.leases == 0 && (self.is_draining || is_spent) && !self.is_ending() {
            let reason = is_spent.then_some("its call ended");
            self.stop(reason.unwrap_or("drained"));
        }
    }

    /// Tells the instance to end. It leaves the pool once it has ended.
    pub(super) fn stop(&mut self, reason: &str) {
        if let Some(instance) = &self.instance {
            tracing::debug!(parent: &instance.connection.context.span, reason, "stopping");
            self.is_stopped = true;
            instance.link.begin_to_stop();
            instance.connection.retire();
        }
    }

    pub(super) fn status(&self) -> Option<InstanceStatus> {
        let instance = self.instance.as_ref().filter(|_| !self.is_ending())?;
        let label = |key: &Key| key.label(self.scope);
        Some(InstanceStatus {
            key: self.key.as_ref().map_or("spare".to_owned(), label),
            pid: instance.link.pid,
            calls: self.calls,
            draining: self.is_draining,
        })
    }
}
