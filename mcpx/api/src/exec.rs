//! Types for running a script: the request, the streamed frames and the collected result.

use std::collections::BTreeMap;

use mcpx_wire::{Json, Object, to_json};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use crate::{AnyObject, Artifact, Question, Task};

/// The `name` of a task that `/v1/exec` began.
pub const EXEC_TASK: &str = "/v1/exec";
/// The media type of a stream with one JSON value per line.
pub const NDJSON: &str = "application/x-ndjson";

shapes! {
    #[serde(deny_unknown_fields)]
    pub struct ExecRequest {
        /// The script's TypeScript source.
        pub source: String,
        /// Options for the run.
        #[serde(default)]
        pub options: ExecOptions,
    }

    #[serde(default, deny_unknown_fields)]
    pub struct ExecOptions {
        /// A time limit, such as `30s`. Overrides the setting `exec.timeout`.
        pub timeout: Option<String>,
        /// Overrides `script.permissions`. More than `script.maxPermissions` is refused with 403.
        pub permissions: Option<String>,
        /// Overrides `script.runtime`.
        pub runtime: Option<String>,
        /// Overrides `script.typecheck`.
        pub typecheck: Option<bool>,
        /// Overrides the header `X-Mcpx-Session`.
        pub session: Option<String>,
        /// Offer only these namespaces. `"a,b"` is read as that list.
        #[serde(deserialize_with = "names")]
        pub ns: Option<Vec<String>>,
        /// Variables that the script sees under any permissions.
        pub env: BTreeMap<String, String>,
        /// The script's arguments.
        pub args: Vec<String>,
        /// Call this export of the module.
        pub export: Option<String>,
        /// Return the generated files in `generated`.
        pub keep: bool,
        /// The path of `source`, used in error messages and to resolve its imports.
        pub file: Option<String>,
        /// Sources that the script may import without read permission, by absolute path.
        pub files: BTreeMap<String, String>,
        /// Code to run first, before the globals exist.
        pub before: Option<String>,
        /// Overrides `script.prefix`.
        pub prefix: Option<String>,
        /// Code to run after the script has succeeded.
        pub on_success: Option<String>,
        /// Code to run after the script has thrown.
        pub on_error: Option<String>,
        /// Overrides `script.suffix`.
        pub suffix: Option<String>,
        /// Stream frames: as server-sent events if `Accept` names them, otherwise one per line.
        pub stream: bool,
        /// Respond at once with a task, whose result is that of the run.
        pub task: bool,
        /// Hold each tool call as a question until it is accepted or declined.
        pub approve: bool,
        /// Become a task at the first question. A stream continues; otherwise the response is 409.
        pub stop_at_question: bool,
        /// Keep large and binary output in the response, instead of linking to artifacts.
        pub inline: bool,
    }

    pub struct ScriptLog {
        /// `debug`, `info`, `warn` or `error`.
        pub level: String,
        pub message: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schemars(with = "Option<AnyObject>")]
        pub fields: Option<Object>,
    }

    /// The collected result of a run.
    pub struct ExecResult {
        /// The value of the script's last expression, or what it returned.
        #[schemars(with = "Value")]
        pub result: Option<Json>,
        /// Present if the script returned `null`, as opposed to no result.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub is_null: bool,
        #[schemars(with = "Vec<Value>")]
        pub emits: Vec<Json>,
        pub logs: Vec<ScriptLog>,
        pub stdout: String,
        pub stderr: String,
        /// The exit code that `mcpx exec` would have.
        pub exit_code: u8,
        /// What the script threw, or why mcpx ended or refused it.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub error: Option<String>,
        /// Warnings from mcpx, not from the script.
        pub warnings: Vec<String>,
        pub artifacts: Vec<Artifact>,
        /// The generated files by name, if `keep` was set.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub generated: Option<BTreeMap<String, String>>,
    }

    /// The collected result, a task, or a frame of a stream.
    #[schemars(extend("x-media-types" = ["application/json", "application/x-ndjson", "text/event-stream"]))]
    pub struct ExecAnswer(#[schemars(with = "AnyExecAnswer")] Object);
}

/// Deserializes a list of names, or a string of them separated by commas.
fn names<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Vec<String>>, D::Error> {
    match Value::deserialize(json)? {
        Value::String(text) => Ok(Some(text.split(',').map(str::to_owned).collect())),
        list => serde_json::from_value(list).map_err(de::Error::custom),
    }
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
enum AnyExecAnswer {
    Whole(Box<ExecResult>),
    Task(Box<Task>),
    Frame(Box<ExecFrame>),
}

/// A tool call that a script makes.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ScriptCall {
    /// The number of the call in its run, from 1.
    pub id: u64,
    pub namespace: String,
    pub tool: String,
    #[schemars(with = "AnyObject")]
    pub args: Json,
}

