//! What a caller's handshake settled, what it has running, and its streams.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use foldhash::HashMap;
use mcpx_config::Timeout;
use mcpx_config::tokens::random_token;
use mcpx_upstream::{Caller, Event, Pools, SessionGuard};
use mcpx_wire::{Level, Message, Object, Outcome, Revision, id_key};
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::changes::Subscriptions;
use super::feed::Feed;
use super::reply::{Out, Outgoing};
use crate::access::Bearer;
use crate::gateway::Gateway;

/// The most sessions kept. Many clients never end theirs, and start another if it is gone.
const MAX_SESSIONS: usize = 4096;
const MAX_QUEUED_ASKS: usize = 16;

pub(super) struct Session {
    pub(super) id: String,
    /// What the log and the pools call a caller that gives no name. Unlike the id, it is no secret.
    name: String,
    pub(super) is_raw: bool,
    pub(super) is_resumed: bool,
    /// The bearer that opened the session, or `None` for the owner.
    pub(super) bearer: Option<Arc<Bearer>>,
    pub(super) subscriptions: Arc<Subscriptions>,
    /// In HTTP+SSE, the stream that carries everything.
    channel: Option<mpsc::WeakSender<Outgoing>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    handshake: Option<(Revision, Object)>,
    /// The name in its `clientInfo`.
    host: Option<String>,
    /// The channel for `roots/list` requests outside any call, and the task that serves it.
    roots: Option<(mpsc::Sender<Event>, JoinSet<()>)>,
    is_initialized: bool,
    log_level: Option<Level>,
    /// The running requests. Each is cancelled by dropping its sender.
    running: Vec<(String, Revision, oneshot::Sender<()>)>,
    questions: HashMap<String, oneshot::Sender<Outcome>>,
    streams: Vec<Out>,
    /// The task that tells of changes, while there is a stream for them.
    watcher: JoinSet<()>,
    /// Frees the caller's instances when the session ends.
    pool_guard: Option<SessionGuard>,
    is_closed: bool,
}

/// Keeps a stream among its session's until it is dropped.
pub(super) struct Attached {
    sessions: Arc<Sessions>,
    session: Arc<Session>,
    stream: mpsc::WeakSender<Outgoing>,
}

impl Drop for Attached {
    fn drop(&mut self) {
        if self.session.channel.is_some() {
            return self.sessions.close(&self.session.id);
        }
        let mut state = self.session.state();
        if let Some(own) = self.stream.upgrade() {
            state.streams.retain(|stream| !stream.same_channel(&own));
        }
        if state.streams.is_empty() {
            state.watcher = JoinSet::new();
        }
    }
}

impl Session {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(super) fn channel(&self) -> Option<Out> {
        self.channel.as_ref()?.upgrade()
    }

    /// Takes the parameters of `initialize`, and settles on its revision or else the newest.
    pub(super) fn initialize(&self, params: &Object) {
        let version = params.get("protocolVersion");
        let asked = version.and_then(Revision::parse_legacy);
        let capabilities = params.get("capabilities").unwrap_or_default();
        let mut state = self.state();
        state.handshake = Some((asked.unwrap_or(Revision::PREFERRED), capabilities));
        let client = params.get::<Object>("clientInfo");
        state.host = client.and_then(|client| client.text("name"));
        state.log_level = Some(Level::Info);
    }

    pub(super) fn describe(&self, caller: &mut Caller) {
        let state = self.state();
        if let Some(handshake) = &state.handshake {
            (caller.revision, caller.capabilities) = handshake.clone();
        }
        caller.log_level = state.log_level;
        caller.session.get_or_insert_with(|| self.name.clone());
        caller.host.clone_from(&state.host);
        caller.session_events = state.roots.as_ref().map(|(events, _)| events.clone());
    }

    /// Gives a caller that has roots a way by which servers can ask for them at any time.
    pub(super) fn offer_roots(self: &Arc<Self>, caller: &mut Caller) {
        let mut state = self.state();
        if caller.has_roots() && !state.is_closed {
            let (events, _) = state.roots.get_or_insert_with(|| {
                let ((events, asks), mut task) = (mpsc::channel(MAX_QUEUED_ASKS), JoinSet::new());
                task.spawn(Feed::new(caller, Some(self.clone()), asks).serve_session());
                (events, task)
            });
            caller.session_events = Some(events.clone());
        }
    }

    pub(super) fn hold_instances(&self, caller: &Caller, pools: &Pools) {
        let mut state = self.state();
        if state.pool_guard.is_none() && !state.is_closed {
            let name = caller.session.as_deref();
            state.pool_guard = name.map(|name| pools.hold_session(&caller.pool_session(name)));
        }
    }

    pub(super) fn set_log_level(&self, level: Level) {
        self.state().log_level = Some(level);
    }

    pub(super) fn set_initialized(&self) {
        self.state().is_initialized = true;
    }

    pub(super) fn is_initialized(&self) -> bool {
        self.state().is_initialized
    }

