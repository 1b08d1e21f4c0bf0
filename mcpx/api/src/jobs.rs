//! Types for tasks, which outlive their request, and for the questions that servers ask.

use mcpx_wire::{Json, Object};

use crate::AnyObject;

shapes! {
    #[derive(Copy, PartialEq, Eq, derive_more::Display)]
    #[display(rename_all = "snake_case")]
    pub enum QuestionStatus {
        #[default]
        Open,
        Answered,
        Declined,
        Cancelled,
        /// Nobody waits for the answer any more.
        Withdrawn,
    }

    /// The status of a task, spelled as in MCP.
    #[derive(Copy, PartialEq, Eq, derive_more::Display)]
    #[display(rename_all = "snake_case")]
    pub enum TaskStatus {
        Working,
        #[serde(rename = "input_required")]
        InputRequired,
        /// The server gave a result, which may have `isError`.
        Completed,
        Failed,
        #[default]
        Cancelled,
    }

    pub struct Question {
        pub id: String,
        /// The namespace of the server that asks.
        pub server: String,
        /// `elicitation/create`, `sampling/createMessage` or `roots/list`.
        pub method: String,
        /// The parameters, as the server sent them.
        #[schemars(with = "AnyObject")]
        pub params: Object,
        pub status: QuestionStatus,
        /// The task that waits for the answer.
        pub task: Option<String>,
        pub created_at: String,
        pub expires_at: Option<String>,
        /// The id of the token that made the call. Absent for the owner.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub token: Option<String>,
    }

    pub struct Questions {
        pub questions: Vec<Question>,
    }

    #[serde(deny_unknown_fields)]
    pub struct Reply {
        /// For `accept`: the values of a form, or the whole result of any other question.
        #[schemars(with = "Option<AnyObject>")]
        pub content: Option<Object>,
    }

    #[serde(deny_unknown_fields)]
    pub struct Answers {
        /// For each question's id, its MCP result, such as `{"action": "accept", "content": {…}}`.
        #[schemars(with = "AnyObject")]
        pub answers: Object,
    }

    #[serde(deny_unknown_fields)]
    pub struct NewTask {
        /// A namespace or a server's name.
        pub server: String,
        pub tool: String,
        /// The tool's arguments.
        #[schemars(with = "Option<AnyObject>")]
        pub args: Option<Json>,
        /// Tell the server that the caller can answer sampling requests.
        #[serde(default)]
        pub sampling: bool,
    }

    pub struct Task {
        pub id: String,
        /// `tools/call`, `prompts/get` or `resources/read`.
        pub method: String,
        /// The server. Null for a task begun over MCP, whose `name` is as its caller gave it, and
        /// for a script, whose `name` is `/v1/exec`.
        pub server: Option<String>,
        /// The tool, the prompt or the resource's URI.
        pub name: String,
        pub status: TaskStatus,
        pub status_message: Option<String>,
        pub created_at: String,
        pub last_updated_at: String,
        /// The time from `createdAt` until the task is deleted. Null means never.
        pub ttl_ms: Option<u64>,
        /// The task's open questions.
        pub questions: Vec<Question>,
        /// The server's result, once the task has completed. Omitted in lists.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schemars(with = "Option<AnyObject>")]
        pub result: Option<Object>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub failure: Option<TaskFailure>,
        /// The id of the token that started the task. Absent for the owner.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub token: Option<String>,
    }

    /// The error response that the call would have had if it were not a task.
    pub struct TaskFailure {
        pub http_status: u16,
        pub error: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schemars(with = "Option<AnyObject>")]
        pub rpc_error: Option<Object>,
    }

    #[serde(deny_unknown_fields)]
    pub struct TaskQuery {
        /// The `nextCursor` of the previous page.
        pub cursor: Option<String>,
    }

    pub struct Tasks {
        /// The tasks, newest first.
        pub tasks: Vec<Task>,
        pub next_cursor: Option<String>,
    }

    #[serde(deny_unknown_fields)]
    pub struct ResultQuery {
        /// If the server asks a question, respond 409 with the `task` instead of waiting.
        #[serde(default)]
        pub stop_at_question: bool,
    }
}

impl TaskStatus {
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Working | Self::InputRequired)
    }
}
