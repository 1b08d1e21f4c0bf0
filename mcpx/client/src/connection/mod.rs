//! The client's side of a JSON-RPC conversation, whatever carries it.
//!
//! Every request gets an id of the connection's own, and every call a progress token, so callers
//! that chose equal ones never meet.

mod calls;
pub(crate) mod checks;
mod incoming;
mod outbox;
pub(crate) mod questions;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use mcpx_secrets::Secrets;
use mcpx_wire::translate::{self, Sender};
use mcpx_wire::{Json, Message, Method, Object, Revision, Role, Rule, meta, method, rule, to_json};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::AbortHandle;
use tokio::time::Instant;

pub(crate) use self::incoming::own_number;
pub use self::outbox::{Outbox, Outgoing};
use self::outbox::{Outlet, Shortcut};
use crate::call::Call;
use crate::caller::{Ask, Caller, Event};
use crate::capabilities;
use crate::error::Error;
use crate::list::{List, ListCache};
use crate::roots::Roots;

/// Drops further replies to a server that has left too many unread.
pub(crate) const REPLY_BACKLOG: Rule = rule!("upstream.reply-backlog");
/// A 2026-07-28 server is sent no response, even to a request of its own.
pub(crate) const NO_REPLIES: Rule = rule!("upstream.no-replies");

/// The limit on queued replies. A server that asks without reading the replies must not fill the
/// memory.
const MAX_UNDELIVERED_REPLIES: usize = 4096;
/// The limit on warnings. A server that chatters without end must not fill the log.
const MAX_RECORDS_A_MINUTE: usize = 100;
/// How long the answer to a request that nobody waits for is given.
const DETACHED_TIMEOUT: Duration = Duration::from_secs(10);

/// What a connection tells its owner: all that belongs to no call.
#[derive(Debug)]
pub enum ConnectionEvent {
    /// The server says that these lists have changed. The connection's cache has forgotten them.
    ListsChanged(Vec<List>),
    /// The parameters of `notifications/resources/updated`.
    ResourceUpdated(Object),
    /// A line for the log, already masked.
    Warning(String),
    /// A line of the server's stderr, already masked.
    Stderr(String),
    /// The connection has ended, after a handshake that succeeded.
    Ended(Error),
}

/// What a connection knows of its server, and where it reports.
#[derive(Clone)]
pub struct ConnectionContext {
    /// The server's namespace.
    pub server: String,
    /// The owner's handler. It runs before the next message is read, so that no answer overtakes an
    /// event.
    pub on_event: Arc<dyn Fn(ConnectionEvent) + Send + Sync>,
    /// The channel for questions that cannot be attributed to a caller.
    pub unattributed: mpsc::Sender<Ask>,
    pub span: tracing::Span,
    pub cache: Arc<ListCache>,
    pub secrets: Secrets,
    pub roots: Arc<Roots>,
    /// Whether its config lets it ask for roots.
    pub has_roots: bool,
    /// What a handshake declares.
    pub declared: Object,
}

/// One JSON-RPC conversation with a server.
pub struct Connection {
    pub context: ConnectionContext,
    /// Whether each request is an HTTP exchange of its own.
    pub(crate) is_streamable: bool,
    revision: OnceLock<Revision>,
    /// The server's capabilities.
    offered: OnceLock<Object>,
    is_open: watch::Sender<bool>,
    /// A count of queued replies, each of which holds a clone until it is delivered.
    replies: Arc<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The way to the transport, or `None` once nothing more can be sent.
    outlet: Option<Outlet>,
    /// Why a new request fails.
    refusal: Option<Error>,
    last_id: u64,
    /// How many notifications the server may yet refuse, since it has answered no later request.
    recent_notifications: usize,
    /// The id of the last request before the last notification.
    notified_after: u64,
    waiting: foldhash::HashMap<u64, Waiting>,
    calls: calls::Calls,
    /// The server's open questions, by the text of their ids.
    questions: HashMap<String, AbortHandle>,
    /// Who was sent to each URL, by the elicitation's id.
    url_elicitations: VecDeque<(String, mpsc::Sender<Event>)>,
    /// Since when records have been counted, and how many.
    logged: Option<(Instant, usize)>,
}

