//! Tells from `stat` alone that the config files have not changed, as git does for its index.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use mcpx_config::trust::TrustStore;
use mcpx_config::{ConfigFile, Owner, Sources, StateDir};

/// The most by which a file's time lags behind the clock, in nanoseconds.
const TICK: i128 = 50_000_000;
/// The same, on a file system that keeps no fractions of a second.
const COARSE_TICK: i128 = 2_000_000_000 + TICK;

/// The stamp of each path, or `None` for one that does not exist.
#[derive(Clone)]
pub(super) struct Stamps(Arc<[Option<Stamp>]>);

#[derive(PartialEq)]
struct Stamp {
    file: (u64, u64),
    size: u64,
    /// The `ctime` in nanoseconds. Unlike the `mtime`, no program can set it back.
    changed: i128,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let found = fs::metadata(path).ok()?;
        Some(Self {
            file: (found.dev(), found.ino()),
            size: found.len(),
            changed: i128::from(found.ctime()) * 1_000_000_000 + i128::from(found.ctime_nsec()),
        })
    }

    /// Whether any edit after `now` would give another stamp.
    fn is_settled(&self, now: i128) -> bool {
        let is_coarse = self.changed % 1_000_000_000 == 0;
        now - self.changed > if is_coarse { COARSE_TICK } else { TICK }
    }
}

impl Stamps {
    /// Stamps the files, before they are read. `None` if one changed too recently to be trusted.
    pub(super) fn take(paths: &[PathBuf]) -> Option<Self> {
        let now = Timestamp::now().as_nanosecond();
        let stamps: Arc<[_]> = paths.iter().map(|path| Stamp::of(path)).collect();
        let is_settled = stamps.iter().flatten().all(|stamp| stamp.is_settled(now));
        is_settled.then_some(Self(stamps))
    }

    pub(super) fn still_hold(&self, paths: &[PathBuf]) -> bool {
        let mut pairs = paths.iter().zip(&*self.0);
        pairs.all(|(path, stamp)| Stamp::of(path) == *stamp)
    }
}

/// All that `Sources::read` looks at: each file, and for a project's its folder in the `TrustStore`.
pub(super) fn paths_of(sources: &Sources, state: &StateDir) -> Vec<PathBuf> {
    let approvals = |file: &ConfigFile| TrustStore::of(state).folder(&file.path);
    let is_projects = |file: &&ConfigFile| file.owner == Owner::Project;
    let of_projects = sources.files.iter().filter(is_projects);
    let files = sources.files.iter().map(|file| file.path.clone());
    files.chain(of_projects.map(approvals)).collect()
}
