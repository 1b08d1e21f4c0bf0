//! The commands that make calls, and that follow a call which waits.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Args, Subcommand};

use super::setup::Launch;

#[derive(Args)]
pub(crate) struct Call {
    #[command(flatten)]
    pub(crate) call: ToolCall,
    /// Print the server's whole result, as JSON
    #[arg(long)]
    pub(crate) raw: bool,
    /// Write images and other binary blocks to this directory, and print their paths instead
    #[arg(long, value_name = "DIR")]
    pub(crate) save: Option<PathBuf>,
    /// Whether `--help` was given with the tool, which `parse` finds out.
    #[arg(skip)]
    pub(crate) help: bool,
}

#[derive(Args)]
pub(crate) struct ToolCall {
    /// The namespace and the tool, as `mcpx ls` shows them
    #[arg(value_name = "NS.TOOL")]
    pub(crate) tool: String,
    /// KEY=VALUE, KEY=@FILE or KEY:=JSON, where a KEY may be A.B; or one JSON object, or - to read one from stdin
    pub(crate) arguments: Vec<String>,
}

#[derive(Args)]
pub(crate) struct Trial {
    /// The tool to call [default: list them all]
    pub(crate) tool: Option<String>,
    /// Its arguments, as for `call`
    pub(crate) arguments: Vec<String>,
    #[command(flatten)]
    pub(crate) launch: Launch,
}

#[derive(Args)]
pub(crate) struct Resources {
    /// A namespace to list, or mcpx://NS/URI to read
    #[arg(value_name = "NS")]
    pub(crate) target: Option<String>,
    /// A resource of that namespace to read
    pub(crate) uri: Option<String>,
    /// List the resource templates
    #[arg(long, conflicts_with = "uri")]
    pub(crate) templates: bool,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Task {
    /// Start a call as a task, and print its id
    Start(ToolCall),
    /// List the tasks, newest first
    List,
    /// Show a task's status and open questions
    Get(TaskId),
    /// Wait for a task to end, and print its result
    Result(TaskId),
    /// Cancel a task, and show its final status
    Cancel(TaskId),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Elicit {
    /// List the open questions, oldest first
    List,
    /// Show a question in full, and how to answer it
    Show(QuestionId),
    /// Answer a question with the values that it asks for
    Answer {
        /// The question's id
        id: String,
        /// One JSON object, - to read one from stdin, or KEY=VALUE pairs typed by the form
        values: Vec<String>,
    },
    /// Decline to answer a question
    Decline(QuestionId),
    /// Dismiss a question without deciding
    Cancel(QuestionId),
    /// Print each open question, and then each new one as it comes
    Watch,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Ask {
    /// Start a call, and wait for its first question or its result
    Begin {
        #[command(flatten)]
        call: ToolCall,
        /// Tell the server that you can answer sampling requests
        #[arg(long)]
        sampling: bool,
    },
    /// Wait for a call's next question or its result
    Poll(CallId),
    /// Answer a call's questions, and wait for the next question or the result
    Answers {
        /// The call's id
        id: String,
        /// A JSON object with the MCP result for each question's id, or - to read it from stdin
        answers: String,
    },
    /// Cancel a call that has not finished
    Abandon(CallId),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Adapter {
    /// List the adapters
    List,
    /// Check that each adapter is valid and that its program is installed
    Check {
        /// Only this adapter
        name: Option<String>,
    },
    /// List the tools of the adapters
    Tools {
        /// Only this adapter
        name: Option<String>,
    },
    /// Run a tool of an adapter
    Call(DeclaredCall),
}

#[derive(Args)]
pub(crate) struct Api {
    #[command(flatten)]
    pub(crate) flags: SpecFlags,
    #[command(subcommand)]
    pub(crate) step: Option<ApiStep>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum ApiStep {
    /// List the APIs in the config
    List,
    /// List the tools of the APIs
    Tools {
        /// Only this API
        name: Option<String>,
    },
    /// Call an operation; with --spec, leave out the namespace
    Call(DeclaredCall),
}

const SPEC: &str = "With no config";

#[derive(Args, Default, PartialEq)]
pub(crate) struct SpecFlags {
    /// Use the API in this OpenAPI or Swagger document, instead of those in the config
    #[arg(long, global = true, value_name = "FILE|URL", help_heading = SPEC)]
    pub(crate) spec: Option<String>,
    /// The API's URL [default: the document's first server]
    #[arg(long, global = true, value_name = "URL", help_heading = SPEC)]
    pub(crate) base_url: Option<String>,
    /// The HTTP methods whose operations to offer, or * for all [default: get,head,options,query]
    #[arg(long, global = true, value_name = "A,B", value_delimiter = ',', help_heading = SPEC)]
    #[arg(value_parser = methods(), ignore_case = true)]
    pub(crate) methods: Vec<String>,
    /// Send a header with each request; may be repeated
    #[arg(long, global = true, value_name = "NAME=VALUE", help_heading = SPEC)]
    pub(crate) header: Vec<String>,
    /// A bearer token, OAuth token or API key; '${NAME}' reads it from a variable
    #[arg(long, global = true, conflicts_with_all = ["user", "auth"], help_heading = SPEC)]
    pub(crate) token: Option<String>,
    /// A login for basic authentication
    #[arg(long, global = true, value_name = "NAME:PASSWORD", conflicts_with = "auth", help_heading = SPEC)]
    pub(crate) user: Option<String>,
    /// Other credentials, written as the `auth` key of an API's config
    #[arg(long, global = true, value_name = "JSON", help_heading = SPEC)]
    pub(crate) auth: Option<String>,
}

/// `*` is only an alias, since a shell would expand it in a list of completions.
fn methods() -> PossibleValuesParser {
    let each = mcpx_config::Api::METHODS.map(PossibleValue::new);
    let all = PossibleValue::new("all").alias("*");
    PossibleValuesParser::new(each.into_iter().chain([all]))
}

#[derive(Args)]
pub(crate) struct DeclaredCall {
    /// The namespace and the tool, as one word or two
    #[arg(value_name = "NS.TOOL")]
    pub(crate) tool: String,
    /// KEY=VALUE, KEY=@FILE or KEY:=JSON, where a KEY may be A.B; or one JSON object, or - to read one from stdin
    pub(crate) arguments: Vec<String>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Plugin {
    /// Install or update the plugin in opencode's config directory
    Install {
        /// Install it only for this project, in ./.opencode
        #[arg(long)]
        project: bool,
    },
}

#[derive(Args)]
pub(crate) struct Request {
    /// The HTTP method
    #[arg(value_parser = ["GET", "POST", "PUT", "DELETE"], ignore_case = true)]
    pub(crate) method: String,
    /// The path with its query, such as /v1/search?q=notes
    pub(crate) path: String,
    /// The body as JSON, or - to read it from stdin
    pub(crate) body: Option<String>,
}
#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Session {
    /// Stop a session's server instances, each once its calls have ended
    Release {
        /// The session [default: that of --session or MCPX_SESSION_ID]
        id: Option<String>,
    },
}

#[derive(Args)]
pub(crate) struct TaskId {
    /// The task's id, as `task start` or `task list` prints it
    pub(crate) id: String,
}

#[derive(Args)]
pub(crate) struct QuestionId {
    /// The question's id, as `elicit list` prints it
    pub(crate) id: String,
}

#[derive(Args)]
pub(crate) struct CallId {
    /// The call's id, as `ask begin` prints it
    pub(crate) id: String,
}
