//! Tasks, in the form of 2025-11-25 and as the extension of 2026-07-28.

use std::collections::BTreeMap;
use std::process;
use std::sync::{Arc, Mutex, MutexGuard};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::exchange::{Abandoned, Exchange};
use super::notifications::Notification;
use super::questions::{Answers, InputRequest};
use super::{Sink, envelope};
use crate::revision::Revision;
use crate::rpc::{self, METHOD_NOT_FOUND, Outcome, RpcError};
use crate::script::TaskSupport;

pub(super) const EXTENSION: &str = "io.modelcontextprotocol/tasks";
const RELATED: &str = "io.modelcontextprotocol/related-task";
const TTL_MS: u64 = 3_600_000;
const POLL_INTERVAL_MS: u64 = 20;

/// Every task, by id. Tasks are kept until the process ends.
#[derive(Default)]
pub(super) struct Tasks(Mutex<BTreeMap<String, Task>>);

impl Tasks {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Task>> {
        self.0.lock().unwrap()
    }

    /// Runs `visit` on a task that exists, under the lock.
    pub(super) fn with<T>(&self, id: &str, visit: impl FnOnce(&mut Task) -> T) -> T {
        visit(self.lock().get_mut(id).expect("the id was checked"))
    }
}

#[derive(Default)]
pub(super) struct Task {
    pub message: Option<String>,
    id: String,
    is_modern: bool,
    created: Timestamp,
    updated: Timestamp,
    outcome: Option<Outcome>,
    is_cancelled: bool,
    /// The request of each question that is still open, by key.
    questions: BTreeMap<String, String>,
    answers: Answers,
    /// The open `tasks/result`, which carries the questions at 2025-11-25.
    reader: Option<Arc<dyn Sink>>,
}

impl Task {
    pub(super) fn has_ended(&self) -> bool {
        self.outcome.is_some()
    }

    pub(super) fn finish(&mut self, outcome: Outcome) {
        self.outcome.get_or_insert(outcome);
    }

    fn status(&self) -> &'static str {
        let is_error = |result| {
            rpc::members(result)
                .get("isError")
                .is_some_and(|flag| flag.get() == "true")
        };
        match &self.outcome {
            _ if self.is_cancelled => "cancelled",
            Some(Ok(result)) if self.is_modern || !is_error(result) => "completed",
            Some(_) => "failed",
            None if self.questions.is_empty() => "working",
            None => "input_required",
        }
    }

    fn describe(&self) -> String {
        let (ttl, interval) = if self.is_modern {
            ("ttlMs", "pollIntervalMs")
        } else {
            ("ttl", "pollInterval")
        };
        let mut task = json!({
            "taskId": self.id,
            "status": self.status(),
            "createdAt": format!("{:.3}", self.created),
            "lastUpdatedAt": format!("{:.3}", self.updated),
            ttl: TTL_MS,
            interval: POLL_INTERVAL_MS,
        });
        if let Some(message) = &self.message {
            task["statusMessage"] = json!(message);
        }
        let task = task.to_string();
        match &self.outcome {
            _ if !self.is_modern || self.is_cancelled => task,
            Some(Ok(result)) => {
                let result = rpc::with(result, "resultType", json!("complete"));
                rpc::with(&task, "result", result)
            }
            Some(Err(RpcError(error))) => rpc::with(&task, "error", error),
            None if self.questions.is_empty() => task,
            None => rpc::with(&task, "inputRequests", rpc::object(&self.questions)),
        }
    }
}

