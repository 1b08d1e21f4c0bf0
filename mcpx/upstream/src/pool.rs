//! Starts each instance of a server when it is first needed, and shares it among callers.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use mcpx_config::{Launch, Limit, Protocol, Server};
use mcpx_store::Store;
use mcpx_wire::{Object, to_json};
use tokio::sync::{broadcast, mpsc, watch};
use tokio::time::Instant;

use crate::connection::Surroundings;
use crate::era::Era;
use crate::handshake::Handshake;
use crate::instance::Instance;
use crate::listing::Cache;
use crate::secrets::Secrets;
use crate::subscriptions::Wanted;
use crate::{Ask, Busy, Caller, Error, List, Notice, Upstream, capabilities, until};

/// What all of a daemon's servers share.
#[derive(Clone)]
pub struct Pools {
    pub(crate) store: Store,
    pub(crate) shutdown: watch::Sender<bool>,
    pub(crate) notices: broadcast::Sender<Notice>,
    /// Takes the questions that cannot be traced to a caller.
    pub(crate) untraced: mpsc::Sender<Ask>,
    /// The directory in which each server's era is remembered.
    pub(crate) eras: PathBuf,
}

/// The instances of one server.
pub(crate) struct Pool {
    shared: Pools,
    pub(crate) wanted: Wanted,
    /// Held while an instance starts or stops, so that there are never two for one key.
    turn: tokio::sync::Mutex<()>,
    pub(crate) state: Mutex<State>,
}

/// What sets an instance apart from the others of its server.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    /// The caller's, if the server follows it.
    era: Option<Era>,
    /// The capabilities that a handshake declares, as JSON.
    declared: String,
}

/// What an instance has listed outlives it.
#[derive(Default)]
struct Slot {
    instance: Option<Arc<Instance>>,
    cache: Arc<Cache>,
}

#[derive(Default)]
pub(crate) struct State {
    slots: BTreeMap<Key, Slot>,
    /// Of the last start.
    pub(crate) failure: Option<Failure>,
    pub(crate) slow_failures: [Option<Failure>; List::ALL.len()],
}

#[derive(Clone)]
pub(crate) struct Failure {
    pub(crate) when: Instant,
    pub(crate) error: Error,
    /// How long the caller who met it was willing to wait.
    limit: Limit,
}

impl Failure {
    pub(crate) fn new(error: &Error, limit: Limit) -> Self {
        Self {
            when: Instant::now(),
            error: error.clone(),
            limit,
        }
    }

    /// One caller's timeout says nothing to another who would wait longer.
    pub(crate) fn holds_for(&self, limit: Limit) -> bool {
        let is_no_longer = |own| self.limit.duration().is_none_or(|tried| own <= tried);
        !self.error.is_timeout() || limit.duration().is_some_and(is_no_longer)
    }
}

/// Keeps an instance running for the length of one use.
pub(crate) struct Lease {
    pub(crate) instance: Arc<Instance>,
    _busy: Busy,
}

impl Lease {
    fn of(instance: &Arc<Instance>) -> Self {
        Self {
            instance: instance.clone(),
            _busy: instance.activity.begin(),
        }
    }
}

/// The instance that a caller would start, and so which others can serve it.
struct Need {
    key: Key,
    declared: Object,
}

impl Need {
    fn of(config: &Server, caller: &Caller) -> Self {
        let (era, declared) = match config.protocol {
            Protocol::Follow => (
                Some(Era::of(caller.revision)),
                capabilities::followed(caller),
            ),
            Protocol::Modern | Protocol::Legacy => (None, capabilities::shared(caller)),
        };
        let key = Key {
            era,
            declared: to_json(&declared).get().to_owned(),
        };
        Self { key, declared }
    }

    /// Whether an instance of another key will do. A modern one is told capabilities afresh with
    /// each request.
    fn accepts(&self, instance: &Instance) -> bool {
        let is_modern = instance.connection.revision().is_modern();
        self.key.era.is_none() && (is_modern || self.declared.raw("sampling").is_none())
    }
}

impl Slot {
    fn running(&self) -> Option<&Arc<Instance>> {
        (self.instance.as_ref()).filter(|instance| instance.connection.is_open())
    }
}

impl State {
    pub(crate) fn running(&self) -> impl Iterator<Item = &Arc<Instance>> {
        self.slots.values().filter_map(Slot::running)
    }

    fn serving(&self, need: &Need) -> Option<&Arc<Instance>> {
        let own = self.slots.get(&need.key).and_then(Slot::running);
        own.or_else(|| self.running().find(|instance| need.accepts(instance)))
    }
}

impl Pools {
    pub fn new(store: Store, untraced: mpsc::Sender<Ask>, eras: PathBuf) -> Self {
        Self {
            store,
            shutdown: watch::Sender::new(false),
            notices: broadcast::Sender::new(1024),
            untraced,
            eras,
        }
    }

