//! Drives a server's task to its end, in the form of 2025-11-25 or of the later extension.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::{AbortHandle, abortable};
use futures_util::stream::FuturesUnordered;
use mcpx_wire::{Method, Object, Question, Revision, RpcError, meta, method, translate};

use crate::backoff::Backoff;
use crate::call::Call;
use crate::caller::Event;
use crate::connection::{Connection, RequestOptions};
use crate::error::Error;
use crate::subscriptions;

const DEFAULT_POLL_MS: u64 = 1000;
const SHORTEST_POLL_MS: u64 = 10;
const MAX_FAILED_READS: usize = 5;

/// The task that a call may become. Dropping it cancels a task that still runs.
pub(crate) struct Task<'a> {
    pub(crate) connection: &'a Arc<Connection>,
    pub(crate) call: &'a Arc<Call>,
    pub(crate) is_running: bool,
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.call.task.get().filter(|_| self.is_running) {
            self.connection.abandon(self.call, None);
            self.connection.cancel_task(id);
        }
    }
}

impl Task<'_> {
    /// The call's final result, given the server's first result.
    pub(crate) async fn finish(self, first: Object) -> Result<Object, Error> {
        match self.call.task.get() {
            Some(id) => Box::pin(self.follow(id, first)).await,
            None => Ok(first),
        }
    }

    async fn follow(mut self, id: &str, first: Object) -> Result<Object, Error> {
        let ended = if self.connection.revision().is_modern() {
            let filter = Object::new().with("taskIds", &[id]);
            // What changed before the server began to tell is found by a poll.
            let wake = |_| self.call.task_changed.notify_one();
            let listening = async {
                subscriptions::listen(self.connection, &filter, wake).await;
                std::future::pending().await
            };
            tokio::select! {
                biased;
                ended = self.follow_extension(first) => ended,
                ended = listening => ended,
            }
        } else {
            self.follow_legacy(first.get("task").unwrap_or_default())
                .await
        };
        let outcome = ended.map_err(|error| match error {
            // The call has run, so it must not be tried again.
            Error::SessionLost => {
                Error::Disconnected("it lost the session that held the task".into())
            }
            error => error,
        })?;
        self.is_running = false;
        outcome.map_err(Error::Rejected)
    }

    async fn follow_legacy(&self, mut task: Object) -> Result<Result<Object, RpcError>, Error> {
        self.report(&task).await;
        while task.get::<&str>("status") == Some("working") {
            self.wait_to_poll(&task, "pollInterval").await;
            task = self.poll(&task).await?;
        }
        // This request is answered when the task ends, and its questions come meanwhile.
        match self.read(&method::TASKS_RESULT).await {
            Ok(result) => Ok(Ok(meta::without(result, &[meta::RELATED_TASK]))),
            Err(Error::Rejected(error)) => Ok(Err(error)),
            Err(error) => Err(error),
        }
    }

    async fn follow_extension(&self, seed: Object) -> Result<Result<Object, RpcError>, Error> {
        self.report(&seed).await;
        if seed.get::<&str>("status") == Some("working") {
            self.wait_to_poll(&seed, "pollIntervalMs").await;
        }
        let mut task = self.poll(&seed).await?;
        let mut asked: HashMap<String, AbortHandle> = HashMap::new();
        let mut answering = FuturesUnordered::new();
        loop {
            match task.get::<&str>("status") {
                Some("working" | "input_required") => {}
                Some("completed") => {
                    let missing = || Error::Malformed("its task has no result".into());
                    let result = task.get("result").ok_or_else(missing)?;
                    return Ok(Ok(translate::result_from(Revision::MODERN, result)));
                }
                status => {
                    let detail = task.text("statusMessage").map(|text| format!(": {text}"));
                    let status = status.unwrap_or("unknown");
                    let cause = format!("its task ended as {status}{}", detail.unwrap_or_default());
                    let unexplained = RpcError::new(RpcError::INTERNAL, cause);
                    let error = task.get("error").map(RpcError::from_object);
                    return Ok(Err(error.unwrap_or(unexplained)));
                }
            }
            let requests: Object = task.get("inputRequests").unwrap_or_default();
            // Only an open request may be answered, so one that has gone is taken back.
            let gone = asked.iter().filter(|(key, _)| requests.raw(key).is_none());
            gone.for_each(|(_, question)| question.abort());
            for key in requests.keys() {
                asked.entry(key.clone()).or_insert_with(|| {
                    let request = requests.get(key).unwrap_or_default();
                    let (answer, question) = abortable(self.answer(key.clone(), request));
                    answering.push(answer);
                    question
                });
            }
            tokio::select! {
                // Sent from here, so that the task's end cannot cut the request short.
                Some(update) = answering.next() => if let Ok(update) = update {
                    self.request(&method::TASKS_UPDATE, update?).await?;
                },
                () = self.wait_to_poll(&task, "pollIntervalMs") => {}
            }
            task = self.poll(&task).await?;
        }
    }

    /// Gives the parameters of `tasks/update`.
    async fn answer(&self, key: String, request: Object) -> Result<Object, Error> {
        let unknown = || Error::Malformed("its task asks an unknown kind of question".into());
        let question = Question::from_input_request(&request).ok_or_else(unknown)?;
        let pause = self.call.pause();
        let answer = self.connection.ask(question, Some(self.call)).await;
        drop(pause);
        // The extension has no way to pass on a refusal, so that ends the call.
        let responses = Object::new().with(&key, &answer.map_err(Error::Rejected)?);
        Ok(Object::new().with("inputResponses", &responses))
    }

    async fn wait_to_poll(&self, task: &Object, interval: &str) {
        let asked = task.get::<f64>(interval);
        let millis = asked.map_or(DEFAULT_POLL_MS, |millis| millis as u64);
        let interval = Duration::from_millis(millis.max(SHORTEST_POLL_MS));
        let _ = tokio::time::timeout(interval, self.call.task_changed.notified()).await;
    }

    /// Fetches the task's state. A new status message counts as progress.
    async fn poll(&self, before: &Object) -> Result<Object, Error> {
        let task = self.read(&method::TASKS_GET).await?;
        if task.text("statusMessage") != before.text("statusMessage") {
            self.call.advance();
            self.report(&task).await;
        }
        Ok(task)
    }

    async fn report(&self, task: &Object) {
        if let Some(events) = &self.call.caller.events {
            let _ = events.send(Event::Task(task.clone())).await;
        }
    }

    /// Sends a request about the task, again after a transient fault, since a task outlives one
    /// request.
    async fn read(&self, method: &Method) -> Result<Object, Error> {
        let mut backoff = Backoff::default();
        for _ in 0..MAX_FAILED_READS {
            match self.request(method, Object::new()).await {
                Err(error) if error.is_transient() && self.connection.is_open() => {}
                outcome => return outcome,
            }
            backoff.wait().await;
        }
        self.request(method, Object::new()).await
    }

    async fn request(&self, method: &Method, params: Object) -> Result<Object, Error> {
        let params = params.with("taskId", &self.call.task.get());
        let options = RequestOptions {
            caller: Some(&self.call.caller),
            call: Some(self.call.clone()),
            ..RequestOptions::default()
        };
        self.connection.request(method, params, options).await
    }
}
