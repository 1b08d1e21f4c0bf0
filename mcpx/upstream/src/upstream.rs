//! What the rest of the gateway can do with a configured server.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use mcpx_api::{ServerState, ServerStatus};
use mcpx_config::{Launch, Server, setting};
use mcpx_wire::{Object, Rule, method};

use crate::instance::Instance;
use crate::listing::{self, Listed};
use crate::need::{Key, Need};
use crate::pool::{Failure, Lease, Patience, Pool, Purpose, Variant};
use crate::{Caller, Error, Introduction, Item, List, in_time};

/// Hides the tools that a server's `tools` and `excludeTools` leave out.
pub(crate) const TOOL_FILTER: Rule = Rule("tools.filter");

/// Listings of all servers pass over one that timed out, or took this long to fail, for a while.
/// Otherwise it would make each of them wait.
const SLOW_FAILURE: Duration = Duration::from_secs(1);
const PASS_OVER_FOR: Duration = Duration::from_secs(60);

type Items = Arc<[Item]>;

/// A configured server, and the way to reach it.
pub struct Upstream {
    pub config: Server,
    pub(crate) pool: Arc<Pool>,
    pub(crate) variant: Arc<Variant>,
    /// The last list of tools, and what the filter left of it.
    filtered: Mutex<Option<(Items, Items)>>,
}

impl Upstream {
    pub(crate) fn new(config: Server, pool: Arc<Pool>) -> Self {
        Self {
            variant: pool.variant(&config),
            config,
            pool,
            filtered: Mutex::default(),
        }
    }

    /// Starts no server that has given this list before.
    pub async fn list(&self, list: List, caller: &Caller) -> Result<Arc<[Item]>, Error> {
        self.require_launch(caller)?;
        let need = self.need(caller);
        let listed = match self.known(list, &need) {
            Some((listed, false)) => listed,
            _ => self.fetch(list, &need, caller, Listed::is_stale).await?,
        };
        Ok(self.filter(list, &listed.items))
    }

    /// Asks the server, whatever it has listed before.
    pub async fn relist(&self, list: List, caller: &Caller) -> Result<Arc<[Item]>, Error> {
        self.require_launch(caller)?;
        let need = self.need(caller);
        let listed = self.fetch(list, &need, caller, |_| true).await?;
        Ok(self.filter(list, &listed.items))
    }

    /// What the caller's instance has listed or, if it has none, what the schema cache holds. With
    /// it comes whether the server should be asked again.
    fn known(&self, list: List, need: &Need) -> Option<(Arc<Listed>, bool)> {
        let instance = self.pool.state().serving(need).cloned();
        let has_failed = self.variant.health().failure.is_some();
        if let Some(instance) = instance {
            let listed = instance.connection.around.cache.get(list)?;
            self.shelve(&instance, list, need, &listed);
            let is_stale = listed.is_stale();
            return Some((listed, is_stale));
        }
        let listed = self.pool.shelved(need, list)?;
        let is_stale = has_failed || (listed.is_data && listed.is_stale());
        Some((listed, is_stale))
    }

    async fn fetch(
        &self,
        list: List,
        need: &Need,
        caller: &Caller,
        is_outdated: fn(&Listed) -> bool,
    ) -> Result<Arc<Listed>, Error> {
        let attempt = async || {
            let (lease, listed) = loop {
                let lease = self.lease(caller, Purpose::Browse(Some(list))).await?;
                let around = &lease.instance.connection.around;
                if around
                    .cache
                    .get(list)
                    .is_some_and(|listed| is_outdated(&listed))
                {
                    around.cache.expire(list);
                }
                let listed = self.listed_by(&lease.instance, list, caller).await?;
                // It may have asked meanwhile for the roots of another caller, who started it.
                if around.roots.serve(&need.roots) {
                    break (lease, listed);
                }
            };
            if !lease.is_borrowed && self.pool.follow_login(&self.variant) == need.setup.login {
                self.shelve(&lease.instance, list, need, &listed);
            }
            Ok(listed)
        };
        match attempt().await {
            Err(Error::SessionLost) => attempt().await,
            outcome => outcome,
        }
    }

