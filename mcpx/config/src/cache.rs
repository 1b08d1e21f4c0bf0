//! The cache directory.

use std::path::PathBuf;

use crate::own_variable::{MCPX_CACHE_DIR, XDG_CACHE_HOME};
use crate::sources::xdg_directory;

/// `None` for a user with no home, who then goes without a cache.
pub fn cache_dir() -> Option<PathBuf> {
    MCPX_CACHE_DIR
        .path()
        .or_else(|| xdg_directory(XDG_CACHE_HOME, ".cache"))
}
