//! Tasks, in the form of 2025-11-25 and as the extension of 2026-07-28.

use std::collections::BTreeMap;
use std::process;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::exchange::{Abandoned, Exchange};
use super::notices::Notice;
use super::questions::{self, Answers, Asked};
use super::{Outlet, envelope};
use crate::rpc::{self, Failure, INVALID_PARAMS, METHOD_NOT_FOUND, Outcome};
use crate::script::{Revision, TaskSupport};

pub(super) const EXTENSION: &str = "io.modelcontextprotocol/tasks";
const RELATED: &str = "io.modelcontextprotocol/related-task";
const TTL_MS: u64 = 3_600_000;
const POLL_INTERVAL_MS: u64 = 20;

/// Every task by its id. They are kept until the process ends.
#[derive(Default)]
pub(super) struct Tasks(Mutex<BTreeMap<String, Task>>);

impl Tasks {
    pub(super) fn look<T>(&self, id: &str, look: impl FnOnce(&mut Task) -> T) -> T {
        look(
            self.0
                .lock()
                .unwrap()
                .get_mut(id)
                .expect("the id was checked"),
        )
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
    reader: Option<Arc<dyn Outlet>>,
}

impl Task {
    pub(super) fn is_over(&self) -> bool {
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
            Some(Ok(result)) => rpc::with(
                &task,
                "result",
                rpc::with(result, "resultType", json!("complete")),
            ),
            Some(Err(Failure(error))) => rpc::with(&task, "error", error),
            None if self.questions.is_empty() => task,
            None => {
                let add = |all: String, (key, request): (&String, _)| rpc::with(&all, key, request);
                rpc::with(
                    &task,
                    "inputRequests",
                    self.questions.iter().fold("{}".to_owned(), add),
                )
            }
        }
    }
}

impl Exchange<'_> {
    fn task_support(&self) -> Option<TaskSupport> {
        self.offer?.item.task
    }

    fn client_takes_a_task(&self) -> bool {
        match self.revision() {
            Revision::Jul2026 => require_extension(self).is_ok(),
            Revision::Nov2025 => self.context.task.is_some(),
            _ => false,
        }
    }

    pub(super) fn check_task_use(&self) -> Result<(), Failure> {
        let refuse = |why| Err(Failure::new(METHOD_NOT_FOUND, why));
        match (
            self.revision(),
            self.task_support(),
            self.client_takes_a_task(),
        ) {
            (Revision::Jul2026, Some(TaskSupport::Required), _) => require_extension(self),
            (Revision::Nov2025, Some(TaskSupport::Required), false) => {
                refuse("this tool runs only as a task")
            }
            (Revision::Nov2025, None, true) => refuse("this does not run as a task"),
            _ => Ok(()),
        }
    }

    /// Becomes a task, if both the tool and the client are for it.
    pub(super) fn start_task(&mut self) {
        if self.task.is_some() || self.task_support().is_none() || !self.client_takes_a_task() {
            return;
        }
        let (now, is_modern) = (Timestamp::now(), self.revision().is_modern());
        let mut tasks = self.session.server.tasks.0.lock().unwrap();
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
        self.hand_over(id, result);
    }

    /// Changes the task that the steps run as, if there is one.
    pub(super) fn change_task(&self, change: impl FnOnce(&mut Task)) {
        if let Some(id) = &self.task {
            self.change(id, change);
        }
    }

    /// Changes a task that is not over, and announces its state.
    fn change(&self, id: &str, change: impl FnOnce(&mut Task)) {
        let server = self.session.server;
        // Under the lock, so that the notification precedes any response that shows the change.
        server.tasks.look(id, |task| {
            if task.is_over() {
                return;
            }
            change(task);
            task.updated = Timestamp::now();
            if task.is_modern {
                server.announce(&Notice::Task(id, &task.describe()));
            } else {
                self.notify("notifications/tasks/status", Some(task.describe()));
            }
        });
    }

    pub(super) fn ask_in_task(&self, id: &str, asked: &[Asked<'_>]) -> Result<Answers, Abandoned> {
        let tasks = &self.session.server.tasks;
        let requests = questions::input_requests(asked);
        let open = rpc::members(&requests)
            .into_iter()
            .map(|(key, request)| (key, request.get().to_owned()));
        self.change(id, |task| task.questions = open.collect());
        if self.revision().is_modern() {
            self.wait_until(|| tasks.look(id, |task| task.questions.is_empty()))?;
            return Ok(tasks.look(id, |task| std::mem::take(&mut task.answers)));
        }
        let reader = || tasks.look(id, |task| task.reader.clone());
        self.wait_until(|| reader().is_some())?;
        let answers = self.push_each(&reader().ok_or(Abandoned)?, asked)?;
        self.change(id, |task| task.questions.clear());
        Ok(answers)
    }

    /// Marks the parameters of a pushed request as the task's, if the steps run as one.
    pub(super) fn related(&self, params: &str) -> String {
        self.task
            .as_ref()
            .map_or(params.to_owned(), |id| relate(params, id))
    }

    /// Answers `tasks/result`.
    pub(super) fn await_task(&mut self, id: &str) -> Result<(), Abandoned> {
        let tasks = &self.session.server.tasks;
        tasks.look(id, |task| task.reader = Some(Arc::clone(&self.outlet)));
        let waited = self.wait_until(|| tasks.look(id, |task| task.is_over()));
        tasks.look(id, |task| {
            task.reader
                .take_if(|reader| Arc::ptr_eq(reader, &self.outlet))
        });
        waited?;
        let outcome = tasks
            .look(id, |task| task.outcome.clone())
            .ok_or(Abandoned)?;
        self.reply(outcome.map(|result| relate(&result, id)));
        Ok(())
    }
}