    /// Registers a request. The receiver completes if that is cancelled, or the session ends.
    pub(super) fn track(&self, id: &RawValue, revision: Revision) -> oneshot::Receiver<()> {
        let (sender, cancellation) = oneshot::channel();
        let mut state = self.state();
        state.running.retain(|(.., sender)| !sender.is_closed());
        if !state.is_closed {
            state.running.push((id_key(id), revision, sender));
        }
        cancellation
    }

    /// The revision of the request with this id, if it is running.
    pub(super) fn revision_of(&self, id: &RawValue) -> Option<Revision> {
        let (key, state) = (id_key(id), self.state());
        let mut running = state.running.iter();
        let found = running.find(|(id, _, sender)| *id == key && !sender.is_closed());
        found.map(|(_, revision, _)| *revision)
    }

    pub(super) fn cancel(&self, id: &RawValue) {
        let key = id_key(id);
        self.state().running.retain(|(id, ..)| *id != key);
    }

    /// The caller's answer to the request that is about to be sent with this id.
    pub(super) fn expect(&self, id: &str) -> oneshot::Receiver<Outcome> {
        let (sender, answer) = oneshot::channel();
        let mut state = self.state();
        state.questions.retain(|_, sender| !sender.is_closed());
        if !state.is_closed {
            state.questions.insert(id.to_owned(), sender);
        }
        answer
    }

    /// Delivers the answer to a question, and returns whether that question was still open.
    pub(super) fn settle(&self, id: &RawValue, outcome: Outcome) -> bool {
        let id = serde_json::from_str::<String>(id.get()).unwrap_or_default();
        let asker = self.state().questions.remove(&id);
        asker.is_some_and(|sender| sender.send(outcome).is_ok())
    }

    pub(super) fn attach(self: &Arc<Self>, sessions: &Arc<Sessions>, out: Out) -> Attached {
        let stream = out.downgrade();
        let mut state = self.state();
        if !state.is_closed {
            state.streams.push(out);
        }
        Attached {
            sessions: sessions.clone(),
            session: self.clone(),
            stream,
        }
    }

    pub(super) fn has_stream(&self) -> bool {
        !self.state().streams.is_empty()
    }

    /// Runs `watcher` for as long as there is a stream, unless one is running already.
    pub(super) fn watch(&self, watcher: impl Future<Output = ()> + Send + 'static) {
        let mut state = self.state();
        if state.watcher.is_empty() && !state.streams.is_empty() {
            state.watcher.spawn(watcher);
        }
    }

    /// Sends a message that belongs to no request, on the newest stream if there is one.
    pub(super) async fn send(&self, message: Message) {
        let newest = self.state().streams.last().cloned();
        if let Some(stream) = newest {
            let _ = stream.send(Outgoing::One(message)).await;
        }
    }

    /// Cancels its requests, and ends its streams and subscriptions.
    fn close(&self) {
        *self.state() = State {
            is_closed: true,
            ..State::default()
        };
        self.subscriptions.clear();
    }
}

/// Each session with the time of its last use.
#[derive(Default)]
pub(crate) struct Sessions(Mutex<HashMap<String, (Arc<Session>, Instant)>>);

impl Sessions {
    pub(super) fn open(
        &self,
        gateway: &Gateway,
        channel: Option<mpsc::WeakSender<Outgoing>>,
        is_resumed: bool,
    ) -> Arc<Session> {
        let session = Arc::new(Session {
            id: random_token(),
            name: format!("mcp-{:.12}", random_token()),
            is_raw: gateway.is_raw,
            is_resumed,
            bearer: gateway.bearer.clone(),
            subscriptions: Arc::default(),
            channel,
            state: Mutex::default(),
        });
        let mut sessions = self.0.lock().unwrap();
        let freshness = |(session, used): &&(Arc<Session>, Instant)| (session.has_stream(), *used);
        if sessions.len() >= MAX_SESSIONS
            && let Some((stalest, _)) = sessions.values().min_by_key(freshness).cloned()
        {
            sessions.remove(&stalest.id);
            stalest.close();
        }
        sessions.insert(session.id.clone(), (session.clone(), Instant::now()));
        session
    }

    pub(super) fn find(&self, id: &str) -> Option<Arc<Session>> {
        let mut sessions = self.0.lock().unwrap();
        let (session, used) = sessions.get_mut(id)?;
        *used = Instant::now();
        Some(session.clone())
    }

    /// Ends each silent session whose subscriptions keep servers running, with no stream to tell,
    /// and each whose token has lapsed.
    pub(crate) fn close_vanished(&self, after: Timeout) {
        let mut sessions = self.0.lock().unwrap();
        let vanished = sessions.extract_if(|_, (session, used)| {
            let is_idle =
                |state: &State| state.running.iter().all(|(.., sender)| sender.is_closed());
            let is_silent = after.is_reached_by(used.elapsed())
                && !session.has_stream()
                && !session.subscriptions.uris().is_empty()
                && is_idle(&session.state());
            let bearer = session.bearer.as_ref();
            is_silent || bearer.is_some_and(|bearer| bearer.check().is_err())
        });
        vanished.for_each(|(_, (session, _))| session.close());
    }

    pub(super) fn close(&self, id: &str) {
        let removed = self.0.lock().unwrap().remove(id);
        if let Some((session, _)) = removed {
            session.close();
        }
    }
}
