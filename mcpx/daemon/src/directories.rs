//! The directories that a daemon serves. A config file that appears or goes away sends a
//! directory's commands to another daemon, and one that has lost them all is of no more use.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::http::HeaderMap;
use mcpx_api::CWD_HEADER;
use mcpx_config::Sources;

use crate::http::{decode, header};

/// How long files must stay away, since an editor or git removes one for a moment to replace it.
const GRACE: Duration = Duration::from_secs(1);
const MAX_DIRECTORIES: usize = 256;

pub(crate) struct ServedDirectories {
    directories: Mutex<HashSet<PathBuf>>,
    gone_since: Mutex<Option<Instant>>,
}

impl ServedDirectories {
    pub(crate) fn of(sources: &Sources) -> Self {
        Self {
            directories: Mutex::new([sources.directory().to_owned()].into()),
            gone_since: Mutex::default(),
        }
    }

    pub(crate) fn note(&self, headers: &HeaderMap) {
        if let Some(directory) = header(headers, CWD_HEADER).map(decode) {
            let mut directories = self.directories.lock().unwrap();
            if directories.len() < MAX_DIRECTORIES {
                directories.insert(directory.into());
            }
        }
    }

    /// Whether every directory has had other config files than `sources` for a while.
    pub(crate) fn has_left(&self, sources: &Sources) -> bool {
        let directories = self.directories.lock().unwrap().clone();
        let stays = |directory| Sources::at(directory).files == sources.files;
        let is_gone = !sources.is_named && !directories.into_iter().any(stays);
        let mut since = self.gone_since.lock().unwrap();
        *since = is_gone.then(|| since.unwrap_or_else(Instant::now));
        since.is_some_and(|then| then.elapsed() >= GRACE)
    }
}