    /// The server may have been upgraded since its tools were cached, and now it runs anyway. One
    /// that starts for each call is asked only once by a daemon.
    pub(crate) async fn renew_cache(&self, instance: &Instance, caller: &Caller) {
        let list = List::Tools;
        if instance.connection.around.cache.get(list).is_some() {
            return;
        }
        let need = self.need(caller);
        // The answer also shows that a request for roots, which comes first, has arrived.
        let asks_for_roots = self.variant.asks_for_roots.load(Ordering::Relaxed);
        let is_due = |cached: Arc<Listed>| cached.is_stored || !matches!(need.key, Key::Call(_));
        if (asks_for_roots || self.pool.shelved(&need, list).is_some_and(is_due))
            && let Ok(listed) = self.listed_by(instance, list, caller).await
        {
            self.shelve(instance, list, &need, &listed);
        }
    }

    fn shelve(&self, instance: &Instance, list: List, need: &Need, listed: &Arc<Listed>) {
        let cache = &instance.connection.around.cache;
        let setup = match instance.connection.around.roots.owner() {
            Some(owner) => need.setup.under(&owner),
            None => Some(need.setup.clone()),
        };
        if let Some(Err(error)) = setup.map(|setup| cache.shelve(list, &setup, listed)) {
            let member = list.member();
            (self.pool).warn(&format!("its {member} were not cached: {error}"));
        }
    }

    /// Fetches the list only if there is none, however stale.
    pub(crate) async fn listed_by(
        &self,
        instance: &Instance,
        list: List,
        caller: &Caller,
    ) -> Result<Arc<Listed>, Error> {
        let slot = instance.connection.around.cache.slot(list);
        if let Some(listed) = slot.get() {
            return Ok(listed.clone());
        }
        let fetch = async || listing::fetch(instance, list, caller).await.map(Arc::new);
        // A server that never lists anything is as silent as one that never starts.
        let limit = self.patience(caller).shorter();
        (Box::pin(in_time(limit, slot.get_or_try_init(fetch))).await).cloned()
    }

    pub(crate) fn hides(&self, list: List, key: &str) -> bool {
        list == List::Tools && TOOL_FILTER.refuses(!self.config.tools.allow(key))
    }

    fn filter(&self, list: List, all: &Items) -> Items {
        if list != List::Tools || self.config.tools.is_empty() {
            return all.clone();
        }
        let mut filtered = self.filtered.lock().unwrap();
        filtered.take_if(|(source, _)| !Arc::ptr_eq(source, all));
        let (_, shown) = filtered.get_or_insert_with(|| {
            let shown = all.iter().filter(|item| !self.hides(list, &item.key));
            let shown = shown.filter_map(|item| Item::new(list, item.definition.clone()));
            (all.clone(), shown.collect())
        });
        shown.clone()
    }

    /// How much longer the server calls the list that this caller got fresh, and whether it calls
    /// it fit to share. `None` if it gave no hint.
    pub fn freshness(&self, list: List, caller: &Caller) -> Option<(Duration, bool)> {
        self.known(list, &self.need(caller))?.0.freshness()
    }

    /// As `list`, but gives a recent slow failure without trying again.
    pub async fn list_unless_failing(
        &self,
        list: List,
        caller: &Caller,
    ) -> Result<Arc<[Item]>, Error> {
        let limit_behind = |error: &Error| match error {
            Error::SlowStart(_) => self.patience(caller).start,
            _ => self.patience(caller).shorter(),
        };
        self.pool.follow_login(&self.variant);
        let recent = self.variant.health().slow_failures[list as usize].clone();
        if let Some(failure) = recent
            && failure.when.elapsed() < PASS_OVER_FOR
            && failure.holds_for(limit_behind(&failure.error))
        {
            return Err(failure.error);
        }
        let began = Instant::now();
        let listed = self.list(list, caller).await;
        // A full pool fails only the callers that have no instance.
        let is_slow = |error: &&Error| {
            !matches!(error, Error::Crowded(_))
                && (error.is_timeout() || began.elapsed() >= SLOW_FAILURE)
        };
        let slow = listed.as_ref().err().filter(is_slow);
        self.variant.health().slow_failures[list as usize] =
            slow.map(|error| Failure::new(error, limit_behind(error)));
        listed
    }

