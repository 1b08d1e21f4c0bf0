//! Finds the Git checkout that holds a directory, from the files that Git keeps.

use std::fs;
use std::path::{Path, PathBuf};

/// The top of the checkout, or the directory itself if it is in none.
pub(crate) fn worktree(directory: PathBuf) -> PathBuf {
    let top = directory.ancestors().find(|it| it.join(".git").exists());
    top.map(Path::to_owned).unwrap_or(directory)
}

/// The same for all of a repository's worktrees. A submodule is a repository of its own.
pub(crate) fn main_worktree(directory: PathBuf) -> PathBuf {
    let top = worktree(directory);
    match common_directory(&top) {
        Some(common) if common.ends_with(".git") => common.parent().map_or(top, Path::to_owned),
        Some(bare) => bare,
        None => top,
    }
}

/// Only a linked worktree has one.
fn common_directory(top: &Path) -> Option<PathBuf> {
    let link = fs::read_to_string(top.join(".git")).ok()?;
    let own = top.join(link.strip_prefix("gitdir:")?.trim());
    let common = fs::read_to_string(own.join("commondir")).ok()?;
    own.join(common.trim()).canonicalize().ok()
}
