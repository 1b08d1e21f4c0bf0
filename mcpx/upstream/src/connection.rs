//! The client's side of a JSON-RPC conversation, whatever carries it.
//!
//! Every request gets an id of the connection's own, which is also its progress token, so callers
//! that chose equal ones never meet.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use mcpx_store::Store;
use mcpx_wire::{Frame, Json, Message, Method, Object, Revision, Role, RpcError, method, to_json};
use tokio::sync::{mpsc, oneshot};

use crate::listing::{Cache, List};
use crate::{Error, Event};

/// A server that chatters without end must not fill the log.
const MAX_NOISE_RECORDS: usize = 100;
const MAX_FALSE_STARTS: usize = 4;

pub(crate) struct Connection {
    server: String,
    revision: Revision,
    store: Store,
    cache: Arc<Cache>,
    next_id: AtomicU64,
    noise: AtomicUsize,
    state: Mutex<State>,
}

struct State {
    /// `None` once nothing more can be sent.
    outgoing: Option<mpsc::UnboundedSender<Message>>,
    waiting: HashMap<u64, Waiting>,
    /// Why no answer will come any more.
    ended: Option<String>,
}

struct Waiting {
    reply: oneshot::Sender<Result<Json, Error>>,
    /// The caller's own progress token, and where it listens.
    progress: Option<(Json, mpsc::Sender<Event>)>,
}

/// Cancels a request that is dropped unanswered, whether by a timeout or by its caller.
struct InFlight<'a> {
    connection: &'a Connection,
    id: u64,
    is_cancellable: bool,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        if self.connection.forget(self.id).is_some() && self.is_cancellable {
            let params = Object::new().with("requestId", &self.id);
            self.connection.notify(&method::CANCELLED, params);
        }
    }
}

impl Connection {
    /// The transport delivers what the receiver yields, and calls `receive` and `end`.
    pub(crate) fn new(
        server: &str,
        store: Store,
        cache: Arc<Cache>,
    ) -> (Arc<Self>, mpsc::UnboundedReceiver<Message>) {
        let (outgoing, to_deliver) = mpsc::unbounded_channel();
        let connection = Self {
            server: server.to_owned(),
            revision: Revision::PREFERRED,
            store,
            cache,
            next_id: AtomicU64::new(1),
            noise: AtomicUsize::new(0),
            state: Mutex::new(State {
                outgoing: Some(outgoing),
                waiting: HashMap::new(),
                ended: None,
            }),
        };
        (Arc::new(connection), to_deliver)
    }

    pub(crate) fn revision(&self) -> Revision {
        self.revision
    }

    pub(crate) async fn request(
        &self,
        method: &Method,
        mut params: Object,
        events: Option<&mpsc::Sender<Event>>,
    ) -> Result<Object, Error> {
        let exchange = async {
            let id = self.next_id.fetch_add(1, Ordering::Relaxed);
            let progress = swap_progress_token(&mut params, id).zip(events.cloned());
            let (reply, answer) = oneshot::channel();
            {
                let mut state = self.state.lock().unwrap();
                if let Some(cause) = &state.ended {
                    return Err(Error::Gone(cause.clone()));
                }
                state.waiting.insert(id, Waiting { reply, progress });
            }
            let _in_flight = InFlight {
                connection: self,
                id,
                is_cancellable: *method != method::INITIALIZE,
            };
            let (id, method) = (to_json(&id), method.name.to_owned());
            self.send(Message::Request { id, method, params });
            answer.await.expect("whoever forgets a request answers it")
        };
        let result = method
            .exchange(Role::Client, self.revision, exchange)
            .await?;
        Object::open(&result).ok_or_else(|| Error::Malformed("its result is not an object".into()))
    }

    pub(crate) fn notify(&self, method: &Method, params: Object) {
        method.perform(Role::Client, self.revision, || {
            self.send(Message::notification(method, params));
        });
    }

    /// A failure to deliver needs no report here: the transport is about to call `end`.
    fn send(&self, message: Message) {
        if let Some(outgoing) = &self.state.lock().unwrap().outgoing {
            let _ = outgoing.send(message);
        }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.state.lock().unwrap().outgoing.is_some()
    }

    /// Sends nothing more. Answers that are on their way still arrive.
    pub(crate) fn close(&self) {
        self.state.lock().unwrap().outgoing = None;
    }

    /// Fails every request, waiting or yet to come.
    pub(crate) fn end(&self, cause: String) {
        let mut state = self.state.lock().unwrap();
        for (_, waiting) in state.waiting.drain() {
            let _ = waiting.reply.send(Err(Error::Gone(cause.clone())));
        }
        state.ended = Some(cause);
    }