impl Exchange<'_> {
    fn task_support(&self) -> Option<TaskSupport> {
        self.entry?.item.task
    }

    fn client_accepts_tasks(&self) -> bool {
        match self.revision() {
            Revision::Jul2026 => require_extension(self).is_ok(),
            Revision::Nov2025 => self.params.task.is_some(),
            _ => false,
        }
    }

    pub(super) fn check_task_use(&self) -> Result<(), RpcError> {
        let refuse = |reason| Err(RpcError::new(METHOD_NOT_FOUND, reason));
        let is_accepted = self.client_accepts_tasks();
        match (self.revision(), self.task_support(), is_accepted) {
            (Revision::Jul2026, Some(TaskSupport::Required), _) => require_extension(self),
            (Revision::Nov2025, Some(TaskSupport::Required), false) => {
                refuse("this tool runs only as a task")
            }
            (Revision::Nov2025, None, true) => refuse("this does not run as a task"),
            _ => Ok(()),
        }
    }

    /// Turns the request into a task, if both the tool and the client support that.
    pub(super) fn start_task(&mut self) {
        if self.task.is_some() || self.task_support().is_none() || !self.client_accepts_tasks() {
            return;
        }
        let now = Timestamp::now();
        let is_modern = self.revision().is_modern();
        let mut tasks = self.session.server.tasks.lock();
        let id = format!("task-{}-{}", process::id(), tasks.len() + 1);
        let task = Task {
            id: id.clone(),
            is_modern,
            created: now,
            updated: now,
            ..Task::default()
        };
        let result = if is_modern {
            rpc::with(&task.describe(), "resultType", json!("task"))
        } else {
            rpc::with("{}", "task", task.describe())
        };
        tasks.insert(id.clone(), task);
        drop(tasks);
        self.reply_with_task(id, result);
    }

    /// Changes the task that the steps run as, if there is one.
    pub(super) fn change_task(&self, change: impl FnOnce(&mut Task)) {
        if let Some(id) = &self.task {
            self.change(id, change);
        }
    }

    /// Changes a task that has not ended, and sends a notification of its state.
    fn change(&self, id: &str, change: impl FnOnce(&mut Task)) {
        let server = self.session.server;
        // The lock puts the notification before any response that shows the change.
        server.tasks.with(id, |task| {
            if task.has_ended() {
                return;
            }
            change(task);
            task.updated = Timestamp::now();
            if task.is_modern {
                server.broadcast(&Notification::Task(id, &task.describe()));
            } else {
                self.notify("notifications/tasks/status", Some(task.describe()));
            }
        });
    }

    pub(super) fn ask_in_task(
        &self,
        id: &str,
        asked: &[InputRequest<'_>],
    ) -> Result<Answers, Abandoned> {
        let tasks = &self.session.server.tasks;
        let open = asked.iter().map(InputRequest::to_member);
        self.change(id, |task| task.questions = open.collect());
        if self.revision().is_modern() {
            self.wait_until(|| tasks.with(id, |task| task.questions.is_empty()))?;
            return Ok(tasks.with(id, |task| std::mem::take(&mut task.answers)));
        }
        let reader = || tasks.with(id, |task| task.reader.clone());
        self.wait_until(|| reader().is_some())?;
        let answers = self.request_each(&reader().ok_or(Abandoned)?, asked)?;
        self.change(id, |task| task.questions.clear());
        Ok(answers)
    }

    /// Marks the parameters of a request to the client as the task's, if the steps run as one.
    pub(super) fn related(&self, params: &str) -> String {
        self.task
            .as_ref()
            .map_or(params.to_owned(), |id| relate(params, id))
    }

    /// Answers `tasks/result`.
    pub(super) fn await_task(&mut self, id: &str) -> Result<(), Abandoned> {
        let tasks = &self.session.server.tasks;
        tasks.with(id, |task| task.reader = Some(Arc::clone(&self.sink)));
        let waited = self.wait_until(|| tasks.with(id, |task| task.has_ended()));
        tasks.with(id, |task| {
            task.reader
                .take_if(|reader| Arc::ptr_eq(reader, &self.sink))
        });
        waited?;
        let outcome = tasks.with(id, |task| task.outcome.clone().ok_or(Abandoned))?;
        self.reply(outcome.map(|result| relate(&result, id)));
        Ok(())
    }
}

fn relate(object: &str, id: &str) -> String {
    rpc::with_meta(object, RELATED, json!({"taskId": id}))
}

pub(super) fn require_extension(exchange: &Exchange<'_>) -> Result<(), RpcError> {
    if exchange.client.capabilities["extensions"][EXTENSION].is_object() {
        return Ok(());
    }
    let required = json!({"extensions": {EXTENSION: {}}});
    Err(envelope::missing_capability(&required))
}

/// The id of the task that a request is about.
pub(super) fn requested_id(exchange: &Exchange<'_>) -> Result<String, RpcError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Params {
        task_id: String,
    }
    if exchange.revision().is_modern() {
        require_extension(exchange)?;
    }
    let Params { task_id } = exchange.message.params()?;
    if !exchange.session.server.tasks.lock().contains_key(&task_id) {
        let message = format!("there is no task {task_id}");
        return Err(RpcError::invalid_params(message));
    }
    Ok(task_id)
}

pub(super) fn get(exchange: &Exchange<'_>) -> Outcome {
    let tasks = &exchange.session.server.tasks;
    Ok(tasks.with(&requested_id(exchange)?, |task| task.describe()))
}

pub(super) fn list(exchange: &Exchange<'_>) -> String {
    let tasks = exchange.session.server.tasks.lock();
    let legacy = tasks.values().filter(|task| !task.is_modern);
    let described: Vec<_> = legacy.map(Task::describe).collect();
    format!(r#"{{"tasks":[{}]}}"#, described.join(","))
}

pub(super) fn update(exchange: &Exchange<'_>) -> Outcome {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Params {
        input_responses: Answers,
    }
    let id = requested_id(exchange)?;
    let mut answers = exchange.message.params::<Params>()?.input_responses;
    exchange.change(&id, |task| {
        answers.retain(|key, _| task.questions.remove(key).is_some());
        task.answers.extend(answers);
    });
    Ok("{}".to_owned())
}

pub(super) fn cancel(exchange: &Exchange<'_>) -> Outcome {
    let id = requested_id(exchange)?;
    let mut was_running = false;
    exchange.change(&id, |task| {
        was_running = true;
        task.is_cancelled = true;
        task.finish(Err(RpcError::invalid_params("the task was cancelled")));
    });
    match (exchange.revision().is_modern(), was_running) {
        (true, _) => Ok("{}".to_owned()),
        (false, true) => get(exchange),
        (false, false) => Err(RpcError::invalid_params("the task is already over")),
    }
}
