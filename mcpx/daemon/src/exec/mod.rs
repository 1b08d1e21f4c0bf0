//! The scripts that the daemon runs, for `/v1` and `/mcp` alike.

mod host;
mod links;
mod tool;
mod turns;

use axum::http::StatusCode;
use mcpx_api::{EXEC_TASK, ExecFrame, ExecRequest, ExecResult};
use mcpx_config::{Settings, Side, Source, setting};
use mcpx_script::run::{Plan, PlanContext, PlanError, PrivateResources};
use mcpx_wire::{Object, Rule, method, to_json};
use tokio::sync::mpsc;

use self::host::Inside;
pub(crate) use self::tool::tool_result;
pub(crate) use self::turns::Turns;
use crate::access::Need;
use crate::context::Context;
use crate::failure::Failure;
use crate::waiting::{Audience, Held, Job, Subject};

/// Refuses a request that raises the daemon's limit on a script's memory or output.
const LIMITS_ONLY_FALL: Rule = Rule("exec.limits-only-fall");
pub(crate) const RULES: [Rule; 2] = [host::APPROVED_ONLY, LIMITS_ONLY_FALL];

/// A run that has been accepted, and is yet to start.
pub(crate) struct Script {
    context: Context,
    plan: Plan,
    needs_approval: bool,
    stops_at_question: bool,
    is_inline: bool,
}

impl Context {
    /// Runs a script to its end. Dropping the future stops it. An `Err` is a refused request; a
    /// script that fails has an `exit_code`.
    pub(crate) async fn exec(&self, request: ExecRequest) -> Result<ExecResult, Failure> {
        let script = Script::new(self.clone(), request)?;
        if self.job.is_some() {
            return Ok(script.run(None).await);
        }
        outcome(&script.start(None)).await
    }
}

pub(crate) async fn outcome(job: &Job) -> Result<ExecResult, Failure> {
    let whole = to_json(&job.outcome().await?);
    serde_json::from_str(whole.get())
        .map_err(|cause| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, cause))
}

/// These limits guard the daemon itself, so a request may lower them and not raise them.
fn check_limits(context: &Context) -> Result<(), Failure> {
    let asked = context.caller.settings.clone().on(Side::Remote);
    let own = context.daemon.config.current().settings.on(Side::Remote);
    for setting in [setting::EXEC_MAX_MEMORY, setting::EXEC_MAX_OUTPUT] {
        let most = |settings: &Settings| {
            Some(settings.get(setting))
                .filter(|it| *it > 0)
                .unwrap_or(u64::MAX)
        };
        let is_raised = asked.show(setting).1 == Source::Request && most(&asked) > most(&own);
        if LIMITS_ONLY_FALL.refuses(is_raised) {
            let (key, limit) = (setting.key, setting::format(&own.show(setting).0));
            let cause = format!("`{key}` is {limit} in the daemon, and a request cannot raise it");
            return Err(Failure::new(StatusCode::FORBIDDEN, cause));
        }
    }
    Ok(())
}

impl Script {
    pub(crate) fn new(mut context: Context, request: ExecRequest) -> Result<Self, Failure> {
        check_limits(&context)?;
        let options = request.options.clone();
        if let Some(timeout) = options.timeout {
            let (setting, held) = (setting::EXEC_TIMEOUT, &context.caller.settings);
            let timeout = setting.accept(&timeout.into()).map_err(Failure::invalid)?;
            context.permit(Need::Setting(setting, &timeout, held))?;
        }
        let caller = &mut context.caller;
        caller.session = (options.session.filter(|it| !it.is_empty())).or(caller.session.take());
        let sources = &context.daemon.config.sources;
        let directory = caller.directory();
        let site = PlanContext {
            side: Side::Remote,
            settings: caller.settings.clone(),
            sources,
            directory: directory.unwrap_or(sources.directory()).to_owned(),
            environment: caller.environment.clone(),
            private: PrivateResources::new(&context.daemon.state, sources),
            confirm: &|_| false,
        };
        let plan =
            mcpx_wire::blocking::run(|| Plan::new(request, site)).map_err(
                |refusal| match refusal {
                    PlanError::Forbidden { .. } => {
                        Failure::new(StatusCode::FORBIDDEN, refusal.to_string())
                    }
                    _ => Failure::invalid(refusal.to_string()),
                },
            )?;
        Ok(Self {
            context,
            plan,
            needs_approval: options.approve,
            stops_at_question: options.stop_at_question,
            is_inline: options.inline,
        })
    }

    /// Runs it as a job whose questions go to the queue. `stream` gets each frame but the last.
    pub(crate) fn start(self, stream: Option<mpsc::Sender<ExecFrame>>) -> Held {
        let subject = Subject {
            method: &method::TOOLS_CALL,
            server: None,
            name: EXEC_TASK.to_owned(),
        };
        let context = self.context.clone();
        Job::start(
            context,
            subject,
            Audience::Queue,
            None,
            async move |context| {
                let whole = Self { context, ..self }.run(stream).await;
                Ok(Object::open(&to_json(&whole)).unwrap_or_default())
            },
        )
    }

    async fn run(mut self, stream: Option<mpsc::Sender<ExecFrame>>) -> ExecResult {
        let context = &mut self.context;
        let span = context.span("exec", None, &self.plan.label());
        let trace = span.trace().to_owned();
        context.lineage.parent = Some(trace.clone());
        context.is_script = true;
        // Otherwise a server that is kept for each session would be a new one at each call.
        let caller = &mut context.caller;
        let _tie = (caller.session.is_none() && caller.origin.pid.is_none()).then(|| {
            let session = format!("exec-{trace}");
            let tie = context
                .daemon
                .pools
                .hold_session(&caller.pool_session(&session));
            caller.session = Some(session);
            tie
        });
        let (sender, events) = mpsc::channel(host::EVENT_BACKLOG);
        let listener = context.caller.events.replace(sender);

        let host = Inside::new(&self, stream);
        host.tell(ExecFrame::Start { trace }).await;
        let ending = host.run(events, listener).await;
        span.end(ending.failure());
        let mut whole = host.into_transcript();
        whole.add(ending.into());
        if !self.is_inline {
            links::shorten(&self.context, &mut whole).await;
        }
        whole
    }
}
