//! The instances of one server: who has which, and under what limits.

mod lease;
mod maintenance;
mod member;
mod observer;
mod queue;
mod start;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use mcpx_client::{Caller, Instance, List, Listed, SessionKey, WatchedUris};
use mcpx_config::{PoolScope, Server, Settings, Timeout, setting};
use mcpx_oauth::{Authorizer, LoginId};
use mcpx_wire::{Rule, rule};
use tokio::sync::watch;

use self::member::{InstanceId, Member};
use self::queue::Waiter;
use crate::shared::{Notice, Shared};
use crate::spec::{InstanceSpec, Key};
use crate::variant::Variant;

pub(crate) use self::lease::{Lease, Timeouts};
pub(crate) use self::queue::Purpose;

/// Gives callers whose variables make another launch instances of their own.
pub(crate) const OWN_LAUNCH: Rule = rule!("env.own-instance");

/// The instances of one server, and the callers that wait for one.
pub(crate) struct Pool {
    shared: Arc<Shared>,
    /// The namespace of the server that owns it, whose aliases have others.
    pub(crate) namespace: String,
    /// The launch with the daemon's own variables, which `min` starts.
    own: Arc<Variant>,
    variants: Mutex<Vec<Weak<Variant>>>,
    state: Mutex<State>,
    /// A signal of any change that may let a waiter go on.
    changed: watch::Sender<()>,
}

/// The server's entry, and the settings where that is silent.
struct Policy {
    config: Server,
    settings: Settings,
    scope: PoolScope,
    is_exclusive: bool,
    max: usize,
    min: usize,
    idle_timeout: Timeout,
    lease_ttl: Timeout,
}

pub(crate) struct State {
    policy: Arc<Policy>,
    /// Whether the config has another pool in its place, or none.
    is_superseded: bool,
    members: Vec<Member>,
    /// The waiters, the oldest first.
    queue: Vec<Waiter>,
    last_id: u64,
    /// What the next instance of a key is to subscribe to before it takes a call.
    watched: HashMap<(Key, u64), WatchedUris>,
}

impl Policy {
    fn of(config: &Server, settings: &Settings) -> Arc<Self> {
        let by_default = || settings.get(setting::POOL_IDLE_TIMEOUT);
        Arc::new(Self {
            scope: config.pooling.scope(settings),
            is_exclusive: config.pooling.is_exclusive(settings),
            max: config.pooling.max(settings),
            min: config.pooling.min(settings),
            idle_timeout: config.idle_timeout.unwrap_or_else(by_default),
            lease_ttl: settings.get(setting::DAEMON_LEASE_TTL),
            config: config.clone(),
            settings: settings.clone(),
        })
    }
}

impl State {
    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn member(&mut self, id: InstanceId) -> Option<&mut Member> {
        self.members.iter_mut().find(|member| member.id == id)
    }

    /// Has these members stop as their calls end, and counts those that were still in service.
    fn drain(&mut self, is_chosen: impl Fn(&Member) -> bool) -> usize {
        let mut count = 0;
        for member in self.members.iter_mut().filter(|member| is_chosen(member)) {
            count += usize::from(member.is_kept());
            member.is_draining = true;
        }
        count
    }

    /// The running instance that is this caller's.
    pub(crate) fn serving(&self, spec: &InstanceSpec) -> Option<&Arc<Instance>> {
        self.own(spec)?.serving()
    }

    fn own(&self, spec: &InstanceSpec) -> Option<&Member> {
        let members = self.members.iter();
        let own =
            members.filter(|member| member.key.as_ref() == Some(&spec.key) && member.suits(spec));
        own.min_by_key(|member| member.setup != spec.setup)
    }

    pub(crate) fn instances(&self) -> Vec<mcpx_api::InstanceStatus> {
        self.members.iter().filter_map(Member::status).collect()
    }

    pub(crate) fn waiting(&self) -> usize {
        self.queue.len()
    }
}

