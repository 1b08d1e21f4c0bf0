//! The daemon's config, which follows its files and keeps the last good one while they are broken.
//!
//! [`LiveConfig`] is its one owner. A request takes a [`Snapshot`], at the cost of a `stat` of each
//! file. All reading and parsing happens off the serving thread.

mod file_check;
mod per_caller;
mod stamps;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use mcpx_api::ErrorCode;
use mcpx_config::{
    Config, Contents, Declared, Definition, Environment, Error, Settings, Source, Sources,
    StateDir, ceilings, setting,
};
use mcpx_store::Store;
use mcpx_upstream::{Pools, Upstream};
use mcpx_wire::blocking;
use mcpx_wire::value::items;
use serde_json::Value;
use tokio::sync::watch;

use self::file_check::FileCheck;
use self::per_caller::PerCaller;
use self::stamps::Stamps;
use crate::failure::{Failure, Result};

/// The time that an editor gets to fill a file that it has emptied.
const SAVE_WAIT: Duration = Duration::from_millis(50);

/// The config as one request sees it from start to end.
#[derive(Clone)]
pub(crate) struct Snapshot {
    pub(crate) upstreams: Arc<[Upstream]>,
    pub(crate) settings: Settings,
    pub(crate) warnings: Arc<[String]>,
    /// The names of the servers that are left out until they are trusted.
    pub(crate) untrusted: Arc<[String]>,
    per_caller: Arc<PerCaller>,
}

pub(crate) struct LiveConfig {
    pub(crate) sources: Sources,
    /// The settings from the daemon's variables and flags.
    given: Settings,
    pools: Pools,
    store: Store,
    /// The config files, and the folders of their approvals.
    paths: Vec<PathBuf>,
    /// Held while files are read, so it is never locked on the serving thread.
    state: Mutex<State>,
    published: Mutex<Published>,
    reloaded: watch::Sender<()>,
}

/// What requests read.
#[derive(Clone)]
struct Published {
    snapshot: Snapshot,
    watched: Arc<FileCheck>,
    /// `None` while only reading the files can tell whether they have changed.
    stamps: Option<Stamps>,
}

struct State {
    /// The files as they were last read, or why they could not be.
    texts: Result<Vec<Contents>, Arc<Error>>,
    watched: Arc<FileCheck>,
    from_files: Settings,
    runtime: Settings,
    snapshot: Snapshot,
}

impl State {
    fn publish(&self, stamps: Option<Stamps>) -> Published {
        Published {
            snapshot: self.snapshot.clone(),
            watched: self.watched.clone(),
            stamps,
        }
    }
}

impl LiveConfig {
    pub(crate) fn load(
        sources: Sources,
        given: Settings,
        state_dir: &StateDir,
        pools: Pools,
        store: Store,
    ) -> Result<Self, Error> {
        let texts = sources.read()?;
        let config = Config::parse(&sources.files, &texts, &given, &Environment::default())?;
        let mut settings = config.settings.clone();
        settings.overlay(&given);
        let upstreams: Arc<[_]> = pools.upstreams(config.servers, &[]).into();
        pools.apply_config(&upstreams, &settings);
        let state = State {
            texts: Ok(texts.clone()),
            watched: FileCheck::new(config.watched),
            from_files: config.settings,
            runtime: Settings::default(),
            snapshot: Snapshot {
                per_caller: PerCaller::new(texts, given.clone(), upstreams.clone(), config.usage),
                untrusted: config.untrusted.into(),
                upstreams,
                settings,
                warnings: config.warnings.into(),
            },
        };
        Ok(Self {
            paths: stamps::paths_of(&sources, state_dir),
            published: Mutex::new(state.publish(None)),
            sources,
            given,
            pools,
            store,
            state: Mutex::new(state),
            reloaded: watch::Sender::new(()),
        })
    }

    /// A channel that signals whenever the servers or the settings may have changed.
    pub(crate) fn reloads(&self) -> watch::Receiver<()> {
        self.reloaded.subscribe()
    }

    /// The config as its files are now, with any edit that was made just before.
    pub(crate) fn current(&self) -> Snapshot {
        let watched = self.published.lock().unwrap().watched.clone();
        watched.run();
        // In this order, since another request may take the change and begin to reload meanwhile.
        let has_changed = watched.has_changed();
        let published = self.published.lock().unwrap().clone();
        let still_hold = |stamps: Stamps| stamps.still_hold(&self.paths);
        if !has_changed && published.stamps.is_some_and(still_hold) {
            return published.snapshot;
        }
        blocking::run(|| self.reread())
    }

    #[expect(clippy::disallowed_methods, reason = "it runs in `blocking::run`")]
    fn reread(&self) -> Snapshot {
        let mut state = self.state.lock().unwrap();
        // Other requests must wait for the outcome.
        self.published.lock().unwrap().stamps = None;
        let stamps = Stamps::take(&self.paths);
        let read = || self.sources.read().map_err(Arc::new);
        let mut texts = read();
        let is_same = match (&texts, &state.texts) {
            (Ok(new), Ok(old)) => new == old,
            (Err(new), Err(old)) => new.to_string() == old.to_string(),
            _ => false,
        };
        if state.watched.take_change() || !is_same {
            if texts.iter().flatten().any(|file| file.text.is_empty()) {
                thread::sleep(SAVE_WAIT);
                texts = read();
            }
            state.texts = texts;
            self.reload(&mut state);
        }
        // A read may fail for a passing reason, such as a lack of descriptors.
        *self.published.lock().unwrap() = state.publish(stamps.filter(|_| state.texts.is_ok()));
        state.snapshot.clone()
    }

