//! Keeps the last whole ledger, which a filtered run would otherwise replace.

use std::fs;
use std::path::{Path, PathBuf};

use super::last_run::modified;
use crate::error::{AtPath, Result};
use crate::format::{Evidence, Ledger, load};
use crate::policy::Workspace;

fn kept(workspace: &Workspace) -> PathBuf {
    workspace.ledger_dir().join("whole.jsonl")
}

/// `ledger` was written to `path`. One with no proofs does not replace an earlier one.
pub(super) fn keep_if_whole(workspace: &Workspace, ledger: &Ledger, path: &Path) -> Result<()> {
    let kept = kept(workspace);
    let is_better = ledger.confinement.is_some() || !kept.exists();
    if ledger.is_whole() && is_better && path.is_file() && path != kept {
        fs::copy(path, &kept).at(&kept)?;
    }
    Ok(())
}

/// That of the last run of every test, or a merge that was since put where a run writes.
pub fn last_whole(workspace: &Workspace) -> Option<Ledger> {
    let read = |path: &Path| match load(&[path]).ok()?.sound().ok()?.evidence {
        Evidence::Recorded(ledger) => Some(ledger).filter(Ledger::is_whole),
        Evidence::Bare(_) => None,
    };
    let (latest, kept) = (workspace.default_ledger(), kept(workspace));
    let newer = (modified(&latest) > modified(&kept)).then(|| read(&latest));
    let newer = newer
        .flatten()
        .filter(|it| keep_if_whole(workspace, it, &latest).is_ok());
    newer
        .filter(|it| it.confinement.is_some())
        .or_else(|| read(&kept))
}
