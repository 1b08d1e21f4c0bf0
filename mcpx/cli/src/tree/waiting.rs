//! The commands about tasks and questions.

use clap::Subcommand;

use super::ToolCall;

#[derive(Subcommand)]
pub(crate) enum Task {
    /// Start a call as a task, and print its id
    Start(ToolCall),
    /// List the tasks, newest first
    List,
    /// Show a task's status and open questions
    Get {
        /// The task's id
        id: String,
    },
    /// Wait for a task, and print what its call would have
    Result {
        /// The task's id
        id: String,
    },
    /// Stop a task, and show the end that it reached
    Cancel {
        /// The task's id
        id: String,
    },
}

#[derive(Subcommand)]
pub(crate) enum Elicit {
    /// List the open questions, oldest first
    List,
    /// Show the whole of a question
    Show {
        /// The question's id
        id: String,
    },
    /// Accept a question, with the values that it asks for
    Answer {
        /// The question's id
        id: String,
        /// One JSON object, - to read one from stdin, or KEY=VALUE pairs typed by the form
        values: Vec<String>,
    },
    /// Refuse a question
    Decline {
        /// The question's id
        id: String,
    },
    /// Dismiss a question without deciding
    Cancel {
        /// The question's id
        id: String,
    },
    /// Print each open question, and then each new one as it comes
    Watch,
}

#[derive(Subcommand)]
pub(crate) enum Ask {
    /// Begin a call, and wait for its first question or its end
    Begin {
        #[command(flatten)]
        call: ToolCall,
        /// Tell the server that you can answer sampling requests
        #[arg(long)]
        sampling: bool,
    },
    /// Wait for a call's next question or its end
    Poll {
        /// The call's id
        id: String,
    },
    /// Answer a call's questions, and wait for the next or its end
    Answers {
        /// The call's id
        id: String,
        /// A JSON object with the MCP result for each question's id, or - to read it from stdin
        answers: String,
    },
    /// Cancel a call that has not finished
    Abandon {
        /// The call's id
        id: String,
    },
}
