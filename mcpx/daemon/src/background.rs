//! The daemon's own tasks: pruning, events about the config, and the history of tools.

use std::sync::Arc;
use std::time::Duration;

use mcpx_config::Launch;
use mcpx_upstream::{Ask, Caller, List, Notice, Upstream};
use mcpx_wire::Object;
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use crate::context::Context;
use crate::daemon::Daemon;
use crate::gateway::Gateway;

const PRUNING_PAUSE: Duration = Duration::from_secs(60);

/// Starts the tasks. `asks` has the questions that belong to no known call.
///
/// Call it before the store is first written to, and before any caller is served.
pub(crate) fn start(daemon: &Arc<Daemon>, mut asks: mpsc::Receiver<Ask>) {
    // Once it is caught, a write past the file size limit fails, and does not end the daemon.
    let _ = signal(SignalKind::from_raw(Signal::XFSZ.as_raw()));
    let daemon = daemon.clone();
    let (mut reloads, mut notices) = (daemon.config.reloads(), daemon.pools.notices());
    let config = daemon.config.current();
    daemon.prune_log(&config.settings);
    let mut known = launches(&config.upstreams);
    tokio::spawn(daemon.jobs.clone().prune_for_ever());
    tokio::spawn(daemon.pools.clone().maintain());
    tokio::spawn(async move {
        let mut pruning = tokio::time::interval(PRUNING_PAUSE);
        loop {
            tokio::select! {
                Ok(()) = reloads.changed() => known = on_reload(&daemon, &known),
                notice = notices.recv() => {
                    if let Ok(Notice::ListChanged { server, list, .. }) = notice {
                        let data = Object::new().with("server", &server);
                        daemon.store.publish("list", data.with("list", list.name()));
                    }
                }
                Some(ask) = asks.recv() => {
                    let settings = || daemon.config.current().settings;
                    daemon.jobs.attribute(ask, settings, daemon.activity.begin());
                }
                _ = pruning.tick() => daemon.prune_log(&daemon.config.current().settings),
            }
        }
    });
}

/// Each namespace with its launch, unless that is disabled or cannot be used.
type Launches = Vec<(String, Option<Launch>)>;

fn launches(upstreams: &[Upstream]) -> Launches {
    let launch = |Upstream { config, .. }: &Upstream| {
        let usable = config.launch.clone().ok().filter(|_| !config.disabled);
        (config.namespace.clone(), usable)
    };
    upstreams.iter().map(launch).collect()
}

/// Asks each new or changed server for its tools, which is what puts them in the history.
fn on_reload(daemon: &Arc<Daemon>, before: &Launches) -> Launches {
    let config = daemon.config.current();
    let caller = Caller::new(config.settings.clone(), None);
    let mut context = Context::new(config, caller, None, daemon.activity.begin());
    context.caller.profiles.all = true;
    daemon.prune_log(&context.caller.settings);
    let now = launches(&context.upstreams);
    let lacks = |all: &Launches, name: &String| !all.iter().any(|(other, _)| other == name);
    let old_names = before.iter().map(|(name, _)| name);
    let removed: Vec<_> = old_names.filter(|name| lacks(&now, name)).collect();
    let fresh = now.iter().filter(|launch| !before.contains(launch));
    let fresh: Vec<_> = fresh.map(|(name, _)| name.clone()).collect();
    let (added, changed): (Vec<_>, Vec<_>) = fresh.iter().partition(|name| lacks(before, name));
    let data = Object::new()
        .with("added", &added)
        .with("changed", &changed)
        .with("removed", &removed);
    daemon.store.publish("config", data);

    for server in &removed {
        daemon.store.saw_tools(server, std::iter::empty());
    }
    let gateway = Gateway::of(daemon.clone(), context, None);
    tokio::spawn(async move {
        let (enabled, catalog) = (gateway.enabled(), gateway.catalog());
        // The daemon's own variables may be another project's, or out of date.
        let wanted = enabled.filter(|Upstream { config, .. }| {
            fresh.contains(&config.namespace) && !config.depends_on_caller
        });
        catalog.gather(List::Tools, wanted.collect()).await;
    });
    now
}
