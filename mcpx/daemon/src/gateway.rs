//! The daemon as one request sees it. The handlers of `v1` and `mcp` get their services here.

use std::sync::Arc;

use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use mcpx_api::{ExecRequest, ExecResult, WARNING_HEADER};
use mcpx_config::Source;
use mcpx_upstream::Caller;
use mcpx_wire::{Json, Object};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::access::{Bearer, Permission};
use crate::artifacts::Artifacts;
use crate::catalog::Catalog;
use crate::context::Context;
use crate::daemon::Daemon;
use crate::diagnose::Diagnoser;
use crate::failure::Failure;
use crate::jobs::{Job, Jobs, NewJob, Responder, Subject};
use crate::relay::Relay;
use crate::scripts::{self, Script};
use crate::{environment, threads};

const ESCAPED_IN_HEADERS: &AsciiSet = &CONTROLS.add(b'%');
/// Clients limit how many headers they take. `status` has every warning.
const MAX_WARNING_HEADERS: usize = 10;

/// A request's [`Context`], to which it dereferences, with the shared state.
#[derive(Clone, derive_more::Deref, derive_more::DerefMut)]
pub(crate) struct Gateway {
    pub(crate) daemon: Arc<Daemon>,
    #[deref]
    #[deref_mut]
    pub(crate) context: Context,
    /// The job that this is the work of.
    pub(crate) job: Option<Arc<Job>>,
}

impl Gateway {
    pub(crate) fn of(daemon: Arc<Daemon>, context: Context, job: Option<Arc<Job>>) -> Self {
        Self {
            daemon,
            context,
            job,
        }
    }

    pub(crate) async fn new(daemon: Arc<Daemon>, head: &Parts) -> Result<Self, Failure> {
        let (environment, config) =
            environment::read(&daemon.config, &daemon.environments, head).await?;
        threads::rejoin().await;
        let mut context = Context::of_request(head, config, daemon.activity.begin())?;
        context.caller.environment = environment;
        Ok(Self::of(daemon, context, None))
    }

    pub(crate) fn jobs(&self) -> &Arc<Jobs> {
        &self.daemon.jobs
    }

    pub(crate) fn catalog(&self) -> Catalog<'_> {
        Catalog {
            context: self,
            indexes: &self.daemon.indexes,
        }
    }

    pub(crate) fn relay(&self) -> Relay<'_> {
        Relay {
            catalog: self.catalog(),
            store: &self.daemon.store,
            allowances: &self.daemon.allowances,
            job: self.job.as_ref(),
            is_script: false,
        }
    }

    pub(crate) fn artifacts(&self) -> Artifacts<'_> {
        Artifacts {
            context: self,
            store: &self.daemon.store,
            jobs: &self.daemon.jobs,
        }
    }

    pub(crate) fn diagnoser(&self) -> Diagnoser<'_> {
        Diagnoser {
            catalog: self.catalog(),
            store: &self.daemon.store,
        }
    }

    pub(crate) fn prepare_job<Work>(
        self,
        subject: Subject,
        responder: Responder,
        progress_token: Option<Json>,
        work: impl FnOnce(Self) -> Work,
    ) -> NewJob
    where
        Work: Future<Output = Result<Object, Failure>> + Send + 'static,
    {
        let (daemon, jobs) = (self.daemon.clone(), self.daemon.jobs.clone());
        let work = |context, job| work(Self::of(daemon, context, Some(job)));
        Job::prepare(jobs, self.context, subject, responder, progress_token, work)
    }

    /// Runs a script to its end. An `Err` is a refused request; a failed script has an `exit_code`.
    pub(crate) async fn exec(&self, request: ExecRequest) -> Result<ExecResult, Failure> {
        let script = Script::new(self.daemon.scripts.clone(), self.context.clone(), request)?;
        match &self.job {
            Some(job) => Ok(script.run(job, None).await),
            None => scripts::outcome(&script.start(None)).await,
        }
    }

    pub(crate) fn warning_headers(&self) -> HeaderMap {
        let encode = |warning: &String| {
            let encoded = utf8_percent_encode(warning, ESCAPED_IN_HEADERS).to_string();
            let value = HeaderValue::try_from(encoded).expect("it is printable ASCII");
            (HeaderName::from_static(WARNING_HEADER), value)
        };
        self.warnings
            .iter()
            .chain(&self.daemon.store.trouble())
            .filter(|_| self.may(Permission::Config))
            .take(MAX_WARNING_HEADERS)
            .map(encode)
            .collect()
    }

    pub(crate) fn suspend(&self) -> Suspended {
        Suspended {
            daemon: self.daemon.clone(),
            caller: self.caller.without_events(),
            bearer: self.bearer.clone(),
            is_raw: self.is_raw,
        }
    }
}

/// A caller that is put aside for long. It keeps neither the daemon busy nor a config alive.
pub(crate) struct Suspended {
    daemon: Arc<Daemon>,
    caller: Caller,
    bearer: Option<Arc<Bearer>>,
    is_raw: bool,
}

impl Suspended {
    /// The same caller, under the config of the moment.
    pub(crate) fn resume(&self) -> Gateway {
        let (daemon, bearer) = (self.daemon.clone(), self.bearer.clone());
        let mut caller = self.caller.clone();
        let config = daemon.config.current_for(&caller.environment, false);
        let before = std::mem::replace(&mut caller.settings, config.settings.clone());
        for (setting, value) in before.given() {
            if before.show(setting).1 == Source::Request {
                let _ = caller.settings.set(setting, value, Source::Request);
            }
        }
        let mut context = Context::new(config, caller, bearer, daemon.activity.begin());
        context.is_raw = self.is_raw;
        Gateway::of(daemon, context, None)
    }
}
