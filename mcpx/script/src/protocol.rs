//! The messages between a run and its child process, and what any child needs to start.
//!
//! The child's input is a line of JSON with the [`Start`], and then one for each reply:
//! `{id, value}` or `{id, error}`. Its output is lines of [`MARK`] and a JSON object with an `op`,
//! and with an `id` if it wants a reply. Whatever else another runtime writes there is the
//! script's own output.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, io};

use rustix::process::{Resource, Rlimit, setrlimit};
use serde::{Deserialize, Serialize};

pub(crate) const MARK: &str = "\u{1e}mcpx";

/// The `argv[0]` that makes the executable an engine.
pub(crate) const ENGINE_NAME: &str = "mcpx-script-engine";

/// The first message to the child.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Start {
    /// The script and its phases. Each one's index is that of its module.
    pub(crate) units: Vec<Unit>,
    pub(crate) args: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) directory: PathBuf,
    pub(crate) export: Option<String>,
    pub(crate) target: Target,
    /// Whether the parent wants the generated code.
    pub(crate) wants_code: bool,
    /// Whether each member of a global is to ask before its first use.
    pub(crate) watches_members: bool,
    /// The most bytes that the engine hands out.
    pub(crate) heap: u64,
}

/// The kind of runtime that the generated modules are for.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Target {
    Builtin,
    /// Another runtime, with no permissions of its own.
    Confined,
    /// Another runtime, with all of its APIs.
    Free,
}

/// One source text: the script, a phase, or an imported file.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Unit {
    pub(crate) role: Role,
    /// The path of its file, or else its name in errors.
    pub(crate) label: String,
    pub(crate) source: String,
    /// The directory of its relative imports.
    pub(crate) directory: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Role {
    Before,
    Prefix,
    Script,
    OnSuccess,
    OnError,
    Suffix,
    Imported,
}

impl Role {
    /// Whether the script sees the names that such a unit declares.
    pub(crate) fn shares_names(self) -> bool {
        matches!(self, Self::Before | Self::Prefix)
    }
}

/// A location in the source that the user wrote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[display("{file}:{line}:{column}")]
pub(crate) struct Place {
    /// A path, `script` for a snippet, or the name of a phase.
    pub file: String,
    /// The line and the column count from 1.
    pub line: u32,
    pub column: u32,
}

/// The line and the column of an offset, each from 1.
pub fn position(source: &str, offset: u32) -> (usize, usize) {
    let before = &source[..source.floor_char_boundary(offset as usize)];
    let last = before.rsplit('\n').next().unwrap_or_default();
    (before.matches('\n').count() + 1, last.chars().count() + 1)
}

/// A generated line and column, and those of the source. All count from 0.
pub(crate) type Position = [u32; 4];

pub(crate) const MODULE_PREFIX: &str = "mcpx-module-";

pub(crate) fn module_name(index: usize) -> String {
    format!("{MODULE_PREFIX}{index}.mjs")
}

/// The path that starts this program again, even if an upgrade has replaced its file.
pub(crate) fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") {
        return Ok("/proc/self/exe".into());
    }
    env::current_exe()
}

/// Lowers a limit of this process for good. That fails only where it is lower already.
pub(crate) fn lower_limit(resource: Resource, limit: u64) {
    let (current, maximum) = (Some(limit), Some(limit));
    let _ = setrlimit(resource, Rlimit { current, maximum });
}
