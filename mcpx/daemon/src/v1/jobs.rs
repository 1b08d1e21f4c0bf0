//! The ops on questions and tasks, and how any `/v1` call waits.

use std::sync::Arc;

use jiff::Timestamp;
use mcpx_api::*;
use mcpx_config::setting;
use mcpx_wire::{Object, meta, method};
use tokio::time::sleep;

use super::Answer;
use super::path::{Id, QuestionAction};
use crate::access::Owned;
use crate::failure::Failure;
use crate::gateway::Gateway;
use crate::jobs::{Job, JobGuard, OpenQuestion, Responder, Subject, outcome_of};
use crate::relay::Action;

pub(super) fn start(
    gateway: Gateway,
    action: Action,
    server: String,
    name: String,
    params: Object,
) -> JobGuard {
    // Progress extends the timeout and is a task's message, but a server reports it only if asked.
    let params = meta::with(params, meta::PROGRESS_TOKEN, &0);
    let subject = Subject {
        method: action.method(),
        server: Some(server.clone()),
        name: name.clone(),
    };
    let job = gateway.prepare_job(subject, Responder::Queue, None, async move |gateway| {
        let relayed = gateway.relay().send(action, &server, &name, params).await?;
        Ok(relayed.result)
    });
    job.spawn()
}

/// The job's result. Or, if it is to stop at a question and has one, its task.
pub(super) async fn result_of(job: &Arc<Job>, stop_at_question: bool) -> Answer<Object> {
    while stop_at_question && !job.has_ended() {
        job.until(Job::has_stopped).await;
        if !job.has_ended() && !job.is_task() {
            job.keep(None).await?;
        }
        if !job.questions().is_empty() {
            let task = job.task();
            if let Some(question) = task.questions.first() {
                let cause = format!("`{}` asks question {}", question.server, question.id);
                return Err(Failure::new(ErrorCode::Conflict, cause).with_task(task));
            }
        }
    }
    job.outcome().await
}

async fn begin(mut gateway: Gateway, new: NewTask) -> Answer<Arc<Job>> {
    if new.sampling {
        gateway.caller.capabilities.set("sampling", &Object::new());
    }
    let mut params = Object::new().with_raw("arguments", new.args.unwrap_or_default());
    let (server, tool) = (new.server, new.tool);
    let relay = gateway.relay();
    relay.check_call(&server, &tool, &mut params).await?;
    let job = start(gateway, Action::Call, server, tool, params);
    job.keep(None).await?;
    Ok(Arc::clone(&job))
}

pub(super) async fn start_task(gateway: Gateway, new: NewTask) -> Answer<Task> {
    Ok(begin(gateway, new).await?.task())
}

pub(super) async fn tasks(gateway: Gateway, query: TaskQuery) -> Answer<Tasks> {
    let cursor = query.cursor.as_deref();
    gateway.jobs().tasks(&gateway, cursor).await
}

pub(super) async fn task(gateway: Gateway, Id(id): Id, _: Nothing) -> Answer<Task> {
    gateway.jobs().task(&gateway, &id).await
}

pub(super) async fn task_result(
    gateway: Gateway,
    Id(id): Id,
    query: ResultQuery,
) -> Answer<Relayed> {
    let jobs = gateway.jobs();
    let task = match jobs.running(&gateway, &id) {
        Some(job) => {
            result_of(&job, query.stop_at_question).await?;
            job.task()
        }
        None => jobs.task(&gateway, &id).await?,
    };
    let [began, ended] = [&task.created_at, &task.last_updated_at]
        .map(|time| time.parse::<Timestamp>().unwrap_or_default());
    Ok(Relayed {
        result: outcome_of(task)?,
        duration_ms: ended.duration_since(began).as_millis_f64(),
    })
}

pub(super) async fn cancel_task(gateway: Gateway, Id(id): Id, _: Nothing) -> Answer<Task> {
    Ok(gateway.jobs().cancel(&gateway, &id).await?.0)
}

