//! Questions and tasks, as MCP callers see them.

mod pushed;
mod rounds;
mod tasks;

use mcpx_config::setting;
use mcpx_wire::{Method, Object, Revision, meta, method};
use tokio::time::sleep;

pub(super) use self::tasks::{capabilities, listen, tasks, tool_for};
use super::Answer;
use super::surface::Surface;
use crate::gateway::Gateway;
use crate::jobs::{Job, JobGuard, Responder, Retry, Subject};

/// Runs a request that a server may ask questions about, or that may become a task.
pub(super) async fn run(gateway: Gateway, method: &'static Method, mut params: Object) -> Answer {
    let revision = gateway.caller.revision;
    let is_read = *method == method::RESOURCES_READ;
    let key = if is_read { "uri" } else { "name" };
    let name = params.text(key).unwrap_or_default();
    let progress_token = meta::of(&params).take(meta::PROGRESS_TOKEN);
    // A receiver treats a request as an ordinary one, unless it declared tasks for its kind.
    let wish = params.take("task").and_then(|wish| Object::open(&wish));
    let wish = wish.filter(|_| revision == Revision::V2025_11_25 && *method == method::TOOLS_CALL);

    let is_modern = revision.is_modern();
    let retry = is_modern.then(|| Retry::of(method, &name, &params));
    if let Some(retry) = &retry
        && let Some(job) = rounds::resume(&gateway, retry, &params)?
    {
        job.listen(gateway.caller.events.clone(), progress_token);
        return Box::pin(attend(&gateway, retry, job)).await;
    }
    if wish.is_some() {
        Surface::of(&gateway)?.permit_call(&name, &params).await?;
        tasks::require_support(&gateway, &name).await?;
    }
    let subject = Subject {
        method,
        server: None,
        name,
    };
    let work = async move |gateway| Ok(relay(gateway, method, params).await?);
    let worker = gateway.clone();
    let job = worker.prepare_job(subject, Responder::Caller, progress_token, work);
    match (wish, retry) {
        (Some(wish), _) => Box::pin(tasks::create_as_wished(&gateway, &job.spawn(), &wish)).await,
        (None, Some(retry)) => Box::pin(attend(&gateway, &retry, job.begin_now())).await,
        (None, None) => {
            let job = job.begin_now();
            job.until(Job::has_stopped).await;
            if !job.has_ended() {
                Box::pin(pushed::ask_until_end(&gateway, &job)).await;
            }
            Ok(job.outcome().await?)
        }
    }
}

/// Answers a 2026-07-28 request with its job's result, its questions or its task.
async fn attend(gateway: &Gateway, retry: &Retry, job: JobGuard) -> Answer {
    if *retry.method == method::TOOLS_CALL && tasks::is_declared(gateway) {
        let patience = gateway.caller.settings.get(setting::TASKS_AFTER).length();
        let is_slow = tokio::select! {
            () = job.until(|job| job.has_server_task() || job.has_stopped()) => job.has_server_task(),
            () = sleep(patience) => true,
        };
        // A call that cannot be kept can still be answered.
        if is_slow && let Ok(task) = job.keep(None).await {
            return Ok(tasks::created(&task));
        }
    }
    loop {
        job.until(Job::has_stopped).await;
        if job.has_ended() {
            return rounds::pass_on(gateway, job.outcome().await?);
        }
        let questions = job.task().questions;
        if !questions.is_empty() {
            return rounds::park(gateway, job, retry, &questions);
        }
    }
}

async fn relay(gateway: Gateway, method: &Method, params: Object) -> Answer {
    let surface = Surface::of(&gateway)?;
    match *method {
        method::TOOLS_CALL => surface.call_tool(params).await,
        method::PROMPTS_GET => surface.get_prompt(params).await,
        _ => surface.read_resource(params).await,
    }
}
