//! The command and the temporary directory with which Deno, Node or Bun runs a script.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::{fs, io};

use mcpx_config::own_variable::TMPDIR;
use tempfile::TempDir;
use tokio::process::Command;

use super::error::{Result, RunError};
use super::plan::Plan;
use super::runtime::Kind;
use super::source_maps::Generated;
use crate::protocol::Target;

const ENTRY: &str = "external.mjs";
const FILES: [(&str, &str); 6] = [
    (ENTRY, include_str!("../../js/external.js")),
    ("prelude.js", include_str!("../../js/prelude.js")),
    ("fetch.js", include_str!("../../js/fetch.js")),
    ("files.js", include_str!("../../js/files.js")),
    ("node.js", include_str!("../../js/node.js")),
    ("package.json", r#"{"type":"module"}"#),
];

/// Writes the generated modules and the prelude to `directory`, and gives the command to run them.
pub(super) fn command(plan: &Plan, modules: &Generated, directory: &Path) -> Result<Command> {
    let modules = modules.iter().map(|(name, code)| (&**name, &**code));
    for (name, text) in modules.chain(FILES) {
        let written = fs::write(directory.join(name), text);
        written.map_err(RunError::cannot("write the generated files"))?;
    }

    let runtime = &plan.runtime;
    let mut command = Command::new(runtime.program()?);
    command.current_dir(&plan.directory);
    if runtime.kind == Kind::Deno {
        command.args(["run", "--quiet", "--no-prompt", "--no-config", "--no-lock"]);
    }
    if plan.target() == Target::Confined {
        // Deno follows links out of what it may read, so the parent reads and fetches for it.
        let readable = directory.to_string_lossy().replace(',', ",,");
        let switches = ["DENO_NO_UPDATE_CHECK", "DENO_NO_PACKAGE_JSON", "NO_COLOR"];
        command
            .args(["--no-remote", "--no-npm"])
            .arg(format!("--allow-read={readable}"))
            .env_clear()
            .env("DENO_DIR", directory.join("cache"))
            .env("TMPDIR", directory)
            .envs(switches.map(|name| (name, "1")));
    } else {
        command.envs(&plan.env);
        command.args((runtime.kind == Kind::Deno).then_some("--allow-all"));
        link_packages(plan, directory).map_err(RunError::cannot("link node_modules"))?;
    }
    let heap_mib = plan.limits.heap().map(|bytes| bytes >> 20);
    command.args(match (runtime.kind, heap_mib) {
        (Kind::Deno, Some(mib)) => Some(format!("--v8-flags=--max-old-space-size={mib}")),
        (Kind::Node, Some(mib)) => Some(format!("--max-old-space-size={mib}")),
        _ => None,
    });
    command.args(&runtime.args).arg(directory.join(ENTRY));
    Ok(command)
}

/// Lets the generated modules import the packages that their source could.
pub(super) fn link_packages(plan: &Plan, directory: &Path) -> io::Result<()> {
    let script = plan.directory.join(plan.file.clone().unwrap_or_default());
    let mut candidates = script.ancestors().map(|folder| folder.join("node_modules"));
    let found = candidates.find(|path| path.is_dir());
    found.map_or(Ok(()), |path| symlink(path, directory.join("node_modules")))
}

/// A temporary directory that only this user can open.
pub fn private_directory() -> io::Result<TempDir> {
    let base = TMPDIR.path().unwrap_or_else(|| "/tmp".into());
    tempfile::Builder::new()
        .prefix("mcpx-script-")
        .permissions(fs::Permissions::from_mode(0o700))
        .tempdir_in(fs::canonicalize(base)?)
}
