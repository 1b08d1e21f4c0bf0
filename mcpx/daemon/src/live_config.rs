//! The daemon's config, which follows its files and keeps the last good one while they are broken.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use mcpx_config::{
    Config, Contents, Declared, Definition, Environment, Error, Settings, Source, Sources,
    ceilings, setting,
};
use mcpx_store::Store;
use mcpx_upstream::{Pools, Upstream};
use serde_json::Value;
use tokio::sync::watch;

use crate::file_check::FileCheck;
use crate::views::Views;

/// For an editor that has emptied a file to write its new text.
const SAVE_WAIT: Duration = Duration::from_millis(50);

/// The config as one request sees it from start to end.
#[derive(Clone)]
pub(crate) struct Snapshot {
    pub(crate) upstreams: Arc<[Upstream]>,
    pub(crate) settings: Settings,
    pub(crate) warnings: Vec<String>,
    /// The names of the servers that are left out until they are trusted.
    pub(crate) untrusted: Arc<[String]>,
    views: Arc<Views>,
}

pub(crate) struct LiveConfig {
    pub(crate) sources: Sources,
    /// From the daemon's variables and flags.
    given: Settings,
    pools: Pools,
    store: Store,
    state: Mutex<State>,
    reloaded: watch::Sender<()>,
}

struct State {
    /// The files as they were last read, or why they could not be.
    texts: Result<Vec<Contents>, String>,
    watched: Arc<FileCheck>,
    from_files: Settings,
    runtime: Settings,
    snapshot: Snapshot,
}

impl LiveConfig {
    pub(crate) fn load(
        sources: Sources,
        given: Settings,
        pools: Pools,
        store: Store,
    ) -> Result<Self, Error> {
        let texts = sources.read()?;
        let config = Config::parse(&sources.files, &texts, &given, &Environment::default())?;
        let mut settings = config.settings.clone();
        settings.overlay(&given);
        let upstreams: Arc<[_]> = pools.upstreams(config.servers, &[]).into();
        pools.apply_config(&upstreams, &settings);
        let state = Mutex::new(State {
            texts: Ok(texts.clone()),
            watched: FileCheck::new(config.watched),
            from_files: config.settings,
            runtime: Settings::default(),
            snapshot: Snapshot {
                views: Views::new(texts, given.clone(), upstreams.clone(), config.usage),
                untrusted: config.untrusted.into(),
                upstreams,
                settings,
                warnings: config.warnings,
            },
        });
        Ok(Self {
            sources,
            given,
            pools,
            store,
            state,
            reloaded: watch::Sender::new(()),
        })
    }

    /// Changes each time that the servers or the settings may have.
    pub(crate) fn reloads(&self) -> watch::Receiver<()> {
        self.reloaded.subscribe()
    }

    /// Reads the files each time: they are small, and timestamps miss an edit that follows
    /// closely on another.
    pub(crate) fn current(&self) -> Snapshot {
        let watched = self.state.lock().unwrap().watched.clone();
        watched.run();
        let mut state = self.state.lock().unwrap();
        let read = || self.sources.read().map_err(|error| error.to_string());
        let mut texts = read();
        if state.watched.take_change() || texts != state.texts {
            if texts.iter().flatten().any(|it| it.text.is_empty()) {
                thread::sleep(SAVE_WAIT);
                texts = read();
            }
            state.texts = texts;
            self.reload(&mut state);
        }
        state.snapshot.clone()
    }

    /// As `current`, with the servers as this caller reads them. It may wait for the caller's disk.
    pub(crate) fn current_for(&self, environment: &Environment, checks_files: bool) -> Snapshot {
        let mut snapshot = self.current();
        let sources = (&self.sources.files[..], &self.pools);
        snapshot.upstreams = snapshot.views.of(environment, sources, checks_files);
        snapshot
    }

