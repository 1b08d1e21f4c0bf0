//! What a command does when its call stops at a question: it asks a terminal's user, or exits 75.

use std::io::{self, IsTerminal, Write};

use mcpx_api::{Nothing, Question, QuestionStatus, Relayed, ResultQuery, Task, ops};
use mcpx_wire::{Object, RpcError, method};

use super::App;
use super::elicit::{describe, fields, host_of, is_required, schema_of};
use crate::error::{Error, Exit, Result};
use crate::{arguments, output};

const REFUSALS: &str = "[d]ecline, [c]ancel or leave for [l]ater?";

enum Choice {
    Accept(Object),
    /// The action that settles it.
    Refuse(&'static str),
    Later,
}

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
        if !fields(question).is_empty() {
            output::note(
                "To check and change your answers before they are sent, type r to [r]eview.",
            );
        }
        loop {
            let settled = match choose(question)? {
                Choice::Accept(values) => self.settle(&question.id, "accept", Some(values)),
                Choice::Refuse(action) => self.settle(&question.id, action, None),
                Choice::Later => return Ok(false),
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
        let host = host_of(&visit);
        error.message += &format!("\n  Visit {url:?}, then call again: {reason:?} (host {host})");
    }
    error
}

/// The end of the input leaves a question for later.
fn choose(question: &Question) -> Result<Choice> {
    while let Some(word) = read(&format!("[a]ccept, {REFUSALS} [a] "))? {
        match &*word.trim().to_lowercase() {
            "" | "a" | "accept" => {
                let values = fill_in(question, &Object::new())?;
                return Ok(values.map_or(Choice::Later, Choice::Accept));
            }
            "r" | "review" if !fields(question).is_empty() => return review(question),
            word => {
                if let Some(choice) = refusal(word) {
                    return Ok(choice);
                }
            }
        }
    }
    Ok(Choice::Later)
}

fn refusal(word: &str) -> Option<Choice> {
    match word {
        "d" | "decline" => Some(Choice::Refuse("decline")),
        "c" | "cancel" => Some(Choice::Refuse("cancel")),
        "l" | "later" => Some(Choice::Later),
        _ => None,
    }
}

/// Fills in a form, and shows the whole answer before it is sent.
fn review(question: &Question) -> Result<Choice> {
    let mut draft = fill_in(question, &Object::new())?;
    while let Some(values) = &draft {
        output::note(summary(question, values));
        let Some(word) = read(&format!("[s]end, [e]dit, {REFUSALS} [s] "))? else {
            break;
        };
        match &*word.trim().to_lowercase() {
            "" | "s" | "send" => return Ok(Choice::Accept(values.clone())),
            "e" | "edit" => {
                output::note("An empty line keeps a value, and `-` takes it out.");
                draft = fill_in(question, values)?;
            }
            word => {
                if let Some(choice) = refusal(word) {
                    return Ok(choice);
                }
            }
        }
    }
    Ok(Choice::Later)
}

fn summary(question: &Question, values: &Object) -> String {
    let lines = fields(question).into_iter().map(|(name, field)| {
        let value = match (values.raw(&name), field.raw("default")) {
            (Some(value), _) => value.to_string(),
            (None, Some(default)) => format!("{default} (the default)"),
            (None, None) => "(left out)".to_owned(),
        };
        format!("  {name}: {value}").replace('\n', " ")
    });
    let lines = Vec::from_iter(lines).join("\n");
    format!("Your answer to `{}`:\n{lines}", question.server)
}

/// `None` at the end of the input. An empty line leaves a field as in `earlier`, or to its default.
fn fill_in(question: &Question, earlier: &Object) -> Result<Option<Object>> {
    let (schema, mut values) = (schema_of(question), Object::new());
    for (name, field) in fields(question) {
        let kept = earlier.raw(&name);
        let shown = (kept.or(field.raw("default"))).map(|value| format!(" [{value}]"));
        let label = format!("{name}{}: ", shown.as_deref().unwrap_or_default());
        loop {
            let Some(text) = read(&label.replace('\n', " "))? else {
                return Ok(None);
            };
            match (&*text, kept) {
                ("", Some(kept)) => break values.set(&name, kept),
                ("-", Some(_)) => break,
                ("", None) if shown.is_some() || !is_required(&schema, &name) => break,
                _ => {}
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
