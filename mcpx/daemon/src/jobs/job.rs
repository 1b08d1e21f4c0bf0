//! A call that runs in the background.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures_util::future::BoxFuture;
use jiff::Timestamp;
use mcpx_api::ErrorCode;
use mcpx_config::setting;
use mcpx_config::tokens::random_token;
use mcpx_upstream::{Ask, Caller, Event};
use mcpx_wire::{Json, Method, Object, Question, RpcError, meta, method, to_json};
use tokio::sync::{mpsc, oneshot, watch};
use tracing::Instrument;

use super::{Jobs, OpenQuestion};
use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::{access, threads};

const EVENT_BACKLOG: usize = 1024;

/// Who is to answer a job's questions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Responder {
    /// Whoever reads the queue.
    Queue,
    /// Its MCP caller, as far as that declared it.
    Caller,
}

/// What a job does, for those who list it.
pub(crate) struct Subject {
    pub(crate) method: &'static Method,
    pub(crate) server: Option<String>,
    pub(crate) name: String,
}

#[derive(Clone)]
pub(super) enum End {
    Completed(Object),
    Failed(Failure),
    Cancelled,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) updated: Timestamp,
    pub(super) message: Option<String>,
    pub(super) end: Option<End>,
    has_server_task: bool,
    /// Whether the result is a server's round, which no task can end in.
    pub(super) passes_round: bool,
}

/// The request that waits for a job at the moment.
#[derive(Clone)]
struct Listener {
    events: mpsc::Sender<Event>,
    progress_token: Option<Json>,
}

pub(crate) struct Job {
    /// The job's id, made on first use, since most calls never need one.
    id: OnceLock<String>,
    pub(super) subject: Subject,
    pub(super) created: Timestamp,
    pub(super) caller: Caller,
    pub(super) jobs: Arc<Jobs>,
    /// Its time to live, set when it becomes a task.
    pub(super) ttl: OnceLock<Option<Duration>>,
    /// Its state. The channel also signals each change to its questions.
    pub(super) state: watch::Sender<State>,
    pub(super) responder: Responder,
    listener: Mutex<Option<Listener>>,
}

/// A request's hold on its job. Letting go cancels the job, unless it has become a task.
#[derive(derive_more::Deref)]
pub(crate) struct JobGuard(Arc<Job>);

impl Drop for JobGuard {
    fn drop(&mut self) {
        if !self.is_task() {
            self.cancel();
        }
        // A session goes on hearing of its task. A stateless request has none.
        if self.caller.revision.is_modern() {
            self.listen(None, None);
        }
    }
}

/// A job whose work is yet to begin.
#[must_use]
pub(crate) struct NewJob {
    guard: JobGuard,
    running: BoxFuture<'static, ()>,
}

impl NewJob {
    /// Begins the work once this task waits. Until then it can be refused, with nothing done.
    pub(crate) fn spawn(self) -> JobGuard {
        tokio::spawn(self.running);
        self.guard
    }

    /// Begins the work before it returns.
    pub(crate) fn begin_now(self) -> JobGuard {
        threads::begin_now(self.running);
        self.guard
    }
}

/// Fails with -32021 unless this caller may be sent this question.
pub(crate) fn require_declared(caller: &Caller, question: &Question) -> Result<(), RpcError> {
    question.require(caller.revision, &caller.capabilities)
}

/// Ends a job whose work panicked, so that nobody waits for it for ever.
struct Unwinding(Arc<Job>);

impl Drop for Unwinding {
    fn drop(&mut self) {
        let cause = "the call ended unexpectedly";
        self.0.fail(Failure::new(ErrorCode::Internal, cause));
    }
}

