//! One client's session: what it negotiated, and the requests in flight in each direction.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::value::RawValue;

use super::envelope::Client;
use super::exchange::Exchange;
use super::notifications::Subscription;
use super::{Server, Sink};
use crate::request::Headers;
use crate::revision::Revision;
use crate::rpc::{self, INVALID_REQUEST, Incoming, RpcError};
use crate::script::Step;

pub(crate) struct Session<'a> {
    pub(super) server: &'a Server,
    state: Arc<Mutex<State>>,
}

/// The mutable state of a session. Request ids are kept as their JSON text.
#[derive(Default)]
pub(super) struct State {
    /// The client, as `initialize` described it.
    pub client: Client,
    /// The client's requests that are neither answered nor cancelled.
    pub running: HashSet<String>,
    /// The result or error with which the client has answered each of the server's requests.
    pub answers: HashMap<String, Box<RawValue>>,
    pub requests_sent: u64,
    pub subscribed_uris: HashSet<String>,
    pub subscriptions: HashMap<String, Subscription>,
    pub closed: bool,
    pub forgotten: bool,
    /// The stream for messages outside any open request. Without one they wait in `backlog`.
    stream: Option<Arc<dyn Sink>>,
    backlog: Vec<String>,
}

impl State {
    pub(super) fn send(&mut self, message: String) {
        match self.stream.as_ref().filter(|stream| stream.is_open()) {
            Some(stream) => stream.send(message),
            None => self.backlog.push(message),
        }
    }

    pub(super) fn cancel(&mut self, id: &str) {
        self.running.remove(id);
        self.subscriptions.remove(id);
    }
}

impl<'a> Session<'a> {
    pub(crate) fn new(server: &'a Server) -> Self {
        let state = Arc::default();
        server.sessions.lock().unwrap().push(Arc::downgrade(&state));
        Self { server, state }
    }

    /// Attaches the stream for messages that belong to no request, and sends the backlog on it.
    pub(crate) fn attach(&self, stream: Arc<dyn Sink>) {
        let mut state = self.state();
        for message in state.backlog.drain(..) {
            stream.send(message);
        }
        state.stream = Some(stream);
    }

    /// Sends a message with a request's response if it can, and otherwise on the session's stream.
    pub(super) fn send(&self, sink: &Arc<dyn Sink>, message: String) {
        if sink.is_open() {
            sink.send(message);
        } else {
            self.state().send(message);
        }
    }

    /// Receives a message or a batch. Exchanges that may wait are returned, to run on their own
    /// threads. The others run at once, which keeps them in order.
    pub(crate) fn receive<'s>(
        &'s self,
        text: &[u8],
        headers: Option<&Headers>,
        sink: &Arc<dyn Sink>,
    ) -> Vec<Exchange<'s>> {
        let Ok(batch) = serde_json::from_slice::<Vec<&RawValue>>(text) else {
            let single = self.receive_one(text, headers, sink);
            return single.into_iter().collect();
        };
        if batch.is_empty() || !self.revision().is_some_and(Revision::has_batches) {
            let error = RpcError::new(INVALID_REQUEST, "a batch needs 2025-03-26, and a message");
            sink.respond(rpc::response("null", &Err(error)), 400);
            return Vec::new();
        }
        let sink: Arc<dyn Sink> = Arc::new(Batch {
            sink: Arc::clone(sink),
            responses: Mutex::default(),
        });
        let receive =
            |message: &RawValue| self.receive_one(message.get().as_bytes(), headers, &sink);
        batch.into_iter().filter_map(receive).collect()
    }

    fn receive_one<'s>(
        &'s self,
        text: &[u8],
        headers: Option<&Headers>,
        sink: &Arc<dyn Sink>,
    ) -> Option<Exchange<'s>> {
        let message = match Incoming::parse(text) {
            Ok(message) => message,
            Err(error) => {
                sink.respond(rpc::response("null", &Err(error)), 400);
                return None;
            }
        };
        if let Some(id) = message.id.as_deref().map(|id| id.get().to_owned()) {
            if message.method.is_empty() {
                let answer = message.result.or(message.error).unwrap_or_default();
                self.state().answers.insert(id, answer);
                return None;
            }
            self.state().running.insert(id);
        }
        let exchange = Exchange::new(self, message, headers, Arc::clone(sink));
        if exchange.may_wait() {
            return Some(exchange);
        }
        exchange.run();
        None
    }

    /// Runs steps that belong to no message.
    pub(crate) fn run_steps(&self, steps: &[Step], sink: &Arc<dyn Sink>) {
        let _ = Exchange::new(self, Incoming::default(), None, Arc::clone(sink)).run_steps(steps);
    }

    /// Abandons each request at its present or next wait.
    pub(crate) fn close(&self) {
        self.state().closed = true;
    }

    /// Whether the session was closed, or a step has forgotten it.
    pub(crate) fn has_ended(&self) -> bool {
        let state = self.state();
        state.closed || state.forgotten
    }

    pub(crate) fn is_listening(&self) -> bool {
        !self.state().subscriptions.is_empty()
    }

    /// The revision of the handshake, if there was one.
    pub(crate) fn revision(&self) -> Option<Revision> {
        self.state().client.revision
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

/// A sink that holds back the responses to a batch, until its last request has ended.
struct Batch {
    sink: Arc<dyn Sink>,
    responses: Mutex<Vec<String>>,
}

impl Sink for Batch {
    fn send(&self, message: String) {
        self.sink.send(message);
    }

    fn respond(&self, message: String, _status: u16) {
        self.responses.lock().unwrap().push(message);
    }

    fn is_open(&self) -> bool {
        self.sink.is_open()
    }

    fn stdout(&self, bytes: &[u8]) {
        self.sink.stdout(bytes);
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let responses = self.responses.get_mut().unwrap();
        if !responses.is_empty() {
            self.sink.respond(format!("[{}]", responses.join(",")), 200);
        }
    }
}
