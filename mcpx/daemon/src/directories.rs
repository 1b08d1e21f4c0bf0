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

pub(crate) struct ServedDirectories(Mutex<State>);

struct State {
    directories: HashSet<PathBuf>,
    gone_since: Option<Instant>,
}

impl ServedDirectories {
    pub(crate) fn of(sources: &Sources) -> Self {
        Self(Mutex::new(State {
            directories: HashSet::from([sources.directory().to_owned()]),
            gone_since: None,
        }))
    }

    pub(crate) fn note(&self, headers: &HeaderMap) {
        if let Some(directory) = header(headers, CWD_HEADER).map(decode) {
            let mut state = self.0.lock().unwrap();
            if state.directories.len() < MAX_DIRECTORIES {
                state.directories.insert(directory.into());
            }
        }
    }

    /// Whether every directory has had other config files than `sources` for a while.
    pub(crate) fn has_left(&self, sources: &Sources) -> bool {
        let directories = self.0.lock().unwrap().directories.clone();
        let stays = |directory| Sources::at(directory).files == sources.files;
        let is_gone = !sources.is_named && !directories.into_iter().any(stays);
        let mut state = self.0.lock().unwrap();
        state.gone_since = is_gone.then(|| state.gone_since.unwrap_or_else(Instant::now));
        state.gone_since.is_some_and(|then| then.elapsed() >= GRACE)
    }
}
