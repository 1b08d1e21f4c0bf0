//! Questions and tasks, as MCP callers see them.

mod pushed;
mod rounds;
mod tasks;

use futures_util::future::BoxFuture;
use mcpx_config::setting;
use mcpx_wire::{Json, Method, Object, Revision, RpcError, Rule, meta, method};

pub(super) use self::tasks::{capabilities, listen, tasks, tool_for};
use super::surface::Surface;
use crate::context::Context;
use crate::failure::Failure;
use crate::waiting::{Audience, Held, Job, Retry, Subject, sleep};

pub(crate) const RULES: [Rule; 2] = [tasks::SUPPORT_DECLARED, tasks::EXTENSION_DECLARED];

/// Runs a request that a server may ask questions about, or that may become a task.
pub(super) async fn run(
    context: Context,
    method: &'static Method,
    mut params: Object,
    work: impl FnOnce(Context, Object) -> BoxFuture<'static, Result<Object, RpcError>> + Send,
) -> Result<Object, RpcError> {
    let revision = context.caller.revision;
    let name = params.text(if *method == method::RESOURCES_READ {
        "uri"
    } else {
        "name"
    });
    let name = name.unwrap_or_default();
    let progress_token = meta::of(&params).take(meta::PROGRESS_TOKEN);
    // A receiver treats a request as an ordinary one, unless it declared tasks for its kind.
    let wish = params.take("task").and_then(|wish| Object::open(&wish));
    let wish = wish.filter(|_| revision == Revision::V2025_11_25 && *method == method::TOOLS_CALL);

    let retry = (revision.is_modern()).then(|| Retry::of(method, &name, &params));
    if let Some(retry) = &retry
        && let Some(job) = rounds::resume(&context, retry, &params)?
    {
        job.listen(context.caller.events.clone(), progress_token);
        return attend(&context, retry, job).await;
    }
    if wish.is_some() {
        Surface::of(&context)?.permit_call(&name, &params).await?;
        tasks::require_support(&context, &name).await?;
    }
    let job = start(
        &context,
        Subject {
            method,
            server: None,
            name,
        },
        progress_token,
        |context| work(context, params),
    );
    match (wish, retry) {
        (Some(wish), _) => tasks::create_as_wished(&context, &job, &wish).await,
        (None, Some(retry)) => attend(&context, &retry, job).await,
        (None, None) => {
            pushed::ask_until_end(&context, &job).await;
            Ok(job.outcome().await?)
        }
    }
}

fn start(
    context: &Context,
    subject: Subject,
    progress_token: Option<Json>,
    work: impl FnOnce(Context) -> BoxFuture<'static, Result<Object, RpcError>>,
) -> Held {
    Job::start(
        context.clone(),
        subject,
        Audience::Caller,
        progress_token,
        |context| {
            let working = work(context);
            async { working.await.map_err(Failure::from) }
        },
    )
}

/// Answers a 2026-07-28 request with its job's result, its questions or its task.
async fn attend(context: &Context, retry: &Retry, job: Held) -> Result<Object, RpcError> {
    if *retry.method == method::TOOLS_CALL && tasks::is_declared(context) {
        let patience = context.caller.settings.get(setting::TASKS_AFTER).duration();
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
            return rounds::pass_on(context, job.outcome().await?);
        }
        let questions = job.task().questions;
        if !questions.is_empty() {
            return rounds::park(context, job, retry, &questions);
        }
    }
}