    pub(crate) fn receive(&self, frame: Frame) {
        match frame {
            Frame::Whole(bytes) => match Message::parse(&bytes) {
                Ok(message) => self.handle(message),
                Err(error) => self.handle_unreadable(&String::from_utf8_lossy(&bytes), &error),
            },
            Frame::TooLarge(Some(Message::Response { id, .. })) => {
                self.settle(
                    &id,
                    Err(Error::Malformed(mcpx_wire::too_large().to_string())),
                );
            }
            Frame::TooLarge(Some(Message::Request { id, .. })) => {
                self.send(Message::failure(Some(id), mcpx_wire::too_large()));
            }
            Frame::TooLarge(_) => self.skip(&mcpx_wire::too_large().to_string()),
        }
    }

    fn handle(&self, message: Message) {
        match message {
            Message::Response {
                id,
                outcome: Err(error),
            } if id.get() == "null" => {
                self.skip(&format!("an error about no request: {error}"));
            }
            Message::Response { id, outcome } => self.settle(&id, outcome.map_err(Error::Rejected)),
            Message::Request { id, method, .. } if method == method::PING.name => {
                let outcome = Ok(to_json(&Object::new()));
                let answer = || self.send(Message::Response { id, outcome });
                method::PING.perform(Role::Client, self.revision, answer);
            }
            Message::Request { id, method, .. } => {
                self.send(Message::failure(
                    Some(id),
                    RpcError::method_not_found(&method),
                ));
            }
            Message::Notification { method, params } => {
                if let Some(method) = Method::find(&method, Role::Client, self.revision) {
                    method.perform(Role::Client, self.revision, || self.heed(method, params));
                }
            }
        }
    }

    fn heed(&self, method: &Method, params: Object) {
        if *method == method::PROGRESS {
            self.relay_progress(params);
        }
        for list in List::ALL
            .into_iter()
            .filter(|list| list.changed() == method)
        {
            self.cache.forget(list);
        }
    }

    fn relay_progress(&self, params: Object) {
        let state = self.state.lock().unwrap();
        let waiting = params
            .get("progressToken")
            .and_then(|id| state.waiting.get(&id));
        if let Some((token, events)) = waiting.and_then(|waiting| waiting.progress.as_ref()) {
            // A caller that reads slowly misses progress, and holds up nobody else.
            let _ = events.try_send(Event::Progress(params.with("progressToken", token)));
        }
    }

    /// A broken answer fails its call at once. Anything else is noise.
    fn handle_unreadable(&self, line: &str, error: &RpcError) {
        // Noise with no line feed runs into the answer that follows it. A request there is more
        // likely the server's trace of one of ours.
        let starts = line.match_indices("{\"").take(MAX_FALSE_STARTS);
        let mut splits = starts.map(|(at, _)| line.split_at(at));
        let glued =
            splits.find_map(|(noise, rest)| Some((noise, Message::parse(rest.as_bytes()).ok()?)));
        if let Some((noise, message @ Message::Response { .. })) = glued {
            self.skip(noise.trim());
            return self.handle(message);
        }
        let mut members: Object = serde_json::from_str(line).unwrap_or_default();
        let is_answer = members.raw("jsonrpc").is_some() && members.raw("method").is_none();
        match members.take("id").filter(|_| is_answer) {
            Some(id) => self.settle(&id, Err(Error::Malformed(error.to_string()))),
            None => self.skip(line.trim()),
        }
    }

    fn skip(&self, what: &str) {
        if self.noise.fetch_add(1, Ordering::Relaxed) < MAX_NOISE_RECORDS {
            let message = format!("skipped output that is no message: {what}");
            self.store.warn(Some(&self.server), &message);
        }
    }

    /// An unknown id is no error: the answer to a cancelled request may cross the cancellation.
    fn settle(&self, id: &Json, result: Result<Json, Error>) {
        if let Some(waiting) = id.get().parse().ok().and_then(|id| self.forget(id)) {
            let _ = waiting.reply.send(result);
        }
    }

    fn forget(&self, id: u64) -> Option<Waiting> {
        self.state.lock().unwrap().waiting.remove(&id)
    }
}

/// Puts `ours` in place of the progress token, if there is one, and gives that.
fn swap_progress_token(params: &mut Object, ours: u64) -> Option<Json> {
    let meta: Object = params.get("_meta")?;
    let theirs = meta.raw("progressToken")?.to_owned();
    params.set("_meta", &meta.with("progressToken", &ours));
    Some(theirs)
}
