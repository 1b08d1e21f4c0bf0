//! All the pools of a daemon, and what is done to them at once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use mcpx_client::{Ask, SessionKey};
use mcpx_config::{Server, Settings, StateDir};
use mcpx_store::Store;
use tokio::sync::{broadcast, mpsc};

use crate::launcher;
use crate::pool::Pool;
use crate::shared::{Notice, Shared};
use crate::upstream::Upstream;

const MAINTENANCE_INTERVALS: (Duration, Duration) =
    (Duration::from_millis(10), Duration::from_secs(1));

/// The handle on all pools. Its clones share them.
#[derive(Clone)]
pub struct Pools {
    shared: Arc<Shared>,
    table: Arc<Mutex<PoolTable>>,
}

#[derive(Default)]
struct PoolTable {
    /// The pools, those of an old config too, for as long as a request uses them.
    pools: Vec<Weak<Pool>>,
    /// How many guards each session has.
    guards: HashMap<SessionKey, usize>,
}

/// A guard on a session, which is released when its last guard is dropped.
pub struct SessionGuard(Pools, SessionKey);

impl Drop for SessionGuard {
    fn drop(&mut self) {
        let Self(pools, session) = self;
        let mut table = pools.table.lock().unwrap();
        let others = table.guards.remove(session).unwrap_or(1) - 1;
        if others > 0 {
            table.guards.insert(session.clone(), others);
            return;
        }
        drop(table);
        for pool in pools.all() {
            pool.release(session);
        }
    }
}

impl Pools {
    pub fn new(store: Store, unattributed: mpsc::Sender<Ask>, state: &StateDir) -> Self {
        let schemas = crate::schema_cache::directory();
        let (state, launcher) = (state.clone(), Box::new(launcher::launch));
        Self::sharing(Shared::new(store, unattributed, state, schemas, launcher))
    }

    pub(crate) fn sharing(shared: Shared) -> Self {
        let (shared, table) = (Arc::new(shared), Arc::default());
        Self { shared, table }
    }

    pub fn notices(&self) -> broadcast::Receiver<Notice> {
        self.shared.notices.subscribe()
    }

    /// Makes the upstreams of a config. A server that is launched as it was in `before` keeps its
    /// instances. Nothing that runs is affected until `apply_config`.
    pub fn upstreams(&self, servers: Vec<Server>, before: &[Upstream]) -> Vec<Upstream> {
        fn identity(server: &Server) -> impl PartialEq {
            let names = (&server.namespace, &server.shares_with);
            let switches = (server.has_cwd, server.has_roots, server.disabled);
            let launch = (&server.launch, &server.definition, server.protocol);
            (names, switches, launch)
        }
        mcpx_secrets::hide(&servers, &self.shared.store);
        let pool_of = |config: &Server| {
            let old = before.iter().find(|old| old.config.name == config.name);
            let pool = match old {
                Some(old) if identity(&old.config) == identity(config) => old.pool.clone(),
                _ => {
                    let pool = Arc::new(Pool::new(&self.shared, config, old.map(|old| &*old.pool)));
                    let mut table = self.table.lock().unwrap();
                    table.pools.push(Arc::downgrade(&pool));
                    pool
                }
            };
            (config.name.clone(), pool)
        };
        let owners = servers.iter().filter(|server| server.shares_with.is_none());
        let pools: HashMap<_, _> = owners.map(pool_of).collect();
        let upstream = |config: Server| {
            let pool = pools[config.shares_with.as_ref().unwrap_or(&config.name)].clone();
            Upstream::new(config, pool)
        };
        servers.into_iter().map(upstream).collect()
    }

    /// The servers of `own` as one caller reads their entries. They keep their pools.
    pub fn view(&self, servers: Vec<Server>, own: &[Upstream]) -> Vec<Upstream> {
        mcpx_secrets::hide(&servers, &self.shared.store);
        let named = |server: Server| (server.name.clone(), server);
        let mut read: HashMap<_, _> = servers.into_iter().map(named).collect();
        let upstream = |own: &Upstream| {
            let config = read.remove(&own.config.name)?;
            Some(Upstream::new(config, own.pool.clone()))
        };
        own.iter().filter_map(upstream).collect()
    }

    /// Puts a config into force. The instances of any other server stop as their calls end.
    pub fn apply_config(&self, upstreams: &[Upstream], settings: &Settings) {
        let is_owner = |upstream: &&Upstream| upstream.config.shares_with.is_none();
        let (owners, aliases): (Vec<_>, Vec<_>) = upstreams.iter().partition(is_owner);
        let names =
            |alias: &&Upstream| (alias.pool.namespace.clone(), alias.config.namespace.clone());
        *self.shared.aliases.lock().unwrap() = aliases.iter().map(names).collect();
        for pool in self.all() {
            match owners.iter().find(|owner| Arc::ptr_eq(&owner.pool, &pool)) {
                Some(owner) => pool.apply_config(&owner.config, settings),
                None => pool.supersede(),
            }
        }
        self.shared.maintenance.notify_one();
    }

    /// Stops the instances that have expired, and starts those that `min` asks for, until shutdown.
    pub async fn maintain(self) {
        if let Some(directory) = &self.shared.schemas {
            mcpx_client::cache_file::prune(directory);
        }
        let (shortest, longest) = MAINTENANCE_INTERVALS;
        while !*self.shared.shutdown.borrow() {
            let pause = self.all().iter().map(Pool::maintain).min();
            let pause = pause.unwrap_or(longest).clamp(shortest, longest);
            let _ = tokio::time::timeout(pause, self.shared.maintenance.notified()).await;
        }
    }

    /// Releases a session's instances, and counts them. Returns once those that were not in use
    /// have ended.
    pub async fn release(&self, session: &SessionKey) -> usize {
        let pools = self.all();
        let releases = pools.iter().map(async |pool| {
            let count = pool.release(session);
            pool.until_released(session).await;
            count
        });
        join_all(releases).await.into_iter().sum()
    }

    pub fn hold_session(&self, session: &SessionKey) -> SessionGuard {
        let mut table = self.table.lock().unwrap();
        *table.guards.entry(session.clone()).or_default() += 1;
        SessionGuard(self.clone(), session.clone())
    }

    /// Stops every instance, starts no more, and returns once all have ended.
    pub async fn shut_down(&self) {
        self.shared.shutdown.send_replace(true);
        self.shared.shutdown.closed().await;
    }

    fn all(&self) -> Vec<Arc<Pool>> {
        let pools = &mut self.table.lock().unwrap().pools;
        pools.retain(|pool| pool.strong_count() > 0);
        pools.iter().filter_map(Weak::upgrade).collect()
    }
}
