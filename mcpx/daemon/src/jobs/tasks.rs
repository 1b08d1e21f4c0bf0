//! Jobs that are kept, so that any later request can find them.

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt};
use jiff::Timestamp;
use mcpx_api::{ErrorCode, Task, TaskStatus, Tasks, format_time};
use mcpx_config::setting;
use mcpx_wire::{Object, Rule, meta, rule};
use tokio::time::sleep;

use super::job::{End, State};
use super::{Job, Jobs};
use crate::access::Owned;
use crate::context::Context;
use crate::failure::{Failure, Result};

/// Refuses a new task while too many are running.
pub(super) const RUNNING_LIMIT: Rule = rule!("tasks.running-limit");

pub(super) const MAX_RUNNING: usize = 1024;
const PAGE: usize = 100;
const ID_DIGITS: usize = 32;

impl Job {
    /// Makes the job a task, and returns once that is stored. It lives no longer than `wanted`.
    pub(crate) async fn keep(self: &Arc<Self>, wanted: Option<Duration>) -> Result<Task> {
        let allowed = self.caller.settings.get(setting::TASKS_TTL).duration();
        let ttl = allowed.into_iter().chain(wanted).min();
        let mut saving = Err(Failure::new(ErrorCode::Conflict, "the call is over"));
        self.state.send_if_modified(|state| {
            let mut running = self.jobs.tasks.lock().unwrap();
            if RUNNING_LIMIT.refuses(running.len() >= MAX_RUNNING) {
                let cause = format!("{MAX_RUNNING} tasks are running, which is the limit; `mcpx task list` shows them"); saving = Err(Failure::new(ErrorCode::RateLimited, cause));
            } else if !state.passes_round && self.ttl.set(ttl).is_ok() {
                if state.end.is_none() {
                    running.insert(self.id().to_owned(), self.clone());
                }
                saving = Ok(self.save(state));
            }
            false
        });
        let saved = saving?.await.map_err(Failure::from);
        saved.inspect_err(|failure| self.fail(failure.clone()))?;
        let job = self.clone();
        tokio::spawn(async move {
            let age = job.created.duration_until(Timestamp::now()).unsigned_abs();
            tokio::select! {
                () = job.until(Self::has_ended) => {}
                () = sleep(ttl.unwrap_or(Duration::MAX).saturating_sub(age)) => {
                    let cause = "the task was still running at the end of its time to live, tasks.ttl";
                    job.fail(Failure::new(ErrorCode::Timeout, cause));
                }
            }
        });
        Ok(self.task())
    }

    pub(super) fn save(
        &self,
        state: &State,
    ) -> impl Future<Output = Result<(), mcpx_store::Error>> + use<> {
        let ttl = self.ttl.get().copied().flatten();
        let (task, expires) = (self.describe(state), ttl.map(|ttl| self.created + ttl));
        let max_bytes = self.caller.settings.get(setting::TASKS_MAX_SIZE);
        let saving = self.jobs.store.save_task(task, expires, max_bytes);
        self.jobs.prune_soon();
        saving
    }

    pub(crate) fn task(&self) -> Task {
        self.describe(&self.state.borrow())
    }

    fn describe(&self, state: &State) -> Task {
        let ttl = self.ttl.get().copied().flatten();
        let mut task = Task {
            id: self.id().to_owned(),
            method: self.subject.method.name.to_owned(),
            server: self.subject.server.clone(),
            name: self.subject.name.clone(),
            created_at: format_time(self.created),
            last_updated_at: format_time(state.updated),
            ttl_ms: ttl.map(|ttl| ttl.as_millis() as u64),
            token: self.caller.token.clone(),
            ..Task::default()
        };
        task.status = match &state.end {
            None => {
                task.status_message = state.message.clone();
                let questions = self.questions();
                task.questions = questions.iter().map(|open| open.describe()).collect();
                match task.questions.is_empty() {
                    true => TaskStatus::Working,
                    false => TaskStatus::InputRequired,
                }
            }
            Some(End::Completed(result)) => {
                task.result = Some(result.clone());
                TaskStatus::Completed
            }
            Some(End::Failed(failure)) => return failed(task, failure.clone()),
            Some(End::Cancelled) => TaskStatus::Cancelled,
        };
        task
    }

