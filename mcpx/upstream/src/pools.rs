//! What all of a daemon's servers share, and what is done to all their pools at once.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use mcpx_config::{Server, Settings, StateDir};
use mcpx_store::Store;
use tokio::sync::{Notify, broadcast, mpsc, watch};

use crate::pool::Pool;
use crate::{Activity, Ask, Busy, Caller, Notice, Upstream, shelves};

const UPKEEP_PAUSES: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(1));

#[derive(Clone)]
pub struct Pools {
    pub(crate) store: Store,
    pub(crate) shutdown: watch::Sender<bool>,
    notices: broadcast::Sender<Notice>,
    /// Takes the questions that cannot be traced to a caller.
    pub(crate) untraced: mpsc::Sender<Ask>,
    /// The directory in which each server's era is remembered.
    pub(crate) eras: PathBuf,
    /// The directory of the tokens that servers have issued.
    pub(crate) logins: PathBuf,
    /// Holds the directories of the servers that have no other to run in.
    pub(crate) work: PathBuf,
    /// The directory of the schema cache.
    pub(crate) schemas: Option<PathBuf>,
    /// Asks for upkeep before it is due.
    pub(crate) upkeep: Arc<Notify>,
    register: Arc<Mutex<Register>>,
}

#[derive(Default)]
struct Register {
    /// Those of an old config too, for as long as a request uses them.
    pools: Vec<Weak<Pool>>,
    /// Each alias's namespace, after that of the server whose instances it uses.
    aliases: Vec<(String, String)>,
    /// When each session that has an instance last used any server.
    sessions: HashMap<String, Weak<Activity>>,
    /// How many ties each session has.
    ties: HashMap<String, usize>,
}

/// Releases a session when the last of its kind is dropped.
pub struct SessionTie(Pools, String);

impl Drop for SessionTie {
    fn drop(&mut self) {
        let Self(pools, session) = self;
        let mut register = pools.register.lock().unwrap();
        let others = register.ties.remove(session).unwrap_or(1) - 1;
        if others > 0 {
            register.ties.insert(session.clone(), others);
            return;
        }
        drop(register);
        for pool in pools.all() {
            pool.release(session);
        }
    }
}

impl Pools {
    pub fn new(store: Store, untraced: mpsc::Sender<Ask>, state: &StateDir) -> Self {
        Self {
            store,
            shutdown: watch::Sender::new(false),
            notices: broadcast::Sender::new(1024),
            untraced,
            eras: state.eras(),
            logins: state.logins(),
            work: state.work(),
            schemas: mcpx_config::cache_dir().map(|cache| cache.join("schemas")),
            upkeep: Arc::default(),
            register: Arc::default(),
        }
    }

    pub fn notices(&self) -> broadcast::Receiver<Notice> {
        self.notices.subscribe()
    }

    /// Under the server's own namespace, and under each of its aliases.
    pub(crate) fn announce(&self, notice: &Notice) {
        let register = self.register.lock().unwrap();
        let aliases = register.aliases.iter();
        let aliases = aliases.filter(|(owner, _)| owner == notice.server());
        let copies = aliases.map(|(_, alias)| notice.under(alias));
        for notice in [notice.clone()].into_iter().chain(copies) {
            // It is no failure that nobody listens.
            let _ = self.notices.send(notice);
        }
    }

    /// A server that is launched as it was in `before` keeps its instances. Nothing that runs is
    /// affected until `tune`.
    pub fn upstreams(&self, servers: Vec<Server>, before: &[Upstream]) -> Vec<Upstream> {
        fn identity(it: &Server) -> impl PartialEq {
            let launch = (
                &it.launch,
                &it.definition,
                it.has_cwd,
                it.has_roots,
                it.protocol,
            );
            (&it.namespace, launch, it.disabled, &it.shares_with)
        }
        crate::secrets::hide(&servers, &self.store);
        let pool_of = |config: &Server| {
            let old = before.iter().find(|old| old.config.name == config.name);
            let pool = match old {
                Some(old) if identity(&old.config) == identity(config) => old.pool.clone(),
                _ => {
                    let pool = Arc::new(Pool::new(self, config, old.map(|old| &*old.pool)));
                    let mut register = self.register.lock().unwrap();
                    register.pools.push(Arc::downgrade(&pool));
                    pool
                }
            };
            (config.name.clone(), pool)
        };
        let owners = servers.iter().filter(|it| it.shares_with.is_none());
        let pools: HashMap<_, _> = owners.map(pool_of).collect();
        let upstream = |config: Server| {
            let pool = pools[config.shares_with.as_ref().unwrap_or(&config.name)].clone();
            Upstream::new(config, pool)
        };
        servers.into_iter().map(upstream).collect()
    }

