//! The client's side of a JSON-RPC conversation, whatever carries it.
//!
//! Every request gets an id of the connection's own, and every call a progress token, so callers
//! that chose equal ones never meet.

mod calls;
mod checks;
mod incoming;
mod questions;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use mcpx_wire::translate::{self, Sender};
use mcpx_wire::{Json, Message, Method, Object, Revision, Role, Rule, meta, method, to_json};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::AbortHandle;

use crate::call::Call;
use crate::listing::Cache;
use crate::roots::Roots;
use crate::secrets::Secrets;
use crate::{Caller, Error, Event, Pools, capabilities};

pub(crate) use checks::RULES as CHECKS;
pub(crate) use questions::{NO_STRAY_ROUND, QUESTION_LIMIT};

/// Drops further replies to a server that has left too many unread.
pub(crate) const REPLY_BACKLOG: Rule = Rule("upstream.reply-backlog");
/// A 2026-07-28 server is sent no response, even to a request of its own.
pub(crate) const NO_REPLIES: Rule = Rule("upstream.no-replies");

/// A server that asks without reading the replies must not fill the memory.
const MAX_UNDELIVERED_REPLIES: usize = 4096;
/// A server that chatters without end must not fill the log.
const MAX_RECORDS_A_MINUTE: usize = 100;
/// How long the answer to a request that nobody waits for is given.
const AFTERTHOUGHT: Duration = Duration::from_secs(10);

/// Where a connection reports what belongs to no call.
#[derive(Clone)]
pub(crate) struct Surroundings {
    /// The server's namespace.
    pub(crate) server: String,
    pub(crate) pools: Pools,
    pub(crate) cache: Arc<Cache>,
    pub(crate) secrets: Secrets,
    pub(crate) roots: Arc<Roots>,
    /// Whether its config lets it ask for roots.
    pub(crate) has_roots: bool,
    /// What a handshake declares.
    pub(crate) declared: Object,
}

pub(crate) struct Connection {
    pub(crate) around: Surroundings,
    /// Whether each request is an HTTP exchange of its own.
    pub(crate) is_streamable: bool,
    pub(crate) life: crate::life::Life,
    revision: OnceLock<Revision>,
    /// The server's capabilities.
    offered: OnceLock<Object>,
    is_open: watch::Sender<bool>,
    /// Each reply holds a share until it is delivered.
    replies: Arc<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// `None` once nothing more can be sent.
    outgoing: Option<mpsc::UnboundedSender<Outgoing>>,
    /// Why a new request fails.
    refusal: Option<Error>,
    last_id: u64,
    waiting: HashMap<u64, Waiting>,
    calls: calls::Calls,
    /// The server's open questions, by the text of their ids.
    questions: HashMap<String, AbortHandle>,
    /// Who was sent to each URL, by the elicitation's id.
    visits: VecDeque<(String, mpsc::Sender<Event>)>,
    /// Since when records have been counted, and how many.
    logged: Option<(Instant, usize)>,
}

/// A message for the transport to deliver.
pub(crate) struct Outgoing {
    pub(crate) message: Message,
    /// `None` in a handshake.
    pub(crate) revision: Option<Revision>,
    pub(crate) headers: Vec<(String, String)>,
    /// A request's id, and a channel that yields to hang up on it, or closes when it is settled.
    pub(crate) request: Option<(u64, oneshot::Receiver<()>)>,
    _reply: Option<Arc<()>>,
}

/// What goes with a request.
#[derive(Default)]
pub(crate) struct Extras<'a> {
    pub(crate) caller: Option<&'a Caller>,
    pub(crate) call: Option<Arc<Call>>,
    pub(crate) headers: Vec<(String, String)>,
    /// Takes the filter that the server grants to `subscriptions/listen`.
    pub(crate) acknowledged: Option<oneshot::Sender<Object>>,
}

struct Waiting {
    reply: oneshot::Sender<Result<Json, Error>>,
    hang_up: oneshot::Sender<()>,
    call: Option<Arc<Call>>,
    acknowledged: Option<oneshot::Sender<Object>>,
    asks_for_task: bool,
}

