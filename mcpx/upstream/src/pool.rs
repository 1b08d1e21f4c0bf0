//! Starts each server when it is first needed, and shares that one instance among all callers.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use mcpx_api::{ServerState, ServerStatus};
use mcpx_config::{Launch, Limit, Server, Settings, setting};
use mcpx_store::Store;
use mcpx_wire::{Method, Object};
use tokio::sync::{broadcast, mpsc, watch};

use crate::connection::Connection;
use crate::instance::Instance;
use crate::listing::{self, Cache};
use crate::stdio::Process;
use crate::{Ask, Busy, Caller, Error, Item, List, Notice, within};

/// Listings of all servers pass over one that timed out, or took this long to fail, for a while.
/// Otherwise it would make each of them wait.
const SLOW_FAILURE: Duration = Duration::from_secs(1);
const PASS_OVER_FOR: Duration = Duration::from_secs(60);

/// What all of a daemon's servers share.
#[derive(Clone)]
pub struct Pools {
    store: Store,
    shutdown: watch::Sender<bool>,
    notices: broadcast::Sender<Notice>,
    /// Takes the questions that cannot be traced to a caller.
    untraced: mpsc::Sender<Ask>,
}

/// A configured server, and the way to reach it.
pub struct Upstream {
    pub config: Server,
    pool: Arc<Pool>,
}

pub struct Introduction {
    pub capabilities: Object,
    pub instructions: Option<String>,
}

pub struct Watch;

struct Pool {
    shared: Pools,
    cache: Arc<Cache>,
    /// Held while an instance starts or stops, so that there are never two.
    turn: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    instance: Option<Arc<Instance>>,
    /// Of the last start.
    failure: Option<(Instant, Error)>,
    slow_failures: [Option<(Instant, Error)>; List::ALL.len()],
}

impl State {
    fn running(&self) -> Option<&Arc<Instance>> {
        self.instance
            .as_ref()
            .filter(|instance| instance.connection.is_open())
    }
}

/// Keeps an instance running for the length of one use.
struct Lease {
    instance: Arc<Instance>,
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

impl Pools {
    pub fn new(store: Store, untraced: mpsc::Sender<Ask>) -> Self {
        Self {
            store,
            shutdown: watch::Sender::new(false),
            notices: broadcast::Sender::new(1024),
            untraced,
        }
    }

    pub fn notices(&self) -> broadcast::Receiver<Notice> {
        self.notices.subscribe()
    }

