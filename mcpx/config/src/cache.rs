//! The cache directory.

use std::path::PathBuf;

use crate::sources::{path_from, xdg_directory};

/// `None` for a user with no home, who then goes without a cache.
pub fn cache_dir() -> Option<PathBuf> {
    path_from("MCPX_CACHE_DIR").or_else(|| xdg_directory("XDG_CACHE_HOME", ".cache"))
}
