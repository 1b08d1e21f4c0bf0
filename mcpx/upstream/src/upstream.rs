//! What the rest of the gateway can do with a configured server.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcpx_api::{ServerState, ServerStatus};
use mcpx_client::{Caller, Error, Instance, Item, List, Listed, ServerInfo, fetch_list, in_time};
use mcpx_config::{Launch, Server, setting};
use mcpx_wire::{Effect, Object, Rule, method, rule};
use tokio::time::Instant;

use crate::health::Failure;
use crate::pool::{Lease, Pool, Purpose, Timeouts};
use crate::spec::{InstanceSpec, Key};
use crate::variant::Variant;

/// Hides the tools that a server's `tools` and `excludeTools` leave out.
pub(crate) const TOOL_FILTER: Rule = rule!("tools.filter");

/// The time from which a failure is slow. Listings of all servers skip such a server for a while.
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

    /// One of the server's lists. Starts no server that has given this list before.
    pub async fn list(&self, list: List, caller: &Caller) -> Result<Items, Error> {
        self.require_launch(caller)?;
        let spec = self.spec(caller);
        let listed = match self.known(list, &spec) {
            Some((listed, false)) => listed,
            _ => self.fetch(list, &spec, caller, Listed::is_stale).await?,
        };
        Ok(self.filter(list, &listed.items))
    }

    /// Asks the server for a list, whatever it has listed before.
    pub async fn relist(&self, list: List, caller: &Caller) -> Result<Items, Error> {
        self.require_launch(caller)?;
        let spec = self.spec(caller);
        let listed = self.fetch(list, &spec, caller, |_| true).await?;
        Ok(self.filter(list, &listed.items))
    }

    /// What the caller's instance has listed or, if it has none, what the schema cache holds. With
    /// it comes whether the server should be asked again.
    fn known(&self, list: List, spec: &InstanceSpec) -> Option<(Arc<Listed>, bool)> {
        let instance = self.pool.state().serving(spec).cloned();
        let has_failed = self.variant.health().failure.is_some();
        if let Some(instance) = instance {
            let listed = instance.cache().get(list)?;
            self.cache_list(&instance, list, spec, &listed);
            let is_stale = listed.is_stale();
            return Some((listed, is_stale));
        }
        let listed = self.pool.cached_list(spec, list)?;
        let is_stale = has_failed || (listed.is_data && listed.is_stale());
        Some((listed, is_stale))
    }

    async fn fetch(
        &self,
        list: List,
        spec: &InstanceSpec,
        caller: &Caller,
        is_outdated: fn(&Listed) -> bool,
    ) -> Result<Arc<Listed>, Error> {
        let attempt = async || {
            let (lease, listed) = loop {
                let lease = self.lease(caller, Purpose::Inspect(Some(list))).await?;
                let cache = lease.instance.cache();
                if cache.get(list).is_some_and(|listed| is_outdated(&listed)) {
                    cache.expire(list);
                }
                let listed = self.listed_by(&lease.instance, list, caller).await?;
                if lease.instance.prefers_handshake() && lease.switch_era() {
                    continue;
                }
                // It may have asked meanwhile for the roots of another caller, who started it.
                if lease.instance.roots().serve(&spec.roots) {
                    break (lease, listed);
                }
            };
            if !lease.is_borrowed && self.pool.follow_login(&self.variant) == spec.setup.login {
                self.cache_list(&lease.instance, list, spec, &listed);
            }
            Ok(listed)
        };
        match attempt().await {
            Err(Error::SessionLost) => attempt().await,
            outcome => outcome,
        }
    }

    /// Lists the tools afresh before a call. The server may have been upgraded since they were
    /// cached, and now it runs anyway. One that starts for each call is asked only once by a
    /// daemon.
    pub(crate) async fn renew_cache(&self, instance: &Instance, caller: &Caller) {
        let list = List::Tools;
        if instance.cache().get(list).is_some() {
            return;
        }
        let spec = self.spec(caller);
        // The answer also shows that a request for roots, which comes first, has arrived.
        let asks_for_roots = self.variant.asks_for_roots.load(Ordering::Relaxed);
        let is_due = |cached: Arc<Listed>| cached.is_stored || !matches!(spec.key, Key::Call(_));
        if (asks_for_roots || self.pool.cached_list(&spec, list).is_some_and(is_due))
            && let Ok(listed) = self.listed_by(instance, list, caller).await
        {
            self.cache_list(instance, list, &spec, &listed);
        }
    }

    fn cache_list(&self, from: &Instance, list: List, spec: &InstanceSpec, listed: &Arc<Listed>) {
        let setup = match from.roots().owner() {
            Some(owner) => spec.setup.under(&owner),
            None => Some(spec.setup.clone()),
        };
        let Some(setup) = setup else { return };
        let keep = || spec.variant.schema_cache.keep(&setup, list, listed);
        if let Some(Err(error)) = from.cache().if_shareable(list, listed, keep) {
            let message = format!("its {} were not cached: {error}", list.name());
            self.pool.warn(&message);
        }
    }

    /// An instance's list, fetched only if there is none, however stale.
    pub(crate) async fn listed_by(
        &self,
        instance: &Instance,
        list: List,
        caller: &Caller,
    ) -> Result<Arc<Listed>, Error> {
        let slot = instance.cache().slot(list);
        if let Some(listed) = slot.get() {
            return Ok(listed.clone());
        }
        let fetch = async || {
            let listed = fetch_list(instance, list, caller).await?;
            self.pool.record_tools(list, &listed);
            Ok(Arc::new(listed))
        };
        // A server that never lists anything is as silent as one that never starts.
        let limit = self.timeouts(caller).shorter();
        let fetching = in_time(limit, slot.get_or_try_init(fetch));
        Box::pin(fetching).await.cloned()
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
            (all.clone(), shown.map(|tool| self.marked(tool)).collect())
        });
        shown.clone()
    }

    /// A tool with the annotations that the server's entry gives it.
    fn marked(&self, tool: &Item) -> Item {
        let (mut tool, stated) = (tool.clone(), Effect::of(&tool.definition));
        let effect = self.config.tools.effect(&tool.key, stated);
        if effect != stated {
            effect.annotate(&mut tool.definition);
        }
        tool
    }

    /// The effect of a tool that the server offers. As in `offers`, a stale list will do.
    pub async fn effect(&self, tool: &str, caller: &Caller) -> Result<Effect, Error> {
        let find = |listed: &Listed| {
            let found = listed.items.iter().find(|item| item.key == tool);
            found.map(|item| Effect::of(&item.definition))
        };
        let spec = self.spec(caller);
        let known = self.known(List::Tools, &spec);
        let stated = match known.and_then(|(listed, _)| find(&listed)) {
            None => find(&*self.fetch(List::Tools, &spec, caller, |_| false).await?),
            stated => stated,
        };
        let stated = stated.unwrap_or(Effect::Writes);
        Ok(self.config.tools.effect(tool, stated))
    }

    /// The server's instructions, if it has any and has listed its tools. Starts nothing.
    pub fn instructions(&self, caller: &Caller) -> Option<String> {
        let (listed, _) = self.known(List::Tools, &self.spec(caller))?;
        let instructions = listed.instructions.clone();
        instructions.filter(|text| !text.trim().is_empty())
    }

    /// How much longer the server calls the list that this caller got fresh, and whether it calls
    /// it fit to share. `None` if it gave no hint.
    pub fn freshness(&self, list: List, caller: &Caller) -> Option<(Duration, bool)> {
        self.known(list, &self.spec(caller))?.0.freshness()
    }

    /// As `list`, but gives a recent slow failure without trying again.
    pub async fn list_unless_failing(&self, list: List, caller: &Caller) -> Result<Items, Error> {
        let limit_behind = |error: &Error| match error {
            Error::StartTimeout(_) => self.timeouts(caller).start,
            _ => self.timeouts(caller).shorter(),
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
            !matches!(error, Error::Busy(_))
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
        let spec = self.spec(caller);
        let is_outdated: fn(&Listed) -> bool = match self.known(list, &spec) {
            Some((listed, _)) if has(&listed) => return Ok(true),
            Some(_) => |_| true,
            None => |_| false,
        };
        let listed = self.fetch(list, &spec, caller, is_outdated).await?;
        Ok(has(&listed))
    }

    /// Forgets what the server has listed, and that it has failed.
    pub fn forget(&self) {
        self.pool.forget();
    }

    pub async fn server_info(&self, caller: &Caller) -> Result<ServerInfo, Error> {
        let lease = self.lease(caller, Purpose::Inspect(None)).await?;
        Ok(lease.instance.server_info.clone())
    }

    /// Tells the server that this caller's roots have changed.
    pub fn roots_changed(&self, caller: &Caller) {
        let spec = self.spec(caller);
        let instance = self.pool.state().serving(&spec).cloned();
        if let Some(Instance { connection, .. }) = instance.as_deref() {
            let roots: Object = connection.context.declared.get("roots").unwrap_or_default();
            if !roots.is_empty() && method::ROOTS_CHANGED.is_in(connection.revision()) {
                connection.notify(&method::ROOTS_CHANGED, Object::new());
            }
        }
    }

    pub async fn start(&self, caller: &Caller) -> Result<(), Error> {
        self.lease(caller, Purpose::Inspect(None)).await.map(drop)
    }

    /// Returns once every instance has ended. Their unanswered calls fail.
    pub async fn stop(&self) {
        self.pool.stop().await;
        self.forget();
    }

    /// The namespace under which its instances speak: for an alias, another server's.
    pub fn pool_namespace(&self) -> &str {
        &self.pool.namespace
    }

    pub fn status(&self) -> ServerStatus {
        self.pool.follow_login(&self.variant);
        let pool = self.pool.state();
        let instances = pool.instances();
        let failure = self.variant.health().failure.clone();
        let (state, error) = match self.launch().err().or(failure.map(|last| last.error)) {
            _ if self.config.disabled => (ServerState::Disabled, None),
            Some(error) => (ServerState::Failed, Some(self.describe_error(&error))),
            None if instances.is_empty() => (ServerState::Stopped, None),
            None => (ServerState::Running, None),
        };
        let pids = instances.iter().filter_map(|instance| instance.pid);
        ServerStatus {
            name: self.config.name.clone(),
            namespace: self.config.namespace.clone(),
            state,
            pids: pids.collect(),
            instances,
            waiting: pool.waiting(),
            kind: self.config.declared.map(|kind| kind.name().to_owned()),
            command: self.config.written.clone(),
            file: self.config.file.display().to_string(),
            error,
        }
    }

    /// An error as a whole sentence.
    pub fn describe_error(&self, error: &Error) -> String {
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
        match (self.launch(), &self.config.missing_variable) {
            (Err(Error::Config(cause)), Some(name)) if !self.config.disabled => {
                let remedy = caller.how_to_set(name);
                Err(Error::Config(format!("{cause}; {remedy}")))
            }
            (launch, _) => launch,
        }
    }

    pub(crate) fn spec(&self, caller: &Caller) -> InstanceSpec {
        self.pool.spec(&self.variant, caller)
    }

    pub(crate) async fn lease(&self, caller: &Caller, purpose: Purpose) -> Result<Lease, Error> {
        self.require_launch(caller)?;
        let (pool, timeouts) = (&self.pool, self.timeouts(caller));
        pool.lease(&self.variant, caller, purpose, timeouts).await
    }

    pub(crate) fn timeouts(&self, caller: &Caller) -> Timeouts {
        let limit = |own: Option<_>, setting| own.unwrap_or_else(|| caller.settings.get(setting));
        Timeouts {
            start: limit(self.config.start_timeout, setting::POOL_START_TIMEOUT),
            call: limit(self.config.call_timeout, setting::POOL_CALL_TIMEOUT),
        }
    }
}
