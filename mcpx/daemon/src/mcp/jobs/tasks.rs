//! Tasks in the form of 2025-11-25, and in that of the 2026-07-28 extension.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt};
use mcpx_api::{Task, TaskStatus};
use mcpx_upstream::Event;
use mcpx_wire::{Method, Object, Question, Revision, RpcError, Rule, rule};
use mcpx_wire::{content, meta, method, translate};
use serde_json::json;
use tokio::sync::mpsc;

use super::pushed;
use super::rounds::{self, asked};
use crate::access::Owned;
use crate::failure::Failure;
use crate::gateway::Gateway;
use crate::jobs::{Job, JobGuard, outcome_of, related, require_declared};
use crate::mcp::Answer;
use crate::mcp::surface::{Surface, member, required};

/// Refuses a 2025-11-25 caller a task of a tool that declares no task support.
pub(super) const SUPPORT_DECLARED: Rule = rule!("tasks.support-declared");
/// Refuses the task methods to a 2026-07-28 caller that did not declare the extension.
pub(super) const EXTENSION_DECLARED: Rule = rule!("tasks.extension-declared");

const POLL_INTERVAL_MS: u64 = 500;
/// The gateway's own tools that wait for a server.
const SLOW_TOOLS: [&str; 4] = ["mcpx_call_readonly", "mcpx_call", "mcpx_exec", "mcpx_run"];

/// Adds tasks to the gateway's capabilities, in the form of this revision.
pub(in crate::mcp) fn capabilities(revision: Revision, mut capabilities: Object) -> Object {
    capabilities.take("tasks");
    if revision.is_modern() {
        return crate::relay::with_tasks_extension(capabilities);
    }
    if revision == Revision::V2025_11_25 {
        let tasks = json!({ "list": {}, "cancel": {}, "requests": { "tools": { "call": {} } } });
        capabilities.set("tasks", &tasks);
    }
    capabilities
}

/// A tool's definition, with the task support that the gateway gives it. None requires a task,
/// since the gateway can wait for a server's task itself.
pub(in crate::mcp) fn tool_for(revision: Revision, mut tool: Object) -> Object {
    if revision != Revision::V2025_11_25 {
        tool.take("execution");
    } else if supports_tasks(&tool) {
        let execution: Object = tool.get("execution").unwrap_or_default();
        tool.set("execution", &execution.with("taskSupport", "optional"));
    }
    tool
}

fn supports_tasks(tool: &Object) -> bool {
    let execution: Object = tool.get("execution").unwrap_or_default();
    let is_slow = matches!(tool.get("name"), Some(name) if SLOW_TOOLS.contains(&name));
    is_slow || matches!(execution.get("taskSupport"), Some("optional" | "required"))
}

pub(super) async fn require_support(gateway: &Gateway, name: &str) -> Answer<()> {
    let tool = Surface::of(gateway)?.tool(name).await?;
    if SUPPORT_DECLARED.refuses(!supports_tasks(&tool)) {
        let cause = format!("`{name}` declares no task support; call it without `task`");
        return Err(RpcError::new(RpcError::METHOD_NOT_FOUND, cause));
    }
    Ok(())
}

pub(super) fn is_declared(gateway: &Gateway) -> bool {
    meta::extension(&gateway.caller.capabilities, meta::TASKS_EXTENSION).is_some()
}

fn require_extension(gateway: &Gateway) -> Answer<()> {
    if EXTENSION_DECLARED.refuses(gateway.caller.revision.is_modern() && !is_declared(gateway)) {
        let needed = crate::relay::with_tasks_extension(Object::new());
        return Err(RpcError::missing_capability(&needed));
    }
    Ok(())
}

