//! mcpx's folders under the XDG base directories.

use std::path::{Path, PathBuf};

use crate::own_variable::{MCPX_CACHE_DIR, OwnVariable, XDG_CACHE_HOME, XDG_CONFIG_HOME, home_dir};

/// The cache directory, or `None` for a user with no home, who then goes without a cache.
pub fn cache_dir() -> Option<PathBuf> {
    let usual = || xdg_directory(XDG_CACHE_HOME, ".cache");
    MCPX_CACHE_DIR.path().or_else(usual)
}

/// The folder of the user's own config.
pub(crate) fn user_directory() -> Option<PathBuf> {
    xdg_directory(XDG_CONFIG_HOME, ".config")
}

/// Where an import keeps the secrets that it leaves out of a project's file.
pub fn secrets_directory() -> Option<PathBuf> {
    Some(user_directory()?.join("env"))
}

pub(crate) fn is_in_user_directory(path: &Path) -> bool {
    user_directory().is_some_and(|own| path.starts_with(own))
}

/// Another program's folder in an XDG base directory.
pub fn xdg_directory_of(program: &str, variable: OwnVariable, under_home: &str) -> Option<PathBuf> {
    Some(xdg_directory(variable, under_home)?.with_file_name(program))
}

/// mcpx's folder in an XDG base directory.
pub(crate) fn xdg_directory(variable: OwnVariable, under_home: &str) -> Option<PathBuf> {
    let usual = || Some(home_dir()?.join(under_home));
    Some(variable.path().or_else(usual)?.join("mcpx"))
}
