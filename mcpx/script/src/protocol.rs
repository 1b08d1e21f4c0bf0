//! What a run and its child process say to each other.
//!
//! The child's input is a line of JSON with the [`Start`], and then one for each reply:
//! `{id, value}` or `{id, error}`. Its output is lines of [`MARK`] and a JSON object with an `op`,
//! and with an `id` if it wants a reply. Whatever else another runtime writes there is the
//! script's own output.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub(crate) const MARK: &str = "\u{1e}mcpx";

/// The `argv[0]` that makes the executable an engine.
pub(crate) const ENGINE_NAME: &str = "mcpx-script-engine";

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

/// What the generated modules are for.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Target {
    Builtin,
    /// Another runtime, with no permissions of its own.
    Confined,
    /// Another runtime, with all of its APIs.
    Free,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Unit {
    pub(crate) role: Role,
    /// Its file, or what errors call it.
    pub(crate) label: String,
    pub(crate) source: String,
    /// Where its relative imports start.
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

/// A generated line and column, and those of the source. All count from 0.
pub(crate) type Position = [u32; 4];

pub(crate) const MODULE_PREFIX: &str = "mcpx-module-";

pub(crate) fn module_name(index: usize) -> String {
    format!("{MODULE_PREFIX}{index}.mjs")
}
