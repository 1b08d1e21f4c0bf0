//! Raises the limit on open files, since each caller needs one and each instance several.

use rustix::process::{Resource, getrlimit, setrlimit};

/// The most that macOS grants. It starts a process with 256, and Linux with 1,024.
const WANTED: u64 = 10_240;

pub(crate) fn raise_limit() {
    let mut limit = getrlimit(Resource::Nofile);
    let allowed = WANTED.min(limit.maximum.unwrap_or(WANTED));
    limit.current = limit.current.map(|current| current.max(allowed));
    // A daemon that is refused still serves fewer callers.
    let _ = setrlimit(Resource::Nofile, limit);
}
