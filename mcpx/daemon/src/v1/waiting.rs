//! The ops on questions and tasks, and how any `/v1` call waits.

use std::sync::Arc;

use axum::http::StatusCode;
use jiff::Timestamp;
use mcpx_api::*;
use mcpx_config::setting;
use mcpx_wire::{Object, meta, method};

use super::Answer;
use crate::access::{Need, Thing};
use crate::context::Context;
use crate::failure::Failure;
use crate::relay::Action;
use crate::waiting::{Audience, Held, Job, Open, Subject, outcome_of, sleep};

pub(super) fn start(
    context: Context,
    action: Action,
    server: String,
    name: String,
    params: Object,
) -> Held {
    // Progress extends the timeout and is a task's message, but a server reports it only if asked.
    let params = meta::with(params, meta::PROGRESS_TOKEN, &0);
    let subject = Subject {
        method: action.method(),
        server: Some(server.clone()),
        name: name.clone(),
    };
    Job::start(
        context,
        subject,
        Audience::Queue,
        None,
        async move |context| Ok(context.relay(action, &server, &name, params).await?.result),
    )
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
                return Err(Failure::new(StatusCode::CONFLICT, cause).at(task));
            }
        }
    }
    job.outcome().await
}

async fn begin(mut context: Context, new: NewTask) -> Answer<Arc<Job>> {
    if new.sampling {
        context.caller.capabilities.set("sampling", &Object::new());
    }
    let mut params = Object::new().with("arguments", &new.args);
    context
        .check_call(&new.server, &new.tool, &mut params)
        .await?;
    let job = start(context, Action::Call, new.server, new.tool, params);
    job.keep(None).await?;
    Ok(Arc::clone(&job))
}

pub(super) async fn start_task(context: Context, new: NewTask) -> Answer<Task> {
    Ok(begin(context, new).await?.task())
}

pub(super) async fn tasks(context: Context, query: TaskQuery) -> Answer<Tasks> {
    context
        .daemon
        .waiting
        .tasks(&context, query.cursor.as_deref())
        .await
}

pub(super) async fn task(context: Context, _: Nothing) -> Answer<Task> {
    context
        .daemon
        .waiting
        .task(&context, &context.subject)
        .await
}

pub(super) async fn task_result(context: Context, query: ResultQuery) -> Answer<Relayed> {
    let waiting = &context.daemon.waiting;
    let task = match waiting.running(&context, &context.subject) {
        Some(job) => {
            result_of(&job, query.stop_at_question).await?;
            job.task()
        }
        None => waiting.task(&context, &context.subject).await?,
    };
    let [began, ended] = [&task.created_at, &task.last_updated_at]
        .map(|time| time.parse::<Timestamp>().unwrap_or_default());
    Ok(Relayed {
        result: outcome_of(task)?,
        duration_ms: ended.duration_since(began).as_millis_f64(),
    })
}

pub(super) async fn cancel_task(context: Context, _: Nothing) -> Answer<Task> {
    Ok(context
        .daemon
        .waiting
        .cancel(&context, &context.subject)
        .await?
        .0)
}

/// The task, once it has a question or an end, or when `ask.wait` has passed.
async fn next_step(context: &Context, job: &Job) -> Task {
    tokio::select! {
        () = job.until(Job::has_stopped) => {}
        () = sleep(context.caller.settings.get(setting::ASK_WAIT).duration()) => {}
    }
    job.task()
}

pub(super) async fn begin_ask(context: Context, new: NewTask) -> Answer<Task> {
    let job = begin(context.clone(), new).await?;
    Ok(next_step(&context, &job).await)
}

pub(super) async fn poll_ask(context: Context, nothing: Nothing) -> Answer<Task> {
    match context.daemon.waiting.running(&context, &context.subject) {
        Some(job) => Ok(next_step(&context, &job).await),
        None => task(context, nothing).await,
    }
}

fn already_over(task: &Task) -> Failure {
    let cause = format!(
        "call {} has already finished: its status is {}",
        task.id,
        task.status.name()
    );
    Failure::new(StatusCode::CONFLICT, cause)
}

pub(super) async fn answer_ask(context: Context, Answers { answers }: Answers) -> Answer<Task> {
    let waiting = &context.daemon.waiting;
    let Some(job) = waiting.running(&context, &context.subject) else {
        return Err(already_over(
            &waiting.task(&context, &context.subject).await?,
        ));
    };
    let questions = job.questions();
    if let Some(id) = answers
        .keys()
        .find(|id| !questions.iter().any(|open| open.id == **id))
    {
        waiting.still_open(&context, id).await?;
        return Err(Failure::invalid(format!(
            "question {id} belongs to another call"
        )));
    }
    waiting.answer_all(&questions, &answers)?;
    Ok(next_step(&context, &job).await)
}

pub(super) async fn abandon_ask(context: Context, _: Nothing) -> Answer<Task> {
    match context
        .daemon
        .waiting
        .cancel(&context, &context.subject)
        .await?
    {
        (task, true) => Ok(task),
        (task, false) => Err(already_over(&task)),
    }
}

pub(super) async fn questions(context: Context, _: Nothing) -> Answer<Questions> {
    let is_shown = |open: &Open| context.may(Need::Made(Thing::Question, open.token()));
    let queued = (context.daemon.waiting).open(|open| open.is_queued && is_shown(open));
    Ok(Questions {
        questions: queued.iter().map(|open| open.describe()).collect(),
    })
}

pub(super) async fn question(context: Context, _: Nothing) -> Answer<Question> {
    context
        .daemon
        .waiting
        .question(&context, &context.subject)
        .await
}

pub(super) async fn settle_question(context: Context, reply: Reply) -> Answer<Question> {
    let status = match &*context.action {
        "accept" | "answer" => QuestionStatus::Answered,
        "decline" => QuestionStatus::Declined,
        "cancel" => QuestionStatus::Cancelled,
        other => {
            return Err(Failure::invalid(format!(
                "`{other}` is not accept, decline or cancel"
            )));
        }
    };
    let waiting = &context.daemon.waiting;
    let open = waiting.still_open(&context, &context.subject).await?;
    let is_first = if status == QuestionStatus::Answered {
        let answer = acceptance(&open, reply.content.unwrap_or_default());
        waiting.answer(&open, &open.check(answer)?)
    } else {
        waiting.refuse(&open, status)
    };
    if !is_first {
        return Err(waiting.why_settled(&context, &open.id).await);
    }
    Ok(Question {
        status,
        ..open.describe()
    })
}

fn acceptance(open: &Open, content: Object) -> Object {
    let accepted = Object::new().with("action", "accept");
    match *open.question.method {
        method::ELICIT if open.question.is_url_elicitation() => accepted,
        method::ELICIT => accepted.with("content", &content),
        _ => content,
    }
}
