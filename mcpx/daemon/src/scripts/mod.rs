//! The scripts that the daemon runs, for `/v1` and `/mcp` alike.

mod answer;
mod host;
mod images;
mod model;
pub(crate) mod saved;

use std::sync::Arc;

use mcpx_api::{EXEC_TASK, ErrorCode, ExecFrame, ExecOptions, ExecRequest, ExecResult};
use mcpx_config::{Settings, Side, Source, StateDir, setting};
use mcpx_script::run::{Plan, PlanContext, PlanError, PrivateResources};
use mcpx_store::Store;
use mcpx_upstream::Pools;
use mcpx_wire::{Object, Rule, method, rule, to_json};
use tokio::sync::{Mutex, mpsc, watch};

pub(crate) use self::answer::inline_limit;
use self::host::DaemonHost;
pub(crate) use self::images::Images;
pub(crate) use self::model::{call_result, run_result, text_result};
use crate::access::Permission;
use crate::artifacts::Artifacts;
use crate::catalog::Catalog;
use crate::config::LiveConfig;
use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::jobs::{Job, JobGuard, Jobs, Responder, Subject};
use crate::rates::Allowances;
use crate::search::Indexes;

/// Refuses a request that raises the daemon's limit on a script's memory or output.
const LIMITS_ONLY_FALL: Rule = rule!("exec.limits-only-fall");

type Frames = mpsc::Sender<ExecFrame>;

/// Runs scripts, whose calls, searches and artifacts go to the same services as a request's.
pub(crate) struct Scripts {
    pub(crate) config: Arc<LiveConfig>,
    pub(crate) state: StateDir,
    pub(crate) store: Store,
    pub(crate) pools: Pools,
    pub(crate) jobs: Arc<Jobs>,
    pub(crate) indexes: Arc<Indexes>,
    pub(crate) allowances: Arc<Allowances>,
    pub(crate) permits: Permits,
}

/// A run that has been accepted, and is yet to start.
pub(crate) struct Script {
    scripts: Arc<Scripts>,
    context: Context,
    plan: Plan,
    options: ExecOptions,
}

pub(crate) async fn outcome(job: &Job) -> Result<ExecResult> {
    let whole = to_json(&job.outcome().await?);
    serde_json::from_str(whole.get()).map_err(|cause| Failure::new(ErrorCode::Internal, cause))
}

/// Refuses a request that raises a limit which guards the daemon itself.
fn check_limits(config: &LiveConfig, context: &Context) -> Result<()> {
    let asked = context.caller.settings.clone().on(Side::Remote);
    let own = config.current().settings.on(Side::Remote);
    for setting in [setting::EXEC_MAX_MEMORY, setting::EXEC_MAX_OUTPUT] {
        let most = |settings: &Settings| match settings.get(setting) {
            0 => u64::MAX,
            limit => limit,
        };
        let is_raised = asked.show(setting).1 == Source::Request && most(&asked) > most(&own);
        if LIMITS_ONLY_FALL.refuses(is_raised) {
            let (key, limit) = (setting.key, setting::format(&own.show(setting).0));
            let cause = format!("`{key}` is {limit} in the daemon, and a request cannot raise it");
            return Err(Failure::new(ErrorCode::Forbidden, cause));
        }
    }
    Ok(())
}

