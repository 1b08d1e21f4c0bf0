//! What servers say while they work on a request, as messages for its caller.

use std::convert::Infallible;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, OptionFuture};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use mcpx_config::setting;
use mcpx_config::tokens::random_token;
use mcpx_upstream::{Ask, Caller, Event};
use mcpx_wire::{Level, Message, Method, Object, Question, Revision, Role, RpcError};
use mcpx_wire::{is_string_or_number, meta, method, to_json, translate};
use tokio::sync::mpsc;
use tokio::task::unconstrained;
use tokio::time::{Instant, sleep_until};

use super::reply::{Out, Outgoing};
use super::session::Session;

/// The queue of messages about questions. It holds at most two for each open question.
type Pushed = mpsc::UnboundedSender<Message>;

/// How far a heartbeat raises the progress: too little to overtake a server's next report.
const HEARTBEAT_STEP: f64 = 1e-6;

/// Progress for a request that is silent, so that its caller does not give up on it.
struct Heartbeat {
    interval: Duration,
    /// When the last report was sent, or else the request came.
    since: Instant,
    /// The last report, which is repeated so that what the caller shows does not change.
    report: Object,
}

/// The open questions of a request, and the messages about them that are yet to be sent.
struct Questions {
    open: FuturesUnordered<BoxFuture<'static, ()>>,
    pushed: (Pushed, mpsc::UnboundedReceiver<Message>),
}

impl Questions {
    /// The next message, or `None` once no question is open.
    async fn next(&mut self) -> Option<Message> {
        while !(self.open.is_empty() && self.pushed.1.is_empty()) {
            tokio::select! {
                biased;
                Some(()) = self.open.next() => {}
                message = self.pushed.1.recv() => return message,
            }
        }
        None
    }
}

pub(super) struct Feed {
    revision: Revision,
    capabilities: Object,
    log_level: Option<Level>,
    session: Option<Arc<Session>>,
    events: mpsc::Receiver<Event>,
    has_ended: bool,
    /// A server starts to count again in each round of a call, but its caller sees one request.
    highest_progress: f64,
    heartbeat: Option<Heartbeat>,
    /// Made at the first question, since most requests have none.
    questions: Option<Questions>,
    /// The message that waits for room, kept here so that giving up the wait does not lose it.
    held: Option<Message>,
}

/// The one place where the gateway makes a notification. `None` if the revision has no such one.
pub(super) fn notification(method: &Method, revision: Revision, params: Object) -> Option<Message> {
    let offered = Method::find(method.name, Role::Server, revision)?;
    let message = || Message::notification(method, params);
    offered.perform(Role::Server, revision, message)
}

impl Feed {
    pub(super) fn new(
        caller: &Caller,
        session: Option<Arc<Session>>,
        events: mpsc::Receiver<Event>,
    ) -> Self {
        Self {
            revision: caller.revision,
            capabilities: caller.capabilities.clone(),
            log_level: caller.log_level,
            // A stateless request has none, even if it came over a channel.
            session: session.filter(|_| !caller.revision.is_modern()),
            events,
            has_ended: false,
            highest_progress: f64::NEG_INFINITY,
            heartbeat: None,
            questions: None,
            held: None,
        }
    }

    /// Has `forward` report progress whenever the request with these parameters is silent for long.
    pub(super) fn keep_alive(&mut self, caller: &Caller, params: &Object) {
        let token = meta::of(params).take(meta::PROGRESS_TOKEN);
        let Some(token) = token.filter(|token| is_string_or_number(token)) else {
            return;
        };
        let report = Object::new().with(meta::PROGRESS_TOKEN, &token);
        let interval = caller.settings.get(setting::MCP_HEARTBEAT).duration();
        self.heartbeat = interval.map(|interval| Heartbeat {
            interval,
            since: Instant::now(),
            report: report.with("message", "Still running"),
        });
    }

    fn beat(&mut self) -> Option<Message> {
        let heartbeat = self.heartbeat.as_mut()?;
        heartbeat.since = Instant::now();
        let last = self.highest_progress;
        let amount = (last + HEARTBEAT_STEP).max(last.next_up()).max(0.0);
        let report = heartbeat.report.clone().with("progress", &amount);
        self.message_for(Event::Progress(report))
    }

    pub(super) async fn forward(&mut self, out: &Out) -> Infallible {
        while !out.is_closed() {
            if self.held.is_none() {
                let heartbeat = self.heartbeat.as_ref();
                let due = heartbeat.and_then(|beat| beat.since.checked_add(beat.interval));
                tokio::select! {
                    biased;
                    () = out.closed() => break,
                    Some(next) = self.next() => self.held = Some(next),
                    Some(()) = OptionFuture::from(due.map(sleep_until)) => self.held = self.beat(),
                }
                continue;
            }
            if let (Ok(room), Some(message)) = (out.reserve().await, self.held.take()) {
                room.send(Outgoing::One(message));
            }
        }
        // A new question could reach nobody, and must not wait. Those put can still be answered.
        self.close_events();
        while self.next().await.is_some() {}
        pending().await
    }

    fn close_events(&mut self) {
        self.events.close();
        while self.events.try_recv().is_ok() {}
        (self.held, self.has_ended) = (None, true);
    }

