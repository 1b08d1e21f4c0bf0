//! Running a script: the request, the frames of a run, and their sum.

use std::collections::BTreeMap;

use mcpx_wire::{Json, Object, to_json};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use crate::{AnyObject, Artifact, Question, Task};

/// The `name` of a task that `/v1/exec` began.
pub const EXEC_TASK: &str = "/v1/exec";
/// One JSON value to a line.
pub const NDJSON: &str = "application/x-ndjson";

shapes! {
    #[serde(deny_unknown_fields)]
    pub struct ExecRequest {
        /// TypeScript.
        pub source: String,
        /// How to run it.
        #[serde(default)]
        pub options: ExecOptions,
    }

    #[serde(default, deny_unknown_fields)]
    pub struct ExecOptions {
        /// In place of the setting `exec.timeout`, such as `30s`.
        pub timeout: Option<String>,
        /// In place of `script.permissions`. Above `script.maxPermissions`, the answer is 403.
        pub permissions: Option<String>,
        /// In place of `script.runtime`.
        pub runtime: Option<String>,
        /// In place of `script.typecheck`.
        pub typecheck: Option<bool>,
        /// In place of the header `X-Mcpx-Session`.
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
        /// Give the generated files, as `generated`.
        pub keep: bool,
        /// Where `source` is from: its name in errors, and where its imports start.
        pub file: Option<String>,
        /// What it may import without the permission to read: sources by their absolute paths.
        pub files: BTreeMap<String, String>,
        /// Code to run first, before the globals exist.
        pub before: Option<String>,
        /// In place of `script.prefix`.
        pub prefix: Option<String>,
        /// Code to run after the script has succeeded.
        pub on_success: Option<String>,
        /// Code to run after the script has thrown.
        pub on_error: Option<String>,
        /// In place of `script.suffix`.
        pub suffix: Option<String>,
        /// Answer with frames: as server-sent events if `Accept` names those, or else one to a line.
        pub stream: bool,
        /// Answer at once with a task, whose result is the whole run.
        pub task: bool,
        /// Have each tool call wait, as a question, to be accepted or declined.
        pub approve: bool,
        /// At a question, become a task. A whole run answers 409 with it; a stream goes on.
        pub stop_at_question: bool,
        /// Keep large and binary output in the answer, in place of links to artifacts.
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

    /// A whole run.
    pub struct ExecResult {
        /// The value of the script's last expression, or what it returned.
        #[schemars(with = "Value")]
        pub result: Option<Json>,
        /// Present if `result` is the script's own `null`, and not the lack of a result.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub is_null: bool,
        #[schemars(with = "Vec<Value>")]
        pub emits: Vec<Json>,
        pub logs: Vec<ScriptLog>,
        pub stdout: String,
        pub stderr: String,
        /// As of the command `mcpx exec`.
        pub exit_code: u8,
        /// What the script threw, or why mcpx ended or refused it.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub error: Option<String>,
        /// From mcpx, not from the script.
        pub warnings: Vec<String>,
        pub artifacts: Vec<Artifact>,
        /// With `keep`: the generated files, by name.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub generated: Option<BTreeMap<String, String>>,
    }

    /// The whole run, a task, or each frame of a stream.
    #[schemars(extend("x-media-types" = ["application/json", "application/x-ndjson", "text/event-stream"]))]
    pub struct ExecAnswer(#[schemars(with = "AnyExecAnswer")] Object);
}

/// A list, or its spelling in a flag.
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
    /// Counts from 1 in each run.
    pub id: u64,
    pub namespace: String,
    pub tool: String,
    #[schemars(with = "AnyObject")]
    pub args: Json,
}

/// One thing that happens in a run. Later versions may add types.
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
    /// `/v1/elicit/{id}/{action}` settles it. It has `call` if it asks for that call's approval.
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
    /// Nothing for a frame that the command line has no use for. Serde's own reading of a tagged
    /// enum would not keep numbers exact.
    pub fn parse(line: &str) -> Option<Self> {
        let mut it: Object = serde_json::from_str(line).ok()?;
        Some(match &*it.text("type")? {
            "stdout" => Self::Stdout {
                text: it.text("text")?,
            },
            "stderr" => Self::Stderr {
                text: it.text("text")?,
            },
            "emit" => Self::Emit {
                value: it.take("value")?,
            },
            "log" => Self::Log(serde_json::from_str(line).ok()?),
            "warning" => Self::Warning {
                message: it.text("message")?,
            },
            "artifact" => Self::Artifact {
                artifact: it.get("artifact")?,
            },
            "question" => Self::Question {
                question: it.get("question")?,
                call: None,
            },
            "end" => Self::End {
                result: it.take("result"),
                exit_code: it.get("exitCode")?,
                error: it.text("error"),
                generated: it.get("generated"),
            },
            _ => return None,
        })
    }

    /// The end of a run that did not get to one of its own.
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
                self.is_null = result.as_ref().is_some_and(|it| it.get() == "null");
                (self.result, self.exit_code) = (result, exit_code);
                (self.error, self.generated) = (error, generated);
            }
            _ => {}
        }
    }

    /// Frames whose sum this is.
    pub fn into_frames(self) -> impl Iterator<Item = ExecFrame> {
        let warnings = self.warnings.into_iter();
        let artifacts = self.artifacts.into_iter();
        (warnings.map(|message| ExecFrame::Warning { message }))
            .chain(self.logs.into_iter().map(ExecFrame::Log))
            .chain([ExecFrame::Stderr { text: self.stderr }])
            .chain([ExecFrame::Stdout { text: self.stdout }])
            .chain(
                self.emits
                    .into_iter()
                    .map(|value| ExecFrame::Emit { value }),
            )
            .chain(artifacts.map(|artifact| ExecFrame::Artifact { artifact }))
            .chain([ExecFrame::End {
                result: (self.result).or_else(|| self.is_null.then(|| to_json(&()))),
                exit_code: self.exit_code,
                error: self.error,
                generated: self.generated,
            }])
    }

    /// A string result as its text, and any other as JSON.
    pub fn result_text(&self) -> Option<String> {
        let json = self.result.as_ref().map(|it| it.get());
        let json = json.or(self.is_null.then_some("null"))?;
        Some(serde_json::from_str(json).unwrap_or_else(|_| json.to_owned()))
    }
}
