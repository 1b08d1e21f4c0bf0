//! What a run needs of whoever started it.

use std::time::Duration;

use mcpx_wire::{Json, Object};

/// An `Err` is thrown in the script, with that message. Many requests may be pending at once.
pub trait Host: Sync {
    /// What comes before the script, and counts towards its time. An `Err` refuses the run.
    fn prepare(&self) -> impl Future<Output = Result<(), String>> + Send;

    /// The text of `/v1/globals.d.ts`.
    fn declarations(&self) -> impl Future<Output = Result<String, String>> + Send;

    /// The server's whole result. `tool` is its real name, and `arguments` is an object.
    fn call(
        &self,
        namespace: &str,
        tool: &str,
        arguments: Json,
    ) -> impl Future<Output = Result<Object, String>> + Send;

    /// The tools of one namespace or of all, as the rows of `/v1/tools`.
    fn tools(
        &self,
        namespace: Option<&str>,
    ) -> impl Future<Output = Result<Vec<Object>, String>> + Send;

    /// The rows of `/v1/search`.
    fn search(
        &self,
        words: &str,
        limit: Option<u32>,
    ) -> impl Future<Output = Result<Vec<Object>, String>> + Send;

    /// Stores it, and gives what the script's `artifact()` returns.
    fn artifact(&self, artifact: Artifact) -> impl Future<Output = Result<Json, String>> + Send;

    /// Takes the output in order. Until it returns, no more is read from the script.
    fn output(&self, output: Output) -> impl Future<Output = ()> + Send;

    /// How long the run has waited for a person so far, which the time limit leaves out.
    fn paused(&self) -> Duration {
        Duration::ZERO
    }
}

#[derive(Clone, Debug)]
pub struct Artifact {
    pub name: String,
    /// Never empty.
    pub bytes: Vec<u8>,
    /// Without one, the store guesses.
    pub media_type: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Output {
    /// With its own line ends, as is `Stderr`.
    Stdout(String),
    Stderr(String),
    /// On one line.
    Emit(Json),
    Log {
        /// `debug`, `info`, `warn` or `error`.
        level: &'static str,
        message: String,
        /// The object that followed the message.
        fields: Option<Object>,
    },
}