/// The task, once it has a question or an end, or when `ask.wait` has passed.
async fn next_step(gateway: &Gateway, job: &Job) -> Task {
    tokio::select! {
        () = job.until(Job::has_stopped) => {}
        () = sleep(gateway.caller.settings.get(setting::ASK_WAIT).length()) => {}
    }
    job.task()
}

pub(super) async fn begin_ask(gateway: Gateway, new: NewTask) -> Answer<Task> {
    let job = begin(gateway.clone(), new).await?;
    Ok(next_step(&gateway, &job).await)
}

pub(super) async fn poll_ask(gateway: Gateway, Id(id): Id, _: Nothing) -> Answer<Task> {
    match gateway.jobs().running(&gateway, &id) {
        Some(job) => Ok(next_step(&gateway, &job).await),
        None => gateway.jobs().task(&gateway, &id).await,
    }
}

fn already_over(task: &Task) -> Failure {
    let (id, status) = (&task.id, task.status);
    let cause = format!("call {id} has already finished: its status is {status}");
    Failure::new(ErrorCode::Conflict, cause)
}

pub(super) async fn answer_ask(gateway: Gateway, Id(id): Id, given: Answers) -> Answer<Task> {
    let jobs = gateway.jobs();
    let Some(job) = jobs.running(&gateway, &id) else {
        return Err(already_over(&jobs.task(&gateway, &id).await?));
    };
    let questions = job.questions();
    let is_foreign = |id: &&String| !questions.iter().any(|open| open.id == **id);
    if let Some(id) = given.answers.keys().find(is_foreign) {
        jobs.still_open(&gateway, id).await?;
        let cause = format!("question {id} belongs to another call");
        return Err(Failure::invalid(cause));
    }
    jobs.answer_all(&questions, &given.answers)?;
    Ok(next_step(&gateway, &job).await)
}

pub(super) async fn abandon_ask(gateway: Gateway, Id(id): Id, _: Nothing) -> Answer<Task> {
    match gateway.jobs().cancel(&gateway, &id).await? {
        (task, true) => Ok(task),
        (task, false) => Err(already_over(&task)),
    }
}

pub(super) async fn questions(gateway: Gateway, _: Nothing) -> Answer<Questions> {
    let is_shown = |open: &OpenQuestion| gateway.may_reach(Owned::Question, open.token());
    let queued = gateway.jobs().open(|open| open.is_queued && is_shown(open));
    let questions = queued.iter().map(|open| open.describe()).collect();
    Ok(Questions { questions })
}

pub(super) async fn question(gateway: Gateway, Id(id): Id, _: Nothing) -> Answer<Question> {
    gateway.jobs().question(&gateway, &id).await
}

pub(super) async fn settle_question(
    gateway: Gateway,
    QuestionAction { id, action }: QuestionAction,
    reply: Reply,
) -> Answer<Question> {
    let status = match &*action {
        "accept" | "answer" => QuestionStatus::Answered,
        "decline" => QuestionStatus::Declined,
        "cancel" => QuestionStatus::Cancelled,
        other => {
            let cause = format!("`{other}` is not accept, decline or cancel");
            return Err(Failure::invalid(cause));
        }
    };
    let jobs = gateway.jobs();
    let open = jobs.still_open(&gateway, &id).await?;
    let is_first = if status == QuestionStatus::Answered {
        let answer = acceptance(&open, reply.content.unwrap_or_default());
        jobs.answer(&open, &open.check(answer)?)
    } else {
        jobs.refuse(&open, status)
    };
    if !is_first {
        return Err(jobs.why_settled(&gateway, &open.id).await);
    }
    Ok(Question {
        status,
        ..open.describe()
    })
}

fn acceptance(open: &OpenQuestion, content: Object) -> Object {
    let accepted = Object::new().with("action", "accept");
    match *open.question.method {
        method::ELICIT if open.question.is_url_elicitation() => accepted,
        method::ELICIT => accepted.with("content", &content),
        _ => content,
    }
}