/// The answer to a 2025-11-25 request that has `task`.
pub(super) async fn create_as_wished(gateway: &Gateway, job: &JobGuard, wish: &Object) -> Answer {
    let ttl = wish.get::<u32>("ttl").filter(|ttl| *ttl > 0);
    let ttl = ttl.map(|ttl| Duration::from_millis(ttl.into()));
    let task = job.keep(ttl).await?;
    // Every task begins as working, however soon it ends.
    let task = Task {
        status: TaskStatus::Working,
        status_message: None,
        result: None,
        ..task
    };
    if let Some(events) = gateway.caller.events.clone() {
        tokio::spawn(announce(Arc::clone(job), events));
    }
    let created = Object::new().with("task", &summary(Revision::V2025_11_25, &task));
    Ok(related(created, &task.id))
}

async fn announce(job: Arc<Job>, events: mpsc::Sender<Event>) {
    let (mut changes, mut last) = (job.changes(), TaskStatus::Working);
    while let Some(task) = changes.next().await {
        if std::mem::replace(&mut last, task.status) != task.status {
            let status = summary(Revision::V2025_11_25, &task);
            let _ = events.send(Event::Task(status)).await;
        }
    }
}

/// The answer to a 2026-07-28 request that has become a task.
pub(super) fn created(task: &Task) -> Object {
    summary(Revision::MODERN, task).with("resultType", "task")
}

fn summary(revision: Revision, task: &Task) -> Object {
    let (mut status, mut message) = (task.status, task.status_message.clone());
    // 2025-11-25 counts a tool's own error as a failure.
    if let Some(result) = &task.result
        && !revision.is_modern()
        && content::is_error(result)
    {
        (status, message) = (TaskStatus::Failed, Some(content::text_of(result)));
    }
    let (ttl, interval) = if revision.is_modern() {
        ("ttlMs", "pollIntervalMs")
    } else {
        ("ttl", "pollInterval")
    };
    let mut summary = Object::new()
        .with("taskId", &task.id)
        .with("status", &status);
    if let Some(message) = message {
        summary.set("statusMessage", &message);
    }
    summary
        .with("createdAt", &task.created_at)
        .with("lastUpdatedAt", &task.last_updated_at)
        .with(ttl, &task.ttl_ms)
        .with(interval, &POLL_INTERVAL_MS)
}

/// The extension's task, which holds its questions, its result or its error.
fn detailed(capabilities: &Object, mut task: Task) -> Object {
    let summary = summary(Revision::MODERN, &task);
    match task.status {
        TaskStatus::InputRequired => {
            let fits =
                |question: Question| question.require(Revision::MODERN, capabilities).is_ok();
            task.questions.retain(|held| asked(held).is_some_and(fits));
            summary.with("inputRequests", &rounds::input_requests(&task.questions))
        }
        TaskStatus::Completed | TaskStatus::Failed => match outcome(Revision::MODERN, task) {
            Ok(result) => summary.with("result", &meta::without(result, &[meta::RELATED_TASK])),
            Err(error) => summary.with("error", &translate::error_for(Revision::MODERN, error)),
        },
        TaskStatus::Working | TaskStatus::Cancelled => summary,
    }
}

fn is_own(gateway: &Gateway, task: &Task) -> bool {
    gateway.has_made(Owned::Task, task.token.as_deref())
}

/// MCP keeps a task to the authorization that began it, so here even the owner has only its own.
async fn own_task(gateway: &Gateway, id: &str) -> Result<Task, Failure> {
    let task = gateway.jobs().task(gateway, id).await?;
    if !is_own(gateway, &task) {
        let cause = format!("unknown task `{id}`: it is a token's, which `mcpx task` can reach");
        return Err(Failure::not_found(cause));
    }
    Ok(task)
}

fn outcome(revision: Revision, task: Task) -> Answer {
    let method = method::ALL.iter().find(|method| method.name == task.method);
    let method = method.unwrap_or(&method::TOOLS_CALL);
    Ok(translate::result_for(revision, method, outcome_of(task)?))
}