/// What goes with a request.
#[derive(Default)]
pub(crate) struct RequestOptions<'a> {
    pub(crate) caller: Option<&'a Caller>,
    pub(crate) call: Option<Arc<Call>>,
    pub(crate) headers: Vec<(String, String)>,
    /// A channel for the filter that the server grants to `subscriptions/listen`.
    pub(crate) acknowledged: Option<oneshot::Sender<Object>>,
}

struct Waiting {
    reply: oneshot::Sender<Result<Json, Error>>,
    hang_up: oneshot::Sender<()>,
    call: Option<Arc<Call>>,
    acknowledged: Option<oneshot::Sender<Object>>,
    asks_for_task: bool,
    /// Whether it is a subscription, which stays open by design.
    is_listen: bool,
}

/// A request that was sent. It is cancelled if it is dropped unanswered, whether by a timeout or by
/// its caller.
struct InFlight {
    connection: Arc<Connection>,
    id: u64,
    answer: oneshot::Receiver<Result<Json, Error>>,
}

impl InFlight {
    async fn answer(mut self) -> Result<Json, Error> {
        let answer = (&mut self.answer).await;
        answer.expect("whoever forgets a request answers it")
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        let connection = &self.connection;
        let waiting = connection.forget(self.id);
        // A handshake is never cancelled.
        let Some((waiting, &revision)) = waiting.zip(connection.revision.get()) else {
            return;
        };
        if let Some(call) = &waiting.call {
            connection.abandon(call, Some(self.id));
        }
        // Only `tasks/cancel` may end that, and it is sent when the answer names the task.
        if waiting.asks_for_task {
            tokio::spawn(async move {
                tokio::time::sleep(DETACHED_TIMEOUT).await;
                drop(waiting.hang_up);
            });
            return;
        }
        if revision.is_modern() && connection.is_streamable {
            method::CANCELLED.perform(Role::Client, revision, || waiting.hang_up.send(()));
        } else {
            let mut params = Object::new().with("requestId", &self.id);
            let task = waiting.call.as_ref().and_then(|call| call.task.get());
            if let Some(task) = task.filter(|_| !revision.is_modern()) {
                let related = Object::new().with("taskId", task);
                params = meta::with(params, meta::RELATED_TASK, &related);
            }
            connection.notify(&method::CANCELLED, params);
        }
    }
}

impl Connection {
    /// Makes a connection, and the receiver of what its transport is to deliver.
    pub fn new(context: ConnectionContext, is_streamable: bool) -> (Arc<Self>, Outbox) {
        let (outlet, outbox) = Outlet::new();
        let connection = Self {
            context,
            is_streamable,
            revision: OnceLock::new(),
            offered: OnceLock::new(),
            is_open: watch::Sender::new(true),
            replies: Arc::default(),
            state: Mutex::new(State {
                outlet: Some(outlet),
                ..State::default()
            }),
        };
        (Arc::new(connection), outbox)
    }

    pub(crate) fn set_shortcut(&self, shortcut: Shortcut) {
        if let Some(outlet) = &mut self.state.lock().unwrap().outlet {
            outlet.shortcut = Some(shortcut);
        }
    }

    /// The negotiated revision or, until there is one, the one that the gateway offers.
    pub fn revision(&self) -> Revision {
        *self.revision.get().unwrap_or(&Revision::PREFERRED)
    }

    pub(crate) fn is_negotiated(&self) -> bool {
        self.revision.get().is_some()
    }

    pub(crate) fn set_negotiated(&self, revision: Revision, offered: Object) {
        self.offered.get_or_init(|| offered);
        self.revision.get_or_init(|| revision);
    }

