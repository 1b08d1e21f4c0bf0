//! The state that all requests share. It knows no route.

use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::{fs, process};

use mcpx_api::Status;
use mcpx_config::{DaemonFiles, Settings, setting};
use mcpx_store::{Retention, Store};
use mcpx_upstream::{Activity, Pools, Upstream};
use tokio::sync::watch;

use crate::config::LiveConfig;
use crate::environment::RecentEnvironments;
use crate::jobs::Jobs;
use crate::names::Names;
use crate::rates::Allowances;
use crate::scripts::Scripts;
use crate::search::Indexes;
use crate::skill_integrity::SkillEntries;

pub(crate) struct Daemon {
    pub(crate) config: Arc<LiveConfig>,
    pub(crate) environments: RecentEnvironments,
    pub(crate) store: Store,
    pub(crate) pools: Pools,
    pub(crate) jobs: Arc<Jobs>,
    pub(crate) scripts: Arc<Scripts>,
    pub(crate) skills: SkillEntries,
    pub(crate) names: Names,
    pub(crate) allowances: Arc<Allowances>,
    pub(crate) indexes: Arc<Indexes>,
    pub(crate) activity: Activity,
    pub(crate) files: DaemonFiles,
    pub(crate) socket_inode: u64,
    pub(crate) endpoint: Option<String>,
    pub(crate) token_file: Option<String>,
    pub(crate) stopping: watch::Sender<bool>,
}

impl Daemon {
    pub(crate) fn status(&self, upstreams: &[Upstream]) -> Status {
        let config = self.config.current();
        let warnings = config.warnings.iter().cloned();
        Status {
            running: true,
            pid: Some(process::id()),
            socket: self.files.socket.display().to_string(),
            endpoint: self.endpoint.clone(),
            servers: upstreams.iter().map(Upstream::status).collect(),
            token_file: self.token_file.clone(),
            config_files: self.config.sources.paths(),
            directory: self.config.sources.directory().to_str().map(str::to_owned),
            is_config_named: self.config.sources.is_named,
            warnings: warnings.chain(self.store.trouble()).collect(),
        }
    }

    /// Stops accepting callers, and returns once every server has ended.
    #[expect(clippy::disallowed_methods, reason = "no caller may connect first")]
    pub(crate) async fn stop(&self) {
        if self.owns_socket() {
            let _ = fs::remove_file(&self.files.socket);
        }
        self.stopping.send_replace(true);
        self.jobs.shut_down();
        self.pools.shut_down().await;
    }

    /// Whether commands can still find this daemon, which they cannot once its socket is removed.
    pub(crate) fn owns_socket(&self) -> bool {
        fs::metadata(&self.files.socket).is_ok_and(|found| found.ino() == self.socket_inode)
    }

    pub(crate) async fn until_stopping(&self) {
        let mut stopping = self.stopping.subscribe();
        let _ = stopping.wait_for(|is_stopping| *is_stopping).await;
    }

    /// Prunes the log before any later query of it.
    pub(crate) fn prune_log(&self, settings: &Settings) {
        self.store.retain(Retention {
            max_age: settings.get(setting::LOG_MAX_AGE).duration(),
            max_bytes: Some(settings.get(setting::LOG_MAX_SIZE)).filter(|bytes| *bytes > 0),
        });
    }
}
