//! The interface between a run and the command or daemon that started it.

use std::error::Error;
use std::time::Duration;

use mcpx_api::{ExecFrame, ScriptLog};
use mcpx_wire::{Json, Object};

/// The gateway, as a script reaches it. Many requests may be pending at once.
pub trait Host: Sync {
    /// A failure, whose message is thrown in the script.
    type Error: Into<Box<dyn Error + Send + Sync>> + Send;

    /// Does the work before the script, which counts towards its time. An `Err` refuses the run.
    fn prepare(&self) -> impl Future<Output = Result<(), Self::Error>> + Send;

    /// The text of `/v1/globals.d.ts`.
    fn declarations(&self) -> impl Future<Output = Result<String, Self::Error>> + Send;

    /// Calls a tool by its real name, with an object, and gives the server's whole result.
    fn call(
        &self,
        namespace: &str,
        tool: &str,
        arguments: Json,
    ) -> impl Future<Output = Result<Object, Self::Error>> + Send;

    /// Whether a call that failed so is known not to have reached its server.
    fn is_refusal(_: &Self::Error) -> bool {
        false
    }

    /// The tools of one namespace or of all, as the rows of `/v1/tools`.
    fn tools(
        &self,
        namespace: Option<&str>,
    ) -> impl Future<Output = Result<Vec<Object>, Self::Error>> + Send;

    /// The rows of `/v1/search`.
    fn search(
        &self,
        words: &str,
        limit: Option<u32>,
    ) -> impl Future<Output = Result<Vec<Object>, Self::Error>> + Send;

    /// Reads a resource of a namespace, or with none an artifact. Gives the whole result.
    fn read_resource(
        &self,
        namespace: Option<&str>,
        uri: &str,
    ) -> impl Future<Output = Result<Object, Self::Error>> + Send;

    /// The rows of `/v1/resources` and then of `/v1/resource-templates`, of one namespace or of all.
    fn resources(
        &self,
        namespace: Option<&str>,
    ) -> impl Future<Output = Result<Vec<Object>, Self::Error>> + Send;

    /// Stores an artifact, and gives what the script's `artifact()` returns.
    fn artifact(
        &self,
        artifact: Artifact,
    ) -> impl Future<Output = Result<Json, Self::Error>> + Send;

    /// Takes the output in order. Until it returns, no more is read from the script.
    fn output(&self, output: Output) -> impl Future<Output = ()> + Send;

    /// The time that the run has waited for a person so far, which the time limit leaves out.
    fn paused(&self) -> Duration;
}

#[derive(Clone, Debug)]
pub struct Artifact {
    pub name: String,
    /// The content, which is never empty.
    pub bytes: Vec<u8>,
    /// The content's type. Without one, the store guesses.
    pub media_type: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Output {
    /// Text with its own line ends, as is `Stderr`.
    Stdout(String),
    Stderr(String),
    /// A value, on one line.
    Emit(Json),
    Log(ScriptLog),
}

impl From<Output> for ExecFrame {
    fn from(output: Output) -> Self {
        match output {
            Output::Stdout(text) => Self::Stdout { text },
            Output::Stderr(text) => Self::Stderr { text },
            Output::Emit(value) => Self::Emit { value },
            Output::Log(log) => Self::Log(log),
        }
    }
}
