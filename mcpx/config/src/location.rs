//! Where a caller is: its directory, and the Git checkout that holds it.

use std::fs;
use std::path::{Path, PathBuf};

/// A directory, resolved once so that its users need not touch a disk that may be slow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The directory, with its links resolved.
    pub directory: PathBuf,
    /// The top of the checkout, or the directory itself if it is in none.
    pub worktree: PathBuf,
    /// The same for all of a repository's worktrees. A submodule is a repository of its own.
    pub repository: PathBuf,
    /// Whether the directory is there. If not, its path is as it was given.
    pub exists: bool,
    pub(crate) is_in_git: bool,
}

impl Location {
    pub fn of(directory: &Path) -> Self {
        let real = directory.canonicalize();
        let (exists, directory) = (real.is_ok(), real.unwrap_or_else(|_| directory.to_owned()));
        let mut above = directory.ancestors();
        let top = above.find(|folder| folder.join(".git").exists());
        let worktree = top.unwrap_or(&directory).to_owned();
        let repository = match top.and_then(common_directory) {
            Some(git) if git.ends_with(".git") => git.with_file_name("").components().collect(),
            Some(bare) => bare,
            None => worktree.clone(),
        };
        Self {
            exists,
            is_in_git: top.is_some(),
            directory,
            worktree,
            repository,
        }
    }
}

/// The Git directory that a linked worktree shares with its repository.
fn common_directory(top: &Path) -> Option<PathBuf> {
    let link = fs::read_to_string(top.join(".git")).ok()?;
    let own = top.join(link.strip_prefix("gitdir:")?.trim());
    let common = fs::read_to_string(own.join("commondir")).ok()?;
    own.join(common.trim()).canonicalize().ok()
}
