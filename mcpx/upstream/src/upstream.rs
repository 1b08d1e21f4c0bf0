//! What the rest of the gateway can do with a configured server.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use mcpx_api::{ServerState, ServerStatus};
use mcpx_config::{Launch, Limit, Server, Settings, setting};
use mcpx_wire::{Method, Object, RpcError, method};

use crate::call::Call;
use crate::instance::Instance;
use crate::listing;
use crate::pool::{Failure, Lease, Pool};
use crate::subscriptions::Interest;
use crate::{Background, Caller, Error, Introduction, Item, List, in_time};

/// Listings of all servers pass over one that timed out, or took this long to fail, for a while.
/// Otherwise it would make each of them wait.
const SLOW_FAILURE: Duration = Duration::from_secs(1);
const PASS_OVER_FOR: Duration = Duration::from_secs(60);
/// The pause before a watched server is started again doubles between these.
const REVIVAL_PAUSES: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));

/// A configured server, and the way to reach it.
pub struct Upstream {
    pub config: Server,
    pub(crate) pool: Arc<Pool>,
}

/// Keeps a server running, and subscribed to some URIs, while it lives.
pub struct Watch {
    _held: Option<(Interest, Background)>,
}

impl Upstream {
    pub async fn request(
        &self,
        method: &Method,
        params: Object,
        caller: &Caller,
    ) -> Result<Object, Error> {
        let attempt = async |params: Object| {
            let lease = self.lease(caller).await?;
            self.call(&lease.instance, method, params, caller).await
        };
        // Only a server over HTTP refuses a request in a way that shows that it has not run.
        if !matches!(self.launch()?, Launch::Remote(_)) {
            return attempt(params).await;
        }
        match attempt(params.clone()).await {
            Err(Error::SessionLost) => attempt(params).await,
            Err(Error::Rejected(error)) if error.code() == Some(RpcError::HEADER_MISMATCH) => {
                // The tool's marked parameters may have changed since it was listed.
                self.pool.cache(&self.config, caller).forget(List::Tools);
                attempt(params).await
            }
            outcome => outcome,
        }
    }

    async fn call(
        &self,
        instance: &Instance,
        method: &Method,
        params: Object,
        caller: &Caller,
    ) -> Result<Object, Error> {
        let mut tools = None;
        if *method == method::TOOLS_CALL && instance.needs_tool_definitions() {
            tools = Some(self.listed_by(instance, List::Tools, caller).await?);
        }
        let name = params.text("name");
        let mut tools = tools.iter().flat_map(|tools| tools.iter());
        let tool = tools.find(|tool| Some(&tool.key) == name.as_ref());
        let (call, limit) = (Call::new(caller, &params), self.call_limit(caller));
        tokio::select! {
            biased;
            outcome = instance.call(method, params, &call, tool.map(|it| &it.definition)) => outcome,
            () = call.outlasts(limit) => Err(Error::Timeout(limit)),
        }
    }

    pub async fn list(&self, list: List, caller: &Caller) -> Result<Arc<[Item]>, Error> {
        let cache = self.pool.cache(&self.config, caller);
        cache.forget_if_stale(list);
        if let Some(listed) = cache.slot(list).get() {
            return Ok(listed.items.clone());
        }
        let attempt = async || {
            let lease = self.lease(caller).await?;
            self.listed_by(&lease.instance, list, caller).await
        };
        match attempt().await {
            Err(Error::SessionLost) => attempt().await,
            outcome => outcome,
        }
    }

    /// Fetches the list only if there is none, however stale.
    async fn listed_by(
        &self,
        instance: &Instance,
        list: List,
        caller: &Caller,
    ) -> Result<Arc<[Item]>, Error> {
        let slot = instance.connection.around.cache.slot(list);
        let fetch = slot.get_or_try_init(|| listing::fetch(instance, list, caller));
        // A server that never lists anything is as silent as one that never starts.
        let listed = in_time(self.list_limit(caller), fetch).await?;
        Ok(listed.items.clone())
    }

    /// How much longer the server calls the list that this caller got fresh, and whether it calls
    /// it fit to share. `None` if it gave no hint.
    pub fn freshness(&self, list: List, caller: &Caller) -> Option<(Duration, bool)> {
        let slot = self.pool.cache(&self.config, caller).slot(list);
        slot.get()?.freshness()
    }

    /// As `list`, but gives a recent slow failure without trying again.
    pub async fn list_unless_failing(
        &self,
        list: List,
        caller: &Caller,
    ) -> Result<Arc<[Item]>, Error> {
        let limit_behind = |error: &Error| match error {
            Error::SlowStart(_) => self.start_limit(caller),
            _ => self.list_limit(caller),
        };
        let recent = self.pool.state.lock().unwrap().slow_failures[list as usize].clone();
        if let Some(failure) = recent
            && failure.when.elapsed() < PASS_OVER_FOR
            && failure.holds_for(limit_behind(&failure.error))
        {
            return Err(failure.error);
        }
        let began = Instant::now();
        let listed = self.list(list, caller).await;
        let is_slow = |error: &&Error| error.is_timeout() || began.elapsed() >= SLOW_FAILURE;
        let slow = listed.as_ref().err().filter(is_slow);
        self.pool.state.lock().unwrap().slow_failures[list as usize] =
            slow.map(|error| Failure::new(error, limit_behind(error)));
        listed
    }