    /// The task as it is now, and again after each change, up to its end.
    pub(crate) fn changes(self: Arc<Self>) -> BoxStream<'static, Task> {
        let mut changes = self.state.subscribe();
        changes.mark_changed();
        let next = async |watched: Option<(Arc<Self>, tokio::sync::watch::Receiver<State>)>| {
            let (job, mut changes) = watched?;
            changes.changed().await.ok()?;
            let task = job.task();
            let rest = (!task.status.is_final()).then_some((job, changes));
            Some((task, rest))
        };
        stream::unfold(Some((self, changes)), next).boxed()
    }
}

impl Jobs {
    pub(crate) fn running(&self, context: &Context, id: &str) -> Option<Arc<Job>> {
        let job = self.tasks.lock().unwrap().get(id).cloned();
        job.filter(|job| context.may_reach(Owned::Task, job.caller.token.as_deref()))
    }

    pub(crate) async fn task(&self, context: &Context, id: &str) -> Result<Task> {
        if let Some(job) = self.running(context, id) {
            return Ok(job.task());
        }
        let stored = self.store.task(id).await?;
        let stored = stored.filter(|task| context.may_reach(Owned::Task, task.token.as_deref()));
        match stored {
            Some(task) if task.status.is_final() => Ok(task),
            // It is unfinished but not running, so a killed daemon left it.
            Some(task) => Ok(failed(task, daemon_stopped())),
            None => Err(Failure::not_found(format!(
                "unknown task `{id}`: it may have expired, have made room under tasks.maxSize, or be another config's"
            ))),
        }
    }

    pub(crate) async fn tasks(&self, context: &Context, cursor: Option<&str>) -> Result<Tasks> {
        let below = cursor.map(parse_cursor).transpose()?;
        let only = context.token_filter(Owned::Task);
        let stored = self.store.tasks(below, PAGE + 1, only).await?;
        let last = stored.get(PAGE - 1).filter(|_| stored.len() > PAGE);
        let next_cursor = last.map(|task| format!("{}/{}", task.created_at, task.id));
        let mut tasks = Vec::new();
        for mut task in stored.into_iter().take(PAGE) {
            // The store is told only of a task's beginning and its end.
            if !task.status.is_final() {
                task = self.task(context, &task.id).await.unwrap_or(task);
                task.result = None;
            }
            tasks.push(task);
        }
        Ok(Tasks { tasks, next_cursor })
    }

    /// Cancels a task, and returns it with whether it was still running.
    pub(crate) async fn cancel(&self, context: &Context, id: &str) -> Result<(Task, bool)> {
        let Some(job) = self.running(context, id) else {
            return Ok((self.task(context, id).await?, false));
        };
        job.cancel();
        let task = job.task();
        let was_running = task.status == TaskStatus::Cancelled;
        Ok((task, was_running))
    }

    /// Fails every task. Call it before the servers stop, so that each has the real reason.
    pub(crate) fn shut_down(&self) {
        let running: Vec<_> = self.tasks.lock().unwrap().values().cloned().collect();
        running.iter().for_each(|job| job.fail(daemon_stopped()));
    }
}

/// The time and id in a cursor. Its task may have expired since, so only its form can be checked.
fn parse_cursor(cursor: &str) -> Result<(String, String)> {
    let (time, id) = cursor.split_once('/').unwrap_or_default();
    let is_time = time.parse().is_ok_and(|parsed| format_time(parsed) == time);
    let is_id = id.len() == ID_DIGITS && id.bytes().all(|digit| digit.is_ascii_hexdigit());
    let parts = (is_time && is_id).then(|| (time.to_owned(), id.to_owned()));
    parts.ok_or_else(|| Failure::invalid("unknown cursor"))
}

fn failed(mut task: Task, failure: Failure) -> Task {
    task.status = TaskStatus::Failed;
    task.status_message = Some(failure.message.clone());
    task.failure = Some(failure.into());
    task
}

fn daemon_stopped() -> Failure {
    let cause = "the daemon stopped before the task finished";
    Failure::new(ErrorCode::Unavailable, cause)
}

pub(super) fn cancelled(id: &str) -> Failure {
    Failure::new(ErrorCode::Conflict, format!("task {id} was cancelled"))
}

/// Marks a message as belonging to a task, as 2025-11-25 requires of each that does.
pub(crate) fn related(holder: Object, id: &str) -> Object {
    let task = Object::new().with("taskId", id);
    meta::with(holder, meta::RELATED_TASK, &task)
}

/// What the call behind a finished task came to.
pub(crate) fn outcome_of(task: Task) -> Result<Object> {
    match (task.result, task.failure) {
        (Some(result), _) => Ok(result),
        (_, Some(failure)) => Err(failure.into()),
        _ => Err(cancelled(&task.id)),
    }
}