    /// The servers of `own` as one caller reads their entries. They keep their pools.
    pub fn view(&self, servers: Vec<Server>, own: &[Upstream]) -> Vec<Upstream> {
        crate::secrets::hide(&servers, &self.store);
        let mut read =
            HashMap::<_, _>::from_iter(servers.into_iter().map(|it| (it.name.clone(), it)));
        let upstream = |own: &Upstream| {
            Some(Upstream::new(
                read.remove(&own.config.name)?,
                own.pool.clone(),
            ))
        };
        own.iter().filter_map(upstream).collect()
    }

    /// Puts a config into force. The instances of any other server stop as their calls end.
    pub fn tune(&self, upstreams: &[Upstream], settings: &Settings) {
        let (owners, aliases): (Vec<_>, Vec<_>) =
            (upstreams.iter()).partition(|it| it.config.shares_with.is_none());
        let names = |it: &&Upstream| (it.pool.namespace.clone(), it.config.namespace.clone());
        self.register.lock().unwrap().aliases = aliases.iter().map(names).collect();
        for pool in self.all() {
            match owners.iter().find(|it| Arc::ptr_eq(&it.pool, &pool)) {
                Some(owner) => pool.tune(&owner.config, settings),
                None => pool.supersede(),
            }
        }
        self.upkeep.notify_one();
    }

    /// Stops the instances that have expired, and starts those that `min` asks for, until shutdown.
    pub async fn keep_up(self) {
        self.schemas.as_deref().inspect(|it| shelves::prune(it));
        let (shortest, longest) = UPKEEP_PAUSES;
        while !*self.shutdown.borrow() {
            let pause = self.all().iter().map(Pool::keep_up).min();
            let pause = pause.unwrap_or(longest).clamp(shortest, longest);
            let _ = tokio::time::timeout(pause, self.upkeep.notified()).await;
        }
    }

    /// Gives the number of the session's instances, once those that were not in use have ended.
    pub async fn release(&self, session: &str) -> usize {
        let pools = self.all();
        let releases = pools.iter().map(async |pool| {
            let count = pool.release(session);
            pool.until_released(session).await;
            count
        });
        join_all(releases).await.into_iter().sum()
    }

    pub fn tie(&self, session: &str) -> SessionTie {
        let mut register = self.register.lock().unwrap();
        *register.ties.entry(session.to_owned()).or_default() += 1;
        SessionTie(self.clone(), session.to_owned())
    }

    /// Stops every instance, starts no more, and returns once all have ended.
    pub async fn shut_down(&self) {
        self.shutdown.send_replace(true);
        self.shutdown.closed().await;
    }

    pub(crate) fn activity_of(&self, session: &str) -> Arc<Activity> {
        let sessions = &mut self.register.lock().unwrap().sessions;
        sessions.retain(|_, activity| activity.strong_count() > 0);
        let activity = sessions.get(session).and_then(Weak::upgrade);
        let activity = activity.unwrap_or_default();
        sessions.insert(session.to_owned(), Arc::downgrade(&activity));
        activity
    }

    /// Keeps a caller's session and its parent from expiring.
    pub(crate) fn keep_alive(&self, caller: &Caller) -> Vec<Busy> {
        let sessions = &self.register.lock().unwrap().sessions;
        let names = caller.session.iter().chain(&caller.origin.parent_session);
        let names = names.map(|name| caller.pool_session(name));
        let busy = names.filter_map(|name| Some(sessions.get(&name)?.upgrade()?.begin()));
        busy.collect()
    }

    fn all(&self) -> Vec<Arc<Pool>> {
        let pools = &mut self.register.lock().unwrap().pools;
        pools.retain(|pool| pool.strong_count() > 0);
        pools.iter().filter_map(Weak::upgrade).collect()
    }
}
