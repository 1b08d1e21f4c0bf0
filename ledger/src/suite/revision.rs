//! Names the source that a run was built from.

use std::collections::BTreeSet;
use std::process::Stdio;

use jiff::Timestamp;

use super::last_run::modified;
use crate::format::Ledger;
use crate::git::{file_names, git, output};
use crate::policy::Workspace;

/// What `in-name-only` writes from a ledger.
pub const GENERATED_PAGES: [&str; 3] = ["in-name-only.md", "features.md", "requirements.md"];

/// The commit, and after `+` a digest of uncommitted changes to tracked files. `None` outside git.
///
/// The exemptions and the generated pages are left out, since they are written after a run.
pub(super) fn source_revision(workspace: &Workspace) -> Option<String> {
    let git = |args: &[&str]| git(&workspace.root, args);
    let commit = output(&mut git(&["rev-parse", "--verify", "HEAD"]))?;

    let exemptions = workspace.exemptions_path();
    let exemptions = exemptions.strip_prefix(&workspace.root).ok();
    let exemptions = exemptions.filter(|path| !path.iter().any(|part| part == ".."));
    let exemptions = exemptions.map(|path| format!(":(exclude,literal){}", path.display()));
    let pages = GENERATED_PAGES.map(|page| format!(":(exclude,glob)**/{page}"));
    let diff = || {
        let mut diff = git(&["diff-index", "--patch", "--full-index", "HEAD", "--", ":/"]);
        diff.args(&exemptions).args(&pages);
        diff
    };
    if output(&mut diff())?.is_empty() {
        return Some(commit);
    }
    let mut diff = diff().stdout(Stdio::piped()).spawn().ok()?;
    let patch = diff.stdout.take().map_or(Stdio::null(), Stdio::from);
    let digest = output(git(&["hash-object", "--stdin"]).stdin(patch));
    diff.wait().ok()?;
    Some(format!("{commit}+{:.12}", digest?))
}

/// Says so if `ledger` is of another revision than the checkout. Without both, nothing can be said.
pub fn revision_flaw(workspace: &Workspace, ledger: &Ledger) -> Option<String> {
    let (theirs, ours) = (ledger.revision.as_ref()?, source_revision(workspace)?);
    (*theirs != ours).then(|| {
        format!(
            "the ledger is of revision {theirs}, and the checkout is at {ours}: run the tests \
             again, or pass --allow-other-revision"
        )
    })
}

/// The files that have changed since the ledger was recorded, as far as git and their times tell.
pub fn changed_files(workspace: &Workspace, ledger: &Ledger) -> BTreeSet<String> {
    let revision = ledger.revision.as_deref().unwrap_or_default();
    let commit = revision
        .split(|c: char| !c.is_ascii_hexdigit())
        .next()
        .unwrap_or_default();
    let names = |args: &[&str]| file_names(&workspace.root, args);
    let recorded = ledger
        .date
        .as_ref()
        .and_then(|it| it.parse::<Timestamp>().ok());
    let is_newer = |file: &String| {
        let modified =
            modified(&workspace.root.join(file)).and_then(|it| Timestamp::try_from(it).ok());
        modified
            .zip(recorded)
            .is_none_or(|(modified, recorded)| modified >= recorded)
    };
    // The run may have had uncommitted changes itself.
    let tracked = names(&["diff", "--name-only", "--relative", "-z", commit, "--"]).into_iter();
    let tracked = tracked.filter(|file| commit == revision || is_newer(file));
    let untracked = names(&[
        "ls-files",
        "--others",
        "--exclude-standard",
        "--exclude=/target",
        "-z",
    ]);
    tracked
        .chain(untracked.into_iter().filter(is_newer))
        .collect()
}