    /// Sends what has been said so far, which must come before the response.
    pub(super) async fn flush(&mut self, out: &Out) {
        while let Some(message) = self.ready() {
            let _ = out.send(Outgoing::One(message)).await;
        }
    }

    /// Ends the feed of a cancelled request, and tells the caller that its questions are withdrawn.
    pub(super) async fn withdraw(&mut self, out: &Out) {
        self.close_events();
        self.flush(out).await;
    }

    /// Sends on the session's stream what is said after the response, as a task may do.
    pub(super) async fn linger(mut self) {
        let Some(session) = self.session.clone() else {
            return;
        };
        while let Some(message) = self.next().await {
            session.send(message).await;
        }
    }

    /// As `linger`, for events that belong to no request. It lasts as long as they may come, and
    /// refuses the questions that have no way to the caller.
    pub(super) async fn serve_session(mut self) {
        while let Some(message) = self.next().await {
            match (self.session.clone(), message) {
                (Some(session), Message::Request { id, .. }) if !session.has_stream() => {
                    let cause = "the caller has no stream on which to be asked";
                    session.settle(&id, Err(RpcError::new(RpcError::INTERNAL, cause)));
                }
                (Some(session), message) => session.send(message).await,
                (None, _) => {}
            }
        }
    }

    fn ready(&mut self) -> Option<Message> {
        let held = self.held.take();
        held.or_else(|| unconstrained(self.next()).now_or_never().flatten())
    }

    async fn next(&mut self) -> Option<Message> {
        loop {
            let event = tokio::select! {
                biased;
                Some(message) = async { self.questions.as_mut()?.next().await } => return Some(message),
                event = self.events.recv(), if !self.has_ended => event,
                else => return None,
            };
            self.has_ended = event.is_none();
            if let Some(message) = event.and_then(|event| self.message_for(event)) {
                return Some(message);
            }
        }
    }

    fn message_for(&mut self, event: Event) -> Option<Message> {
        let (method, params) = match event {
            Event::Progress(params) => {
                let amount = params.get("progress");
                self.highest_progress = amount.filter(|amount| *amount > self.highest_progress)?;
                if let Some(heartbeat) = &mut self.heartbeat {
                    (heartbeat.since, heartbeat.report) = (Instant::now(), params.clone());
                }
                (&method::PROGRESS, params)
            }
            Event::ElicitationComplete(params) => (&method::ELICITATION_COMPLETE, params),
            Event::Task(params) => (&method::TASK_STATUS, params),
            Event::Log(params) => {
                let least = self.log_level?;
                if params.get::<Level>("level").is_some_and(|own| own < least) {
                    return None;
                }
                (&method::LOG, params)
            }
            Event::Ask(ask) => {
                self.ask(ask);
                return None;
            }
        };
        // A server's own subscription id could name one of the caller's subscriptions by chance.
        let params = meta::without(params, &[meta::SUBSCRIPTION_ID]);
        notification(method, self.revision, params)
    }

    fn ask(&mut self, ask: Ask) {
        let allowed = ask.question.require(self.revision, &self.capabilities);
        let cause = "the caller has no session in which to be asked";
        let no_session = || RpcError::new(RpcError::INTERNAL, cause);
        match allowed.and_then(|()| self.session.clone().ok_or_else(no_session)) {
            Ok(session) => {
                let questions = self.questions.get_or_insert_with(|| Questions {
                    open: FuturesUnordered::new(),
                    pushed: mpsc::unbounded_channel(),
                });
                let pushing = push(ask, session, self.revision, questions.pushed.0.clone());
                questions.open.push(pushing.boxed());
            }
            Err(error) => _ = ask.reply.send(Err(error)),
        }
    }
}

/// Puts a question to the caller as a request, and takes it back if the server stops waiting.
async fn push(mut ask: Ask, session: Arc<Session>, revision: Revision, pushed: Pushed) {
    // Random, so that it cannot be the id of a request from before the daemon restarted.
    let id = format!("mcpx-{:.16}", random_token());
    let Question { method, params } = translate::question_for(revision, &ask.question, &id);
    let task = meta::of(&params).take(meta::RELATED_TASK);
    let exchange = method.exchange(Role::Server, revision, async {
        let answer = session.expect(&id);
        let (id, method) = (to_json(&id), method.name.to_owned());
        let _ = pushed.send(Message::Request { id, method, params });
        let gone = |_| RpcError::new(RpcError::INTERNAL, "the caller's session has ended");
        answer.await.map_err(gone)?
    });
    let outcome = tokio::select! {
        // So that no question is taken back before it has been put.
        biased;
        outcome = exchange => outcome,
        () = ask.reply.closed() => {
            let reason = "the server has stopped waiting";
            let mut params = Object::new().with("requestId", &id).with("reason", reason);
            if let Some(task) = &task {
                params = meta::with(params, meta::RELATED_TASK, task);
            }
            if let Some(message) = notification(&method::CANCELLED, revision, params) {
                let _ = pushed.send(message);
            }
            return;
        }
    };
    let _ = ask.reply.send(outcome.and_then(|answer| {
        let cause = "the caller's answer is not an object";
        let answer =
            Object::open(&answer).ok_or_else(|| RpcError::new(RpcError::INTERNAL, cause))?;
        let answer = translate::answer_from(revision, &ask.question, answer);
        Ok(to_json(&answer))
    }));
}
