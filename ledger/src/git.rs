//! Asks git about a checkout. Outside a repository, each answer is empty.

use std::path::Path;
use std::process::{Command, Stdio};

/// The files of the last commit. For a pull request, CI checks out a merge that holds them all.
pub fn files_of_last_commit(root: &Path) -> Vec<String> {
    file_names(
        root,
        &[
            "diff",
            "--name-only",
            "--relative",
            "-z",
            "HEAD^",
            "HEAD",
            "--",
        ],
    )
}

/// The names that a command with `-z` prints.
pub fn file_names(root: &Path, args: &[&str]) -> Vec<String> {
    let names = output(&mut git(root, args)).unwrap_or_default();
    names.split_terminator('\0').map(str::to_owned).collect()
}

/// The path of `root` within its git repository, which is empty or ends with a slash.
pub fn repository_prefix(root: &Path) -> String {
    output(&mut git(root, &["rev-parse", "--show-prefix"])).unwrap_or_default()
}

pub fn git(root: &Path, args: &[&str]) -> Command {
    let mut git = Command::new("git");
    git.current_dir(root).args(args).stderr(Stdio::null());
    git
}

/// What the command prints, if it succeeds.
pub fn output(git: &mut Command) -> Option<String> {
    let output = git.output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