    /// As `current`, with the servers as this caller reads them. It may wait for the caller's disk.
    pub(crate) fn current_for(&self, environment: &Environment, checks_files: bool) -> Snapshot {
        let mut snapshot = self.current();
        let sources = (&self.sources.files[..], &self.pools);
        snapshot.upstreams = snapshot.per_caller.of(environment, sources, checks_files);
        snapshot
    }

    fn reload(&self, state: &mut State) {
        let mut stronger = self.given.clone();
        stronger.overlay(&state.runtime);
        let parse = |texts: Vec<_>| {
            let (files, environment) = (&self.sources.files, Environment::default());
            let config = Config::parse(files, &texts, &stronger, &environment)?;
            Ok((config, texts))
        };
        let (config, texts) = match state.texts.clone().and_then(parse) {
            Ok(parsed) => parsed,
            Err(cause) => {
                let warning = format!("{cause}; the daemon keeps its last good config");
                self.store.warn(None, &warning);
                state.snapshot.warnings = [warning].into();
                tracing::debug!("the config is broken, so the last good one stays");
                return;
            }
        };
        let snapshot = &mut state.snapshot;
        let upstreams = self.pools.upstreams(config.servers, &snapshot.upstreams);
        let servers = upstreams.len();
        snapshot.upstreams = upstreams.into();
        snapshot.per_caller =
            PerCaller::new(texts, stronger, snapshot.upstreams.clone(), config.usage);
        snapshot.untrusted = config.untrusted.into();
        let mut warnings = config.warnings;
        state.watched = FileCheck::new(config.watched);
        state.from_files = config.settings;
        for Definition { key, .. } in self.merge_settings(state) {
            warnings.push(format!(
                "`{key}` has changed, and the daemon keeps its old value until `mcpx restart --daemon`"
));
        }
        state.snapshot.warnings = warnings.into();
        tracing::debug!(servers, "reloaded the config");
    }

    /// Fails if giving a setting this checked value, or taking its value away, would raise a ceiling.
    pub(crate) fn check_ceiling(
        &self,
        setting: &Definition,
        value: Option<&Value>,
        is_persisted: bool,
    ) -> Result<()> {
        let in_force = self.current().settings;
        let from_files = blocking::run(|| self.state.lock().unwrap().from_files.clone());
        let forbidden = |error| Failure::caused_by(ErrorCode::Forbidden, error);
        if is_persisted {
            ceilings::check_request(setting, value, &from_files).map_err(forbidden)?;
        }
        // Any change but a new runtime value uncovers what the old one hides.
        let mut underlying = from_files;
        underlying.overlay(&self.given);
        let (hidden, source) = underlying.show(setting);
        let is_outranked = is_persisted && source > Source::File;
        let coming = value.filter(|_| !is_outranked).unwrap_or(&hidden);
        ceilings::check_request(setting, Some(coming), &in_force).map_err(forbidden)
    }

    /// Gives a setting a value until the daemon stops or, given none, takes that away. A value that
    /// does not fit the rest of the config changes nothing.
    pub(crate) fn set(&self, setting: &Definition, value: Option<&Value>) -> Result<()> {
        blocking::run(|| {
            let mut state = self.state.lock().unwrap();
            let mut runtime = state.runtime.clone();
            match value {
                Some(value) => {
                    setting.check_runtime()?;
                    runtime.set(setting, value, Source::Runtime)?;
                    check_fit(setting, &runtime.show(setting).0, &state.snapshot)?;
                }
                None => runtime.unset(setting),
            }
            state.runtime = runtime;
            let mut declared = Declared::ALL.iter();
            if declared.any(|declared| declared.setting().key == setting.key) {
                self.reload(&mut state);
            }
            self.merge_settings(&mut state);
            *self.published.lock().unwrap() = state.publish(None);
            Ok(())
        })
    }

    /// Merges the settings of all sources, and returns those whose change must wait for a restart.
    fn merge_settings(&self, state: &mut State) -> Vec<&'static Definition> {
        let mut settings = state.from_files.clone();
        settings.overlay(&self.given);
        settings.overlay_runtime(&state.runtime);
        let deferred = settings.keep_restart_only(&state.snapshot.settings);
        self.pools
            .apply_config(&state.snapshot.upstreams, &settings);
        state.snapshot.settings = settings;
        // Whoever is woken must not find the old config.
        self.published.lock().unwrap().stamps = None;
        self.reloaded.send_replace(());
        deferred
    }
}

/// Refuses a pass-through to an unknown server, since a runtime value would fail every caller.
fn check_fit(setting: &Definition, value: &Value, config: &Snapshot) -> Result<()> {
    if setting.key != setting::MCP_PASSTHROUGH.key {
        return Ok(());
    }
    for name in items(value).filter_map(Value::as_str) {
        let mut servers = config.upstreams.iter().map(|upstream| &upstream.config);
        if !servers.any(|server| server.namespace == name || server.name == name) {
            let cause = format!("{}: unknown server `{name}`", setting.key);
            return Err(Failure::invalid(cause));
        }
    }
    Ok(())
}