fn relate(object: &str, id: &str) -> String {
    rpc::with_meta(object, RELATED, json!({"taskId": id}))
}

pub(super) fn require_extension(exchange: &Exchange<'_>) -> Result<(), Failure> {
    if exchange.client.capabilities["extensions"][EXTENSION].is_object() {
        return Ok(());
    }
    Err(envelope::missing_capability(
        &json!({"extensions": {EXTENSION: {}}}),
    ))
}

/// The id of the task that a request is about.
pub(super) fn named(exchange: &Exchange<'_>) -> Result<String, Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Params {
        task_id: String,
    }
    if exchange.revision().is_modern() {
        require_extension(exchange)?;
    }
    let Params { task_id } = exchange.message.params()?;
    if exchange
        .session
        .server
        .tasks
        .0
        .lock()
        .unwrap()
        .contains_key(&task_id)
    {
        return Ok(task_id);
    }
    Err(Failure::new(
        INVALID_PARAMS,
        format!("there is no task {task_id}"),
    ))
}

pub(super) fn get(exchange: &Exchange<'_>) -> Outcome {
    Ok(exchange
        .session
        .server
        .tasks
        .look(&named(exchange)?, |task| task.describe()))
}

pub(super) fn list(exchange: &Exchange<'_>) -> String {
    let tasks = exchange.session.server.tasks.0.lock().unwrap();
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
    let id = named(exchange)?;
    let Params {
        mut input_responses,
    } = exchange.message.params()?;
    exchange.change(&id, |task| {
        input_responses.retain(|key, _| task.questions.remove(key).is_some());
        task.answers.extend(input_responses);
    });
    Ok("{}".to_owned())
}

pub(super) fn cancel(exchange: &Exchange<'_>) -> Outcome {
    let id = named(exchange)?;
    let mut was_running = false;
    exchange.change(&id, |task| {
        was_running = true;
        task.is_cancelled = true;
        task.finish(Err(Failure::new(INVALID_PARAMS, "the task was cancelled")));
    });
    match (exchange.revision().is_modern(), was_running) {
        (true, _) => Ok("{}".to_owned()),
        (false, true) => get(exchange),
        (false, false) => Err(Failure::new(INVALID_PARAMS, "the task is already over")),
    }
}
