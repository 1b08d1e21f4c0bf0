//! What the daemon does so that it can be observed: spans, events, pruning and schema history.

use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use mcpx_api::TRACE_HEADER;
use mcpx_config::{Launch, Settings, setting};
use mcpx_store::{NewRecord, Retention, Span};
use mcpx_upstream::{List, Notice, Upstream};
use mcpx_wire::Object;
use percent_encoding::percent_decode_str;
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

use crate::context::Context;
use crate::http::header;
use crate::server::Daemon;

const PRUNING_PAUSE: Duration = Duration::from_secs(60);

/// Where a request takes up from.
#[derive(Clone, Default)]
pub(crate) struct Lineage {
    /// The trace that whatever it logs is a part of.
    pub(crate) parent: Option<String>,
    pub(crate) last_event: Option<String>,
}

impl Lineage {
    pub(crate) fn of(headers: &HeaderMap) -> Self {
        let given = |name: &str| header(headers, name).filter(|text| !text.is_empty());
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        Self {
            parent: given(TRACE_HEADER).map(decode),
            last_event: given("last-event-id").map(str::to_owned),
        }
    }
}

impl Context {
    /// Logs something that this caller does, as cancelled unless the span is given an end. To make
    /// it the parent of later calls, put its trace in their context's `lineage.parent`.
    pub(crate) fn span(&self, kind: &'static str, server: Option<&str>, name: &str) -> Span {
        self.daemon.store.span(NewRecord {
            kind,
            server: server.map(str::to_owned),
            name: Some(name.to_owned()),
            failure: Some("cancelled by its caller".to_owned()),
            session: self.caller.session.clone(),
            token: self.caller.token.clone(),
            parent: self.lineage.parent.clone(),
            ..NewRecord::default()
        })
    }
}

/// Prunes the log before any later query of it.
pub(crate) fn prune(daemon: &Daemon, settings: &Settings) {
    daemon.store.retain(Retention {
        max_age: settings.get(setting::LOG_MAX_AGE).duration(),
        max_bytes: Some(settings.get(setting::LOG_MAX_SIZE)).filter(|bytes| *bytes > 0),
    });
}

/// Call it before the store is first written to, and before any caller is served.
pub(crate) fn start(daemon: &Arc<Daemon>) {
    // Once it is caught, a write past the file size limit fails, and does not end the daemon.
    let _ = signal(SignalKind::from_raw(Signal::XFSZ.as_raw()));
    let daemon = daemon.clone();
    let (mut reloads, mut notices) = (daemon.config.reloads(), daemon.pools.notices());
    let config = daemon.config.current();
    prune(&daemon, &config.settings);
    let mut known = launches(&config.upstreams);
    tokio::spawn(async move {
        let mut pruning = tokio::time::interval(PRUNING_PAUSE);
        loop {
            tokio::select! {
                Ok(()) = reloads.changed() => known = take_up_reload(&daemon, &known),
                notice = notices.recv() => {
                    if let Ok(Notice::ListChanged { server, list, .. }) = notice {
                        let data = Object::new().with("server", &server);
                        daemon.store.publish("list", data.with("list", list.member()));
                    }
                }
                _ = pruning.tick() => prune(&daemon, &daemon.config.current().settings),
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
fn take_up_reload(daemon: &Arc<Daemon>, before: &Launches) -> Launches {
    let mut context = Context::own(daemon.clone());
    context.caller.profiles.all = true;
    prune(daemon, &context.caller.settings);
    let now = launches(&context.upstreams);
    let lacks = |all: &Launches, name: &String| !all.iter().any(|(other, _)| other == name);
    let names = |all: &Launches| Vec::from_iter(all.iter().map(|(name, _)| name.clone()));
    let mut removed = names(before);
    removed.retain(|name| lacks(&now, name));
    let fresh = names(
        &now.iter()
            .filter(|it| !before.contains(it))
            .cloned()
            .collect(),
    );
    let (added, changed): (Vec<_>, Vec<_>) = fresh.iter().partition(|name| lacks(before, name));
    let data = Object::new()
        .with("added", &added)
        .with("changed", &changed);
    daemon
        .store
        .publish("config", data.with("removed", &removed));

    for server in &removed {
        daemon.store.saw_tools(server, std::iter::empty());
    }
    tokio::spawn(async move {
        let enabled = context.enabled();
        // The daemon's own variables may be another project's, or out of date.
        let wanted = enabled.filter(|Upstream { config, .. }| {
            fresh.contains(&config.namespace) && !config.depends_on_caller
        });
        context.gather(List::Tools, wanted.collect()).await;
    });
    now
}
