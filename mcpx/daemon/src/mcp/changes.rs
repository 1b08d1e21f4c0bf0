//! Changes to lists and resources, as one caller's surface shows them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, Mutex};

use mcpx_config::Server;
use mcpx_upstream::{Busy, List, Notice, Upstream, Watch};
use mcpx_wire::{Method, Object, RpcError, Rule, method, rule};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, watch};

use super::surface::{Kind, Surface};
use crate::daemon::Daemon;
use crate::failure::Failure;
use crate::gateway::{Gateway, Suspended};

/// Refuses a caller more subscriptions to resources than the limit.
pub(super) const SUBSCRIPTION_LIMIT: Rule = rule!("mcp.subscription-limit");
const MAX_SUBSCRIPTIONS: usize = 1000;

/// A notification's method and parameters.
type Change = (&'static Method, Object);

pub(super) fn check_subscriptions(count: usize) -> Result<(), Failure> {
    if SUBSCRIPTION_LIMIT.refuses(count > MAX_SUBSCRIPTIONS) {
        let cause = format!("a caller may subscribe to {MAX_SUBSCRIPTIONS} resources");
        return Err(Failure::invalid(cause));
    }
    Ok(())
}

struct Subscription {
    namespace: String,
    own_uri: String,
    /// `None` while the config has no such server, or that refuses.
    watch: Option<Watch>,
}

#[derive(Default)]
pub(super) struct Subscriptions(Mutex<State>);

#[derive(Default)]
struct State {
    /// The resources that a caller has subscribed to, by the URIs that it used.
    by_uri: BTreeMap<String, Subscription>,
    /// The daemon, once for each `Changes` that reports on these resources.
    listeners: Vec<Arc<Daemon>>,
    /// A daemon that someone waits to hear from is not idle. A caller without a stream may be gone.
    busy: Option<Busy>,
}

impl Subscriptions {
    pub(super) async fn add(&self, surface: &Surface<'_>, uri: &str) -> Result<(), RpcError> {
        let check = |state: &State| {
            check_subscriptions(state.by_uri.len() + usize::from(!state.by_uri.contains_key(uri)))
        };
        check(&self.0.lock().unwrap())?;
        let subscription = subscribe(surface, uri).await?;
        // Others may have been added meanwhile.
        self.edit(|state| {
            check(state)?;
            state.by_uri.insert(uri.to_owned(), subscription);
            Ok(())
        })
    }

    /// Subscribes again. A failed subscription is kept for the next config, and a removed one is not.
    async fn renew(&self, surface: &Surface<'_>, uri: &str) {
        let renewed = subscribe(surface, uri).await;
        self.edit(|state| match (state.by_uri.get_mut(uri), renewed) {
            (Some(held), Ok(renewed)) => *held = renewed,
            (Some(held), Err(_)) => held.watch = None,
            (None, _) => {}
        });
    }

    pub(super) fn remove(&self, uri: &str) {
        self.edit(|state| state.by_uri.remove(uri));
    }

    pub(super) fn clear(&self) {
        self.edit(|state| state.by_uri.clear());
    }

    fn edit<T>(&self, edit: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.0.lock().unwrap();
        let edited = edit(&mut state);
        let daemon = state.listeners.last().filter(|_| !state.by_uri.is_empty());
        state.busy = daemon.map(|daemon| daemon.activity.begin());
        edited
    }

    pub(super) fn uris(&self) -> Vec<String> {
        self.0.lock().unwrap().by_uri.keys().cloned().collect()
    }

    /// The caller's names for a server's URI, if it subscribed to that or to what holds it.
    fn names_for(&self, namespace: &str, updated: &str) -> BTreeSet<String> {
        let state = self.0.lock().unwrap();
        let names = state.by_uri.iter().filter_map(|(uri, held)| {
            let rest = updated.strip_prefix(&held.own_uri)?;
            let is_part =
                rest.is_empty() || rest.starts_with(['/', '#', '?']) || uri.ends_with('/');
            (held.watch.is_some() && held.namespace == namespace && is_part)
                .then(|| format!("{uri}{rest}"))
        });
        names.collect()
    }
}

async fn subscribe(surface: &Surface<'_>, uri: &str) -> Result<Subscription, RpcError> {
    let (upstream, own_uri) = surface.resource(uri).await?;
    let uris = [own_uri.clone()];
    let watch = upstream.watch(&uris, &surface.gateway.caller).await;
    Ok(Subscription {
        watch: Some(watch.map_err(Failure::of(upstream))?),
        namespace: upstream.config.namespace.clone(),
        own_uri,
    })
}

/// What a surface is made of. Its lists can differ only if this does, or a server says so.
#[derive(PartialEq)]
struct Composition {
    kind: Option<Kind>,
    servers: Vec<Entry>,
}

/// A server's entry in the config. Two are equal if they give the same lists from the same pool.
struct Entry(Server);

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        fn key(server: &Server) -> impl PartialEq {
            let names = (&server.name, &server.namespace, &server.shares_with);
            let launch = (&server.launch, &server.definition, server.protocol);
            let place = (server.has_cwd, server.has_roots, server.pooling);
            (names, launch, place, &server.tools, server.disabled)
        }
        key(&self.0) == key(&other.0)
    }
}