    /// Whether the list has this item. One that is missing is looked for afresh, since a server
    /// may add it without saying so.
    pub async fn offers(&self, list: List, key: &str, caller: &Caller) -> Result<bool, Error> {
        self.require_launch(caller)?;
        if self.hides(list, key) {
            return Ok(false);
        }
        let has = |listed: &Listed| listed.items.iter().any(|item| item.key == key);
        let need = self.need(caller);
        let is_outdated: fn(&Listed) -> bool = match self.known(list, &need) {
            Some((listed, _)) if has(&listed) => return Ok(true),
            Some(_) => |_| true,
            None => |_| false,
        };
        let listed = self.fetch(list, &need, caller, is_outdated).await?;
        Ok(has(&listed))
    }

    /// Forgets what the server has listed, and that it has failed.
    pub fn forget(&self) {
        self.pool.forget();
    }

    pub async fn introduction(&self, caller: &Caller) -> Result<Introduction, Error> {
        let lease = self.lease(caller, Purpose::Browse(None)).await?;
        Ok(lease.instance.introduction.clone())
    }

    /// Tells the server that this caller's roots have changed.
    pub fn roots_changed(&self, caller: &Caller) {
        let need = self.need(caller);
        let instance = self.pool.state().serving(&need).cloned();
        if let Some(Instance { connection, .. }) = instance.as_deref() {
            let roots: Object = connection.around.declared.get("roots").unwrap_or_default();
            if !roots.is_empty() && method::ROOTS_CHANGED.is_in(connection.revision()) {
                connection.notify(&method::ROOTS_CHANGED, Object::new());
            }
        }
    }

    pub async fn start(&self, caller: &Caller) -> Result<(), Error> {
        self.lease(caller, Purpose::Browse(None)).await.map(drop)
    }

    /// Returns once every instance has ended. Their unanswered calls fail.
    pub async fn stop(&self) {
        self.pool.stop().await;
        self.forget();
    }

    /// The namespace under which its instances speak: for an alias, another server's.
    pub fn speaks_as(&self) -> &str {
        &self.pool.namespace
    }

    pub fn status(&self) -> ServerStatus {
        self.pool.follow_login(&self.variant);
        let pool = self.pool.state();
        let instances = pool.instances();
        let failure = self
            .variant
            .health()
            .failure
            .clone()
            .map(|failure| failure.error);
        let (state, error) = match self.launch().err().or(failure) {
            _ if self.config.disabled => (ServerState::Disabled, None),
            Some(error) => (ServerState::Failed, Some(self.blame(&error))),
            None if instances.is_empty() => (ServerState::Stopped, None),
            None => (ServerState::Running, None),
        };
        ServerStatus {
            name: self.config.name.clone(),
            namespace: self.config.namespace.clone(),
            state,
            pids: instances.iter().filter_map(|it| it.pid).collect(),
            instances,
            waiting: pool.waiting(),
            kind: self.config.declared.map(|it| it.name().to_owned()),
            command: self.config.written.clone(),
            file: self.config.file.display().to_string(),
            error,
        }
    }

    /// An error as a whole sentence.
    pub fn blame(&self, error: &Error) -> String {
        format!("server `{}` {error}", self.config.name)
    }

    pub(crate) fn launch(&self) -> Result<&Launch, Error> {
        match &self.config.launch {
            _ if self.config.disabled => Err(Error::Config("it is disabled".to_owned())),
            Ok(launch) => Ok(launch),
            Err(cause) => Err(Error::Config(cause.to_string())),
        }
    }

    /// As `launch`, with the remedy for this caller if it lacks a variable.
    pub(crate) fn require_launch(&self, caller: &Caller) -> Result<&Launch, Error> {
        self.launch()
            .map_err(|error| match (error, &self.config.missing_variable) {
                (Error::Config(cause), Some(name)) if !self.config.disabled => {
                    Error::Config(format!("{cause}; {}", caller.how_to_set(name)))
                }
                (error, _) => error,
            })
    }

    pub(crate) fn need(&self, caller: &Caller) -> Need {
        self.pool.need(&self.variant, caller)
    }

    pub(crate) async fn lease(&self, caller: &Caller, purpose: Purpose) -> Result<Lease, Error> {
        self.require_launch(caller)?;
        (self
            .pool
            .lease(&self.variant, caller, purpose, self.patience(caller)))
        .await
    }

    pub(crate) fn patience(&self, caller: &Caller) -> Patience {
        let limit = |own: Option<_>, setting| own.unwrap_or_else(|| caller.settings.get(setting));
        Patience {
            start: limit(self.config.start_timeout, setting::POOL_START_TIMEOUT),
            call: limit(self.config.call_timeout, setting::POOL_CALL_TIMEOUT),
        }
    }
}