/// One event of a run. Later versions may add types.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(
    tag = "type",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
pub enum ExecFrame {
    /// The first frame. `trace` names the run in the log.
    Start {
        trace: String,
    },
    Stdout {
        text: String,
    },
    Stderr {
        text: String,
    },
    Emit {
        #[schemars(with = "Value")]
        value: Json,
    },
    Log(ScriptLog),
    Warning {
        message: String,
    },
    Artifact {
        artifact: Artifact,
    },
    CallStart(ScriptCall),
    CallEnd {
        id: u64,
        namespace: String,
        tool: String,
        ok: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<String>,
        duration_ms: f64,
    },
    /// A question to settle with `/v1/elicit/{id}/{action}`. `call` is the call to approve, if any.
    Question {
        question: Question,
        #[serde(skip_serializing_if = "Option::is_none")]
        call: Option<ScriptCall>,
    },
    /// The last frame.
    End {
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schemars(with = "Option<Value>")]
        result: Option<Json>,
        exit_code: u8,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        generated: Option<BTreeMap<String, String>>,
    },
}

impl ExecFrame {
    /// Parses a frame, unless the command line has no use for it. Serde's own reading of a tagged
    /// enum would not keep numbers exact.
    pub fn parse(line: &str) -> Option<Self> {
        let mut frame: Object = serde_json::from_str(line).ok()?;
        Some(match &*frame.text("type")? {
            "stdout" => Self::Stdout {
                text: frame.text("text")?,
            },
            "stderr" => Self::Stderr {
                text: frame.text("text")?,
            },
            "emit" => Self::Emit {
                value: frame.take("value")?,
            },
            "log" => Self::Log(serde_json::from_str(line).ok()?),
            "warning" => Self::Warning {
                message: frame.text("message")?,
            },
            "artifact" => Self::Artifact {
                artifact: frame.get("artifact")?,
            },
            "question" => Self::Question {
                question: frame.get("question")?,
                call: None,
            },
            "end" => Self::End {
                result: frame.take("result"),
                exit_code: frame.get("exitCode")?,
                error: frame.text("error"),
                generated: frame.get("generated"),
            },
            _ => return None,
        })
    }

    /// The last frame of a run that was stopped before it could end.
    pub fn stopped(exit_code: u8, cause: impl ToString) -> Self {
        Self::End {
            result: None,
            exit_code,
            error: Some(cause.to_string()),
            generated: None,
        }
    }
}

impl ScriptLog {
    /// The message and its fields.
    pub fn bare(&self) -> String {
        match &self.fields {
            Some(fields) => format!("{} {}", self.message, to_json(fields)),
            None => self.message.clone(),
        }
    }

    pub fn text(&self) -> String {
        format!("{}: {}", self.level, self.bare())
    }
}

impl ExecResult {
    pub fn add(&mut self, frame: ExecFrame) {
        match frame {
            ExecFrame::Stdout { text } => self.stdout += &text,
            ExecFrame::Stderr { text } => self.stderr += &text,
            ExecFrame::Emit { value } => self.emits.push(value),
            ExecFrame::Log(log) => self.logs.push(log),
            ExecFrame::Warning { message } => self.warnings.push(message),
            ExecFrame::Artifact { artifact } => self.artifacts.push(artifact),
            ExecFrame::End {
                result,
                exit_code,
                error,
                generated,
            } => {
                self.is_null = result.as_ref().is_some_and(|json| json.get() == "null");
                (self.result, self.exit_code) = (result, exit_code);
                (self.error, self.generated) = (error, generated);
            }
            _ => {}
        }
    }

    /// Splits the result into frames, from which `add` would rebuild it.
    pub fn into_frames(self) -> impl Iterator<Item = ExecFrame> {
        let warnings = self.warnings.into_iter();
        let artifacts = self.artifacts.into_iter();
        let emits = self.emits.into_iter();
        warnings
            .map(|message| ExecFrame::Warning { message })
            .chain(self.logs.into_iter().map(ExecFrame::Log))
            .chain([ExecFrame::Stderr { text: self.stderr }])
            .chain([ExecFrame::Stdout { text: self.stdout }])
            .chain(emits.map(|value| ExecFrame::Emit { value }))
            .chain(artifacts.map(|artifact| ExecFrame::Artifact { artifact }))
            .chain([ExecFrame::End {
                result: self.result.or_else(|| self.is_null.then(|| to_json(&()))),
                exit_code: self.exit_code,
                error: self.error,
                generated: self.generated,
            }])
    }

    /// A string result as its text, and any other as JSON.
    pub fn result_text(&self) -> Option<String> {
        let json = self.result.as_ref().map(|json| json.get());
        let json = json.or(self.is_null.then_some("null"))?;
        Some(serde_json::from_str(json).unwrap_or_else(|_| json.to_owned()))
    }
}
