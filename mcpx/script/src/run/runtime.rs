//! Which program runs a script, and how another runtime is started.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use mcpx_config::own_variable::TMPDIR;
use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;

use super::ending::{Stop, USAGE};
use super::{Permissions, Plan};
use crate::protocol::Target;

const ENTRY: &str = "external.mjs";
const FILES: [(&str, &str); 5] = [
    (ENTRY, include_str!("../../js/external.js")),
    ("prelude.js", include_str!("../../js/prelude.js")),
    ("fetch.js", include_str!("../../js/fetch.js")),
    ("files.js", include_str!("../../js/files.js")),
    ("node.js", include_str!("../../js/node.js")),
];

#[derive(Clone, Debug)]
pub struct Runtime {
    name: String,
    kind: Kind,
    command: String,
    args: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    #[serde(skip)]
    Builtin,
    Deno,
    Node,
    Bun,
}

/// A runtime of `script.runtimes`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Own {
    kind: Option<Kind>,
    command: Option<String>,
    args: Vec<String>,
}

impl Runtime {
    /// `builtin`, `deno`, `node`, `bun` or one of `runtimes`, which may also say where those are.
    pub fn named(name: &str, runtimes: &Value) -> Result<Self, String> {
        let own = match runtimes.get(name).filter(|_| name != "builtin") {
            Some(Value::String(command)) => Own {
                command: Some(command.clone()),
                ..Own::default()
            },
            Some(own) => {
                Own::deserialize(own).map_err(|cause| format!("script.runtimes.{name}: {cause}"))?
            }
            None => Own::default(),
        };
        let (kind, program) = match (own.kind, name) {
            (_, "builtin") => (Kind::Builtin, ""),
            (Some(Kind::Deno), _) | (None, "deno") => (Kind::Deno, "deno"),
            (Some(Kind::Node), _) | (None, "node") => (Kind::Node, "node"),
            (Some(Kind::Bun), _) | (None, "bun") => (Kind::Bun, "bun"),
            _ => {
                return Err(format!(
                    "unknown runtime `{name}`; there are builtin, deno, node and bun, and those \
                     that script.runtimes gives a `kind`"
                ));
            }
        };
        Ok(Self {
            name: name.to_owned(),
            kind,
            command: own.command.unwrap_or_else(|| program.to_owned()),
            args: own.args,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_builtin(&self) -> bool {
        self.kind == Kind::Builtin
    }

    /// Node's permissions leave the network open, and Bun has none.
    pub(super) fn enforces(&self, permissions: &Permissions) -> bool {
        permissions.is_all() || matches!(self.kind, Kind::Builtin | Kind::Deno)
    }

    pub(super) fn target(&self, permissions: &Permissions) -> Target {
        match self.kind {
            Kind::Builtin => Target::Builtin,
            Kind::Deno if !permissions.is_all() => Target::Confined,
            _ => Target::Free,
        }
    }

    /// Adds the prelude to the generated modules in `directory`, and gives what runs them.
    pub(super) fn command(&self, plan: &Plan, directory: &Path) -> Result<Command, Stop> {
        let write = |(name, text)| fs::write(directory.join(name), text);
        let mut files = FILES
            .into_iter()
            .chain([("package.json", r#"{"type":"module"}"#)]);
        (files.try_for_each(write)).map_err(Stop::cannot("write the generated files"))?;

        let mut command = Command::new(self.program()?);
        command.current_dir(&plan.directory);
        if self.kind == Kind::Deno {
            command.args(["run", "--quiet", "--no-prompt", "--no-config", "--no-lock"]);
        }
        if self.target(&plan.permissions) == Target::Confined {
            // Deno follows links out of what it may read, so the parent reads and fetches for it.
            let readable = directory.to_string_lossy().replace(',', ",,");
            command
                .args([
                    "--no-remote",
                    "--no-npm",
                    &format!("--allow-read={readable}"),
                ])
                .env_clear()
                .env("DENO_DIR", directory.join("cache"))
                .env("TMPDIR", directory)
                .envs(
                    ["DENO_NO_UPDATE_CHECK", "DENO_NO_PACKAGE_JSON", "NO_COLOR"]
                        .map(|it| (it, "1")),
                );
        } else {
            command.envs(&plan.env);
            command.args((self.kind == Kind::Deno).then_some("--allow-all"));
            offer_packages(plan, directory).map_err(Stop::cannot("link node_modules"))?;
        }
        match (self.kind, plan.limits.heap().map(|bytes| bytes >> 20)) {
            (Kind::Deno, Some(heap)) => {
                command.arg(format!("--v8-flags=--max-old-space-size={heap}"))
            }
            (Kind::Node, Some(heap)) => command.arg(format!("--max-old-space-size={heap}")),
            _ => &mut command,
        };
        command.args(&self.args).arg(directory.join(ENTRY));
        Ok(command)
    }

    /// Looked up here, since the child may get no `PATH`, or one of the caller's choosing.
    pub(super) fn program(&self) -> Result<PathBuf, Stop> {
        let folders = if self.command.contains('/') {
            vec![PathBuf::new()]
        } else {
            env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
        };
        let mut places = folders.iter().map(|folder| folder.join(&self.command));
        let found = places.find(|path| path.is_file());
        found
            .and_then(|path| std::path::absolute(path).ok())
            .ok_or_else(|| {
                let Self { name, command, .. } = self;
                let remedy = format!("install it, or give its path in script.runtimes.{name}");
                Stop::new(USAGE, format!("cannot find `{command}`; {remedy}"))
            })
    }
}

/// Lets the generated modules import the packages that their source could.
pub(super) fn offer_packages(plan: &Plan, directory: &Path) -> io::Result<()> {
    let script = plan
        .directory
        .join(plan.file.as_deref().unwrap_or(Path::new("")));
    let mut places = script.ancestors().map(|folder| folder.join("node_modules"));
    (places.find(|path| path.is_dir()))
        .map_or(Ok(()), |it| symlink(it, directory.join("node_modules")))
}

pub fn private_directory() -> io::Result<TempDir> {
    let base = TMPDIR.path().unwrap_or_else(|| "/tmp".into());
    tempfile::Builder::new()
        .prefix("mcpx-script-")
        .permissions(fs::Permissions::from_mode(0o700))
        .tempdir_in(fs::canonicalize(base)?)
}
