//! The script's file format. Whatever reaches the wire stays a [`RawValue`], so `1.10` stays `1.10`.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// What a server offers and how it behaves.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Script {
    /// The newest revision that the server speaks.
    pub revision: Revision,
    pub instructions: Option<String>,
    /// Replaces the capabilities that follow from the lists below.
    pub capabilities: Option<serde_json::Map<String, serde_json::Value>>,
    pub tools: Vec<Item>,
    pub prompts: Vec<Item>,
    pub resources: Vec<Item>,
    pub templates: Vec<Item>,
    pub page_size: Option<NonZeroUsize>,
    /// The last page of each list gives the cursor that led to it, so the list never ends.
    pub repeat_cursor: bool,
    /// Steps that run before any input is read.
    pub on_start: Vec<Step>,
    /// Steps by method, which run first. If they reply, the usual answer is left out.
    pub on: BTreeMap<String, Vec<Step>>,
    /// Steps that run between the end of input and the exit.
    pub on_end_of_input: Vec<Step>,
    pub ignore_sigterm: bool,
    /// Each message is written in two parts, cut inside its first multi-byte character.
    pub split_writes: bool,
    /// The file to which the [record](crate::record) is appended.
    pub record: Option<PathBuf>,
    /// The directory in which [`Step::Hold`] looks; by default the working directory.
    pub gates: PathBuf,
}

/// An MCP revision. Later ones compare greater.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub enum Revision {
    #[serde(rename = "2024-11-05")]
    Nov2024,
    #[serde(rename = "2025-03-26")]
    Mar2025,
    #[serde(rename = "2025-06-18")]
    Jun2025,
    #[default]
    #[serde(rename = "2025-11-25")]
    Nov2025,
}

/// A tool, prompt, resource or resource template.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Item {
    /// Its entry in the list, sent as written.
    pub listing: Box<RawValue>,
    /// What a call, get or read does. If no step replies, the reply is the item's name as text.
    #[serde(default)]
    pub steps: Vec<Step>,
    /// It does not exist until a [`Step::Show`].
    #[serde(default)]
    pub hidden: bool,
    /// The values that completion offers, by argument.
    #[serde(default)]
    pub completions: BTreeMap<String, Vec<String>>,
}

/// One thing that the server does. Where noted, `{name}` stands for the request's argument.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub enum Step {
    /// Replies with text, in the shape that the method needs. Takes `{name}`.
    Text(String),
    /// Replies with this result, as written.
    Result(Box<RawValue>),
    /// Replies with this JSON-RPC error, as written.
    Error(Box<RawValue>),
    /// Replies with an `isError` tool result. Takes `{name}`.
    ToolError(String),
    /// Replies with the exact bytes of the arguments.
    Echo,
    /// Replies with this many bytes of [`filler`].
    Big(usize),
    /// Replies with the process's `pid`, `cwd`, `args` and `env`.
    Process,
    /// Replies with the `sum` of the arguments.
    Sum,

    /// Reports progress, if the request has a token. The message takes `{name}`.
    Progress {
        progress: u64,
        total: Option<u64>,
        message: Option<String>,
    },
    /// Sends a log message, if the client's level lets it through. The data takes `{name}`.
    Log { level: Level, data: String },
    /// Sends any notification.
    Notify {
        method: String,
        params: Option<Box<RawValue>>,
    },
    /// Sends the client a request, and waits for its response.
    Request {
        method: String,
        params: Option<Box<RawValue>>,
    },
    /// Adds the item of this name or URI to its list, and announces the change.
    Show(String),
    /// Removes the item of this name or URI from its list, and announces the change.
    Hide(String),

    /// Waits for this many milliseconds.
    DelayMs(u64),
    /// Waits until a file of this name is in [`Script::gates`]. Takes `{name}`.
    Hold(String),
    /// Waits for ever.
    Hang,
    /// Ends the process with this code.
    Exit(u8),

    /// Writes this text and a newline to stdout.
    Stdout(String),
    /// Writes exactly these bytes to stdout.
    StdoutBytes(Vec<u8>),
    /// Writes exactly this text to stderr.
    Stderr(String),
    /// Writes this many bytes of [`filler`] to stderr.
    StderrFlood(usize),
}

/// The severity of a log message, least first.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Debug,
    #[default]
    Info,
    Notice,
    Warning,
    Error,
    Critical,
    Alert,
    Emergency,
}

/// Why a script cannot be served.
#[derive(Debug, thiserror::Error)]
pub enum ScriptError {
    #[error("cannot read the script {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
    #[error("the script {} is not valid: {}", .0.display(), .1)]
    Invalid(PathBuf, serde_json::Error),
    #[error("the listing of {list}[{index}] needs a string `{key}`")]
    Unnamed {
        list: &'static str,
        index: usize,
        key: &'static str,
    },
    #[error("a step shows or hides `{0}`, which is not in the script")]
    UnknownItem(String),
    #[error("cannot open the record {}: {}", .0.display(), .1)]
    Record(PathBuf, io::Error),
}

impl Script {
    /// Reads a script file.
    pub fn load(path: &Path) -> Result<Self, ScriptError> {
        let text = fs::read_to_string(path)
            .map_err(|error| ScriptError::Unreadable(path.to_owned(), error))?;
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| ScriptError::Invalid(path.to_owned(), error))
    }

    /// What the program serves when it is given no script.
    pub fn demo() -> Self {
        serde_json::from_str(include_str!("demo.json")).expect("the demo script is valid")
    }

    pub(crate) fn all_steps(&self) -> impl Iterator<Item = &Step> {
        [&self.tools, &self.prompts, &self.resources, &self.templates]
            .into_iter()
            .flatten()
            .map(|item| &item.steps)
            .chain(self.on.values())
            .chain([&self.on_start, &self.on_end_of_input])
            .flatten()
    }
}

/// Text of this length with no newline. Its period is prime, so a lost or swapped block changes it.
pub fn filler(bytes: usize) -> String {
    const PATTERN: &str = "abcdefghijklmnopqrstuvwxyz0123456789-";
    let mut text = PATTERN.repeat(bytes.div_ceil(PATTERN.len()));
    text.truncate(bytes);
    text
}
