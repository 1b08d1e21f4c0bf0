//! Handles a call that stops at a server's question: asks the user at a terminal, or exits 75.

use std::{io, process, thread};

use mcpx_api::{Nothing, Question, QuestionStatus, Relayed, ResultQuery, Task, ops};
use mcpx_wire::{Object, method};
use tokio::signal::unix::{SignalKind, signal};

use super::elicit::{describe, fields, is_required, schema_of};
use super::{App, new_runtime};
use crate::error::{Error, Exit, Result};
use crate::{arguments, input, output};

const REFUSALS: &str = "[d]ecline, [c]ancel or leave for [l]ater?";

enum Choice {
    Accept(Object),
    /// A refusal, as the action `decline` or `cancel`.
    Refuse(&'static str),
    Later,
}

impl App {
    /// The result of this command's own call, after any questions that it stops at.
    pub(super) fn finish_call(&self, outcome: Result<Relayed>) -> Result<Object> {
        if let Some(task) = outcome.as_ref().err().and_then(Error::task) {
            self.cancel_on_interrupt(task.id.clone())?;
        }
        self.answer_questions(outcome)
    }

    /// Makes Ctrl-C cancel a task, which would otherwise outlive the command.
    fn cancel_on_interrupt(&self, task: String) -> Result {
        let (runtime, context) = (new_runtime()?, self.context.clone());
        let interrupts = runtime.block_on(async { signal(SignalKind::interrupt()) });
        let mut interrupts = interrupts.map_err(Error::cannot("watch for Ctrl-C"))?;
        let cancel = move || -> Result {
            if let Some(client) = context.try_connect()? {
                let client = client.strict_timeout();
                client.send_at::<ops::CancelTask>(&[&task], &Nothing {})?;
            }
            Ok(())
        };
        thread::spawn(move || {
            runtime.block_on(interrupts.recv());
            // The main thread must not get to report the cancellation as a failure.
            let _silence = io::stderr().lock();
            if let Err(error) = cancel() {
                output::warn(format!("the call was not cancelled: {error}"));
            }
            process::exit(Exit::INTERRUPTED.into());
        });
        Ok(())
    }

    /// The result of a call, after any questions that it stops at. Ctrl-C leaves its task running.
    pub(super) fn answer_questions(&self, mut outcome: Result<Relayed>) -> Result<Object> {
        while let Some(task) = outcome.as_ref().err().and_then(Error::task) {
            let first = task.questions.first();
            if !first.map_or(Ok(false), |question| self.try_ask_user(question))? {
                let hint = self.resume_hint("call", task);
                let body = outcome.err().map(|error| error.into_body().into());
                return Err(Error::NeedsInput(hint, body));
            }
            outcome = self.task_result(&task.id);
        }
        Ok(outcome?.result)
    }

    /// Whether there is a user to ask.
    pub(super) fn has_user(&self) -> bool {
        !self.is_json && input::is_terminal()
    }

    /// A task's open questions, with the commands that answer them and then get the result.
    pub(super) fn resume_hint(&self, what: &str, task: &Task) -> String {
        let explain = |question| self.explain(question);
        let questions: String = task.questions.iter().map(explain).collect();
        let result = self.command_line(&format!("task result {}", task.id));
        format!("the {what} waits for an answer.\n{questions}Then:    {result}")
    }

    pub(super) fn task_result(&self, id: &str) -> Result<Relayed> {
        let query = ResultQuery {
            stop_at_question: true,
        };
        self.send_at::<ops::GetTaskResult>(&[id], &query)
    }

    /// Asks the user a question. It returns false if there is no user, or they leave it for later.
    pub(super) fn try_ask_user(&self, question: &Question) -> Result<bool> {
        if !self.has_user() || question.method != method::ELICIT.name {
            return Ok(false);
        }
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
            output::note(refusal);
            let now = self.send_at::<ops::GetQuestion>(&[&question.id], &Nothing {});
            if !now.is_ok_and(|now| now.status == QuestionStatus::Open) {
                return Ok(true);
            }
        }
    }
}

/// Asks what to do with a question. The end of the input leaves it for later.
fn choose(question: &Question) -> Result<Choice> {
    while let Some(word) = input::read_line(&format!("[a]ccept, {REFUSALS} [a] "))? {
        match &*word.trim().to_lowercase() {
            "" | "a" | "accept" => {
                let values = fill_in(question, &Object::new())?;
                return Ok(values.map_or(Choice::Later, Choice::Accept));
            }
            "r" | "review" if !fields(question).is_empty() => return review(question),
            word if let Some(choice) = refusal(word) => return Ok(choice),
            _ => {}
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
        let Some(word) = input::read_line(&format!("[s]end, [e]dit, {REFUSALS} [s] "))? else {
            break;
        };
        match &*word.trim().to_lowercase() {
            "" | "s" | "send" => return Ok(Choice::Accept(values.clone())),
            "e" | "edit" => {
                output::note("An empty line keeps a value, and `-` takes it out.");
                draft = fill_in(question, values)?;
            }
            word if let Some(choice) = refusal(word) => return Ok(choice),
            _ => {}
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
    let lines = output::join(lines, "\n");
    format!("Your answer to `{}`:\n{lines}", question.server)
}

/// Asks for each field, and returns `None` at the end of the input.
///
/// An empty line leaves a field as in `earlier`, or to its default.
fn fill_in(question: &Question, earlier: &Object) -> Result<Option<Object>> {
    let (schema, mut values) = (schema_of(question), Object::new());
    for (name, field) in fields(question) {
        let kept = earlier.raw(&name);
        let shown = kept
            .or(field.raw("default"))
            .map(|value| format!(" [{value}]"));
        let label = format!("{name}{}: ", shown.as_deref().unwrap_or_default());
        loop {
            let Some(text) = input::read_line(&label.replace('\n', " "))? else {
                return Ok(None);
            };
            match (&*text, kept) {
                ("", Some(kept)) => break values.set(&name, kept),
                ("-", Some(_)) => break,
                ("", None) if shown.is_some() || !is_required(&schema, &name) => break,
                _ => {}
            }
            match arguments::typed(&name, &text, &schema) {
                Ok(typed) => break values.set(&name, &typed.raw(&name)),
                Err(error) => output::note(error),
            }
        }
    }
    Ok(Some(values))
}