impl Job {
    /// Makes a job. The caller gets its servers' events, with progress under `progress_token`.
    pub(crate) fn prepare<Work>(
        jobs: Arc<Jobs>,
        mut context: Context,
        subject: Subject,
        responder: Responder,
        progress_token: Option<Json>,
        work: impl FnOnce(Context, Arc<Self>) -> Work,
    ) -> NewJob
    where
        Work: Future<Output = Result<Object>> + Send + 'static,
    {
        let (sender, mut events) = mpsc::channel(EVENT_BACKLOG);
        let (listener, created) = (context.caller.events.take(), Timestamp::now());
        let job = Arc::new(Self {
            id: OnceLock::new(),
            subject,
            created,
            caller: context.caller.clone(),
            jobs,
            ttl: OnceLock::new(),
            state: watch::Sender::new(State {
                updated: created,
                ..State::default()
            }),
            responder,
            listener: Mutex::default(),
        });
        job.listen(listener, progress_token);
        context.caller.events = Some(sender);
        let lapse = access::until_invalid(context.bearer.clone());
        let (guard, work) = (Unwinding(job.clone()), Box::pin(work(context, job.clone())));
        let running = async move {
            let job = &guard.0;
            // Dropping the work is what cancels it at its server.
            let outcome = tokio::select! {
                biased;
                () = job.until(Self::has_ended) => return,
                lapse = lapse => return job.fail(lapse),
                outcome = job.drive(work, &mut events) => outcome,
            };
            let session = job.listener.lock().unwrap().take();
            let session = session.filter(|_| !job.caller.revision.is_modern());
            job.finish(outcome.map_or_else(End::Failed, End::Completed));
            threads::let_urgent_work_pass().await;
            drop(guard);
            // A visit to a URL may end long after the call that asked for it.
            while let Some(session) = &session
                && let Some(event) = events.recv().await
            {
                if matches!(event, Event::ElicitationComplete(_)) {
                    let _ = session.events.send(event).await;
                }
            }
        };
        NewJob {
            guard: JobGuard(job),
            running: Box::pin(running.in_current_span()),
        }
    }

    pub(crate) fn id(&self) -> &str {
        self.id.get_or_init(|| random_token()[..32].to_owned())
    }

    /// Runs the work, and returns once all events from before its outcome are forwarded.
    async fn drive<T>(
        self: &Arc<Self>,
        work: impl Future<Output = T>,
        events: &mut mpsc::Receiver<Event>,
    ) -> T {
        let (working, mut done) = oneshot::channel::<()>();
        let work = async {
            let outcome = work.await;
            drop(working);
            outcome
        };
        let forwarding = async {
            loop {
                tokio::select! {
                    biased;
                    Some(event) = events.recv() => self.on_event(event).await,
                    _ = &mut done => break,
                }
            }
        };
        tokio::join!(work, forwarding).0
    }

    async fn on_event(self: &Arc<Self>, event: Event) {
        let listener = self.listener.lock().unwrap().clone();
        let event = match event {
            Event::Ask(ask) => return self.ask(ask),
            Event::Task(task) => {
                self.change(|state| {
                    state.has_server_task = true;
                    state.message = task.text("statusMessage");
                });
                return;
            }
            Event::Progress(progress) => {
                if let Some(message) = progress.text("message") {
                    self.change(|state| state.message = Some(message));
                }
                // Each round of a parked call has its own token, or none.
                let token = listener.as_ref().and_then(|to| to.progress_token.as_ref());
                let Some(token) = token else { return };
                Event::Progress(self.own(progress).with(meta::PROGRESS_TOKEN, token))
            }
            Event::Log(message) => Event::Log(self.own(message)),
            Event::ElicitationComplete(params) => Event::ElicitationComplete(self.own(params)),
        };
        if let Some(listener) = listener {
            // A client that has stopped reading must not hold up the call's questions for ever.
            let patience = self.caller.settings.get(setting::DAEMON_LEASE_TTL);
            tokio::select! {
                biased;
                _ = listener.events.send(event) => {}
                () = tokio::time::sleep(patience.length()) => self.listen(None, None),
            }
        }
    }

    /// A server's notification as this job's: the server's own task means nothing to the caller.
    fn own(&self, params: Object) -> Object {
        if self.is_task() && !self.caller.revision.is_modern() {
            return super::related(params, self.id());
        }
        meta::without(params, &[meta::RELATED_TASK])
    }

    pub(crate) fn listen(&self, events: Option<mpsc::Sender<Event>>, progress_token: Option<Json>) {
        *self.listener.lock().unwrap() = events.map(|events| Listener {
            events,
            progress_token,
        });
    }

    /// Whether its caller is a host that shows forms to its user.
    pub(crate) fn can_ask_user(&self) -> bool {
        let form = Question {
            method: &method::ELICIT,
            params: Object::new(),
        };
        self.responder == Responder::Caller
            && form.is_declared(self.caller.revision, &self.caller.capabilities)
    }