impl Script {
    pub(crate) fn new(
        scripts: Arc<Scripts>,
        mut context: Context,
        request: ExecRequest,
    ) -> Result<Self> {
        check_limits(&scripts.config, &context)?;
        let options = request.options.clone();
        if let Some(timeout) = options.timeout.clone() {
            let (setting, held) = (setting::EXEC_TIMEOUT, &context.caller.settings);
            let timeout = setting.accept(&timeout.into()).map_err(Failure::invalid)?;
            context.permit(Permission::Setting(setting, &timeout, held))?;
        }
        let caller = &mut context.caller;
        let session = options.session.clone().filter(|name| !name.is_empty());
        caller.session = session.or(caller.session.take());
        let sources = &scripts.config.sources;
        let directory = caller.directory();
        let plan_context = PlanContext {
            side: Side::Remote,
            settings: caller.settings.clone(),
            sources,
            directory: directory.unwrap_or(sources.directory()).to_owned(),
            environment: caller.environment.clone(),
            private: PrivateResources::new(&scripts.state, sources),
            confirm: &|_| false,
        };
        let plan = mcpx_wire::blocking::run(|| Plan::new(request, plan_context));
        let plan = plan.map_err(|refusal| match refusal {
            PlanError::Forbidden { .. } => Failure::caused_by(ErrorCode::Forbidden, refusal),
            _ => Failure::caused_by(ErrorCode::Invalid, refusal),
        })?;
        Ok(Self {
            scripts,
            context,
            plan,
            options,
        })
    }

    fn catalog(&self) -> Catalog<'_> {
        Catalog {
            context: &self.context,
            indexes: &self.scripts.indexes,
        }
    }

    fn artifacts(&self) -> Artifacts<'_> {
        Artifacts {
            context: &self.context,
            store: &self.scripts.store,
            jobs: &self.scripts.jobs,
        }
    }

    /// Starts a job whose questions go to the queue. `stream` gets each frame but the last.
    pub(crate) fn start(self, stream: Option<Frames>) -> JobGuard {
        let subject = Subject {
            method: &method::TOOLS_CALL,
            server: None,
            name: EXEC_TASK.to_owned(),
        };
        let (jobs, context) = (self.scripts.jobs.clone(), self.context.clone());
        let work = async move |context, job: Arc<Job>| {
            let whole = Self { context, ..self }.run(&job, stream).await;
            Ok(Object::open(&to_json(&whole)).unwrap_or_default())
        };
        Job::prepare(jobs, context, subject, Responder::Queue, None, work).spawn()
    }

    /// Runs the script as a part of this job. Dropping the future stops it.
    pub(crate) async fn run(mut self, job: &Arc<Job>, stream: Option<Frames>) -> ExecResult {
        let context = &mut self.context;
        let span = context.record(&self.scripts.store, "exec", None, &self.plan.label());
        let trace = span.trace().to_owned();
        context.parent_trace = Some(trace.clone());
        // Otherwise a server that is kept for each session would be a new one at each call.
        let caller = &mut context.caller;
        let _session_guard = (caller.session.is_none() && caller.origin.pid.is_none()).then(|| {
            let session = format!("exec-{trace}");
            let pools = &self.scripts.pools;
            let session_guard = pools.hold_session(&caller.pool_session(&session));
            caller.session = Some(session);
            session_guard
        });
        let (sender, events) = mpsc::channel(host::EVENT_BACKLOG);
        let listener = context.caller.events.replace(sender);

        let host = DaemonHost::new(&self, job, stream);
        host.emit(ExecFrame::Start { trace }).await;
        let ending = host.run(events, listener).await;
        span.end(ending.failure());
        let mut whole = host.into_transcript();
        // An exit code comes with no error to carry the calls, which a model must not repeat.
        if self.options.inline && ending.error.is_none() {
            whole.warnings.extend(ending.details.iter().cloned());
        }
        whole.add(ending.into());
        if !self.options.inline {
            answer::shorten(self.artifacts(), &mut whole).await;
        }
        whole
    }
}

/// Bounds the number of scripts that run at once.
#[derive(Default)]
pub(crate) struct Permits {
    running: watch::Sender<u32>,
    /// A fair queue, so that the longest wait ends first.
    line: Mutex<()>,
}

struct Permit<'a>(&'a Permits);

impl Permits {
    fn is_full(&self, limit: u32) -> bool {
        *self.running.borrow() >= limit
    }

    async fn take(&self, limit: u32) -> Permit<'_> {
        let _first = self.line.lock().await;
        let mut running = self.running.subscribe();
        drop(running.wait_for(|count| *count < limit).await);
        self.running.send_modify(|count| *count += 1);
        Permit(self)
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.0.running.send_modify(|count| *count -= 1);
    }
}