impl Composition {
    /// There is no surface while pass-through names an unknown server.
    fn of(surface: Option<&Surface<'_>>) -> Self {
        let entry = |upstream: &&Upstream| Entry(upstream.config.clone());
        let upstreams = surface.iter().flat_map(|surface| &surface.upstreams);
        Self {
            kind: surface.map(|surface| surface.kind),
            servers: upstreams.map(entry).collect(),
        }
    }

    fn has_server_tools(&self) -> bool {
        self.kind != Some(Kind::CodeMode)
    }
}

/// The changes that one caller is due. It holds no `Gateway`, which would keep an old config alive.
pub(super) struct Changes {
    caller: Suspended,
    subscriptions: Arc<Subscriptions>,
    notices: broadcast::Receiver<Notice>,
    reloads: watch::Receiver<()>,
    composition: Composition,
    due: VecDeque<Change>,
}

impl Drop for Changes {
    fn drop(&mut self) {
        self.subscriptions.edit(|state| state.listeners.pop());
    }
}

impl Changes {
    /// Starts to watch. No change is missed from the time that this returns.
    pub(super) fn watch(gateway: &Gateway, subscriptions: Arc<Subscriptions>) -> Self {
        subscriptions.edit(|state| state.listeners.push(gateway.daemon.clone()));
        let mut changes = Self {
            caller: gateway.suspend(),
            subscriptions,
            notices: gateway.daemon.pools.notices(),
            reloads: gateway.daemon.config.reloads(),
            composition: Composition::of(Surface::of(gateway).ok().as_ref()),
            due: VecDeque::new(),
        };
        // The config may have changed since the request began.
        changes.reloads.mark_changed();
        changes
    }

    /// The next change. Dropping the future may cut short the renewal of subscriptions.
    pub(super) async fn next(&mut self) -> Change {
        loop {
            if let Some(change) = self.due.pop_front() {
                return change;
            }
            tokio::select! {
                biased;
                Ok(()) = self.reloads.changed() => self.reload().await,
                notice = self.notices.recv() => match notice {
                    Ok(notice) => self.on_event(notice),
                    Err(RecvError::Lagged(_)) => self.assume_all_changed(),
                    Err(RecvError::Closed) => std::future::pending().await,
                },
            }
        }
    }

    /// Reports everything as changed, for when notices may have been missed.
    pub(super) fn assume_all_changed(&mut self) {
        self.lists_changed(self.composition.has_server_tools());
        let updated = |uri| (&method::RESOURCE_UPDATED, Object::new().with("uri", &uri));
        let uris = self.subscriptions.uris();
        self.due.extend(uris.into_iter().map(updated));
    }

    fn lists_changed(&mut self, with_tools: bool) {
        let tools = with_tools.then_some(&method::TOOLS_CHANGED);
        let others = [&method::PROMPTS_CHANGED, &method::RESOURCES_CHANGED];
        let methods = tools.into_iter().chain(others);
        self.due.extend(methods.map(|list| (list, Object::new())));
    }

    fn on_event(&mut self, notice: Notice) {
        match notice {
            Notice::ListChanged { server, list } => {
                let method = match list {
                    List::Tools if self.composition.has_server_tools() => &method::TOOLS_CHANGED,
                    List::Prompts => &method::PROMPTS_CHANGED,
                    List::Resources => &method::RESOURCES_CHANGED,
                    // Templates change only together with resources.
                    List::Tools | List::Templates => return,
                };
                let mut servers = self.composition.servers.iter();
                let is_shown = servers.any(|Entry(own)| own.namespace == server);
                self.due.extend(is_shown.then(|| (method, Object::new())));
            }
            Notice::ResourceUpdated { server, params } => {
                let updated = params.text("uri").unwrap_or_default();
                for uri in self.subscriptions.names_for(&server, &updated) {
                    let params = params.clone().with("uri", &uri);
                    self.due.push_back((&method::RESOURCE_UPDATED, params));
                }
            }
        }
    }

    async fn reload(&mut self) {
        let gateway = self.caller.resume();
        let surface = Surface::of(&gateway).ok();
        let before = std::mem::replace(&mut self.composition, Composition::of(surface.as_ref()));
        if before == self.composition {
            return;
        }
        self.lists_changed(before.has_server_tools() || self.composition.has_server_tools());
        // A server whose entry has changed is a new one, which knows of no subscription.
        for uri in self.subscriptions.uris() {
            let Some(surface) = &surface else { break };
            self.subscriptions.renew(surface, &uri).await;
        }
    }
}
