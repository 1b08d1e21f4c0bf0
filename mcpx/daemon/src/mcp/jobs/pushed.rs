//! Questions for a legacy caller, which come as requests while one of its own is open.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::stream::{FuturesUnordered, StreamExt};
use mcpx_api::QuestionStatus;
use mcpx_upstream::{Ask, Event};
use mcpx_wire::{Object, Outcome, RpcError, meta, to_json};
use tokio::sync::oneshot;

use crate::gateway::Gateway;
use crate::jobs::{Job, OpenQuestion, related, require_declared};

pub(super) async fn ask_until_end(gateway: &Gateway, job: &Job) {
    let mut asked = HashSet::new();
    let mut asking = FuturesUnordered::new();
    while !job.has_ended() {
        // The caller of `tasks/result` need not be the one that began the task.
        let can_answer = |open: &OpenQuestion| {
            let caller = &gateway.caller;
            !open.is_queued && (!job.is_task() || require_declared(caller, &open.question).is_ok())
        };
        let unasked = |job: &Job| {
            let mut questions = job.questions().into_iter();
            questions.find(|open| !asked.contains(&open.id) && can_answer(open))
        };
        tokio::select! {
            () = job.until(|job| job.has_ended() || unasked(job).is_some()) => {}
            Some(()) = asking.next() => {}
        }
        if let Some(open) = unasked(job) {
            asked.insert(open.id.clone());
            asking.push(ask(gateway, job, open));
        }
    }
}

async fn ask(gateway: &Gateway, job: &Job, open: Arc<OpenQuestion>) {
    let is_settled = |job: &Job| !job.questions().iter().any(|other| other.id == open.id);
    let outcome = tokio::select! {
        outcome = push(gateway, job, &open) => outcome,
        () = job.until(is_settled) => return,
    };
    if outcome.is_none() && job.is_task() {
        // A later `tasks/result` asks again.
        return;
    }
    let lost = || RpcError::new(RpcError::INTERNAL, "the question cannot reach the client");
    let checked = outcome.ok_or_else(lost).flatten().and_then(|answer| {
        let answer = open.check(Object::open(&answer).unwrap_or_default())?;
        Ok(to_json(&meta::without(answer, &[meta::RELATED_TASK])))
    });
    let jobs = gateway.jobs();
    jobs.settle(&open, QuestionStatus::Answered, checked);
}

async fn push(gateway: &Gateway, job: &Job, open: &OpenQuestion) -> Option<Outcome> {
    let mut question = open.question.clone();
    // The server's own task means nothing to the caller.
    question.params = meta::without(question.params, &[meta::RELATED_TASK]);
    if job.is_task() {
        question.params = related(question.params, job.id());
    }
    let (reply, answer) = oneshot::channel();
    let ask = Ask {
        server: open.server.clone(),
        question,
        reply,
    };
    let events = gateway.caller.events.as_ref()?;
    events.send(Event::Ask(ask)).await.ok()?;
    answer.await.ok()
}