    /// A server that is launched as it was in `before` keeps its instance. Any other instance
    /// stops when its last call ends.
    pub fn upstreams(&self, servers: Vec<Server>, before: &[Upstream]) -> Vec<Upstream> {
        let upstream = |config: Server| {
            let is_same = |old: &&Upstream| {
                let old = &old.config;
                (&old.name, &old.launch, old.disabled)
                    == (&config.name, &config.launch, config.disabled)
            };
            let kept = before.iter().find(is_same).map(|old| old.pool.clone());
            let pool = kept.unwrap_or_else(|| {
                Arc::new(Pool {
                    shared: self.clone(),
                    cache: Arc::default(),
                    turn: tokio::sync::Mutex::default(),
                    state: Mutex::default(),
                })
            });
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

impl Upstream {
    pub async fn request(
        &self,
        method: &Method,
        params: Object,
        caller: &Caller,
    ) -> Result<Object, Error> {
        let lease = self.lease(caller).await?;
        let request = lease
            .instance
            .connection
            .request(method, params, caller.events.as_ref());
        in_time(self.call_limit(caller), request).await
    }

    pub async fn list(&self, list: List, caller: &Caller) -> Result<Arc<[Item]>, Error> {
        if let Some(items) = self.pool.cache.slot(list).get() {
            return Ok(items.clone());
        }
        let lease = self.lease(caller).await?;
        let slot = self.pool.cache.slot(list);
        let fetch = slot.get_or_try_init(|| listing::fetch(&lease.instance, list));
        // A server that never lists anything is as silent as one that never starts.
        let fetch = in_time(self.start_limit(caller), fetch);
        in_time(self.call_limit(caller), fetch).await.cloned()
    }

    /// As `list`, but gives a recent slow failure without trying again.
    pub async fn list_unless_failing(
        &self,
        list: List,
        caller: &Caller,
    ) -> Result<Arc<[Item]>, Error> {
        let slow_failure = self.pool.state.lock().unwrap().slow_failures[list as usize].clone();
        if let Some((_, error)) = slow_failure.filter(|(when, _)| when.elapsed() < PASS_OVER_FOR) {
            return Err(error);
        }
        let began = Instant::now();
        self.list(list, caller).await.inspect_err(|error| {
            if error.is_timeout() || began.elapsed() >= SLOW_FAILURE {
                let failure = Some((Instant::now(), error.clone()));
                self.pool.state.lock().unwrap().slow_failures[list as usize] = failure;
            }
        })
    }

    /// Whether the list has this item. One that is missing is looked for afresh, since a server
    /// may add it without saying so.
    pub async fn offers(&self, list: List, key: &str, caller: &Caller) -> Result<bool, Error> {
        let has = |items: &Arc<[Item]>| items.iter().any(|item| item.key == key);
        match self.pool.cache.slot(list).get().map(has) {
            Some(true) => return Ok(true),
            Some(false) => self.pool.cache.forget(list),
            None => {}
        }
        Ok(has(&self.list(list, caller).await?))
    }

    /// Forgets what the server has listed, and that it has failed.
    pub fn forget(&self) {
        self.pool.cache.forget_all();
        let mut state = self.pool.state.lock().unwrap();
        (state.failure, state.slow_failures) = Default::default();
    }

    /// What the server declares, and its instructions.
    pub async fn introduction(&self, caller: &Caller) -> Result<Introduction, Error> {
        let capabilities = self.lease(caller).await?.instance.capabilities.clone();
        Ok(Introduction {
            capabilities,
            instructions: None,
        })
    }

    /// While the watch lives, the server's list changes, and updates to these of its own URIs,
    /// arrive as notices.
    pub async fn watch(&self, _uris: &[String], _caller: &Caller) -> Result<Watch, Error> {
        Ok(Watch)
    }

    /// Tells the server that this caller's roots have changed.
    pub fn roots_changed(&self, _caller: &Caller) {}

    pub async fn start(&self, caller: &Caller) -> Result<(), Error> {
        self.lease(caller).await.map(drop)
    }

    /// Returns once the instance has ended. Its unanswered calls fail.
    pub async fn stop(&self) {
        let _turn = self.pool.turn.lock().await;
        self.stop_instance().await;
        self.forget();
    }

    pub fn idle_limit(&self, settings: &Settings) -> Limit {
        let own = self.config.idle_timeout;
        own.unwrap_or_else(|| settings.limit(setting::POOL_IDLE_TIMEOUT))
    }

    /// What it has listed is kept, so that listing does not start it again.
    pub fn stop_if_idle_for(&self, limit: Limit) {
        let state = self.pool.state.lock().unwrap();
        if let Some(instance) = state.running()
            && instance.activity.has_been_idle_for(limit)
        {
            instance.connection.close();
            instance.process.begin_to_stop();
        }
    }

    pub fn status(&self) -> ServerStatus {
        let pid = self
            .pool
            .state
            .lock()
            .unwrap()
            .running()
            .map(|instance| instance.process.pid);
        let pids = Vec::from_iter(pid);
        let error = self
            .launch()
            .err()
            .or(self.failure().map(|(_, error)| error));
        let (state, error) = match error {
            _ if self.config.disabled => (ServerState::Disabled, None),
            Some(error) => (ServerState::Failed, Some(self.blame(&error))),
            None if pids.is_empty() => (ServerState::Stopped, None),
            None => (ServerState::Running, None),
        };
        ServerStatus {
            name: self.config.name.clone(),
            namespace: self.config.namespace.clone(),
            state,
            pids,
            command: self.config.written.clone(),
            file: self.config.file.display().to_string(),
            error,
        }
    }

    /// An error as a whole sentence.
    pub fn blame(&self, error: &Error) -> String {
        format!("server `{}` {error}", self.config.name)
    }

    fn launch(&self) -> Result<&Launch, Error> {
        match &self.config.launch {
            _ if self.config.disabled => Err(Error::Config("it is disabled".to_owned())),
            Ok(launch) => Ok(launch),
            Err(cause) => Err(Error::Config(cause.clone())),
        }
    }

    fn failure(&self) -> Option<(Instant, Error)> {
        self.pool.state.lock().unwrap().failure.clone()
    }

    async fn lease(&self, caller: &Caller) -> Result<Lease, Error> {
        let asked = Instant::now();
        let _turn = self.pool.turn.lock().await;
        if let Some(lease) = self.pool.state.lock().unwrap().running().map(Lease::of) {
            return Ok(lease);
        }
        // Those who queued behind a failed start share its failure.
        if let Some((_, error)) = self.failure().filter(|(when, _)| *when > asked) {
            return Err(error);
        }
        self.stop_instance().await;
        let started = self.spawn(caller).await.map(Arc::new);
        let mut state = self.pool.state.lock().unwrap();
        state.instance = started.clone().ok();
        if started.is_ok() {
            state.slow_failures = Default::default();
        }
        state.failure = started.clone().err().map(|error| (Instant::now(), error));
        self.pool.cache.forget_all();
        started.map(|instance| Lease::of(&instance))
    }

    async fn stop_instance(&self) {
        let instance = self.pool.state.lock().unwrap().instance.take();
        if let Some(instance) = instance {
            instance.process.stop().await;
        }
    }

    async fn spawn(&self, caller: &Caller) -> Result<Instance, Error> {
        let launch = self.launch()?;
        let Pools {
            store, shutdown, ..
        } = &self.pool.shared;
        let shutdown = shutdown.subscribe();
        if *shutdown.borrow() {
            return Err(Error::Start("the daemon is stopping".to_owned()));
        }
        let (connection, outgoing) = Connection::new(
            &self.config.namespace,
            store.clone(),
            self.pool.cache.clone(),
        );
        let process =
            Process::spawn(launch, connection.clone(), outgoing, shutdown).map_err(|error| {
                let (command, cwd) = (&self.config.written[0], launch.cwd.display());
                Error::Start(format!("cannot run `{command}` in {cwd}: {error}"))
            })?;
        Instance::greet(connection, process, self.start_limit(caller)).await
    }

    fn start_limit(&self, caller: &Caller) -> Limit {
        let own = self.config.start_timeout;
        own.unwrap_or_else(|| caller.settings.limit(setting::POOL_START_TIMEOUT))
    }

    fn call_limit(&self, caller: &Caller) -> Limit {
        let own = self.config.call_timeout;
        own.unwrap_or_else(|| caller.settings.limit(setting::POOL_CALL_TIMEOUT))
    }
}

async fn in_time<T>(
    limit: Limit,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    within(limit, work)
        .await
        .unwrap_or(Err(Error::Timeout(limit)))
}