    /// Whether the list has this item. One that is missing is looked for afresh, since a server
    /// may add it without saying so.
    pub async fn offers(&self, list: List, key: &str, caller: &Caller) -> Result<bool, Error> {
        let has = |items: &[Item]| items.iter().any(|item| item.key == key);
        let cache = self.pool.cache(&self.config, caller);
        match cache.slot(list).get().map(|listed| has(&listed.items)) {
            Some(true) => return Ok(true),
            Some(false) => cache.forget(list),
            None => {}
        }
        Ok(has(&self.list(list, caller).await?))
    }

    /// Forgets what the server has listed, and that it has failed.
    pub fn forget(&self) {
        self.pool.forget();
    }

    pub async fn introduction(&self, caller: &Caller) -> Result<Introduction, Error> {
        Ok(self.lease(caller).await?.instance.introduction.clone())
    }

    /// While the watch lives, updates to these of the server's own URIs arrive as notices. Changes
    /// to the lists of a running server always do, so with no URI nothing is started.
    pub async fn watch(&self, uris: &[String], caller: &Caller) -> Result<Watch, Error> {
        if uris.is_empty() {
            return Ok(Watch { _held: None });
        }
        let interest = self.pool.wanted.add(uris);
        let attempt = async || {
            let lease = self.lease(caller).await?;
            let subscribed = lease.instance.subscriptions.catch_up(uris);
            in_time(self.list_limit(caller), subscribed).await
        };
        match attempt().await {
            Err(Error::SessionLost) => attempt().await?,
            outcome => outcome?,
        }
        let pool = Arc::downgrade(&self.pool);
        let reviver = Background::spawn(revive(self.config.clone(), pool, caller.unheard()));
        Ok(Watch {
            _held: Some((interest, reviver)),
        })
    }

    /// Tells the server that this caller's roots have changed.
    pub fn roots_changed(&self, caller: &Caller) {
        if let Some(lease) = self.pool.serving(&self.config, caller) {
            let connection = &lease.instance.connection;
            let roots: Object = connection.around.declared.get("roots").unwrap_or_default();
            if !roots.is_empty() && method::ROOTS_CHANGED.is_in(connection.revision()) {
                connection.notify(&method::ROOTS_CHANGED, Object::new());
            }
        }
    }

    pub async fn start(&self, caller: &Caller) -> Result<(), Error> {
        self.lease(caller).await.map(drop)
    }

    /// Returns once every instance has ended. Their unanswered calls fail.
    pub async fn stop(&self) {
        self.pool.stop().await;
        self.forget();
    }

    pub fn idle_limit(&self, settings: &Settings) -> Limit {
        let own = self.config.idle_timeout;
        own.unwrap_or_else(|| settings.limit(setting::POOL_IDLE_TIMEOUT))
    }

    /// What it has listed is kept, so that listing does not start it again.
    pub fn stop_if_idle_for(&self, limit: Limit) {
        let state = self.pool.state.lock().unwrap();
        for instance in state.running() {
            if self.pool.wanted.is_empty() && instance.activity.has_been_idle_for(limit) {
                instance.connection.close();
                instance.link.begin_to_stop();
            }
        }
    }

    pub fn status(&self) -> ServerStatus {
        let pool = self.pool.state.lock().unwrap();
        let failure = pool.failure.clone().map(|failure| failure.error);
        let (state, error) = match self.launch().err().or(failure) {
            _ if self.config.disabled => (ServerState::Disabled, None),
            Some(error) => (ServerState::Failed, Some(self.blame(&error))),
            None if pool.running().next().is_none() => (ServerState::Stopped, None),
            None => (ServerState::Running, None),
        };
        ServerStatus {
            name: self.config.name.clone(),
            namespace: self.config.namespace.clone(),
            state,
            pids: pool.running().filter_map(|it| it.link.pid).collect(),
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

    async fn lease(&self, caller: &Caller) -> Result<Lease, Error> {
        let (launch, limit) = (self.launch()?, self.start_limit(caller));
        self.pool.lease(&self.config, launch, caller, limit).await
    }

    fn start_limit(&self, caller: &Caller) -> Limit {
        let own = self.config.start_timeout;
        own.unwrap_or_else(|| caller.settings.limit(setting::POOL_START_TIMEOUT))
    }

    fn call_limit(&self, caller: &Caller) -> Limit {
        let own = self.config.call_timeout;
        own.unwrap_or_else(|| caller.settings.limit(setting::POOL_CALL_TIMEOUT))
    }

    fn list_limit(&self, caller: &Caller) -> Limit {
        let length = |limit: &Limit| limit.duration().unwrap_or(Duration::MAX);
        std::cmp::min_by_key(self.start_limit(caller), self.call_limit(caller), length)
    }
}

/// Starts a watched server again whenever it ends, until it leaves the config.
async fn revive(config: Server, pool: Weak<Pool>, caller: Caller) {
    let (shortest, longest) = REVIVAL_PAUSES;
    let mut pause = shortest;
    while let Some(pool) = pool.upgrade() {
        let (config, began) = (config.clone(), Instant::now());
        let lease = Upstream { config, pool }.lease(&caller).await;
        if let Ok(closed) = lease.map(|lease| lease.instance.connection.closed()) {
            closed.await;
        }
        if began.elapsed() > longest {
            pause = shortest;
        }
        tokio::time::sleep(pause).await;
        pause = longest.min(pause * 2);
    }
}