/// Answers `tasks/*`.
pub(in crate::mcp) async fn tasks(gateway: &Gateway, method: &Method, params: Object) -> Answer {
    require_extension(gateway)?;
    let (jobs, revision) = (gateway.jobs(), gateway.caller.revision);
    if *method == method::TASKS_LIST {
        let cursor = params.raw("cursor").filter(|cursor| cursor.get() != "null");
        let cursor = cursor.map(|_| required(&params, "cursor")).transpose()?;
        return list(gateway, cursor.as_deref()).await;
    }
    let id = required(&params, "taskId")?;
    let task = own_task(gateway, &id).await?;
    match *method {
        method::TASKS_GET if revision.is_modern() => {
            // It must hold every open question, and each request declares its own capabilities.
            for question in task.questions.iter().filter_map(asked) {
                require_declared(&gateway.caller, &question)?;
            }
            Ok(detailed(&gateway.caller.capabilities, task))
        }
        method::TASKS_GET => Ok(summary(revision, &task)),
        method::TASKS_CANCEL => match jobs.cancel(gateway, &id).await? {
            _ if revision.is_modern() => Ok(Object::new()),
            (task, true) => Ok(summary(revision, &task)),
            (task, false) => {
                Err(Failure::invalid(format!("task {id} is already {}", task.status)).into())
            }
        },
        method::TASKS_UPDATE => {
            let answers = member(&params, "inputResponses", "an object")?;
            if let Some(job) = jobs.running(gateway, &id) {
                jobs.answer_all(&job.questions(), &answers)?;
            }
            Ok(Object::new())
        }
        method::TASKS_RESULT => {
            let task = match jobs.running(gateway, &id) {
                Some(job) => {
                    pushed::ask_until_end(gateway, &job).await;
                    job.task()
                }
                None if task.status.is_final() => task,
                None => jobs.task(gateway, &id).await?,
            };
            Ok(related(outcome(revision, task)?, &id))
        }
        _ => Err(RpcError::method_not_found(method.name)),
    }
}

async fn list(gateway: &Gateway, cursor: Option<&str>) -> Answer {
    let (jobs, revision) = (gateway.jobs(), gateway.caller.revision);
    let page = jobs.tasks(gateway, cursor).await?;
    let mut tasks = Vec::new();
    for mut task in page.tasks.into_iter().filter(|task| is_own(gateway, task)) {
        // Only its result tells whether this revision calls it failed.
        if task.status == TaskStatus::Completed {
            task = jobs.task(gateway, &task.id).await.unwrap_or(task);
        }
        tasks.push(summary(revision, &task));
    }
    let mut result = Object::new().with("tasks", &tasks);
    if let Some(cursor) = page.next_cursor {
        result.set("nextCursor", &cursor);
    }
    Ok(result)
}

/// The parameters of `notifications/tasks` for the `taskIds` of a `subscriptions/listen`: each task
/// as it is now, and after every change. Those that exist are added to `granted`.
pub(in crate::mcp) async fn listen(
    gateway: &Gateway,
    params: &Object,
    granted: &mut Object,
) -> Answer<BoxStream<'static, Object>> {
    let filter: Object = params.get("notifications").unwrap_or_default();
    if filter.raw("taskIds").is_none() {
        return Ok(stream::pending().boxed());
    }
    require_extension(gateway)?;
    let ids: BTreeSet<String> = member(&filter, "taskIds", "an array of strings")?;
    let jobs = gateway.jobs();
    let (mut known, mut streams) = (Vec::new(), Vec::new());
    for id in ids {
        let running = jobs.running(gateway, &id);
        let Ok(task) = own_task(gateway, &id).await else {
            continue;
        };
        streams.push(match running {
            Some(job) => job.changes(),
            None => stream::iter([task]).boxed(),
        });
        known.push(id);
    }
    granted.set("taskIds", &known);
    let capabilities = gateway.caller.capabilities.clone();
    let changes = stream::select_all(streams).map(move |task| detailed(&capabilities, task));
    Ok(changes.chain(stream::pending()).boxed())
}
