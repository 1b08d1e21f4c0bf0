//! Names the source that a run was built from.

use std::path::Path;
use std::process::{Command, Stdio};

/// The commit, and after `+` a digest of uncommitted changes to tracked files. `None` outside git.
pub fn source_revision(root: &Path) -> Option<String> {
    let git = |args: &[&str]| {
        let mut git = Command::new("git");
        git.current_dir(root).args(args).stderr(Stdio::null());
        git
    };
    let output = |git: &mut Command| {
        let output = git.output().ok().filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    let commit = output(&mut git(&["rev-parse", "--verify", "HEAD"]))?;
    let diff = ["diff-index", "--patch", "--full-index", "HEAD"];
    if output(&mut git(&diff))?.is_empty() {
        return Some(commit);
    }
    let mut diff = git(&diff).stdout(Stdio::piped()).spawn().ok()?;
    let patch = diff.stdout.take().map_or(Stdio::null(), Stdio::from);
    let digest = output(git(&["hash-object", "--stdin"]).stdin(patch));
    diff.wait().ok()?;
    Some(format!("{commit}+{:.12}", digest?))
}
