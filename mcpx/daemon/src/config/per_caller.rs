//! The servers as each caller reads them, with its own variables and project.

use std::sync::{Arc, Mutex};

use mcpx_config::{Config, ConfigFile, Contents, Environment, Settings, Usage};
use mcpx_upstream::{Pools, Upstream};
use mcpx_wire::blocking;

use super::file_check::FileCheck;

/// The size of the cache, so that callers with ever new values cannot fill the memory.
const MAX_READINGS: usize = 64;

/// The readings of one state of the config files, each shared by the callers that agree on it.
pub(crate) struct PerCaller {
    contents: Vec<Contents>,
    stronger: Settings,
    /// The reading with the daemon's own variables, whose pools all others share.
    own: Arc<[Upstream]>,
    own_usage: Usage,
    /// The other readings, least recently used first.
    others: Mutex<Vec<Arc<Reading>>>,
}

struct Reading {
    upstreams: Arc<[Upstream]>,
    usage: Usage,
    watched: Arc<FileCheck>,
}

impl PerCaller {
    pub(crate) fn new(
        contents: Vec<Contents>,
        stronger: Settings,
        own: Arc<[Upstream]>,
        own_usage: Usage,
    ) -> Arc<Self> {
        Arc::new(Self {
            contents,
            stronger,
            own,
            own_usage,
            others: Mutex::default(),
        })
    }

    /// The servers for one caller. Its files are read with no lock held, off the serving thread.
    /// With `checks_files` off, it reads them only for a caller that it does not know.
    pub(crate) fn of(
        &self,
        environment: &Environment,
        (files, pools): (&[ConfigFile], &Pools),
        checks_files: bool,
    ) -> Arc<[Upstream]> {
        if self.own_usage.holds_in(environment) {
            return self.own.clone();
        }
        let mut others = self.others.lock().unwrap().clone().into_iter();
        let known = others.rfind(|reading| reading.usage.holds_in(environment));
        drop(others);
        let checked = known.as_ref().filter(|_| checks_files);
        if let Some(reading) = checked.filter(|reading| !reading.watched.is_empty()) {
            // A check first waits a moment on this thread, which a slow disk would cost every caller.
            blocking::run(|| reading.watched.run());
        }
        let is_fresh = |reading: &Arc<Reading>| !checks_files || !reading.watched.has_changed();
        let read = || {
            let config = Config::parse(files, &self.contents, &self.stronger, environment);
            // Only launches depend on the caller, and a fault in one fails its server alone.
            let config = config.unwrap_or_default();
            Arc::new(Reading {
                upstreams: pools.view(config.servers, &self.own).into(),
                usage: config.usage,
                watched: FileCheck::new(config.watched),
            })
        };
        let fresh = known.clone().filter(is_fresh);
        let reading = fresh.unwrap_or_else(|| blocking::run(read));
        let mut others = self.others.lock().unwrap();
        if let Some(known) = &known {
            others.retain(|other| !Arc::ptr_eq(known, other));
        }
        if others.len() == MAX_READINGS {
            others.remove(0);
        }
        others.push(reading.clone());
        reading.upstreams.clone()
    }
}