/// Cancels a request that is dropped unanswered, whether by a timeout or by its caller.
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
        // A handshake is never cancelled.
        let (Some(waiting), Some(&revision)) =
            (connection.forget(self.id), connection.revision.get())
        else {
            return;
        };
        if let Some(call) = &waiting.call {
            connection.abandon(call, Some(self.id));
        }
        // Only `tasks/cancel` may end that, and it is sent when the answer names the task.
        if waiting.asks_for_task {
            tokio::spawn(async move {
                tokio::time::sleep(AFTERTHOUGHT).await;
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
    /// The transport delivers what the receiver yields, and calls `receive` and `end`.
    pub(crate) fn new(
        around: Surroundings,
        is_streamable: bool,
    ) -> (Arc<Self>, mpsc::UnboundedReceiver<Outgoing>) {
        let (outgoing, to_deliver) = mpsc::unbounded_channel();
        let connection = Self {
            around,
            is_streamable,
            life: Default::default(),
            revision: OnceLock::new(),
            offered: OnceLock::new(),
            is_open: watch::Sender::new(true),
            replies: Arc::default(),
            state: Mutex::new(State {
                outgoing: Some(outgoing),
                ..State::default()
            }),
        };
        (Arc::new(connection), to_deliver)
    }

    /// Until the handshake has settled it, the one that the gateway offers.
    pub(crate) fn revision(&self) -> Revision {
        *self.revision.get().unwrap_or(&Revision::PREFERRED)
    }

    pub(crate) fn is_settled(&self) -> bool {
        self.revision.get().is_some()
    }

    pub(crate) fn settle_on(&self, revision: Revision, offered: Object) {
        self.offered.get_or_init(|| offered);
        self.revision.get_or_init(|| revision);
    }

    pub(crate) async fn request(
        self: &Arc<Self>,
        method: &Method,
        params: Object,
        extras: Extras<'_>,
    ) -> Result<Object, Error> {
        let revision = match *method {
            method::DISCOVER => Revision::MODERN,
            _ => self.revision(),
        };
        questions::require_usable_state(revision, &params)?;
        let caller = extras.caller;
        let params = self.with_checked_answers(params);
        let exchange = async {
            let in_flight = self.begin(method, Some(revision), params, extras)?;
            in_flight.answer().await
        };
        match method.exchange(Role::Client, revision, exchange).await {
            Ok(result) => {
                let result = translate::result_from(revision, open(&result)?);
                checks::of_known_type(method, caller, result)
                    .and_then(|result| questions::without_stray_round(method, result))
            }
            Err(Error::Rejected(error)) => Err(Error::Rejected(translate::error_from(
                revision, method, error,
            ))),
            Err(error) => Err(error),
        }
    }

    /// Apart from other requests, since only the answer says which revision it belongs to.
    pub(crate) async fn initialize(self: &Arc<Self>, hello: Object) -> Result<Object, Error> {
        let in_flight = self.begin(&method::INITIALIZE, None, hello, Extras::default())?;
        let result = in_flight.answer().await?;
        let revision = checks::picked_revision(&open(&result)?)?;
        let answered = async { Ok::<_, Error>(result) };
        let result = method::INITIALIZE.exchange(Role::Client, revision, answered);
        open(&result.await?)
    }

    /// Sends a request at once, for its effect alone.
    pub(crate) fn request_unheeded(self: &Arc<Self>, method: &Method, params: Object) {
        let revision = self.revision();
        method.perform(Role::Client, revision, || {
            if let Ok(in_flight) = self.begin(method, Some(revision), params, Extras::default()) {
                tokio::spawn(tokio::time::timeout(AFTERTHOUGHT, in_flight.answer()));
            }
        });
    }

    fn begin(
        self: &Arc<Self>,
        method: &Method,
        revision: Option<Revision>,
        mut params: Object,
        extras: Extras<'_>,
    ) -> Result<InFlight, Error> {
        self.require_offered(method)?;
        if let Some(revision) = revision.filter(|revision| revision.is_modern()) {
            let sender = Sender {
                capabilities: &capabilities::limited(
                    capabilities::per_request(extras.caller),
                    self.around.has_roots,
                ),
                log_level: extras.call.as_ref().and_then(|call| call.caller.log_level),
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
            call: extras.call,
            acknowledged: extras.acknowledged,
            asks_for_task: params.raw("task").is_some(),
        };
        state.waiting.insert(id, waiting);
        state.send(Outgoing {
            message: Message::Request {
                id: to_json(&id),
                method: method.name.to_owned(),
                params,
            },
            revision,
            headers: extras.headers,
            request: Some((id, hung_up)),
            _reply: None,
        });
        Ok(InFlight {
            connection: self.clone(),
            id,
            answer,
        })
    }

    pub(crate) fn notify(&self, method: &Method, params: Object) {
        method.perform(Role::Client, self.revision(), || {
            self.send(Message::notification(method, params));
        });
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
        self.state.lock().unwrap().send(Outgoing {
            message,
            revision: self.revision.get().copied(),
            headers: Vec::new(),
            request: None,
            _reply: is_reply.then(|| self.replies.clone()),
        });
    }

    pub(crate) fn is_open(&self) -> bool {
        *self.is_open.borrow()
    }

    /// Ends once the connection is of no use for new calls, and does not keep it alive.
    pub(crate) fn closed(&self) -> impl Future<Output = ()> + use<> {
        let mut is_open = self.is_open.subscribe();
        async move { drop(is_open.wait_for(|is_open| !is_open).await) }
    }

    /// New calls go to a new instance. Those in flight carry on.
    pub(crate) fn retire(&self) {
        self.is_open.send_replace(false);
    }

    /// Sends nothing more. Answers that are on their way still arrive.
    pub(crate) fn close(&self) {
        self.retire();
        self.state.lock().unwrap().outgoing = None;
    }

    /// Fails every request, waiting or yet to come.
    pub(crate) fn end(&self, error: Error) {
        self.life.end(&error);
        self.retire();
        let mut state = self.state.lock().unwrap();
        for (_, waiting) in state.waiting.drain() {
            let _ = waiting.reply.send(Err(error.clone()));
        }
        state.questions.drain().for_each(|(_, task)| task.abort());
        state.visits.clear();
        state.refusal = Some(error);
    }

    pub(crate) fn awaits(&self, id: u64) -> bool {
        self.state.lock().unwrap().waiting.contains_key(&id)
    }

    /// Fails the request, unless it has been answered.
    pub(crate) fn fail(&self, id: u64, error: Error) {
        self.settle(id, Err(error));
    }

    /// An unknown id is no error: the answer to a cancelled request may cross the cancellation.
    fn settle(&self, id: u64, result: Result<Json, Error>) {
        if let Some(waiting) = self.forget(id) {
            let _ = waiting.reply.send(result);
        }
    }

    fn forget(&self, id: u64) -> Option<Waiting> {
        self.state.lock().unwrap().waiting.remove(&id)
    }

    pub(crate) fn warn(&self, message: &str) {
        let mut state = self.state.lock().unwrap();
        let logged = &mut state.logged;
        logged.take_if(|(since, _)| since.elapsed() > Duration::from_secs(60));
        let (_, count) = logged.get_or_insert((Instant::now(), 0));
        *count += 1;
        if *count <= MAX_RECORDS_A_MINUTE {
            drop(state);
            let around = &self.around;
            let store = &around.pools.store;
            store.warn(Some(&around.server), &around.secrets.mask(message));
        }
    }
}

impl State {
    /// A failure to deliver needs no report here: the transport is about to call `end`.
    fn send(&self, outgoing: Outgoing) {
        if let Some(transport) = &self.outgoing {
            let _ = transport.send(outgoing);
        }
    }
}

fn open(result: &Json) -> Result<Object, Error> {
    Object::open(result).ok_or_else(|| Error::Malformed("its result is not an object".into()))
}