    /// Leaves a question with whoever can answer it.
    pub(crate) fn ask(self: &Arc<Self>, ask: Ask) {
        let is_queued = match self.responder {
            Responder::Queue => true,
            Responder::Caller => match require_declared(&self.caller, &ask.question) {
                Ok(()) => false,
                Err(_) if *ask.question.method == method::ROOTS_LIST => true,
                Err(missing) if self.caller.revision.is_modern() => {
                    return self.fail(missing.into());
                }
                // The user of a host that shows no forms still has a shell.
                Err(_) if *ask.question.method == method::ELICIT => true,
                Err(missing) => {
                    let refusal = missing.with_code(RpcError::METHOD_NOT_FOUND);
                    return drop(ask.reply.send(Err(refusal)));
                }
            },
        };
        if is_queued && *ask.question.method == method::ROOTS_LIST {
            return drop(ask.reply.send(Ok(to_json(&self.caller.directory_roots()))));
        }
        let ttl = self.caller.settings.get(setting::ELICIT_TTL);
        self.jobs
            .hold(ask, Some(self.clone()), is_queued, ttl.duration(), None);
    }

    /// Fails the job if a script's call needed a capability that the caller lacks. A 2026-07-28
    /// caller is owed -32021 for that.
    pub(crate) fn fail_if_lacking(&self, failure: &Failure) {
        if self.is_for_modern_caller() && failure.is_missing_capability() {
            self.fail(failure.clone());
        }
    }

    /// Whether a 2026-07-28 server's round can be this job's result. If so, it never becomes a task.
    pub(crate) fn takes_round(&self) -> bool {
        self.is_for_modern_caller()
            && self.state.send_if_modified(|state| {
                state.passes_round = !self.is_task();
                state.passes_round
            })
    }

    fn is_for_modern_caller(&self) -> bool {
        self.responder == Responder::Caller && self.caller.revision.is_modern()
    }

    /// Edits the state, unless the job has ended. Returns whether it did.
    pub(super) fn change(&self, edit: impl FnOnce(&mut State)) -> bool {
        self.state.send_if_modified(|state| {
            let is_running = state.end.is_none();
            if is_running {
                state.updated = Timestamp::now();
                edit(state);
            }
            is_running
        })
    }

    pub(crate) fn cancel(&self) {
        self.finish(End::Cancelled);
    }

    pub(super) fn fail(&self, failure: Failure) {
        self.finish(End::Failed(failure));
    }

    /// Ends the job, unless it has ended already.
    fn finish(&self, end: End) {
        let is_complete = matches!(end, End::Completed(_));
        let is_first = self.change(|state| {
            state.end = Some(end);
            if self.is_task() {
                // In this order, so that a reader finds it in one place or the other.
                drop(self.save(state));
                self.jobs.tasks.lock().unwrap().remove(self.id());
            }
        });
        if is_first {
            // A queued question that its call did not wait for may be another call's.
            let mut questions = self.questions();
            questions.retain(|open| !(is_complete && open.is_queued));
            questions.iter().for_each(|open| self.jobs.withdraw(open));
        }
    }

    pub(crate) fn is_task(&self) -> bool {
        self.ttl.get().is_some()
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.state.borrow().end.is_some()
    }

    /// Whether its server has made a task of it.
    pub(crate) fn has_server_task(&self) -> bool {
        self.state.borrow().has_server_task
    }

    /// Whether it has ended, or waits for an answer.
    pub(crate) fn has_stopped(&self) -> bool {
        self.has_ended() || !self.questions().is_empty()
    }

    pub(crate) fn questions(&self) -> Vec<Arc<OpenQuestion>> {
        let is_self = |job: &Self| std::ptr::eq(job, self);
        self.jobs
            .open(|open| open.job.as_deref().is_some_and(is_self))
    }

    pub(crate) async fn until(&self, condition: impl Fn(&Self) -> bool) {
        let mut changes = self.state.subscribe();
        while !condition(self) {
            let _ = changes.changed().await;
        }
    }

    pub(crate) async fn outcome(&self) -> Result<Object> {
        if !self.has_ended() {
            self.until(Self::has_ended).await;
        }
        match self.state.borrow().end.clone() {
            Some(End::Completed(result)) => Ok(result),
            Some(End::Failed(failure)) => Err(failure),
            _ => Err(super::tasks::cancelled(self.id())),
        }
    }
}