    pub(crate) async fn request(
        self: &Arc<Self>,
        method: &Method,
        params: Object,
        options: RequestOptions<'_>,
    ) -> Result<Object, Error> {
        let revision = match *method {
            method::DISCOVER => Revision::MODERN,
            _ => self.revision(),
        };
        if !revision.is_modern() {
            // A legacy server would ignore `requestState`, and run the call a second time.
            mcpx_wire::require_no_state(&params).map_err(Error::Rejected)?;
        }
        let caller = options.caller;
        let params = self.with_checked_answers(params);
        let exchange = async {
            let in_flight = self.begin(method, Some(revision), params, options)?;
            in_flight.answer().await
        };
        let outcome = method.exchange(Role::Client, revision, exchange).await;
        let result = outcome.map_err(|error| match error {
            Error::Rejected(own) => Error::Rejected(translate::error_from(revision, method, own)),
            other => other,
        })?;
        let result = translate::result_from(revision, open(&result)?);
        checks::require_known_type(method, caller, &result)?;
        checks::require_no_stray_round(method, &result)?;
        Ok(result)
    }

    /// Sends `initialize`. It is apart from other requests, since only the answer says which
    /// revision it belongs to.
    pub(crate) async fn initialize(self: &Arc<Self>, hello: Object) -> Result<Object, Error> {
        let in_flight = self.begin(&method::INITIALIZE, None, hello, RequestOptions::default())?;
        let result = in_flight.answer().await?;
        let revision = checks::picked_revision(&open(&result)?)?;
        let answered = async { Ok::<_, Error>(result) };
        let result = method::INITIALIZE.exchange(Role::Client, revision, answered);
        open(&result.await?)
    }

    /// Sends a request at once, for its effect alone.
    pub(crate) fn request_detached(self: &Arc<Self>, method: &Method, params: Object) {
        let revision = self.revision();
        method.perform(Role::Client, revision, || {
            let options = RequestOptions::default();
            if let Ok(in_flight) = self.begin(method, Some(revision), params, options) {
                tokio::spawn(tokio::time::timeout(DETACHED_TIMEOUT, in_flight.answer()));
            }
        });
    }

    pub(crate) fn cancel_task(self: &Arc<Self>, id: &str) {
        self.request_detached(&method::TASKS_CANCEL, Object::new().with("taskId", id));
    }

    fn begin(
        self: &Arc<Self>,
        method: &Method,
        revision: Option<Revision>,
        mut params: Object,
        options: RequestOptions<'_>,
    ) -> Result<InFlight, Error> {
        self.require_offered(method)?;
        if let Some(revision) = revision.filter(|revision| revision.is_modern()) {
            let declared = capabilities::per_request(options.caller);
            let sender = Sender {
                capabilities: &capabilities::limited(declared, self.context.has_roots),
                log_level: options.call.as_ref().and_then(|call| call.caller.log_level),
            };
            params = translate::request_for(revision, params, &sender);
        } else {
            // A legacy server asks for what it needs, and takes no answers beforehand.
            params.take("inputResponses");
        }
        let ((reply, answer), (hang_up, hung_up)) = (oneshot::channel(), oneshot::channel());
        let mut state = self.state.lock().unwrap();
        if let Some(error) = &state.refusal {
            return Err(error.clone());
        }
        state.last_id += 1;
        let id = state.last_id;
        let waiting = Waiting {
            reply,
            hang_up,
            call: options.call,
            acknowledged: options.acknowledged,
            asks_for_task: params.raw("task").is_some(),
            is_listen: *method == method::LISTEN,
        };
        let message = Message::Request {
            id: to_json(&id),
            method: method.name.to_owned(),
            params,
        };
        state.send(Outgoing {
            message,
            revision,
            headers: options.headers,
            request: Some((id, hung_up)),
            _reply: None,
            _queued: None,
        });
        state.waiting.insert(id, waiting);
        Ok(InFlight {
            connection: self.clone(),
            id,
            answer,
        })
    }

    pub fn notify(&self, method: &Method, params: Object) {
        let send = || self.send(Message::notification(method, params));
        method.perform(Role::Client, self.revision(), send);
    }

