//! Recognizes a server's tasks in its messages, and cancels them.

use std::sync::Arc;

use mcpx_wire::{Json, Object, Revision, meta, method, to_json};

use super::Connection;

/// The size of the largest task. A larger result is not opened twice just to see whether it is a
/// task.
const MAX_TASK_BYTES: usize = 1 << 20;

/// The id of the task that this result stands in for, if it does.
pub(super) fn created_by(revision: Revision, result: &Json) -> Option<String> {
    let text = result.get();
    if !method::TASKS_GET.is_in(revision) || text.len() > MAX_TASK_BYTES || !text.contains("taskId")
    {
        return None;
    }
    let result = Object::open(result)?;
    let task = if revision.is_modern() {
        (result.get::<&str>("resultType") == Some("task")).then_some(result)
    } else {
        let task = result.get("task");
        task.filter(|_| result.raw("content").is_none())
    };
    task?.text("taskId")
}

/// Makes the answer to a question name the task that the question named, if any.
pub(super) fn relate(answer: Json, task: Option<Json>) -> Json {
    match task.and_then(|task| Some((task, Object::open(&answer)?))) {
        Some((task, opened)) => to_json(&meta::with(opened, meta::RELATED_TASK, &task)),
        None => answer,
    }
}

impl Connection {
    pub(crate) fn cancel_task(self: &Arc<Self>, id: &str) {
        self.request_detached(&method::TASKS_CANCEL, Object::new().with("taskId", id));
    }
}
