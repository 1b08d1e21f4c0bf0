//! The script's file format. JSON for the wire stays a [`RawValue`], so `1.10` stays `1.10`.

mod oauth;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

pub use self::oauth::{OAuth, OAuthClient};
use crate::revision::Revision;

/// A script: the items that a server offers, and its behaviour.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Script {
    /// The newest revision that the server supports.
    pub revision: Revision,
    /// The oldest revision that the server supports; by default the first there is.
    pub oldest: Option<Revision>,
    pub instructions: Option<String>,
    /// The capabilities to declare, in place of those that follow from the lists below.
    pub capabilities: Option<serde_json::Map<String, Value>>,
    pub tools: Vec<Item>,
    pub prompts: Vec<Item>,
    pub resources: Vec<Item>,
    pub templates: Vec<Item>,
    pub skills: Vec<Skill>,
    /// The caching hints of 2026-07-28; by default 0 and `private`.
    pub ttl_ms: u64,
    pub cache_scope: Option<String>,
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
    /// On stdio at 2025-03-26, each message after the handshake is sent as a batch of one.
    pub batch_replies: bool,
    /// Server-sent events come with comments, empty events, CRLF and data over several lines.
    pub odd_framing: bool,
    /// Streamable HTTP answers GET with 405.
    pub no_get_stream: bool,
    /// On HTTP, every request needs a token from an authorization server on the same port.
    pub oauth: Option<OAuth>,
    /// The file to which the [record](crate::record) is appended.
    pub record: Option<PathBuf>,
    /// The directory in which [`Step::Hold`] looks; by default the working directory.
    pub gates: PathBuf,
}

/// A skill, served under `skill://NAME/`.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// Each file's text, by path. The text of `SKILL.md` is put after the frontmatter.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
}

/// Whether a tool's steps run as a task.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum TaskSupport {
    Optional,
    Required,
}

/// An elicitation, a sampling request or a request for roots.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Question {
    /// The key; by default `q1`, `q2` and so on. An explicit key allows an answer in advance.
    pub key: Option<String>,
    pub method: String,
    /// The parameters, whose strings take `{name}`.
    pub params: Option<Box<RawValue>>,
    /// The question is skipped for a client that cannot answer it, and the request goes on.
    #[serde(default)]
    pub optional: bool,
}

/// A tool, prompt, resource or resource template.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Item {
    /// The item's entry in its list, sent as written.
    pub listing: Box<RawValue>,
    /// The steps of a call, get or read. If none replies, the reply is the item's name as text.
    #[serde(default)]
    pub steps: Vec<Step>,
    /// The item is absent until a [`Step::Show`].
    #[serde(default)]
    pub hidden: bool,
    /// The values that completion offers, by argument.
    #[serde(default)]
    pub completions: BTreeMap<String, Vec<String>>,
    pub task: Option<TaskSupport>,
}

impl Item {
    /// A visible item with no completions, which does not run as a task.
    pub fn new(listing: &Value, steps: Vec<Step>) -> Self {
        Self {
            listing: to_raw_value(listing).expect("a value is JSON"),
            steps,
            hidden: false,
            completions: BTreeMap::new(),
            task: None,
        }
    }
}

/// One thing that the server does. Where noted, `{name}` stands for the request's argument.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub enum Step {
    /// Replies with text, in the shape that the method needs. Takes `{name}`.
    Text(String),
    /// Replies with this result, as written.
    Result(Box<RawValue>),
    /// Replies with this result, whose strings take `{name}`.
    FilledResult(Box<RawValue>),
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
    /// Replies with the client's `revision`, `capabilities` and log `level`.
    Client,
    /// Replies over Streamable HTTP with this status and no message.
    HttpStatus(u16),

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
    /// Asks these questions together, in the way of the client's revision.
    Ask(Vec<Question>),
    /// Notifies subscribers that this resource has changed. Takes `{name}`.
    Updated(String),
    /// The point at which a tool becomes a task, if that is not its start.
    StartTask,
    /// Sets the status message of the task. Takes `{name}`.
    Status(String),
    /// Ends every HTTP session, so that its next request gets 404.
    ForgetSessions,
    /// Adds the item of this name or URI to its list, and announces the change.
    Show(String),
    /// Removes the item of this name or URI from its list, and announces the change.
    Hide(String),

    /// Waits for this many milliseconds.
    DelayMs(u64),
    /// Waits for as many seconds as the argument of this name says.
    DelayBy(String),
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

impl Step {
    /// Reports progress, with no total and no message.
    pub fn progress(progress: u64) -> Self {
        Self::Progress {
            progress,
            total: None,
            message: None,
        }
    }

    /// Asks one question.
    pub fn ask(method: &str, params: Value) -> Self {
        Self::Ask(vec![Question {
            key: None,
            method: method.to_owned(),
            params: to_raw_value(&params).ok(),
            optional: false,
        }])
    }

    /// Asks for a form with the required string `name`.
    pub fn ask_name() -> Self {
        let properties = json!({"name": {"type": "string"}});
        let schema = json!({"type": "object", "properties": properties, "required": ["name"]});
        let params = json!({"message": "What is your name?", "requestedSchema": schema});
        Self::ask("elicitation/create", params)
    }

    /// Asks the user to visit a page.
    pub fn ask_url() -> Self {
        let url = "https://example.invalid/sign-in";
        let params = json!({"mode": "url", "message": "Sign in.", "url": url});
        Self::ask("elicitation/create", params)
    }

    /// Asks the client's model for a message.
    pub fn ask_model() -> Self {
        let message = json!({"role": "user", "content": {"type": "text", "text": "Say hello."}});
        let params = json!({"messages": [message], "maxTokens": 20});
        Self::ask("sampling/createMessage", params)
    }

    /// Asks for the client's roots.
    pub fn ask_roots() -> Self {
        Self::ask("roots/list", json!({}))
    }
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
    #[error(
        "the script {} is not valid at line {}: a step is a name, or an object with exactly one \
         key, and `task` and `level` are strings",
        .0.display(), .1
    )]
    Misshapen(PathBuf, usize),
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
        let text = text.trim_start_matches('\u{feff}');
        serde_json::from_str(text).map_err(|error| {
            // The parser reports an enum of the wrong shape as bad syntax: "expected value".
            if error.is_syntax() && serde_json::from_str::<Value>(text).is_ok() {
                ScriptError::Misshapen(path.to_owned(), error.line())
            } else {
                ScriptError::Invalid(path.to_owned(), error)
            }
        })
    }

    /// The script that the program serves when it is given none.
    pub fn demo() -> Self {
        serde_json::from_str(include_str!("../demo.json")).expect("the demo script is valid")
    }

    pub(crate) fn supports(&self, revision: Revision) -> bool {
        self.oldest <= Some(revision) && revision <= self.revision
    }

    /// The supported revisions, newest first.
    pub(crate) fn revisions(&self) -> impl Iterator<Item = Revision> {
        let newest_first = Revision::ALL.into_iter().rev();
        newest_first.filter(|revision| self.supports(*revision))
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