    fn send(&self, message: Message) {
        let is_reply = matches!(message, Message::Response { .. });
        if NO_REPLIES.refuses(is_reply && self.revision().is_modern()) {
            return self.warn("sent a request, which at its revision no client may answer");
        }
        let is_behind = Arc::strong_count(&self.replies) > MAX_UNDELIVERED_REPLIES;
        if is_reply && REPLY_BACKLOG.refuses(is_behind) {
            return self.warn(&format!(
                "dropped a reply, since it has yet to take {MAX_UNDELIVERED_REPLIES} others"
            ));
        }
        let mut state = self.state.lock().unwrap();
        if !is_reply {
            state.recent_notifications += 1;
            state.notified_after = state.last_id;
        }
        state.send(Outgoing {
            message,
            revision: self.revision.get().copied(),
            headers: Vec::new(),
            request: None,
            _reply: is_reply.then(|| self.replies.clone()),
            _queued: None,
        });
    }

    pub fn is_open(&self) -> bool {
        *self.is_open.borrow()
    }

    /// A future that ends once the connection is of no use for new calls, and does not keep it
    /// alive.
    pub fn closed(&self) -> impl Future<Output = ()> + use<> {
        let mut is_open = self.is_open.subscribe();
        async move { drop(is_open.wait_for(|is_open| !is_open).await) }
    }

    /// Marks the connection closed, so that new calls go to a new instance. Those in flight carry
    /// on.
    pub fn retire(&self) {
        self.is_open.send_replace(false);
    }

    /// Sends nothing more. Answers that are on their way still arrive.
    pub fn close(&self) {
        self.retire();
        self.state.lock().unwrap().outlet = None;
    }

    /// Fails every request, waiting or yet to come.
    pub fn end(&self, error: Error) {
        if self.is_negotiated() {
            let cause = || self.context.secrets.mask(&error.to_string());
            tracing::debug!(parent: &self.context.span, cause = cause(), "the connection ended");
            (self.context.on_event)(ConnectionEvent::Ended(error.clone()));
        }
        self.retire();
        let mut state = self.state.lock().unwrap();
        for (_, waiting) in state.waiting.drain() {
            let _ = waiting.reply.send(Err(error.clone()));
        }
        state.questions.drain().for_each(|(_, task)| task.abort());
        state.url_elicitations.clear();
        state.refusal = Some(error);
    }

    pub(crate) fn awaits(&self, id: u64) -> bool {
        self.state.lock().unwrap().waiting.contains_key(&id)
    }

    /// Fails the request, unless it has been answered.
    pub fn fail(&self, id: u64, error: Error) {
        self.settle(id, Err(error));
    }

    /// Completes a request. An unknown id is no error: the answer to a cancelled request may cross
    /// the cancellation.
    fn settle(&self, id: u64, result: Result<Json, Error>) {
        if let Some(waiting) = self.forget(id) {
            let _ = waiting.reply.send(result);
        }
    }

    fn forget(&self, id: u64) -> Option<Waiting> {
        self.state.lock().unwrap().waiting.remove(&id)
    }

    pub fn warn(&self, message: &str) {
        let mut state = self.state.lock().unwrap();
        let logged = &mut state.logged;
        logged.take_if(|(since, _)| since.elapsed() > Duration::from_secs(60));
        let (_, count) = logged.get_or_insert((Instant::now(), 0));
        *count += 1;
        if *count <= MAX_RECORDS_A_MINUTE {
            drop(state);
            (self.context.on_event)(ConnectionEvent::Warning(self.context.secrets.mask(message)));
        }
    }
}

impl State {
    /// The call that an unanswered request belongs to.
    fn call_of(&self, request: u64) -> Option<Arc<Call>> {
        self.waiting.get(&request)?.call.clone()
    }

    fn send(&self, outgoing: Outgoing) {
        if let Some(outlet) = &self.outlet {
            outlet.send(outgoing);
        }
    }
}

fn open(result: &Json) -> Result<Object, Error> {
    Object::open(result).ok_or_else(|| Error::Malformed("its result is not an object".into()))
}