impl Pool {
    pub(crate) fn new(shared: &Arc<Shared>, config: &Server, replaced: Option<&Self>) -> Self {
        let watched = replaced.map(|old| old.state().watched.clone());
        let own = Variant::new(shared, config);
        Self {
            variants: Mutex::new(vec![Arc::downgrade(&own)]),
            own,
            shared: shared.clone(),
            namespace: config.namespace.clone(),
            state: Mutex::new(State {
                policy: Policy::of(config, &Settings::default()),
                is_superseded: false,
                members: Vec::new(),
                queue: Vec::new(),
                last_id: 0,
                watched: watched.unwrap_or_default(),
            }),
            changed: watch::Sender::new(()),
        }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The variant for an entry as some caller reads it.
    pub(crate) fn variant(&self, config: &Server) -> Arc<Variant> {
        let mut known = self.variants.lock().unwrap();
        known.retain(|variant| variant.strong_count() > 0);
        let mut live = known.iter().filter_map(Weak::upgrade);
        let same = live.find(|known| !OWN_LAUNCH.refuses(known.config.launch != config.launch));
        same.unwrap_or_else(|| {
            let variant = Variant::new(&self.shared, config);
            known.push(Arc::downgrade(&variant));
            variant
        })
    }

    pub(crate) fn spec(&self, variant: &Arc<Variant>, caller: &Caller) -> InstanceSpec {
        let (login, scope) = (self.follow_login(variant), self.state().policy.scope);
        InstanceSpec::of(variant, scope, caller, login)
    }

    /// The current login. Another process may have changed it, so it is checked at each use, to
    /// keep one login's instances and lists from whoever comes after it.
    pub(crate) fn follow_login(&self, variant: &Arc<Variant>) -> Option<LoginId> {
        let Some(Ok(Authorizer::OAuth(account))) = &variant.authorizer else {
            return None;
        };
        let mut known = variant.login.lock().unwrap();
        let login = account.login();
        let before = known.replace(login.clone());
        if before.is_some_and(|before| before != login) {
            let server = &self.namespace;
            tracing::debug!(server, "the login changed, so its instances drain");
            self.change(|state| state.drain(|member| Arc::ptr_eq(&member.variant, variant)));
            self.forget_of(variant);
            for list in [List::Tools, List::Prompts, List::Resources] {
                self.shared
                    .announce(server, |server| Notice::ListChanged { server, list });
            }
        }
        login
    }

    /// Adds a list of tools to the log's history of schemas.
    pub(crate) fn record_tools(&self, list: List, listed: &Listed) {
        if list == List::Tools {
            let items = listed.items.iter();
            let tools = items.map(|tool| (&*tool.key, &tool.definition));
            self.shared.store.saw_tools(&self.namespace, tools);
        }
    }

    /// The list that the schema cache holds for this caller.
    pub(crate) fn cached_list(&self, spec: &InstanceSpec, list: List) -> Option<Arc<Listed>> {
        // The history of schemas may not have what the disk has.
        let on_read = |listed: &Listed| self.record_tools(list, listed);
        let get = |setup: &_| spec.variant.schema_cache.get(setup, list, on_read);
        get(&spec.setup).or_else(|| get(&spec.setup.under(&spec.roots)?))
    }

    pub(crate) fn warn(&self, message: &str) {
        self.shared.store.warn(Some(&self.namespace), message);
    }

    /// Makes a change, stops the instances that it leaves with no use, and tells the waiters.
    fn change<T>(&self, edit: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state();
        let outcome = edit(&mut state);
        let scope = state.policy.scope;
        for member in &mut state.members {
            member.stop_if_done(scope);
        }
        let _ = self.changed.send(());
        outcome
    }

    async fn until(&self, mut holds: impl FnMut(&mut State) -> bool) {
        let mut changes = self.changed.subscribe();
        while !holds(&mut self.state()) {
            let _ = changes.changed().await;
        }
    }

    pub(crate) fn apply_config(&self, config: &Server, settings: &Settings) {
        let policy = Policy::of(config, settings);
        self.change(|state| (state.policy, state.is_superseded) = (policy, false));
    }

    /// Drains the instances, once only, since a request that began under the old config may yet
    /// start an instance.
    pub(crate) fn supersede(&self) {
        self.change(|state| {
            if !std::mem::replace(&mut state.is_superseded, true) {
                state.drain(|_| true);
            }
        });
    }

    pub(crate) fn is_superseded(&self) -> bool {
        self.state().is_superseded
    }

    /// Has the session's instances stop as their calls end, and counts them.
    pub(crate) fn release(&self, session: &SessionKey) -> usize {
        self.change(|state| state.drain(|member| member.is_of(session)))
    }

    pub(crate) async fn until_released(&self, session: &SessionKey) {
        let is_going = |member: &Member| member.is_of(session) && member.is_ending();
        self.until(|state| !state.members.iter().any(is_going))
            .await;
    }

    /// Returns once every instance has ended, including those that are starting now.
    pub(crate) async fn stop(&self) {
        let last = InstanceId(self.state().last_id);
        let have_ended = |state: &mut State| {
            for member in state.members.iter_mut().filter(|member| member.id <= last) {
                member.cancel_start.cancel();
                member.stop("asked to");
            }
            state.members.iter().all(|member| member.id > last)
        };
        self.until(have_ended).await;
    }

    pub(crate) fn forget(&self) {
        let variants = self.variants.lock().unwrap().clone();
        for variant in variants.iter().filter_map(Weak::upgrade) {
            self.forget_of(&variant);
        }
    }

    fn forget_of(&self, variant: &Arc<Variant>) {
        self.change(|state| {
            let is_own = |member: &&Member| Arc::ptr_eq(&member.variant, variant);
            let own = state.members.iter().filter(is_own);
            for list in List::ALL {
                own.clone().for_each(|member| member.cache.expire(list));
                variant.schema_cache.forget(list);
            }
            *variant.health() = Default::default();
        });
    }
}