    pub fn notices(&self) -> broadcast::Receiver<Notice> {
        self.notices.subscribe()
    }

    /// A server that is launched as it was in `before` keeps its instances. Any other instance
    /// stops when its last call ends.
    pub fn upstreams(&self, servers: Vec<Server>, before: &[Upstream]) -> Vec<Upstream> {
        fn identity(it: &Server) -> impl PartialEq {
            (&it.namespace, &it.launch, it.protocol, it.disabled)
        }
        crate::secrets::hide(&servers, &self.store);
        let upstream = |config: Server| {
            let old = before.iter().find(|old| old.config.name == config.name);
            let pool = match old {
                Some(old) if identity(&old.config) == identity(&config) => old.pool.clone(),
                _ => Arc::new(Pool {
                    shared: self.clone(),
                    wanted: old.map(|old| old.pool.wanted.clone()).unwrap_or_default(),
                    turn: tokio::sync::Mutex::default(),
                    state: Mutex::default(),
                }),
            };
            Upstream { config, pool }
        };
        servers.into_iter().map(upstream).collect()
    }

    /// Stops every instance, starts no more, and returns once all have ended.
    pub async fn shut_down(&self) {
        self.shutdown.send_replace(true);
        self.shutdown.closed().await;
    }
}

impl Pool {
    /// The instance that serves this caller now, if one runs.
    pub(crate) fn serving(&self, config: &Server, caller: &Caller) -> Option<Lease> {
        let need = Need::of(config, caller);
        self.state.lock().unwrap().serving(&need).map(Lease::of)
    }

    /// That of the instance which serves this caller, or which would be started for it.
    pub(crate) fn cache(&self, config: &Server, caller: &Caller) -> Arc<Cache> {
        let need = Need::of(config, caller);
        let mut state = self.state.lock().unwrap();
        match state.serving(&need) {
            Some(instance) => instance.connection.around.cache.clone(),
            None => state.slots.entry(need.key).or_default().cache.clone(),
        }
    }

    pub(crate) async fn lease(
        &self,
        config: &Server,
        launch: &Launch,
        caller: &Caller,
        limit: Limit,
    ) -> Result<Lease, Error> {
        if let Some(lease) = self.serving(config, caller) {
            return Ok(lease);
        }
        let asked = Instant::now();
        let deadline = limit.duration().map(|limit| asked + limit);
        let _turn = until(deadline, self.turn.lock()).await.ok_or_else(|| {
            Error::SlowStart(format!("the wait for its start timed out after {limit}"))
        })?;
        if let Some(lease) = self.serving(config, caller) {
            return Ok(lease);
        }
        // Those who queued behind a failed start share its failure.
        let failure = self.state.lock().unwrap().failure.clone();
        if let Some(failure) = failure.filter(|it| it.when > asked && it.holds_for(limit)) {
            return Err(failure.error);
        }
        let Need { key, declared } = Need::of(config, caller);
        let vacating = Instant::now();
        let cache = self.vacate(&key).await;
        let handshake = Handshake {
            config,
            launch,
            around: Surroundings {
                server: config.namespace.clone(),
                pools: self.shared.clone(),
                cache: cache.clone(),
                secrets: Secrets::of(launch),
                declared,
            },
            preferred: key.era,
            limit,
            deadline: deadline.map(|deadline| deadline + vacating.elapsed()),
        };
        let started = match handshake.run().await {
            Ok(greeted) => Ok(Arc::new(
                Instance::new(greeted, &self.wanted, deadline).await,
            )),
            Err(error) => Err(error),
        };
        cache.forget_all();
        let mut state = self.state.lock().unwrap();
        state.failure = started.as_ref().err().map(|it| Failure::new(it, limit));
        let instance = started?;
        state.slow_failures = Default::default();
        state.slots.entry(key).or_default().instance = Some(instance.clone());
        Ok(Lease::of(&instance))
    }

    /// A process must have ended before the next starts. A remote instance ends with its last call.
    async fn vacate(&self, key: &Key) -> Arc<Cache> {
        let (instance, cache) = {
            let mut state = self.state.lock().unwrap();
            let slot = state.slots.entry(key.clone()).or_default();
            (slot.instance.take(), slot.cache.clone())
        };
        if let Some(instance) = instance.filter(|instance| instance.link.pid.is_some()) {
            instance.link.stop().await;
        }
        cache
    }

    /// Returns once every instance has ended.
    pub(crate) async fn stop(&self) {
        let _turn = self.turn.lock().await;
        let instances = {
            let slots = &mut self.state.lock().unwrap().slots;
            Vec::from_iter(slots.values_mut().filter_map(|slot| slot.instance.take()))
        };
        futures_util::future::join_all(instances.iter().map(|it| it.link.stop())).await;
    }

    pub(crate) fn forget(&self) {
        let mut state = self.state.lock().unwrap();
        (state.slots.values()).for_each(|slot| slot.cache.forget_all());
        (state.failure, state.slow_failures) = Default::default();
    }
}
