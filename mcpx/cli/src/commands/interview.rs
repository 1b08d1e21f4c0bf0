//! What a command does when its call stops at a question: it asks a terminal's user, or exits 75.

use std::io::{self, IsTerminal, Write};

use mcpx_api::{Nothing, Question, QuestionStatus, Relayed, ResultQuery, Task, ops};
use mcpx_wire::{Object, RpcError, method};

use super::App;
use super::elicit::{describe, fields, is_required, schema_of};
use crate::error::{Error, Exit, Result};
use crate::{arguments, output};

impl App {
    /// The result of a call, after any questions that it stops at.
    pub(super) fn see_through(&self, outcome: Result<Relayed>) -> Result<Object> {
        let body = outcome.as_ref().err().and_then(|error| error.body.as_ref());
        if let Some(task) = body.and_then(|body| body.task.as_ref()) {
            self.cancel_on_interrupt(&task.id)?;
        }
        self.attend(outcome)
    }

    /// As `see_through`, for a task that this command did not start, and so Ctrl-C leaves running.
    pub(super) fn attend(&self, mut outcome: Result<Relayed>) -> Result<Object> {
        loop {
            let error = match outcome {
                Ok(relayed) => return Ok(relayed.result),
                Err(error) => error,
            };
            let Some(task) = error.task() else {
                return Err(with_urls(error));
            };
            let first = task.questions.first();
            if !first.map_or(Ok(false), |question| self.has_answered(question))? {
                let message = self.how_to_go_on("call", task);
                return Err(Error {
                    exit: Exit::Question,
                    message,
                    ..error
                });
            }
            outcome = self.task_result(&task.id);
        }
    }

    /// Asks the terminal's user, if there is one.
    pub(super) fn has_answered(&self, question: &Question) -> Result<bool> {
        Ok(
            self.has_user()
                && question.method == method::ELICIT.name
                && self.interview(question)?,
        )
    }

    pub(super) fn has_user(&self) -> bool {
        !self.format.is_json && io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    pub(super) fn how_to_go_on(&self, what: &str, task: &Task) -> String {
        let questions: String = task.questions.iter().map(|it| self.explain(it)).collect();
        let result = self.command(&format!("task result {}", task.id));
        format!("the {what} waits for an answer.\n{questions}Then:    {result}")
    }

    pub(super) fn task_result(&self, id: &str) -> Result<Relayed> {
        self.ask_about::<ops::GetTaskResult>(
            &[id],
            &ResultQuery {
                stop_at_question: true,
            },
        )
    }

    /// False if the user leaves it for later.
    fn interview(&self, question: &Question) -> Result<bool> {
        output::note(describe(question).trim_end());
        loop {
            let Some(choice) = read("[a]ccept, [d]ecline, [c]ancel or leave for [l]ater? [a] ")?
            else {
                return Ok(false);
            };
            let settled = match &*choice.trim().to_lowercase() {
                "" | "a" | "accept" => match fill_in(question)? {
                    Some(values) => self.settle(&question.id, "accept", Some(values)),
                    None => return Ok(false),
                },
                "d" | "decline" => self.settle(&question.id, "decline", None),
                "c" | "cancel" => self.settle(&question.id, "cancel", None),
                "l" | "later" => return Ok(false),
                _ => continue,
            };
            let Err(refusal) = settled else {
                return Ok(true);
            };
            output::note(refusal.message);
            let now = self.ask_about::<ops::GetQuestion>(&[&question.id], &Nothing {});
            if !now.is_ok_and(|now| now.status == QuestionStatus::Open) {
                return Ok(true);
            }
        }
    }
}

/// A 2025-11-25 server may fail a call until its user has visited some pages.
fn with_urls(mut error: Error) -> Error {
    let refusal = error.body.as_ref().and_then(|body| body.rpc_error.clone());
    let refusal = (refusal.map(RpcError::from_object))
        .filter(|refusal| refusal.code() == Some(RpcError::URL_VISIT_REQUIRED));
    let visits = refusal.and_then(|refusal| refusal.data().get::<Vec<Object>>("elicitations"));
    for visit in visits.unwrap_or_default() {
        let [reason, url] = ["message", "url"].map(|key| visit.text(key).unwrap_or_default());
        error.message += &format!("\n  Visit {url:?}, then call again: {reason:?}");
    }
    error
}

/// `None` at the end of the input. An empty line leaves a field to its default.
fn fill_in(question: &Question) -> Result<Option<Object>> {
    let (schema, mut values) = (schema_of(question), Object::new());
    for (name, field) in fields(question) {
        let default = field.raw("default").map(|default| format!(" [{default}]"));
        let label = format!("{name}{}: ", default.as_deref().unwrap_or_default());
        loop {
            let Some(text) = read(&label.replace('\n', " "))? else {
                return Ok(None);
            };
            if text.is_empty() && (default.is_some() || !is_required(&schema, &name)) {
                break;
            }
            match arguments::typed(&[(&name, &text)], &schema) {
                Ok(typed) => break values.set(&name, &typed.raw(&name)),
                Err(error) => output::note(error.message),
            }
        }
    }
    Ok(Some(values))
}

pub(super) fn read(prompt: &str) -> Result<Option<String>> {
    let _ = write!(io::stderr(), "{}", output::inert(prompt));
    let line = io::stdin().lines().next().transpose();
    line.map_err(Error::cannot("read the answer"))
}