    fn reload(&self, state: &mut State) {
        let mut stronger = self.given.clone();
        stronger.overlay(&state.runtime);
        let parse = |texts: Vec<_>| {
            let parsed = Config::parse(
                &self.sources.files,
                &texts,
                &stronger,
                &Environment::default(),
            );
            Ok((parsed.map_err(|error| error.to_string())?, texts))
        };
        match state.texts.clone().and_then(parse) {
            Ok((config, texts)) => {
                let snapshot = &mut state.snapshot;
                snapshot.upstreams = self
                    .pools
                    .upstreams(config.servers, &snapshot.upstreams)
                    .into();
                snapshot.views =
                    Views::new(texts, stronger, snapshot.upstreams.clone(), config.usage);
                snapshot.untrusted = config.untrusted.into();
                snapshot.warnings = config.warnings;
                state.watched = FileCheck::new(config.watched);
                state.from_files = config.settings;
                for setting in self.merge_settings(state) {
                    state.snapshot.warnings.push(format!(
                        "`{}` has changed, and the daemon keeps its old value until `mcpx restart --daemon`",
                        setting.key
                    ));
                }
            }
            Err(cause) => {
                let warning = format!("{cause}; the daemon keeps its last good config");
                self.store.warn(None, &warning);
                state.snapshot.warnings = vec![warning];
            }
        }
    }

    /// Why a request may not give a setting this checked value or, given none, take its value away.
    pub(crate) fn check_ceiling(
        &self,
        setting: &Definition,
        value: Option<&Value>,
        is_persisted: bool,
    ) -> Result<(), String> {
        let in_force = self.current().settings;
        let from_files = self.state.lock().unwrap().from_files.clone();
        if is_persisted {
            ceilings::check_request(setting, value, &from_files).map_err(|it| it.to_string())?;
        }
        // Any change but a new runtime value bares what the old one hides.
        let mut bared = from_files;
        bared.overlay(&self.given);
        let (hidden, source) = bared.show(setting);
        let is_outranked = is_persisted && source > Source::File;
        let coming = value.filter(|_| !is_outranked).unwrap_or(&hidden);
        ceilings::check_request(setting, Some(coming), &in_force).map_err(|it| it.to_string())
    }

    /// Gives a setting a value until the daemon stops or, given none, takes that away. A value that
    /// does not fit the rest of the config changes nothing.
    pub(crate) fn set(&self, setting: &Definition, value: Option<&Value>) -> Result<(), String> {
        let mut state = self.state.lock().unwrap();
        let mut runtime = state.runtime.clone();
        match value {
            Some(value) => {
                setting.check_runtime().map_err(|it| it.to_string())?;
                runtime
                    .set(setting, value, Source::Runtime)
                    .map_err(|it| it.to_string())?;
                check_fit(setting, &runtime.show(setting).0, &state.snapshot)?;
            }
            None => runtime.unset(setting),
        }
        state.runtime = runtime;
        if Declared::ALL
            .iter()
            .any(|it| it.setting().key == setting.key)
        {
            self.reload(&mut state);
        }
        self.merge_settings(&mut state);
        Ok(())
    }

    /// Gives the settings whose change must wait for a restart.
    fn merge_settings(&self, state: &mut State) -> Vec<&'static Definition> {
        let mut settings = state.from_files.clone();
        settings.overlay(&self.given);
        settings.overlay_runtime(&state.runtime);
        let waiting = settings.keep_restart_only(&state.snapshot.settings);
        self.pools
            .apply_config(&state.snapshot.upstreams, &settings);
        state.snapshot.settings = settings;
        self.reloaded.send_replace(());
        waiting
    }
}

/// A runtime value beats every caller's own, so a wrong one would fail them all.
fn check_fit(setting: &Definition, value: &Value, config: &Snapshot) -> Result<(), String> {
    if setting.key != setting::MCP_PASSTHROUGH.key {
        return Ok(());
    }
    let is_unknown = |name: &&str| {
        let mut servers = config.upstreams.iter().map(|upstream| &upstream.config);
        !servers.any(|server| server.namespace == *name || server.name == *name)
    };
    let names = value.as_array().into_iter().flatten();
    match names.filter_map(Value::as_str).find(is_unknown) {
        Some(name) => Err(format!("{}: unknown server `{name}`", setting.key)),
        None => Ok(()),
    }
}
